// Redis is fine; the way to it is not.
import { RedisConnection } from 'nestjs-redis-broadcast';
import { eventually } from '../support/eventually.js';
import {
  healthy,
  logs,
  offline,
  publishRange,
  startInstanceProcess,
  startMember,
  statuses,
} from '../support/instance.js';
import { startRedis } from '../support/redis.js';
import { startRelay } from '../support/relay.js';

async function nearAndFar(options = {}) {
  const redis = await startRedis();
  const relay = await startRelay(redis.port);
  const near = await startMember(redis.url, 'near', options);
  const far = await startMember(relay.url, 'far', { ...options, timing: { stallMs: 500, ...options.timing } });
  return { redis, relay, near, far };
}

describe.each(['all', 'subscriber'] as const)('with %s links', (which) => {
  test.each(['kill', 'cut', 'stall'] as const)(
    'hit by a %s, the last messages are replayed once, in order',
    async (fault) => {
      const { relay, near, far } = await nearAndFar();
      const before = await publishRange(near, 1, 5);
      relay[fault](which);
      const during = await publishRange(near, 6, 400);
      relay.restore();

      await eventually(() => expect(far.seen).toHaveLength(400));
      await healthy(far);
      await near.publisher.publishAndWait('count', { n: 401 });
      expect(far.seen).toEqual([...before, ...during, { n: 401 }]);
      expect(far.gaps).toEqual([]);
    },
  );
});

test('a stalled subscriber is replaced, so that bare messages arrive again', async () => {
  const { redis, relay, far } = await nearAndFar();
  relay.stall('subscriber');
  await eventually(async () => {
    await redis.client.publish('broadcast', '{"handlerName":"count"}');
    expect(far.seen).not.toEqual([]);
  });
});

test('a subscriber that Redis evicts for its output buffer replays in pages', async () => {
  const redis = await startRedis('--client-output-buffer-limit', 'pubsub', '256kb', '0', '0');
  // Some servers take tens of megabytes before they evict.
  const near = await startMember(redis.url, 'near', { retention: { bytes: 512 * 1024 * 1024 } });
  const frozen = await startInstanceProcess(redis.url, 'frozen');
  const subscribers = async () => (await redis.client.pubsub('NUMSUB', 'broadcast'))[1];

  frozen.child.kill('SIGSTOP');
  const sent = [];
  const padding = 'x'.repeat(30_000);
  while (sent.length < 600 || (await subscribers()) > 1) {
    await near.publisher.publish('count', { n: sent.push(sent.length + 1), padding });
  }
  await redis.client.config('RESETSTAT');
  frozen.child.kill('SIGCONT');

  const { instances } = await near.publisher.publishAndWait('seen');
  expect(instances[0].result).toEqual(sent);
  const pages = Number(/cmdstat_xrange:calls=(\d+)/.exec(await redis.client.info('commandstats'))[1]);
  expect(pages).toBeGreaterThan(2);
});

test.each([
  ['count', { messages: 10 }],
  ['age', { ms: 1 }],
])(
  'away for longer than retention by %s: one gap, documents reloaded, then business as usual',
  async (by, retention) => {
    const { redis, relay, near, far } = await nearAndFar({ retention });
    relay.cut();
    await offline(far);
    await near.flags.set({ n: 1 }, { timeoutMs: 0 });
    const missed = await publishRange(near, 1, 50);
    if (by === 'age') await eventually(async () => expect(await redis.client.xlen('{broadcast}:log')).toBe(0));
    relay.restore();

    await healthy(far);
    await near.publisher.publish('count', { n: 51 });
    const kept = missed.slice(by === 'age' ? 50 : 40);
    await eventually(() => expect(far.seen).toEqual([...kept, { n: 51 }]));
    await eventually(() => expect(far.flags.value).toEqual({ n: 1 }));
    expect(far.gaps).toEqual([{ cause: 'trimmed', missed: 50 - kept.length }]);
  },
);

