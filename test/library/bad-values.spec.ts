// A bad value, a deploy or a loss never gives an instance a wrong value, or the caller a wrong report.
import assert from 'node:assert/strict';
import { combineLatest, map, of } from 'rxjs';
import { z } from 'zod';
import { eventually } from '../support/eventually.js';
import { healthy, logs, offline, startInstance, statuses } from '../support/instance.js';
import { startRedis, type TestRedis } from '../support/redis.js';
import { startRelay } from '../support/relay.js';
import { defer, tempDir } from '../support/scope.js';

const GOOD = { pool: 10, payments: false };
const INITIAL = { pool: 1, payments: true };

let redis: TestRedis;
beforeAll(async () => void (redis = await startRedis()));
beforeEach(async () => {
  await redis.client.flushall();
  await redis.client.set('settings', JSON.stringify(GOOD));
});

async function hold(id: string, options = {}, { url = redis.url, ...instanceOptions } = {}) {
  const instance = await startInstance(url, id, instanceOptions);
  return Object.assign(await instance.store.open('settings', { initial: INITIAL, ...options }), { instance });
}

function apply({ pool }) {
  if (pool < 0) throw new Error('the pool is negative');
}
const stored = async () => JSON.parse(await redis.client.get('settings'));
const withRegion = { schema: z.looseObject({ region: z.string() }), initial: { ...INITIAL, region: 'eu' } };

describe('an instance that cannot use the newest revision', () => {
  test.each([
    ['schema', { schema: z.looseObject({ pool: z.number().min(0) }) }],
    ['check', { check: apply }],
    ['apply', { apply }],
  ])('because of its %s boots on the newest ancestor that it can use', async (_, options) => {
    const writer = await hold('writer');
    await writer.set({ pool: 20, payments: false });
    await writer.set({ pool: -1, payments: true });
    await writer.instance.close();
    const { value, status, instance } = await hold('a', options);
    expect([value, status.state, status.revision]).toEqual([{ pool: 20, payments: false }, 'failed', 2]);
    expect(instance.health.status).toMatchObject({ status: 'up', documents: { settings: { state: 'failed' } } });
  });

  test('does not boot if it can use none', async () => {
    await hold('old');
    await expect(hold('new', withRegion)).rejects.toThrow(/no stored revision is usable.*region/);
  });

  test.each([['{"pool":'], ['{"pool":1}']])('does not boot on %s without a history', async (text) => {
    await redis.client.set('settings', text);
    await expect(hold('a', withRegion)).rejects.toMatchObject({ code: 'INVALID_VALUE' });
    expect(await redis.client.exists('{settings}:holders')).toBe(0);
  });

  test('tries `apply` on at most three revisions', async () => {
    const writer = await hold('writer');
    for (const pool of [-1, -2, -3]) await writer.set({ pool });
    const tried = [];
    await expect(hold('a', { apply: (value) => (tried.push(value.pool), apply(value)) })).rejects.toThrow('negative');
    expect(tried).toEqual([-3, -2, -1]);
  });

  test('never looks past a delete', async () => {
    const writer = await hold('writer');
    await writer.delete();
    await writer.set({ pool: -1 });
    await expect(hold('a', { apply })).rejects.toThrow('negative');
  });

  test('catches up as far as it can after it was away', async () => {
    const relay = await startRelay(redis.port);
    const [writer, a] = [await hold('writer'), await hold('a', { apply }, { url: relay.url })];
    relay.cut();
    for (const pool of [20, -1]) await writer.set({ pool }, { timeoutMs: 0, force: true });
    relay.restore();
    await eventually(() => expect([a.value, a.status.state]).toEqual([{ pool: 20 }, 'failed']));
  });

  test('is down if it booted behind every other holder, but not for a value that it shares with them', async () => {
    const [writer, old] = [await hold('writer'), await hold('old', { apply })];
    await writer.set({ pool: -1 }, { force: true });
    const late = await hold('late', { apply });
    expect([old, late].map(({ instance }) => instance.health.status.status)).toEqual(['up', 'up']);

    await old.instance.close();
    await eventually(() => expect(late.instance.health.status.cause).toMatch(/older revision of "settings"/));
    expect(late.instance.health.check('probe').probe).toMatchObject({
      status: 'down',
      cause: expect.stringMatching(/older/),
    });
    await writer.set({ pool: 5 });
    expect(late.instance.health.status).toMatchObject({ status: 'up', documents: {} });
  });

  test('is down while it runs on `initial` beside a stored value', async () => {
    await redis.client.del('settings');
    const [writer, a] = [await hold('writer'), await hold('a', { apply })];
    await writer.set({ pool: -1 }, { force: true });
    expect(a.instance.health.status).toMatchObject({ status: 'down', cause: expect.stringMatching(/negative/) });
  });
});

