// The one way of a change: checked on the holders, tried on the first, and only then stored.
import { z } from 'zod';
import { eventually } from '../support/eventually.js';
import { startHolderProcess } from '../support/holder.js';
import { logs, offline, startInstance, statuses } from '../support/instance.js';
import { startRedis, type TestRedis } from '../support/redis.js';
import { startRelay } from '../support/relay.js';
import { defer } from '../support/scope.js';

const GOOD = { pool: 10, payments: true };
const BILLING = { app: 'billing', channel: 'billing' };

let redis: TestRedis;
beforeAll(async () => void (redis = await startRedis()));
beforeEach(async () => {
  await redis.client.flushall();
  await redis.client.set('settings', JSON.stringify(GOOD));
  logs.length = 0;
});

/** `applied` has the pool of each value that `apply` was given, if the options have one. */
async function hold(id: string, options = {}, { url = redis.url, ...instanceOptions } = {}) {
  const instance = await startInstance(url, id, instanceOptions);
  const applied = [];
  const apply = options.apply && ((value, context) => (applied.push(value.pool), options.apply(value, context)));
  const document = await instance.store.open('settings', { initial: { pool: 1 }, ...options, apply });
  return Object.assign(document, { instance, applied });
}

const operate = async (url = redis.url) => (await startInstance(url, 'cli', { app: 'ops' })).store.operate('settings');
const stored = async () => JSON.parse(await redis.client.get('settings'));
const pool = (size: number) => (old) => ({ ...old, pool: size });
const refusalOf = (write: Promise<unknown>) =>
  write.then(
    () => 'stored',
    (error) => error,
  );
const atMost = (most: number) => z.looseObject({ pool: z.number().max(most) });
const takesAll = { apply() {} };
const noNegatives = {
  apply(value) {
    if (value.pool < 0) throw new Error('the pool is negative');
  },
};

/** An `apply` that waits on one value until the test lets it go. */
function pausingOn(size: number, then = () => {}) {
  let resume;
  const resumed = new Promise((resolve) => defer((resume = resolve)));
  const pause = { resume, signals: [] };
  const apply = async (value, { signal }) => {
    if (value.pool === size) await (pause.signals.push(signal), resumed);
    then(value);
  };
  return { ...pause, options: { apply }, reached: () => eventually(() => expect(pause.signals).not.toEqual([])) };
}

