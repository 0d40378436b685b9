// A fleet takes turns to read a large value, whatever makes it read.
import { eventually } from '../support/eventually.js';
import { startInstance } from '../support/instance.js';
import { startRedis } from '../support/redis.js';

/** With no heartbeat in the way, only what a test does takes a turn. */
const STILL = { timing: { heartbeatMs: 600_000, presenceMs: 1_200_000, absenceMs: 1 } };
const TURNS = '{doc}:turns';
const LARGE = { pad: 'x'.repeat(200_000) };

async function startHolder(options = {}) {
  const redis = await startRedis();
  await redis.client.set('doc', '{}');
  const holder = await startInstance(redis.url, 'holder', STILL);
  return { redis, holder, doc: await holder.store.open('doc', options) };
}

const startWriter = async (redis) => (await startInstance(redis.url, 'writer', STILL)).store.open('doc');

test.each([
  ['a write', async (redis, writer) => writer.set(LARGE)],
  ['a rollout', async (redis, writer) => writer.rollout(LARGE)],
  [
    "another program's write",
    async (redis, writer) => redis.client.set('doc', JSON.stringify(LARGE)).then(() => writer.refresh()),
  ],
])('a holder waits its turn after %s', async (_, change) => {
  const msAheadAtRead = [];
  const check = async ({ pad }) => void (pad && msAheadAtRead.push(await redis.client.pttl(TURNS)));
  const { redis } = await startHolder({ check });
  const writer = await startWriter(redis);
  await redis.client.set(TURNS, '', 'PX', 1500);
  await change(redis, writer);
  await eventually(() => expect(msAheadAtRead).not.toEqual([]));
  expect(msAheadAtRead[0]).toBeLessThan(400);
});

test('a small value, and a small edit of a large one, need no turn', async () => {
  const { redis, doc } = await startHolder();
  const writer = await startWriter(redis);
  await writer.set(LARGE);
  await redis.client.set(TURNS, '', 'PX', 600_000);
  expect((await writer.update((value) => ({ ...value, n: 1 }))).converged).toBe(true);
  await redis.client.set('doc', '{"n":2}');
  await writer.refresh();
  expect(doc.value).toEqual({ n: 2 });
});

test('each read of a large value moves the next turn on', async () => {
  const { redis, holder } = await startHolder();
  await redis.client.set('doc', JSON.stringify(LARGE));
  await redis.client.set(TURNS, '', 'PX', 600_000);
  const monitor = await redis.client.monitor();
  const commands = [];
  monitor.on('monitor', (_, command) => commands.push(command));
  await redis.client.publish('{doc}:notices:0', '{"stamp":"other"}\n');
  const booking = ['SET', TURNS, '', 'PX', expect.stringMatching(/^\d{6}$/)];
  await eventually(() => expect(commands).toContainEqual(booking)).finally(() => monitor.disconnect());
  // Its wait of ten minutes must not hold up a shutdown.
  await holder.close();
});

test('a full Redis is read without turns', async () => {
  const { redis, doc } = await startHolder();
  await doc.set(LARGE);
  await redis.client.del(TURNS);
  await redis.client.config('SET', 'maxmemory', '1');
  const late = await startInstance(redis.url, 'late', STILL);
  expect((await late.store.open('doc')).value).toEqual(LARGE);
});
