import { Test } from '@nestjs/testing';
import { CompactEncrypt, compactDecrypt } from 'jose';
import { ConfigStore, RedisBroadcastModule } from 'nestjs-redis-broadcast';
import { BroadcastTestbed } from 'nestjs-redis-broadcast/testing';
import { z } from 'zod';
import { eventually } from '../support/eventually.js';
import { startHolderProcess } from '../support/holder.js';
import { logs, startInstance } from '../support/instance.js';
import { releasedLibrary } from '../support/released.js';
import { defer, tempDir } from '../support/scope.js';
import { headerOf, KEY_A, KEY_B, leaksIn, startWatchedRedis, textOfFolder, type WatchedRedis } from './support.js';

const DB = {
  pool: 1,
  password: 'marlin1',
  replicas: [
    { host: 'r1', token: 'marlin2' },
    { host: 'r2', token: 'marlin3' },
  ],
};
const KEYED = { secretKeys: { a: KEY_A } };
type Db = Record<string, unknown> & typeof DB;

let redis: WatchedRedis;
beforeEach(async () => {
  redis = await startWatchedRedis();
  logs.length = 0;
});

const start = (id: string, root: object) => startInstance(redis.url, id, { timing: { absenceMs: 50 }, ...root });
const hold = async (id: string, root: object = KEYED, options = {}) =>
  (await start(id, root)).store.open<Db>('db', { initial: DB, ...options });
const operate = async (root = {}) => (await start('operator', { app: 'ops', ...root })).store.operate('db');
const put = (part: object) => (old) => ({ ...old, ...part });

test('no kind of write puts a secret in clear on the wire, in Redis, in a snapshot or in the log', async () => {
  const snapshotDir = tempDir();
  const quote = (value) => JSON.stringify(value).slice(0, 300);
  const options = {
    schema: z.looseObject({ secret: z.string().default('marlin-default') }),
    initial: { ...DB, login: 'marlin-named' },
    check: (value) => (value.pool === 13 ? Promise.reject(new Error(quote(value))) : undefined),
    apply: (value) => (value.pool === 14 ? Promise.reject(new Error(quote(value))) : undefined),
    summarize: (before, after) => quote(before) + quote(after),
  };
  const a = await hold('a', { ...KEYED, snapshotDir }, { ...options, secrets: ['login'] });
  const b = await hold('b', { ...KEYED, app: 'mail', snapshotDir: tempDir() }, options);
  const [keyed, keyless] = [await operate(KEYED), await operate()];
  const rollOut = async (part: object) => (await a.rollout(put(part), { stages: [1], bakeMs: 0, minSamples: 0 })).done;
  const padding = 'x'.repeat(100_000);

  const writes: [() => Promise<unknown>, unknown][] = [
    [() => Promise.all([keyless.initial(), keyless.jsonSchema(), keyless.shapes()]), 'marlin1'],
    [() => keyless.update(put({ pool: 2 })), 'marlin1'],
    [() => b.set({ ...DB, password: 'marlin4', login: 'marlin-b' }), 'marlin4'],
    [() => a.update(put({ password: 'marlin5', padding })), 'marlin5'],
    [() => a.update(put({ password: 'marlin6' }), { frozen: true }), 'marlin6'],
    [() => a.check(put({ password: 'marlin7' })), 'marlin6'],
    [() => expect(a.update(put({ password: 'marlin8', pool: 13 }))).rejects.toThrow('Refused'), 'marlin6'],
    [() => expect(keyed.update(put({ password: 'marlin8', pool: 14 }))).rejects.toThrow('Refused'), 'marlin6'],
    [() => keyed.set({ ...DB, password: 'marlin9' }, { force: true }), 'marlin9'],
    [() => rollOut({ password: 'marlin10' }), 'marlin10'],
    [() => rollOut({ password: 'marlin11', pool: 14 }), 'marlin10'],
    [() => keyless.rollback(2), 'marlin4'],
    [() => redis.client.del('db').then(() => a.refresh()), 'marlin4'],
    [() => a.delete(), 'marlin1'],
    [() => a.rollback(3), 'marlin5'],
  ];
  for (const [write, password] of writes) {
    await write();
    await eventually(() => expect([a.value.password, b.value.password]).toEqual([password, password]));
    expect(leaksIn([redis.traffic(), await redis.dump(), textOfFolder(snapshotDir), logs].join())).toEqual([]);
  }
  expect(redis.traffic()).toContain('"host":"r1"');
  expect((await a.at(2)).value.password).toBe('marlin4');
});