test('without `initial`, an app boots only on a stored value or a snapshot', async () => {
  const snapshotDir = tempDir();
  const relay = await startRelay(redis.port);
  const start = (options = {}) => hold('a', { initial: undefined }, { url: relay.url, ...options });
  await (await start({ snapshotDir })).instance.close();
  relay.cut();
  expect((await start({ snapshotDir })).value).toEqual(GOOD);
  await expect(start({ timing: { bootMs: 100 } })).rejects.toMatchObject({ code: 'REDIS_UNAVAILABLE' });
  await expect((await startInstance(redis.url, 'b')).store.open('none')).rejects.toMatchObject({ code: 'NOT_FOUND' });
});

test("another program's value that `apply` refuses stays in the key", async () => {
  const a = await hold('a', { apply });
  await redis.client.set('settings', '{"pool":-1}');
  expect([statuses(await a.refresh()), await stored(), a.value]).toEqual([{ a: 'failed' }, { pool: -1 }, GOOD]);
});

test('a first write that is refused leaves no key', async () => {
  await redis.client.del('settings');
  const a = await hold('a', { apply });
  await expect(a.set({ pool: -1 })).rejects.toMatchObject({ code: 'INVALID_VALUE' });
  expect([await stored(), a.status.state, await a.history()]).toEqual([null, 'absent', []]);
});

describe('update', () => {
  test('keeps the edit of a release that has stopped, or is refused', async () => {
    const old = await hold('old', { schema: z.looseObject({ pool: z.number() }) });
    const next = await hold('next');
    await next.set({ ...GOOD, pool: 'auto' }, { force: true });
    await next.instance.close();

    await expect(old.update((value) => ({ ...value, beta: true }))).rejects.toMatchObject({ code: 'INVALID_VALUE' });
    expect(await stored()).toEqual({ ...GOOD, pool: 'auto' });
  });

  test('puts what another program wrote into the history before it writes over it', async () => {
    const a = await hold('a', { schema: z.looseObject({ pool: z.number() }) });
    await redis.client.set('settings', '{"pool":"auto"}');
    await a.update((value) => ({ ...value, beta: true }));
    const { id } = (await a.history()).find(({ displaced }) => displaced);
    expect((await a.at(id)).value).toEqual({ pool: 'auto' });
  });

  test.each(['nothing', 'an old snapshot'])(
    'keeps the other fields after the key alone was lost, with %s at hand',
    async (has) => {
      const snapshotDir = tempDir();
      await (await hold('b', {}, { snapshotDir })).instance.close();
      const a = await hold('a');
      await a.set({ ...GOOD, routes: 41 });
      await a.instance.close();
      await redis.client.del('settings');

      const b = await hold('b', {}, has === 'nothing' ? {} : { snapshotDir });
      await b.update((value) => ({ ...value, beta: true }));
      expect(await stored()).toEqual({ ...GOOD, routes: 41, beta: true });
    },
  );

  test('of a new instance waits for the holders that a lagging Redis lists', async () => {
    const own = await startRedis();
    const relay = await startRelay(own.port);
    const veteran = await hold('veteran', {}, { url: relay.url });
    await veteran.set(GOOD);
    await own.client.save();
    await veteran.update((value) => ({ ...value, converged: true }));
    relay.cut();
    await own.stop();
    await own.start();

    const newcomer = await hold('new', {}, { url: own.url, timing: { absenceMs: 60_000 } });
    const writing = newcomer.update((value) => ({ ...value, beta: true }));
    await newcomer.reload();
    relay.restore();
    expect((await writing).converged).toBe(true);
    expect(veteran.value).toEqual({ ...GOOD, converged: true, beta: true });
  });
});

