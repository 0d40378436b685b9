// Costs that can be counted: bytes and commands. Times are in the benchmark.
import { eventually } from '../support/eventually.js';
import { startInstance } from '../support/instance.js';
import { startRedis } from '../support/redis.js';

/** With no heartbeat in the way, only what a test does is counted. */
const STILL = { timing: { heartbeatMs: 600_000, presenceMs: 1_200_000, absenceMs: 1 } };

async function startCounted() {
  const redis = await startRedis();
  const total = async () => {
    const stats = await redis.client.info('stats');
    return ['input', 'output'].reduce(
      (sum, way) => sum + Number(new RegExp(`total_net_${way}_bytes:(\\d+)`).exec(stats)[1]),
      0,
    );
  };
  const bytesOf = async (work: () => Promise<unknown>) => {
    const before = await total();
    await work();
    return (await total()) - before;
  };
  const startMany = (count: number) =>
    Promise.all(Array.from({ length: count }, (_, n) => startInstance(redis.url, `i${n}`, STILL)));
  return { redis, bytesOf, startMany };
}

test('an edit of a large document moves what changed, and leaves the rest the same objects', async () => {
  const { redis, bytesOf, startMany } = await startCounted();
  const rows = Array.from({ length: 10_000 }, (_, id) => ({ id, name: `row ${id}` }));
  await redis.client.set('doc', JSON.stringify({ rows }));
  const holders = await Promise.all((await startMany(5)).map(({ store }) => store.open('doc')));
  const rename = (name) => holders[0].update((value) => ((value.rows[5000].name = name), value));
  await rename('first');
  const before = holders[1].value.rows;

  expect(await bytesOf(() => rename('second'))).toBeLessThan(20_000);
  expect(holders[1].value.rows.filter((row, n) => row !== before[n])).toEqual([{ id: 5000, name: 'second' }]);
  expect(holders[1].value).toEqual(JSON.parse(await redis.client.get('doc')));
});

test('each further document costs the same to open', async () => {
  const { bytesOf, startMany } = await startCounted();
  const [{ store }] = await startMany(1);
  async function open(from: number) {
    for (let n = from; n < from + 100; n++) await store.open(`tenant:${n}`, { initial: {} });
  }
  const costs = [];
  for (const from of [100, 200, 300, 400]) costs.push(await bytesOf(() => open(from)));
  expect(costs[3]).toBeLessThan(1.1 * costs[1]);
});

test('a join costs each member the same, whatever the size of the fleet', async () => {
  const costs = [];
  for (const size of [3, 30]) {
    const { redis, bytesOf, startMany } = await startCounted();
    const [member] = await startMany(size);
    await member.fleet.dismiss('nobody');
    await startInstance(redis.url, 'new', STILL);
    // This only refreshes the roster.
    costs.push(await bytesOf(() => member.fleet.dismiss('nobody')));
  }
  expect(costs[1]).toBeLessThan(1.1 * costs[0]);
});

test("a new document's first write does not wait where Redis has kept the fleet", async () => {
  const redis = await startRedis();
  const timing = { absenceMs: 600_000 };
  const instances = [await startInstance(redis.url, 'a', { timing }), await startInstance(redis.url, 'b', { timing })];
  await redis.client.decrby('{broadcast}:fleet:since', 600_000);
  const [a, b] = await Promise.all(instances.map(({ store }) => store.open('new', { initial: 0 })));
  await a.update((n) => n + 1);
  await eventually(() => expect(b.value).toBe(1));
});

describe('among many documents at rest', () => {
  const keys = Array.from({ length: 300 }, (_, n) => `tenant:${n}`);

  /** Resolves once a sweep has come and gone without most of the documents being read. */
  async function startResting(ids: string[]) {
    const redis = await startRedis();
    await redis.client.mset(keys.slice(1).flatMap((key) => [key, '{"n":1}']));
    const instances = await Promise.all(ids.map((id) => startInstance(redis.url, id)));
    const open = ({ store }) => Promise.all(keys.map((key) => store.open(key, { initial: { n: 0 } })));
    const held = await Promise.all(instances.map(open));
    const calls = async (name: string) =>
      Number(new RegExp(`cmdstat_${name}:calls=(\\d+)`).exec(await redis.client.info('commandstats'))?.[1] ?? 0);
    await eventually(async () => {
      const [sweeps, reads] = [await calls('mget'), await calls('get')];
      await eventually(async () => expect(await calls('mget')).toBeGreaterThan(sweeps + 3));
      expect((await calls('get')) - reads).toBeLessThan(keys.length / 5);
    });
    return { redis, instances, held };
  }

  test("another program's writes are seen, and what Redis loses is written back", async () => {
    const { redis, held } = await startResting(['a', 'b']);
    const record = await redis.client.hget('{tenant:280}:revision', 'id');
    await redis.client.mset('tenant:0', '{"n":2}', 'tenant:299', '{"n":3}');
    await redis.client.del('tenant:290', '{tenant:280}:revision');
    await eventually(async () => {
      expect(held.flatMap((documents) => [documents[0].value.n, documents[299].value.n])).toEqual([2, 3, 2, 3]);
      expect(await redis.client.get('tenant:290')).toBe('{"n":1}');
      expect(await redis.client.hget('{tenant:280}:revision', 'id')).toBe(record);
    });
    expect(await held[0][150].set({ n: 4 })).toMatchObject({ converged: true, instances: [{}, {}] });
  });

  test.each([0, 1])('the other holder goes on looking when number %i has left', async (leaver) => {
    const { redis, instances, held } = await startResting(['a', 'b']);
    await instances[leaver].close();
    await redis.client.set('tenant:200', '{"n":5}');
    await eventually(() => expect(held[1 - leaver][200].value).toEqual({ n: 5 }));
  });
});