test('without keys, the same search finds the secret', async () => {
  await (await hold('a', {})).set(DB);
  expect([leaksIn(redis.traffic()).length > 0, leaksIn(await redis.dump()).length > 0]).toEqual([true, true]);
});

test('jose opens what is sealed here, and what it seals is opened here', async () => {
  const db = await hold('a', { ...KEYED, namespace: 'eu' }, { secrets: ['a\\.b'] });
  await db.set({ ...DB, 'a.b': { n: 1 } });
  const stored = await redis.stored('eu:db');
  const key = new Uint8Array(Buffer.from(KEY_A, 'base64'));
  const { plaintext, protectedHeader } = await compactDecrypt(stored.replicas[1].token, key);
  const header = { alg: 'dir', enc: 'A256GCM', typ: 'nestjs-redis-broadcast-secret', kid: 'a', doc: 'db' };
  expect([Buffer.from(plaintext).toString(), protectedHeader]).toEqual([
    '"marlin3"',
    { ...header, path: 'replicas.*.token' },
  ]);
  expect(Buffer.from((await compactDecrypt(stored['a.b'], key)).plaintext).toString()).toBe('{"n":1}');

  const seal = (more: object) =>
    new CompactEncrypt(new Uint8Array(Buffer.from('"from jose"')))
      .setProtectedHeader({ path: 'password', ...header, ...more })
      .encrypt(key);
  const foreign = await seal({ typ: 'JWT' });
  await redis.client.set('eu:db', JSON.stringify({ ...stored, password: await seal({}), foreign }));
  await db.refresh();
  expect(db.value).toEqual({ ...DB, 'a.b': { n: 1 }, password: 'from jose', foreign });
});

test('an unchanged secret keeps its text and its part of the value, and a small edit stays small', async () => {
  // A heartbeat's look that falls between a commit and its notice fetches the whole value.
  const options = { ...KEYED, timing: { heartbeatMs: 60_000, presenceMs: 600_000 } };
  const [a, b] = [await hold('a', options), await hold('b', options)];
  const big = { ...DB, tenants: Array.from({ length: 500 }, (_, n) => ({ n, apiKey: `marlin-${n}` })) };
  await a.set(big);
  const [before, { replicas }, sent] = [await redis.stored(), b.value, redis.traffic().length];
  await a.set({ ...big, pool: 2 });
  await a.update(put({ password: 'marlin4' }));
  expect(redis.traffic().length - sent).toBeLessThan(JSON.stringify(before).length / 3);
  expect(b.value.replicas).toBe(replicas);

  await (await operate(KEYED)).set({ ...big, replicas: DB.replicas.toReversed() });
  expect(await redis.stored()).toEqual({
    ...before,
    password: expect.any(String),
    replicas: before.replicas.toReversed(),
  });
  expect((await redis.stored()).password).not.toBe(before.password);
  expect((await a.update((old) => old)).revision).toBe(4);
});

test('a value is stored as JSON has it, whatever it is made of', async () => {
  class Login {
    constructor(readonly password: string) {}
  }
  const odd = { at: new Date(0), login: new Login('marlin4'), url: new URL('redis://:marlin5@h'), none: undefined };
  const value = { ...odd, list: [undefined, NaN, { toJSON: () => ({ token: 'marlin6' }) }] };
  const db = await hold('a');
  await db.set(value as never);
  expect([db.value, leaksIn(redis.traffic())]).toEqual([JSON.parse(JSON.stringify(value)), []]);
  expect((await db.set(value as never)).revision).toBe(1);
  await expect(db.set({ a: new Map([[1, 2]]) } as never)).rejects.toThrow('JSON has no Map');
  await expect(db.update((old) => Object.assign(old, { self: old }))).rejects.toMatchObject({ code: 'TOO_LARGE' });
});

test('the stores in memory seal and purge alike', async () => {
  const imports = [RedisBroadcastModule.forRoot({ redis: 'redis://unused', app: 'shop', ...KEYED })];
  const app = await new BroadcastTestbed().override(Test.createTestingModule({ imports })).compile();
  defer(() => app.close());
  const store = (await app.init()).get(ConfigStore);
  const db = await store.open<Db>('db', { initial: DB });
  await db.set(DB);
  await db.update(put({ password: 'marlin4' }));
  const operator = await store.operate('db', { sealed: true });
  expect([leaksIn(JSON.stringify(await operator.read())), (await operator.purgeHistory()).length]).toEqual([[], 1]);
  expect(await db.history()).toMatchObject([{ revision: 2 }]);
});