describe('the state behind `apply`', () => {
  test('is set right after a call that failed half way', async () => {
    const [live, calls] = [{}, []];
    const a = await hold(
      'a',
      {
        apply(value, { previous }) {
          calls.push([previous?.pool, value.pool]);
          Object.assign(live, value);
          apply(value);
        },
      },
      { timing: { absenceMs: 60_000 } },
    );
    await a.set({ pool: -1, payments: true }, { force: true });
    expect([live, calls]).toEqual([
      GOOD,
      [
        [undefined, 10],
        [10, -1],
        [-1, 10],
      ],
    ]);
    expect([(await a.rollback(1)).converged, live]).toEqual([true, GOOD]);
  });

  test('is set right after a call that ends late', async () => {
    let [live, release] = [];
    const slow = async ({ pool }) => {
      if (pool === 20) await new Promise((resolve) => (release ??= resolve));
      live = pool;
    };
    const a = await hold('a', { apply: slow }, { timing: { handlerMs: 200 } });
    expect(statuses(await a.set({ pool: 20 }, { force: true }))).toEqual({ a: 'failed' });
    await a.set({ pool: 30 });
    const seen = [];
    release();
    await eventually(() => expect(seen.push(live) && seen).toContain(30));
    await a.refresh();
    expect([live, a.status.state]).toEqual([30, 'applied']);
  });

  test('is not called applied while it cannot be set right', async () => {
    let isBroken = false;
    const a = await hold('a', { apply: () => (isBroken ? Promise.reject(new Error('broken')) : undefined) });
    isBroken = true;
    await a.set({ pool: 20 }, { force: true });
    expect(statuses(await a.rollback(1, { force: true }))).toEqual({ a: 'failed' });
    isBroken = false;
    await eventually(() => expect(a.status).toMatchObject({ state: 'applied', revision: 3 }));
  });
});

test.each([undefined, z.looseObject({ list: z.array(z.any()).default([{}]) })])(
  'a value cannot be changed in place',
  async (schema) => {
    const a = await hold('a', { schema });
    await a.update((value) => Object.assign(value, { list: [{ n: 1 }] }));
    expect(() => (a.value.pool = 1)).toThrow(/read only/);
    expect(() => a.value.list.push(1)).toThrow(/not extensible/);
    expect(() => (a.value.list[0].n = 2)).toThrow(/read only/);
  },
);

const fail = () => {
  throw new Error('oops');
};
test.each([
  ['directly', (changes$) => changes$.subscribe(fail)],
  ['later', (changes$) => changes$.subscribe(async () => fail())],
  ['in an operator', (changes$) => changes$.pipe(map(fail)).subscribe()],
  ['behind another source', (changes$) => combineLatest([changes$, of(1)]).subscribe(fail)],
])('a subscriber that throws %s makes the instance partial, and others still hear', async (_, subscribe) => {
  const [a, seen] = [await hold('a'), []];
  subscribe(a.changes$);
  a.changes$.subscribe(({ pool }) => seen.push(pool));
  logs.length = 0;
  expect((await a.set({ pool: 20 })).instances).toMatchObject([
    { status: 'partial', errors: [expect.stringMatching(/oops/)] },
  ]);
  expect([seen, logs]).toEqual([[20], expect.arrayContaining([expect.stringMatching(/^error .*oops/)])]);
});

describe('a long integer', () => {
  const TEXT = '{ "tenant": 1357924680135792468, "ids": [9007199254740993, "9007199254740995"], "beta": false }';

  test('keeps its digits through edits, a move, a round trip and a rollback', async () => {
    await redis.client.set('settings', TEXT);
    const [a, b] = [await hold('a'), await hold('b')];
    await a.update((value) => ({ ...value, beta: true, ids: value.ids.toReversed() }));
    await a.set(JSON.parse(JSON.stringify({ big: 2 ** 60, ...b.value })));
    expect(await redis.client.get('settings')).toBe(
      '{"big":1152921504606847000,"tenant":1357924680135792468,"ids":["9007199254740995",9007199254740993],"beta":true}',
    );
    expect(b.value).toMatchObject({ tenant: '1357924680135792468', big: 2 ** 60 });
    await b.rollback(1);
    expect(await redis.client.get('settings')).toBe(TEXT);
  });

  test('is named as the cause when a schema wants a number', async () => {
    await redis.client.set('settings', TEXT);
    const options = { schema: z.looseObject({ tenant: z.number() }), initial: undefined };
    await expect(hold('a', options)).rejects.toThrow(/tenant: .*too long for a JavaScript number/);
  });
});