describe('the check', () => {
  test("another app's schema refuses a write from code, and later writes go on", async () => {
    const orders = await hold('o', takesAll);
    await hold('b', { schema: atMost(30) }, BILLING);
    expect(await refusalOf(orders.update(pool(40)))).toMatchObject({
      code: 'INVALID_VALUE',
      message: expect.stringMatching(/^Refused by billing:b\..*pool: .*force/),
      instances: [{ id: 'b', status: 'failed', errors: [expect.stringMatching(/pool: /)] }],
    });
    expect([await stored(), orders.applied, (await orders.history()).length]).toEqual([GOOD, [10], 1]);
    expect((await (await operate()).update(pool(20))).converged).toBe(true);
  });

  test('reaches an app that opens the document after the writer has written alone', async () => {
    const orders = await hold('o');
    await orders.update(pool(11));
    await hold('b', { schema: atMost(30) }, BILLING);
    await expect(orders.update(pool(40))).rejects.toThrow('billing:b');
  });

  test('reaches it even if the writer has not heard of it', async () => {
    const orders = await hold('o');
    await orders.update(pool(11));
    // Only the first of a kind is announced, so this one is not.
    const other = await hold('b', { schema: atMost(30) }, BILLING);
    const [kind] = (await redis.client.smembers('{settings}:kinds')).filter((each) => each !== 'plain');
    await other.close();
    await orders.update(pool(12));
    await redis.client.sadd('{settings}:kinds', kind);
    await hold('b', { schema: atMost(30) }, BILLING);
    await expect(orders.update(pool(40))).rejects.toThrow('billing:b');
  });

  test('covers a rollback and a deletion', async () => {
    const orders = await hold('o');
    await orders.update(pool(40));
    await orders.update(pool(20));
    const check = (value) => (value.pool > 30 || value.pool === 1 ? Promise.reject(new Error('not here')) : undefined);
    await hold('b', { check }, BILLING);
    await expect(orders.rollback(2)).rejects.toThrow('not here');
    await expect(orders.delete()).rejects.toThrow('not here');
    expect(await orders.delete({ force: true })).toMatchObject({ revision: 4 });
  });

  test('passes over a holder that gives no sign, and names it', async () => {
    const relay = await startRelay(redis.port);
    const [orders] = [await hold('o'), await hold('b', { schema: atMost(30) }, { ...BILLING, url: relay.url })];
    await orders.update(pool(11));
    relay.stall();
    expect((await orders.update(pool(40), { timeoutMs: 100 })).instances).toMatchObject([
      { id: 'b', status: 'silent', errors: ['Not checked: it gave no sign.'] },
      { id: 'o' },
    ]);
  });

  test('waits for a holder that is slow but gives signs, whatever `timeoutMs` is', async () => {
    const orders = await hold('o');
    const monitor = await redis.client.monitor();
    defer(() => monitor.disconnect());
    // Longer than a holder may be silent: twenty rounds.
    const signs = [];
    monitor.on('monitor', (_, args) => args.at(-1).includes('/working') && signs.push(args));
    const check = async (value) => {
      if (value.pool === 10) return;
      await eventually(() => expect(signs.length).toBeGreaterThan(25));
      throw new Error('on reflection, no');
    };
    await hold('b', { check }, BILLING);
    await expect(orders.update(pool(40), { timeoutMs: 0 })).rejects.toThrow('on reflection');
  });

  test('passes nobody over while the writer cannot hear', async () => {
    const relay = await startRelay(redis.port);
    const orders = await hold('o', {}, { url: relay.url, timing: { commandMs: 1500 } });
    await hold('b', { schema: atMost(30) }, BILLING);
    await orders.update(pool(11));
    relay.cut('subscriber');
    expect(await refusalOf(orders.update(pool(40)))).toMatchObject({ code: 'REDIS_UNAVAILABLE', inDoubt: false });
    expect((await stored()).pool).toBe(11);
  });

  test('gets a value that is too large for a notice, and leaves nothing behind', async () => {
    const orders = await hold('o');
    const billing = await hold('b', { schema: atMost(30), ...takesAll }, BILLING);
    const large = (size) => ({ pool: size, text: String(size).repeat(100_000) });
    await expect(orders.set(large(40))).rejects.toThrow('billing:b');
    expect([(await orders.set(large(20))).converged, billing.applied]).toEqual([true, [10, 20]]);
    await eventually(async () => expect(await redis.client.keys('{settings}:proposal*')).toEqual([]));
  });
});