test('a sealed field stays sealed when the search would not find its new text', async () => {
  const db = await hold('a');
  await db.update(put({ url: 'redis://:marlin@h' }));
  await db.update(put({ url: 'marlin@h' }));
  expect([db.value.url, leaksIn(redis.traffic())]).toEqual(['marlin@h', []]);
});

test('an operator without the key changes other fields and moves items, and is refused a new secret', async () => {
  const db = await hold('a');
  await db.set(DB);
  const keyless = await operate();
  await keyless.update((old: Db) => ({ ...old, pool: 2, replicas: old.replicas.toReversed() }));
  expect(db.value).toEqual({ ...DB, pool: 2, replicas: DB.replicas.toReversed() });
  const setting = (force: boolean) => keyless.update(put({ password: 'marlin4' }), { force });
  await expect(setting(false)).rejects.toThrow('has no key for the new one at password');
  await expect(keyless.rehearse({ token: 'marlin4' })).rejects.toThrow('has no key');
  await db.close();
  await expect(setting(true)).rejects.toThrow('has no key');
  expect(leaksIn(redis.traffic())).toEqual([]);
});

test.each<[string, (stored, other) => object, string]>([
  ['moved to another field', ({ password }) => ({ note: password }), 'cannot be moved'],
  ['moved from another document', (_, { password }) => ({ password }), 'cannot be moved'],
  ['cut short', ({ password }) => ({ password: password.slice(0, -6) }), 'was altered'],
  [
    'altered',
    ({ password }) => ({ password: password.replace(/\.\.(.)/, (_, c) => (c === 'A' ? '..B' : '..A')) }),
    'was altered',
  ],
  [
    'given another header',
    ({ password }) => ({
      note: password.replace(
        /^[^.]+/,
        Buffer.from(JSON.stringify({ ...headerOf(password), path: 'note' })).toString('base64url'),
      ),
    }),
    'was altered',
  ],
])('a sealed secret that is %s is refused', async (_, tamper, cause) => {
  const { store } = await start('a', KEYED);
  const [db, other] = [await store.open('db', { initial: DB }), await store.open('other', { initial: DB })];
  await Promise.all([db.set(DB), other.set(DB)]);
  const stored = await redis.stored();
  const value = { ...stored, ...tamper(stored, await redis.stored('other')) };
  await expect((await operate()).set(value)).rejects.toThrow(cause);
  await redis.client.set('db', JSON.stringify(value));
  await db.refresh();
  expect([db.status.state, db.status.errors[0], db.value]).toEqual(['failed', expect.stringContaining(cause), DB]);
});

test.each([
  ['no key', {}, 'not among the secretKeys here'],
  ['another key of that id', { secretKeys: { a: KEY_B } }, 'is another key here'],
])('a holder with %s does not boot on a ciphertext', async (_, root, cause) => {
  await (await hold('a')).set(DB);
  await expect(hold('b', root)).rejects.toThrow(cause);
});

test.each([
  ['no key', {}],
  ['another key of that id', { secretKeys: { a: KEY_B } }],
])('a write is refused while a holder has %s, even if forced', async (_, root) => {
  await redis.client.set('db', JSON.stringify(DB));
  const [a, b] = [await hold('a'), await hold('b', root)];
  for (const force of [false, true]) {
    await expect(a.update(put({ password: 'new' }), { force })).rejects.toThrow(/The key "a" is missing.* on shop:b/);
  }
  await a.set({ ...DB, pool: 2 });
  expect([b.value, await redis.stored()]).toEqual([
    { ...DB, pool: 2 },
    { ...DB, pool: 2 },
  ]);
});

test('nothing is sealed while the last release holds the document', async () => {
  await redis.client.set('settings', '{"n":1}');
  await startHolderProcess(redis.url, 'old', { library: releasedLibrary() });
  const settings = await (await start('new', KEYED)).store.open('settings');
  await expect(settings.set({ n: 1, password: 'marlin' })).rejects.toThrow(
    /a sealed secret while an older release.*shop:old/,
  );
});