describe('a lost reply', () => {
  test('to a publish makes no duplicate', async () => {
    const { relay, near, far } = await nearAndFar();
    await far.publisher.publish('count', { n: 1 });
    await Promise.all([relay.loseReplyTo('doomed'), far.publisher.publish('count', { n: 'doomed' })]);
    await far.publisher.publishAndWait('count', { n: 3 });
    for (const { seen } of [near, far]) expect(seen).toEqual([{ n: 1 }, { n: 'doomed' }, { n: 3 }]);
  });

  test('to a publish makes no duplicate, even if more ids than are remembered have followed', async () => {
    const { relay, near, far } = await nearAndFar({ limits: { dedupeIds: 3 } });
    await far.publisher.publish('count', { n: 0 });
    const lost = relay.loseReplyTo('doomed').then(() => relay.cut());
    const publishing = far.publisher.publish('count', { n: 'doomed' });
    await lost;
    const flood = await publishRange(near, 1, 20);
    relay.restore();

    await publishing;
    await far.publisher.publishAndWait('count', { n: 21 });
    for (const { seen } of [near, far]) expect(seen).toEqual([{ n: 0 }, { n: 'doomed' }, ...flood, { n: 21 }]);
  });

  test('to a write makes no second revision, even if another write has followed', async () => {
    const { relay, near, far } = await nearAndFar();
    await far.flags.set({ n: 1 });
    const lost = relay.loseReplyTo('{"n":11}').then(() => relay.cut());
    const writing = far.flags.update(({ n }) => ({ n: n + 10 }));
    await lost;
    await near.flags.update(({ n }) => ({ n: n + 100 }), { timeoutMs: 0 });
    relay.restore();

    expect(await writing).toMatchObject({ revision: 2, converged: true });
    expect([far.flags.revision, far.flags.value]).toEqual([3, { n: 111 }]);
  });

  test('to a write leaves it in doubt, and not made again, if more have followed than a revision remembers', async () => {
    const { relay, near, far } = await nearAndFar();
    await far.flags.set({ n: 1 });
    const lost = relay.loseReplyTo('{"n":1001}').then(() => relay.cut());
    const writing = far.flags.update(({ n }) => ({ n: n + 1000 })).catch((error) => error);
    await lost;
    for (let writes = 0; writes < 257; writes++) await near.flags.update(({ n }) => ({ n: n + 1 }), { timeoutMs: 0 });
    relay.restore();

    expect(await writing).toMatchObject({ inDoubt: true, message: expect.stringMatching(/may have/) });
    await far.flags.refresh();
    expect([far.flags.revision, far.flags.value]).toEqual([259, { n: 1258 }]);
  });

  test('to a write that Redis then loses leaves it in doubt, if it cannot be made again', async () => {
    const { redis, relay, near, far } = await nearAndFar({ timing: { commandMs: 3000 } });
    await far.flags.set({ n: 1 });
    await near.close();
    // Its notice would tell the writer too.
    relay.stall('subscriber');
    const lost = relay.loseReplyTo('{"n":11}').then(() => relay.cut());
    let edits = 0;
    const writing = far.flags.update(({ n }) => (++edits === 2 && relay.cut(), { n: n + 10 })).catch((error) => error);
    await lost;
    await redis.client.multi().flushall().set('flags', '{"n":5}').exec();
    relay.restore();
    expect([await writing, edits]).toMatchObject([{ inDoubt: true, message: expect.stringMatching(/may have/) }, 2]);
  });

  test.each([
    ['meets a conflict', (flags, ifRevisionId) => flags.set({ n: 11 }, { ifRevisionId }), 'has changed'],
    ['throws', (flags) => flags.update(({ n }) => ({ n: n === 1 ? 11 : JSON.parse('') })), 'JSON'],
    ['is refused', (flags) => flags.update(({ n }) => ({ n: n === 1 ? 11 : -1 })), 'negative\\. To change'],
    ['hangs', (flags) => flags.update(({ n }) => (n === 1 ? { n: 11 } : new Promise(() => {}))), 'handlerMs\\.$'],
  ])('to a write that Redis then loses leaves it in doubt, if its repeat %s', async (_, write, cause) => {
    const { redis, relay, near, far } = await nearAndFar({ timing: { commandMs: 3000, handlerMs: 2000 } });
    await Promise.all([near.close(), far.flags.close()]);
    const apply = ({ n }) => (n < 0 ? Promise.reject(new Error('negative')) : undefined);
    const flags = await far.store.open({ key: 'flags', initial: { n: 0 }, apply });
    const { revisionId } = await flags.set({ n: 1 });
    relay.stall('subscriber');
    const lost = relay.loseReplyTo('{"n":11}').then(() => relay.cut());
    const writing = write(flags, revisionId).catch((error) => error);
    await lost;
    await redis.client.multi().flushall().set('flags', '{"n":5}').exec();
    relay.restore();
    expect(await writing).toMatchObject({
      code: 'REDIS_UNAVAILABLE',
      inDoubt: true,
      message: expect.stringMatching(`may have reached Redis.*${cause}`),
    });
  });

  test('that cannot be made good leaves the publish in doubt, and safe to send again', async () => {
    const { relay, near, far } = await nearAndFar({ timing: { commandMs: 1000 } });
    await far.publisher.publish('count', { n: 1 });
    void relay.loseReplyTo('doomed').then(() => relay.cut());
    const error = await far.publisher.publish('count', { n: 'doomed' }).catch((error) => error);
    expect(error).toMatchObject({
      code: 'REDIS_UNAVAILABLE',
      inDoubt: true,
      message: expect.stringMatching(/may have/),
    });

    relay.restore();
    await healthy(far);
    await far.publisher.publish('count', { n: 'doomed' }, { id: error.id });
    await far.publisher.publishAndWait('count', { n: 3 });
    expect(near.seen).toEqual([{ n: 1 }, { n: 'doomed' }, { n: 3 }]);
  });
});