describe('the trial', () => {
  test("an operator's value that one app's `apply` refuses is tried once in each app, and taken off again", async () => {
    const orders = [await hold('o1', takesAll), await hold('o2', takesAll)];
    const billing = [await hold('b1', noNegatives, BILLING), await hold('b2', noNegatives, BILLING)];
    const heard = [];
    for (const holder of [...orders, ...billing]) holder.changes$.subscribe((value) => heard.push(value));

    expect((await refusalOf((await operate()).update(pool(-1)))).instances).toMatchObject([
      { id: 'b1', status: 'failed', errors: [expect.stringMatching(/negative/)] },
    ]);
    expect([...orders, ...billing].map(({ applied }) => applied)).toEqual([[10, -1, 10], [10], [10, -1, 10], [10]]);
    expect([await stored(), heard, (await orders[0].history()).length]).toEqual([GOOD, [], 1]);
  });

  test('gives the first the context of a plain write, once, and leaves `value` alone until it is stored', async () => {
    const seen = [];
    const apply = async (value, { revision, by, summary, candidate }) => {
      if (value.pool === 20) seen.push([revision, by, summary, candidate, first.value.pool, (await stored()).pool]);
    };
    const first = await hold('b', { apply, summarize: (_, after) => `to ${after.pool}` });
    await (await operate()).update(pool(20), { by: 'ann' });
    expect([seen, first.value.pool]).toEqual([[[2, 'ann', 'to 20', undefined, 10, 10]], 20]);
  });

  test.each([
    ['ends the process', { killsAtOnce: true }],
    ['blocks the process', { hangs: true }],
  ])('a value that %s stops one instance', async (_, fields) => {
    const holders = await Promise.all(['a', 'b', 'c'].map((id) => startHolderProcess(redis.url, id)));
    const { store } = await startInstance(redis.url, 'cli', { app: 'ops', timing: { stallMs: 1000 } });
    expect((await refusalOf((await store.operate('settings')).set(fields))).instances).toMatchObject([
      { id: 'a', status: 'failed', errors: [expect.stringMatching(/stopped answering/)] },
    ]);
    for (const holder of holders.slice(1))
      expect([holder.applied, (await holder.call('state')).value]).toEqual([[GOOD], GOOD]);
    expect(await stored()).toEqual(GOOD);
  });

  test('an `apply` that runs out of time refuses the value', async () => {
    const a = await hold('a', pausingOn(20).options, { timing: { handlerMs: 100 } });
    await expect(a.update(pool(20))).rejects.toThrow(/handlerMs/);
    expect([await stored(), a.applied]).toEqual([GOOD, [10, 20, 10]]);
  });

  test('a first that cannot go back is named', async () => {
    const apply = (value, { previous }) =>
      previous && value.pool === 10 ? Promise.reject(new Error('no way back')) : undefined;
    await hold('o', { apply });
    await hold('b', noNegatives, BILLING);
    expect(await refusalOf((await operate()).update(pool(-1)))).toMatchObject({
      message: expect.stringMatching(/shop:o had applied it, and has not gone back/),
      instances: [{ id: 'b' }, { id: 'o', errors: [expect.stringMatching(/no way back/)] }],
    });
  });

  test('the first goes back by itself if the writer dies', async () => {
    const timing = { presenceMs: 2000 };
    const pause = pausingOn(20);
    const orders = await hold('o', takesAll, { app: 'orders', timing });
    await hold('b', pause.options, { ...BILLING, timing });
    const writer = await startHolderProcess(redis.url, 'w', { timing });
    writer.call('merge', { pool: 20 }).catch(() => {});
    await eventually(() => expect([orders.applied, pause.signals.length]).toEqual([[10, 20], 1]));
    await writer.end('SIGKILL');
    await eventually(() => expect([orders.applied, pause.signals[0].aborted]).toEqual([[10, 20, 10], true]));
    expect((await orders.update(pool(11), { timeoutMs: 0 })).revision).toBe(2);
  });

  test('a first that is closed has gone back by then', async () => {
    const pause = pausingOn(20);
    const orders = await hold('o', takesAll, { app: 'orders' });
    await hold('b', pause.options, BILLING);
    const writing = (await operate()).update(pool(20));
    await eventually(() => expect([orders.applied, pause.signals.length]).toEqual([[10, 20], 1]));
    await orders.close();
    expect([orders.applied, orders.value]).toEqual([[10, 20, 10], GOOD]);
    pause.resume();
    await writing;
  });

  test('a first that leaves between the check and the trial is replaced', async () => {
    let resume;
    const resumed = new Promise((resolve) => defer((resume = resolve)));
    const checked = [];
    const noting = (id) => ({ ...takesAll, check: (value) => void (value.pool === 20 && checked.push(id)) });
    const leaving = await hold('o', noting('o'), { app: 'orders' });
    const slow = await hold('b', { ...takesAll, check: (value) => (value.pool === 20 ? resumed : undefined) }, BILLING);
    const writing = (await operate()).update(pool(20));
    await eventually(() => expect(checked).toEqual(['o']));
    await leaving.instance.close();
    resume();
    await writing;
    expect([await stored(), slow.value.pool]).toEqual([{ ...GOOD, pool: 20 }, 20]);
  });

  test('nothing is tried while Redis is unreachable', async () => {
    const relay = await startRelay(redis.port);
    const a = await hold('a', takesAll, { url: relay.url, timing: { commandMs: 200 } });
    await a.update(pool(11));
    relay.cut();
    await offline(a.instance);
    expect(await refusalOf(a.update(pool(12)))).toMatchObject({ code: 'REDIS_UNAVAILABLE', inDoubt: false });
    expect(a.applied).toEqual([10, 11]);
  });

  test('a healthy holder is the first, and one that fails already cannot stop a value that it accepts', async () => {
    const sick = await hold('a', {
      apply: (value) => (value.pool > 10 ? Promise.reject(new Error('sick')) : undefined),
    });
    const well = await hold('b', takesAll);
    await hold('c', { schema: atMost(10) }, BILLING);
    await well.update(pool(20), { force: true });
    expect(statuses(await sick.update(pool(30)))).toEqual({ a: 'failed', b: 'applied', c: 'failed' });
    expect(well.applied).toEqual([10, 20, 30]);
  });

  test('an `apply` that writes its own document gets CONFLICT at once', async () => {
    const codes = [];
    const apply = async (value) => {
      await redis.client.ping();
      if (value.pool === 20) codes.push((await refusalOf(a.update(pool(21)))).code);
    };
    const a = await hold('a', { apply });
    expect([(await a.update(pool(20))).converged, codes]).toEqual([true, ['CONFLICT']]);
  });
});