test("another program's secret in clear is used and flagged, until the next write seals it", async () => {
  const db = await hold('a');
  await redis.client.set('db', '{"password":"marlin4"}');
  const flag = 'Redis has secrets in clear, at password. Run "secrets seal db".';
  expect(await db.refresh()).toMatchObject({ converged: true, instances: [{ status: 'applied', errors: [flag] }] });
  expect([db.value.password, logs.join().includes(flag)]).toEqual(['marlin4', true]);
  await db.update(put({ pool: 2 }));
  expect([db.status.errors, headerOf((await redis.stored()).password).kid]).toEqual([[], 'a']);
});

test('a rollback seals under the first key, be the past in clear or under an older key', async () => {
  await redis.client.set('db', '{"id":9007199254740993,"password":"marlin1"}');
  const old = await hold('old');
  await old.update(put({ password: 'marlin2' }));
  await old.close();
  const db = await hold('a', { secretKeys: { b: KEY_B, a: KEY_A } });
  for (const revision of [2, 1]) {
    await db.rollback(revision);
    expect([db.value.password, headerOf((await redis.stored()).password).kid]).toEqual([`marlin${revision}`, 'b']);
  }
  expect(await redis.client.get('db')).toContain('"id":9007199254740993,');
});

test("the first edit compares the holders' sealed initial values", async () => {
  const [a] = [await hold('a'), await hold('b', KEYED, { initial: { ...DB, password: 'marlin4' } })];
  await expect(a.update(put({ pool: 2 }))).rejects.toThrow('differ at password. This edit');
  expect((await a.update(put({ password: 'marlin5' }))).converged).toBe(true);
});

test('a document with a codec, or that is read only, is never sealed', async () => {
  const codec = { encode: JSON.stringify, decode: JSON.parse };
  const coded = await hold('a', KEYED, { codec });
  await coded.set(DB);
  await expect((await operate(KEYED)).sealSecrets()).rejects.toThrow('never sealed');
  await coded.close();
  const follower = await hold('b', KEYED, { readOnly: true });
  await expect((await operate(KEYED)).sealSecrets()).rejects.toMatchObject({ code: 'READ_ONLY' });
  expect([await redis.stored(), follower.status.errors]).toEqual([DB, []]);
});

test.each([0, 100_000])('a purge leaves no earlier value, with %i more bytes in each', async (size) => {
  const db = await hold('a', {});
  await db.set({ ...DB, padding: 'x'.repeat(size) });
  await db.update(put({ password: 'marlin4' }));
  const begin = (password: string) => db.rollout(put({ password }), { stages: [1], manual: true });
  await (await begin('marlin5')).abort();
  await db.update(put({ password: 'tuna', replicas: [] }));
  await redis.client.set('{db}:proposal:0123', 'marlin, whose writer has died');
  const running = await begin('trout');

  const operator = await operate();
  expect(await operator.purgeHistory()).toHaveLength(3);
  expect([leaksIn(await redis.dump()), await db.history()]).toMatchObject([[], [{ revision: 3 }]]);
  expect([(await db.at(3)).value.password, (await db.at(running.id)).value.password]).toEqual(['tuna', 'trout']);

  await db.delete();
  expect(await operator.purgeHistory()).toHaveLength(2);
  expect(await redis.dump()).not.toMatch(/tuna|trout/);
  expect((await db.set(DB)).revision).toBe(5);
});

test('a holder that searches for no secrets still keeps a sealed one out of its messages, and from being masked', async () => {
  await (await hold('a')).set(DB);
  const check = (value) => (value.pool === 13 ? Promise.reject(new Error(`not with ${value.password}`)) : undefined);
  const db = await hold('b', KEYED, { secrets: false, check });
  await expect(db.update(put({ pool: 13 }))).rejects.toThrow('not with ********');
  await expect(db.update(put({ password: '********' }))).rejects.toThrow('asterisks in place of the secret');
});

test('holders that seal with different keys still have the same `initial`', async () => {
  const a = await hold('a', { secretKeys: { a: KEY_A, b: KEY_B } });
  const b = await hold('b', { secretKeys: { b: KEY_B, a: KEY_A } });
  const other = await hold('c', { secretKeys: { b: KEY_B, a: KEY_A } }, { initial: { ...DB, password: 'marlin9' } });
  await expect(a.update(put({ pool: 2 }))).rejects.toThrow(/differ at password\. .* those of \w+:c\./);
  await other.close();
  await a.update(put({ pool: 2 }));
  expect(b.value).toEqual({ ...DB, pool: 2 });
});
