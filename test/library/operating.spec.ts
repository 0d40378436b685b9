// A process that changes a document without holding it.
import { z } from 'zod';
import { eventually } from '../support/eventually.js';
import { logs, startInstance, statuses } from '../support/instance.js';
import { startRedis, type TestRedis } from '../support/redis.js';

let redis: TestRedis;
beforeAll(async () => void (redis = await startRedis()));
beforeEach(async () => {
  await redis.client.flushall();
  await redis.client.set('db', '{"pool":10,"password":"hunter2"}');
  logs.length = 0;
});

const schema = z.object({ pool: z.number().positive(), password: z.string() });
const hold = async (id: string, options = {}, instanceOptions = {}) =>
  (await startInstance(redis.url, id, instanceOptions)).store.open('db', { schema, ...options });
const operator = async (options = {}) => (await startInstance(redis.url, 'operator', { app: 'ops', ...options })).store;
const stored = async () => JSON.parse(await redis.client.get('db'));

test('the holders check its write and summarize it, on any channel, and it is never one of them', async () => {
  const a = await hold('a', { summarize: (before, after) => `${before.pool} to ${after.pool}` });
  await hold(
    'b',
    { check: ({ pool }) => (pool > 50 ? Promise.reject(new Error('too many')) : undefined) },
    { channel: 'other' },
  );
  const db = await (await operator()).operate('db');

  expect(statuses(await db.update((old) => ({ ...old, pool: 20 })))).toEqual({ a: 'applied', b: 'applied' });
  await expect(db.update((old) => ({ ...old, pool: 80 }))).rejects.toMatchObject({
    code: 'INVALID_VALUE',
    message: expect.stringMatching(/^Refused by shop:b\..*too many/),
  });
  expect([a.value.pool, (await db.history())[0].summary]).toEqual([20, '10 to 20']);
  expect(await db.read()).toEqual({ revision: 2, revisionId: a.status.revisionId, value: await stored() });
  expect(statuses(await db.standing({ timeoutMs: 20_000 }))).toEqual({ a: 'applied', b: 'applied' });
  expect(await db.jsonSchema({ timeoutMs: 20_000 })).toMatchObject({ properties: { pool: { type: 'number' } } });
});

test('a write that no holder can check is refused unless it is forced', async () => {
  const db = await (await operator()).operate('db');
  await expect(db.set({ pool: 1 })).rejects.toMatchObject({
    code: 'NOT_FOUND',
    message: expect.stringMatching(/No running holder/),
  });
  await expect(db.rollout({ pool: 1 })).rejects.toMatchObject({ code: 'NOT_FOUND' });
  expect(await db.set({ pool: 1 }, { force: true })).toMatchObject({ converged: false, instances: [] });
  expect(await stored()).toEqual({ pool: 1 });
});

test("it follows the holders' policy", async () => {
  const a = await hold('a', { rollout: { stages: [1], bakeMs: 0 } });
  const db = await (await operator()).operate('db');
  expect(await db.update((old) => ({ ...old, pool: 20 }))).toMatchObject({
    converged: true,
    rollout: { state: 'promoted' },
  });
  expect(a.value.pool).toBe(20);
});

test('a holder that last saw garbage reads the key at a hint, although it has the revision that is stored again', async () => {
  const a = await hold('a');
  const text = await redis.client.get('db');
  await redis.client.set('db', 'garbage');
  await a.refresh();
  await redis.client.set('db', text);
  expect((await a.reload({ id: `${a.status.revisionId}/hint` })).status).toBe('applied');
});

test('no value reaches the log, or a process that does not hold the document', async () => {
  const a = await hold('a');
  await operator();
  await a.set({ pool: 2, password: 'marlinfish' });
  await a.check({ pool: 3, password: 'marlinfish' });
  expect(JSON.stringify(await redis.client.xrange('{broadcast}:log', '-', '+'))).not.toContain('marlinfish');
  expect(await redis.client.pubsub('NUMSUB', '{db}:notices:0')).toEqual(['{db}:notices:0', 1]);
});