test('what failed while cut off never goes out later, and the outage is logged once', async () => {
  const { relay, near, far } = await nearAndFar({ timing: { commandMs: 500, stallMs: 20_000 } });
  await near.flags.set({ n: 1 });
  logs.length = 0;
  relay.cut();
  await eventually(() => expect(far.app.get(RedisConnection).connected).toBe(false));
  const attempts = [
    far.publisher.publish('count', { n: 'lost' }),
    far.publisher.publishAndWait('count', { n: 'lost' }),
    ...[2, 3, 4].map((n) => far.flags.set({ n })),
  ];
  for (const error of await Promise.all(attempts.map((attempt) => attempt.catch((error) => error)))) {
    expect(error).toMatchObject({
      code: 'REDIS_UNAVAILABLE',
      inDoubt: false,
      message: expect.stringMatching(/never will/),
    });
  }
  const away = { cause: expect.stringMatching(/Redis/), connected: false, caughtUp: false };
  expect(far.health.status).toMatchObject({ status: 'down', ...away });
  expect(far.health.check()).toMatchObject({ redisBroadcast: { status: 'up', ...away } });

  relay.restore();
  await healthy(far);
  await far.publisher.publishAndWait('count', { n: 1 });
  expect([near.seen, near.flags.value]).toEqual([[{ n: 1 }], { n: 1 }]);
  expect(logs).toEqual([expect.stringMatching(/^warn Unhealthy/), expect.stringMatching(/^log Healthy again/)]);
});

test('answers reach a caller whose subscriber is cut off', async () => {
  const { relay, far } = await nearAndFar();
  relay.cut('subscriber');
  expect(statuses(await far.publisher.publishAndWait('count', { n: 1 }))).toEqual({ far: 'applied', near: 'applied' });
});