describe('writers that meet', () => {
  test('two good edits survive a bad one whose `apply` is running', async () => {
    const pause = pausingOn(-1, noNegatives.apply);
    const [a, b] = [await hold('a', pause.options), await hold('b', pause.options)];
    const bad = refusalOf(a.update(pool(-1)));
    await pause.reached();
    const good = [a.update((old) => ({ ...old, x: 1 })), b.update((old) => ({ ...old, y: 2 }))];
    pause.resume();
    expect([(await bad).code, ...(await Promise.all(good)).map(({ converged }) => converged)]).toEqual([
      'INVALID_VALUE',
      true,
      true,
    ]);
    expect([await stored(), b.applied.includes(-1)]).toEqual([{ ...GOOD, x: 1, y: 2 }, false]);
  });

  test('a slow writer gets its turn among quick ones, and no `apply` overlaps another', async () => {
    const overlaps = [];
    const slowly = (id) => {
      let isRunning = false;
      return async () => {
        if (isRunning) overlaps.push(id);
        isRunning = true;
        for (let n = 0; n < (id === 'slow' ? 20 : 1); n++) await redis.client.ping();
        isRunning = false;
      };
    };
    const [slow, ...quick] = await Promise.all(['slow', 'a', 'b'].map((id) => hold(id, { apply: slowly(id) })));
    let isDone = false;
    const counting = [...quick, await operate()].map(async (writer) => {
      let count = 0;
      for (; !isDone; count++) await writer.update((old) => ({ ...old, pool: old.pool + 1 }), { timeoutMs: 0 });
      return count;
    });
    for (let n = 1; n <= 5; n++) await slow.update((old) => ({ ...old, slow: n }), { timeoutMs: 0 });
    isDone = true;
    const total = (await Promise.all(counting)).reduce((sum, count) => sum + count);
    expect([await stored(), overlaps]).toEqual([{ ...GOOD, pool: 10 + total, slow: 5 }, []]);
  });

  test('a write that fails while it waits for its turn gives up its place for good', async () => {
    const { client } = redis;
    await hold('a');
    const operator = await operate();
    await client.hset('{settings}:leases', 'ahead', Date.now() + 60_000);
    await client.zadd('{settings}:writers', 1, 'ahead');
    await client.rename('{settings}:holders', 'aside').then(() => client.set('{settings}:holders', 'no hash'));
    await expect(operator.update(pool(11))).rejects.toThrow('WRONGTYPE');
    await client.rename('aside', '{settings}:holders');

    const next = operator.update(pool(12));
    const renewals = new Set();
    await eventually(async () => expect(renewals.add(String(await client.hvals('{settings}:leases'))).size).toBe(6));
    expect(await client.zcard('{settings}:writers')).toBe(2);
    await client.zrem('{settings}:writers', 'ahead');
    expect((await next).converged).toBe(true);
  });

  test('two writers that both had the turn, as Redis lost the queue, do not wait for each other for ever', async () => {
    let release;
    const released = new Promise((resolve) => defer((release = resolve)));
    const checking = new Set();
    // Each holds up the other's check, so that both begin their trials at once.
    const holdingUp = (field) => ({
      ...takesAll,
      check: async (value) => void (value[field] && (checking.add(field), await released)),
    });
    const timing = { presenceMs: 2000 };
    const orders = await hold('o', holdingUp('y'), { app: 'orders', timing });
    const billing = await hold('b', holdingUp('x'), { ...BILLING, timing });
    const writes = [orders.update((old) => ({ ...old, x: 1 }))];
    await eventually(() => expect(checking.size).toBe(1));
    writes.push(billing.update((old) => ({ ...old, y: 1 })));
    await eventually(async () => {
      await redis.client.del('{settings}:writers', '{settings}:leases');
      expect(checking.size).toBe(2);
    });
    release();
    await Promise.all(writes);
    expect(await stored()).toEqual({ ...GOOD, x: 1, y: 1 });
  });

  test('a write that is waiting when its document is closed still ends, and holds up no other', async () => {
    const pause = pausingOn(20);
    const [a, b] = [await hold('a', takesAll), await hold('b', pause.options, BILLING)];
    const ahead = b.update(pool(20));
    await eventually(() => expect([a.applied, pause.signals.length]).toEqual([[10, 20], 1]));
    const waiting = a.update((old) => ({ ...old, x: 1 }));
    await a.close();
    pause.resume();
    await Promise.all([ahead, waiting]);
    expect(await stored()).toEqual({ ...GOOD, pool: 20, x: 1 });
  });
});