describe('secrets', () => {
  test("are masked in the holders' errors, summaries and logs", async () => {
    const quote = (value) => `for ${JSON.stringify(value)}`;
    const a = await hold('a', {
      secrets: ['password'],
      summarize: (before, after) => `${quote(before)} ${quote(after)}`,
      check: (value) => (value.pool === 2 ? Promise.reject(new Error(quote(value))) : undefined),
      apply: (value) => (value.pool === 3 ? Promise.reject(new Error(quote(value))) : [quote(value)]),
    });
    a.changes$.subscribe((value) => Promise.reject(new Error(quote(value))));
    const said = [
      await a.set({ pool: 2, password: 'marlin"fish' }).catch((error) => [error.message, error.cause?.message]),
    ];
    for (const pool of [3, 4])
      said.push(await a.set({ pool, password: 'marlin"fish' }).catch((error) => [error.message, error.instances]));
    await redis.client.set('db', '{"password":marlinfish}');
    said.push(await a.refresh(), await a.history(), logs);

    expect(JSON.stringify(said)).toContain('********');
    expect(JSON.stringify(said)).not.toMatch(/marlin|hunter2/);
  });

  test('are remembered after the holder that named them has gone', async () => {
    await (await hold('a', { secrets: ['password'] })).close();
    await hold('b', { secrets: ['replicas.*.password'] });
    expect((await (await operator()).operate('db')).traits).toMatchObject({
      secrets: ['password', 'replicas.*.password'],
      holders: [{ id: 'b' }],
    });
  });
});

test('the documents of a namespace are listed, whoever holds them', async () => {
  const { store } = await startInstance(redis.url, 'a', { namespace: 'eu' });
  for (const key of ['b', 'a:{1}', 'gone']) await (await store.open(key, { initial: 0 })).set(1, { by: 'ann' });
  await (await store.open('gone', { initial: 0 })).delete();
  await hold('plain');
  await redis.client.set('{x}:revision', 'not ours');

  expect(await (await operator({ namespace: 'eu' })).list()).toMatchObject([
    { key: 'a:{1}', revision: 1, by: 'ann' },
    { key: 'b', revision: 1 },
  ]);
  // Without a namespace, a key that has a hash tag of its own cannot be told from one of ours.
  expect((await (await operator()).list()).map(({ key }) => key)).toEqual(['db', 'eu:a:{1}']);
});

test('a draining holder still checks its own writes, and has another try them', async () => {
  let drained;
  const providers = [
    { provide: 'drain', useValue: { beforeApplicationShutdown: () => new Promise((done) => (drained = done)) } },
  ];
  const refusing = (size: number) => (value) => (value.pool === size ? Promise.reject(new Error('no')) : undefined);
  const options = { check: refusing(13), apply: refusing(14) };
  const leaving = await startInstance(redis.url, 'leaving', { providers });
  const db = await leaving.store.open<object>('db', options);
  const closing = leaving.close();
  await eventually(() => expect(drained).toBeDefined());

  const write = (pool: number) => db.update((old) => ({ ...old, pool })).then(() => 'stored', String);
  const alone = [await write(13), await write(12)];
  await (await startInstance(redis.url, 'staying')).store.open('db', options);
  const besideAnother = await write(14);
  drained();
  await closing;
  expect(alone).toEqual([expect.stringMatching(/Refused by \w+:leaving/), 'stored']);
  expect(besideAnother).toMatch(/Refused by \w+:staying/);
});

test('a draining holder is passed over, and named', async () => {
  let drained;
  const providers = [
    { provide: 'drain', useValue: { beforeApplicationShutdown: () => new Promise((done) => (drained = done)) } },
  ];
  const closed = (_, { draining }) => (draining ? Promise.reject(new Error('the pool is closed')) : undefined);
  const leaving = await startInstance(redis.url, 'leaving', { providers });
  await leaving.store.open('db', { check: closed });
  await hold('a');
  const closing = leaving.close();
  await eventually(() => expect(drained).toBeDefined());

  const report = await (await (await operator()).operate('db')).update((old) => ({ ...old, pool: 20 }));
  drained();
  await closing;
  expect(report.instances).toMatchObject([
    { id: 'a', status: 'applied' },
    { id: 'leaving', errors: expect.arrayContaining(['Not checked: it is shutting down.']) },
  ]);
});