test.each([
  ['pretty-printed', (value) => JSON.stringify(value, null, 2)],
  ['sorted', (value) => JSON.stringify(value, Object.keys(value).sort(), 1)],
])('the newer revision is written back over a dump whose key was %s', async (_, layOut) => {
  const own = await startRedis();
  const relay = await startRelay(own.port);
  const a = await hold('a', {}, { url: relay.url });
  await a.set(GOOD);
  const keys = ['{settings}:revision', '{settings}:history', '{settings}:values'];
  const dumps = await Promise.all(keys.map((key) => own.client.dumpBuffer(key)));
  await a.set({ pool: 20 });
  relay.cut();
  await offline(a.instance);
  for (const [n, key] of keys.entries()) await own.client.restore(key, 0, dumps[n], 'REPLACE');
  await own.client.set('settings', layOut(GOOD));
  relay.restore();
  await healthy(a.instance);
  expect([await a.refresh(), await own.client.get('settings')]).toMatchObject([
    { revision: 2, converged: true },
    '{"pool":20}',
  ]);
});

describe('delete', () => {
  test('sends holders back to `initial` for good, whatever was away, and a rollback undoes it', async () => {
    const [snapshotDir, relay] = [tempDir(), await startRelay(redis.port)];
    await (await hold('stopped', {}, { snapshotDir })).instance.close();
    const [a, away] = [await hold('a'), await hold('away', {}, { url: relay.url })];
    relay.cut();
    await a.delete({ timeoutMs: 0 });
    relay.restore();
    const restarted = await hold('stopped', {}, { snapshotDir });

    expect(statuses(await a.refresh())).toEqual({ a: 'applied', away: 'applied', stopped: 'applied' });
    for (const { value, status } of [a, away, restarted])
      expect([value, status.state, status.revision]).toEqual([INITIAL, 'absent', 0]);
    expect([await stored(), a.instance.health.status.status, await a.instance.store.list()]).toEqual([null, 'up', []]);
    await a.rollback(1);
    expect([away.value, await stored()]).toEqual([GOOD, GOOD]);
  });

  test('outlasts a wipe', async () => {
    const snapshotDir = tempDir();
    await (await hold('stopped', {}, { snapshotDir })).instance.close();
    const a = await hold('a');
    await a.delete();
    await redis.client.flushall();
    const restarted = await hold('stopped', {}, { snapshotDir });
    await eventually(async () => expect([await stored(), a.value, restarted.value]).toEqual([null, INITIAL, INITIAL]));
  });

  test.each([
    [{ initial: undefined }, /shop:b has no "initial"/],
    [{ deletable: false }, /shop:b cannot run without it/],
  ])('is refused while a holder has %o', async (options, cause) => {
    const [a, b] = [await hold('a'), await hold('b', options, { channel: 'other' })];
    await expect(a.delete()).rejects.toThrow(cause);
    await b.close();
    expect((await a.delete()).converged).toBe(true);
  });
});

test('close ends the part of this instance, which can open the key again', async () => {
  const [a, b] = [await hold('a'), await hold('b')];
  await b.close();
  expect([statuses(await a.set({ pool: 20 })), b.value]).toEqual([{ a: 'applied' }, GOOD]);
  await expect(b.set({ pool: 30 })).rejects.toThrow('has been closed');
  expect((await b.instance.store.open('settings', { apply })).value).toEqual({ pool: 20 });
});

test('an unknown option is refused by name', async () => {
  await expect(hold('a', { aply: apply })).rejects.toThrow('aply is not an option');
  const a = await hold('a');
  const options = { dryRun: true };
  const calls = [
    a.set(1, options),
    a.update(() => 1, options),
    a.rollback(1, options),
    a.delete(options),
    a.refresh(options),
  ];
  for (const call of [...calls, a.check(1, options), a.rollout(1, options)])
    await expect(call).rejects.toThrow('dryRun is not an option');
  expect(await stored()).toEqual(GOOD);
});