describe('force', () => {
  test('stores a value for the next release, which a later edit of another field does not take back', async () => {
    const a = await hold('a', noNegatives);
    await a.update(pool(-1), { force: true });
    await expect(a.update((old) => ({ ...old, beta: true }))).rejects.toThrow('force');
    expect([await stored(), (await a.history())[0].forced]).toEqual([{ ...GOOD, pool: -1 }, true]);
    const next = await hold('next', takesAll);
    await a.update((old) => ({ ...old, beta: true }));
    expect(next.value).toEqual({ ...GOOD, pool: -1, beta: true });
  });

  test.each(['the same instance', 'an operator'])(
    'from %s passes a trial that hangs, which cannot undo it',
    async (who) => {
      const pause = pausingOn(20);
      const a = await hold('a', { ...pause.options, rollout: { bakeMs: 600_000 } });
      const hanging = refusalOf(a.set({ ...GOOD, pool: 20 }, { immediate: true }));
      await pause.reached();
      const writer = who === 'an operator' ? await operate() : a;
      const { converged } = await writer.update((old) => ({ ...old, payments: false }), { force: true });
      expect([converged, a.value, (await hanging).code]).toEqual([true, { ...GOOD, payments: false }, 'CONFLICT']);
      expect(await stored()).toEqual({ ...GOOD, payments: false });
    },
  );

  test('leaves the value that it has interrupted to the same first, although another is healthier', async () => {
    const pause = pausingOn(20);
    await hold('a', {
      apply(value, context) {
        if (!value.payments) throw new Error('no way to stop payments');
        return pause.options.apply(value, context);
      },
    });
    const b = await hold('b', takesAll);
    const hanging = refusalOf((await operate()).update(pool(20)));
    await pause.reached();
    await b.update((old) => ({ ...old, payments: false }), { force: true });
    expect(await hanging).toMatchObject({ code: 'INVALID_VALUE', instances: [{ id: 'a' }] });
    expect(b.applied).toEqual([10, 10]);
  });

  test("does not skip the writer's own schema", async () => {
    const a = await hold('a', { schema: atMost(30) });
    await expect(a.update(pool(40), { force: true })).rejects.toMatchObject({
      code: 'INVALID_VALUE',
      instances: [{ id: 'a' }],
    });
  });
});

test('a readOnly holder binds only itself, and is named if there is no other', async () => {
  await hold('watcher', { readOnly: true }, BILLING);
  await expect((await operate()).update(pool(20), { force: true })).rejects.toMatchObject({
    code: 'READ_ONLY',
    message: expect.stringContaining('billing:watcher'),
  });
  await hold('a');
  const operator = await operate();
  expect([operator.traits.readOnly, statuses(await operator.update(pool(20)))]).toEqual([
    false,
    { a: 'applied', watcher: 'applied' },
  ]);
  expect((await operator.delete()).converged).toBe(true);
});

describe('a policy', () => {
  test('binds a holder that has none, and the strictest counts', async () => {
    const writer = await hold('writer');
    await writer.update(pool(11));
    await hold('a', { rollout: { stages: ['50%'], bakeMs: 50 } });
    await hold('b', { rollout: { stages: [1], bakeMs: 0 } });
    expect((await writer.update(pool(20))).rollout).toMatchObject({ state: 'promoted', stages: [1], bakeMs: 50 });
    await writer.update(pool(21), { immediate: true });
    expect((await writer.history()).slice(0, 2)).toMatchObject([{ immediate: true }, { rolledOut: true }]);
  });

  test('a plain write ends a rollout only if it is accepted, and says so', async () => {
    const [a, b] = [await hold('a', noNegatives), await hold('b', noNegatives)];
    const rollout = await a.rollout(pool(20), { stages: [1], bakeMs: 0, manual: true });
    await eventually(() => expect(rollout.status.state).toBe('held'));
    await expect(b.update(pool(-1))).rejects.toThrow('shop:a');
    expect([(await a.rolloutStatus()).state, b.applied]).toEqual(['held', [10, 20]]);
    expect([(await b.update(pool(30))).abortedRollout, (await rollout.done).state]).toEqual([rollout.id, 'aborted']);
  });

  test('asking for the running rollout again and again adds no lasting work', async () => {
    const rollout = await (await hold('a')).rollout(pool(20), { stages: [1], bakeMs: 0, manual: true });
    const { store } = await startInstance(redis.url, 'cli', { app: 'ops' });
    const handles = await Promise.all(
      Array.from({ length: 100 }, async () => (await store.operate('settings')).currentRollout()),
    );
    expect([new Set(handles).size, handles[0].status.id]).toEqual([1, rollout.id]);
  });
});

describe('the first edit of an absent document', () => {
  const initialIn = (region: string) => ({
    initial: { pool: 1, db: { host: region, password: `${region}-secret` }, [region]: true },
  });
  beforeEach(() => redis.client.del('settings'));

  test.each(['a holder', 'an operator'])("by %s does not store one holder's environment for all", async (who) => {
    const [eu, us] = [await hold('eu', initialIn('eu')), await hold('us', initialIn('us'))];
    const writer = who === 'a holder' ? eu : await operate();
    const { code, message } = await refusalOf(writer.update(pool(20)));
    expect([code, message]).toEqual(['INVALID_VALUE', expect.stringMatching(/differ at db\.host, db\.password\./)]);
    expect([await stored(), us.value.db.host]).toEqual([null, 'us']);
    expect((await writer.update((old) => ({ ...old, db: { host: 'both', password: 'new' } }))).converged).toBe(true);
  });

  test('an operator sees a large `initial`, the schema, and the fields', async () => {
    const initial = { pool: 1, text: 'x'.repeat(200_000) };
    await hold('a', { initial, schema: atMost(30) });
    const operator = await operate();
    const schema = { properties: { pool: { maximum: 30 } } };
    expect([await operator.initial(), await operator.jsonSchema(), await operator.shapes()]).toMatchObject([
      initial,
      schema,
      [{ app: 'shop', schema, fields: { pool: true, text: true } }],
    ]);
  });
});