test('half a character in a summary does no harm to a large document', async () => {
  const a = await hold('a', { summarize: () => '🎉'.slice(0, 1) });
  for (const pool of [1, 2]) await a.set({ pool, padding: 'x'.repeat(20_000) });
  expect((await hold('b')).value.pool).toBe(2);
});

test('a summary that throws is logged without its secrets, and the value is stored', async () => {
  const summarize = (_, { token }) => assert.fail(`cannot describe ${token}`);
  const a = await hold('a', { summarize, secrets: ['token'] });
  expect((await a.set({ token: 'marlinfish' })).converged).toBe(true);
  expect(logs).toContainEqual(expect.stringMatching(/Summarizing .* cannot describe \*{8}/));
});

test("another program's write is taken once a passing failure of `check` is over", async () => {
  let isBroken = false;
  const a = await hold('a', { check: () => assert.ok(!isBroken) });
  isBroken = true;
  await redis.client.set('settings', '{"pool":7}');
  expect(statuses(await a.refresh())).toEqual({ a: 'failed' });
  isBroken = false;
  await eventually(() => expect([a.value, a.status.state]).toEqual([{ pool: 7 }, 'applied']));
});

test("one holder's slow `check` does not keep another program's write from the others", async () => {
  const holders = [];
  let slow;
  for (const id of ['a', 'b']) {
    const check = ({ pool }) => (pool === 7 && (slow ??= id) === id ? new Promise(defer) : undefined);
    holders.push(await hold(id, { check }, { timing: { handlerMs: 600_000 } }));
  }
  await redis.client.set('settings', '{"pool":7}');
  await eventually(() => expect(holders.map(({ value }) => value.pool)).toContain(7));
});

test('holders on another channel are counted again after their list is evicted', async () => {
  const [a] = [await hold('a'), await hold('b', {}, { channel: 'other' })];
  await redis.client.del('{settings}:holders');
  await eventually(async () => expect(await redis.client.hlen('{settings}:holders')).toBe(2));
  expect(statuses(await a.set({ pool: 2 }))).toEqual({ a: 'applied', b: 'applied' });
});

test('a holder that missed a delete, and refuses what came after it, goes back to `initial`', async () => {
  const relay = await startRelay(redis.port);
  const [writer, a] = [await hold('writer'), await hold('a', { apply }, { url: relay.url })];
  relay.cut();
  await writer.delete({ timeoutMs: 0 });
  await writer.set({ pool: -1 }, { timeoutMs: 0 });
  relay.restore();
  await eventually(() => expect([a.value, a.status.state]).toEqual([INITIAL, 'failed']));
});

test('`apply` is not called after close', async () => {
  const calls = [];
  const a = await hold('a', {
    apply: ({ pool }) => (calls.push(pool), pool === 7 ? new Promise(() => {}) : undefined),
  });
  await redis.client.set('settings', '{"pool":7}');
  await eventually(() => expect(calls).toEqual([10, 7]));
  await a.close();
  expect(calls).toEqual([10, 7]);
});

test('a first that is stopped while the value hangs it is not replaced, even if its last word is lost', async () => {
  const tried = [];
  const hanging = (id: string) => ({
    apply: ({ pool }) => (pool < 0 ? new Promise(() => tried.push(id)) : undefined),
  });
  const quick = { timing: { shutdownMs: 50 } };
  const holders = { a: await hold('a', hanging('a'), quick), b: await hold('b', hanging('b'), quick) };
  const relay = await startRelay(redis.port);
  const { store } = await startInstance(relay.url, 'cli', { app: 'ops' });
  const listener = redis.client.duplicate();
  defer(() => listener.disconnect());
  let signs = 0;
  await listener
    .on('pmessage', (_, __, text) => (signs += Number(text.includes('/working'))))
    .psubscribe('*:answers:*');

  const writing = (await store.operate('settings')).set({ ...GOOD, pool: -1 }).catch((error) => error);
  await eventually(() => expect(signs).toBeGreaterThan(2));
  relay.stall('subscriber');
  await holders[tried[0]].instance.close();
  relay.kill('subscriber');
  expect(await writing).toMatchObject({ code: 'INVALID_VALUE', instances: [{ id: tried[0] }] });
  expect([tried.length, await stored()]).toEqual([1, GOOD]);
});