describe('a boot', () => {
  test('waits for Redis, says so, and does not serve on `initial`', async () => {
    const relay = await startRelay(redis.port);
    relay.cut();
    await expect(hold('a', {}, { url: relay.url, timing: { bootMs: 200 } })).rejects.toMatchObject({
      code: 'REDIS_UNAVAILABLE',
      message: expect.stringMatching(/"settings".*bootMs/),
    });
    expect((await hold('b', { required: false }, { url: relay.url })).value).toEqual({ pool: 1 });

    logs.length = 0;
    const booting = hold('c', {}, { url: relay.url });
    await eventually(() => expect(logs).toContainEqual(expect.stringMatching(/"settings" cannot be read.*boot waits/)));
    relay.restore();
    expect((await booting).value).toEqual(GOOD);
  });

  test('waits for a key that may only be lost', async () => {
    const relay = await startRelay(redis.port);
    await hold('veteran', {}, { url: relay.url });
    relay.cut();
    await redis.client.flushall();
    const booting = hold('new', {}, { timing: { absenceMs: 60_000 } });
    await eventually(async () => expect(await redis.client.pubsub('NUMSUB', '{settings}:notices:0')).toContain(1));
    relay.restore();
    expect((await booting).value).toEqual(GOOD);
  });

  test('has applied `initial` by its end if the key is absent', async () => {
    await redis.client.del('settings');
    const a = await hold('a', takesAll);
    expect([a.status.state, a.applied]).toEqual(['absent', [1]]);
  });
});

test('a document that is closed during an outage leaves no holder behind', async () => {
  const relay = await startRelay(redis.port);
  const [a, b] = [await hold('a'), await hold('b', {}, { ...BILLING, url: relay.url })];
  relay.cut();
  await offline(b.instance);
  await b.close();
  relay.restore();
  await eventually(async () => expect(await redis.client.hlen('{settings}:holders')).toBe(1));
  expect(await a.update(pool(20))).toMatchObject({ converged: true, instances: [{ id: 'a' }] });
});

test('an array that has toJSON is stored as JSON.stringify has it, over a stored array', async () => {
  const a = await hold('a');
  await a.set({ list: [1, 2] });
  for (const list of [[1, 2], [3]]) {
    await a.set({ list: Object.assign(list, { toJSON: () => list.join('+') }) });
    expect(await stored()).toEqual({ list: list.join('+') });
    await a.set({ list: [1, 2] });
  }
});

test('in one app with a schema and an `apply`, the first command of a write is its commit', async () => {
  const STILL = { timing: { heartbeatMs: 600_000, presenceMs: 1_200_000 } };
  const [a] = await Promise.all(['a', 'b', 'c'].map((id) => hold(id, { schema: atMost(30), ...takesAll }, STILL)));
  await a.update(pool(11));
  const monitor = await redis.client.monitor();
  defer(() => monitor.disconnect());
  const commands = [];
  monitor.on('monitor', (_, args, source) => source !== 'lua' && commands.push(args.join(' ')));
  await redis.client.echo('start');
  await a.update(pool(12));
  await eventually(() => expect(commands[commands.indexOf('echo start') + 1]).toMatch(/^evalsha .* write \{"pool":12/));
});
