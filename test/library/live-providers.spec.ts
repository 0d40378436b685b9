// Providers that are built again when their document changes.
import { Injectable, Scope } from '@nestjs/common';
import { Test } from '@nestjs/testing';
import {
  BroadcastHandler,
  defineDocument,
  getDocumentToken,
  Live,
  liveProvider,
  OnDocument,
  RedisBroadcastModule,
} from 'nestjs-redis-broadcast';
import { BroadcastTestbed } from 'nestjs-redis-broadcast/testing';
import pg from 'pg';
import { z } from 'zod';
import { eventually } from '../support/eventually.js';
import { logs, startInstance } from '../support/instance.js';
import { hasPostgres, startPostgres } from '../support/postgres.js';
import { startRedis, type TestRedis } from '../support/redis.js';
import { defer, tempDir } from '../support/scope.js';

const LONG_MS = 600_000;
const Db = defineDocument({ key: 'db', defaults: { host: 'one', note: '' } });

let redis: TestRedis;
beforeAll(async () => void (redis = await startRedis()));
beforeEach(async () => {
  await redis.client.flushall();
  await redis.client.set('db', '{}');
});

/** `events` has `+host` for each client that was built, and `-host` for each that was disposed of. */
function clients(options = {}) {
  const events: string[] = [];
  const unreachable = new Set(['dead']);
  const provider = liveProvider({
    provide: 'client',
    document: Db,
    select: ({ host }) => ({ host }),
    useFactory({ host }) {
      if (unreachable.has(host)) throw new Error(`cannot reach ${host}`);
      events.push(`+${host}`);
      return { host };
    },
    dispose: ({ host }) => events.push(`-${host}`),
    graceMs: LONG_MS,
    ...options,
  });
  return { events, unreachable, provider };
}

async function start(id: string, { provider = {}, document = {}, providers = [], url = redis.url, ...root } = {}) {
  const made = clients(provider);
  const imports = [RedisBroadcastModule.forFeature({ ...Db, ...document })];
  const instance = await startInstance(url, id, { imports, providers: [made.provider, ...providers], ...root });
  return { ...instance, ...made, live: instance.app.get('client'), db: instance.app.get(getDocumentToken(Db)) };
}

const HELD = { stages: [1], bakeMs: 0, manual: true, minSamples: 0 };
const held = (db) => eventually(async () => expect((await db.rolloutStatus()).state).toBe('held'));

test('it is built before those that inject it, with its own providers, and under a class as its token', async () => {
  abstract class Client extends Live<string> {}
  @Injectable()
  class Repository {
    readonly atConstruction: string;
    constructor(client: Client) {
      this.atConstruction = client.current;
    }
  }
  const useFactory = async ({ host }, port) => `${host}:${port}`;
  const provider = liveProvider({ provide: Client, document: 'db', inject: ['port'], useFactory });
  const { app } = await start('a', { providers: [Repository, provider, { provide: 'port', useValue: 5432 }] });
  expect(app.get(Repository).atConstruction).toBe('one:5432');
});

test('every instance builds a new one once, and disposes of the old one after the grace', async () => {
  const [a, b] = await Promise.all([start('a'), start('b', { provider: { graceMs: 1 } })]);
  expect((await a.db.set({ host: 'two' })).converged).toBe(true);
  expect([a.live.current, b.live.current]).toEqual([{ host: 'two' }, { host: 'two' }]);
  await eventually(() => expect(b.events).toEqual(['+one', '+two', '-one']));
  expect(a.events).toEqual(['+one', '+two']);
});

test('a change outside the selected part builds nothing, and one to an instance with private state does', async () => {
  class Opaque {
    #text: string;
    constructor(text: string) {
      this.#text = text;
    }
    toString() {
      return this.#text;
    }
  }
  const schema = z.object({ host: z.string().transform((host) => new Opaque(host)) });
  const [plain, opaque] = await Promise.all([start('a'), start('b', { app: 'other', document: { schema } })]);
  await plain.db.set({ note: 'hello' });
  expect(plain.events).toEqual(['+one']);
  await plain.db.set({ host: 'two' });
  expect(`${opaque.live.current.host}`).toBe('two');
});

test('a value that cannot be built stops at the first, and nothing is built again', async () => {
  const [a, b] = await Promise.all([start('a'), start('b')]);
  await expect(a.db.set({ host: 'dead' })).rejects.toMatchObject({
    code: 'INVALID_VALUE',
    instances: [{ id: 'a', errors: [expect.stringContaining('cannot reach dead')] }],
  });
  expect([a.events, b.events, a.live.current]).toEqual([['+one'], ['+one'], { host: 'one' }]);
});

test('one that was built for a value that another app refuses is never used, and goes at once', async () => {
  const seen = [];
  const a = await start('a');
  async function apply({ host }) {
    if (host !== 'two') return;
    await eventually(() => expect(a.events).toContain('+two'));
    seen.push(a.live.current.host);
    throw new Error('not here');
  }
  await (await startInstance(redis.url, 'b', { app: 'other' })).store.open(Db, { apply });
  await expect(a.db.set({ host: 'two' })).rejects.toThrow('not here');
  expect([seen, a.events]).toEqual([['one'], ['+one', '+two', '-two']]);
});

test('`current` fits `value` for a subscriber that came before it', async () => {
  const seen = [];
  const early = {
    provide: 'early',
    inject: [getDocumentToken(Db)],
    useFactory: (db) => db.changes$.subscribe(({ host }) => seen.push([host, a.live.current.host])),
  };
  const a = await start('a', { provider: { inject: ['early'] }, providers: [early] });
  await a.db.set({ host: 'two' });
  expect(seen).toEqual([['two', 'two']]);
});

test('an aborted rollout takes the canary back to the one it had, while a plain way back builds anew', async () => {
  const { db, live, events, close } = await start('a');
  const first = live.current;
  const rollout = await db.rollout({ host: 'two' }, HELD);
  await held(db);
  expect(live.current.host).toBe('two');
  await rollout.abort();
  expect(live.current).toBe(first);

  await db.set({ host: 'three' });
  await db.set({ host: 'one' });
  expect(events).toEqual(['+one', '+two', '+three', '+one']);
  await close();
  expect(events.slice(4).sort()).toEqual(['-one', '-one', '-three', '-two']);
});

test('a canary that cannot build the stable one again keeps what it has, until it can', async () => {
  const { db, live, events, unreachable } = await start('a', { provider: { graceMs: 0 } });
  const rollout = await db.rollout({ host: 'two' }, HELD);
  await held(db);
  await eventually(() => expect(events).toContain('-one'));
  unreachable.add('one');
  await rollout.abort({ timeoutMs: 100 });
  await eventually(() => expect(db.status.errors.join()).toContain('cannot reach one'));
  expect(live.current.host).toBe('two');

  unreachable.clear();
  await eventually(() => expect(events).toEqual(['+one', '+two', '-one', '+one', '-two']));
  expect([live.current.host, db.status.state]).toEqual(['one', 'applied']);
});

test('it follows the start and the end of an override', async () => {
  const { events, provider } = clients();
  const testbed = new BroadcastTestbed();
  const imports = [testbed.forRoot(), RedisBroadcastModule.forFeature(Db)];
  const app = await (await Test.createTestingModule({ imports, providers: [provider] }).compile()).init();
  await testbed.overrideDocument(Db, { host: 'two' }, { forMs: LONG_MS });
  expect(app.get('client').current.host).toBe('two');
  await testbed.advanceTime(LONG_MS);
  expect(app.get('client').current.host).toBe('one');
  await app.close();
  expect(events).toEqual(['+one', '+two', '+one', '-one', '-two', '-one']);
});

test('one that is built too late is disposed of', async () => {
  let finish;
  const useFactory = ({ host }) => (host === 'slow' ? new Promise((done) => (finish = done)) : { host });
  const { db, live, events } = await start('a', { provider: { useFactory }, timing: { handlerMs: 500 } });
  await expect(db.set({ host: 'slow' })).rejects.toThrow('handlerMs');
  finish({ host: 'slow' });
  await eventually(() => expect(events).toEqual(['-slow']));
  expect(live.current.host).toBe('one');
});

test('shutdown disposes of it after the last handler, and a dispose that fails or hangs stops no other', async () => {
  @Injectable()
  class Worker {
    @BroadcastHandler('work')
    async work() {
      a.events.push('working');
      await eventually(() => expect(a.events).toContain('shutdown'));
      a.events.push('worked');
    }

    onApplicationShutdown() {
      a.events.push('shutdown');
    }
  }
  const others = [() => Promise.reject(new Error('stuck socket')), () => new Promise(() => {})].map(
    (dispose, n) => clients({ provide: `other${n}`, dispose }).provider,
  );
  const a = await start('a', { providers: [Worker, ...others], timing: { shutdownMs: 1000 } });
  await a.publisher.publish('work');
  await eventually(() => expect(a.events).toContain('working'));
  await a.close();
  expect(a.events).toEqual(['+one', 'working', 'shutdown', 'worked', '-one']);
  expect(logs.join()).toContain("The live provider other0's dispose failed: stuck socket");
});

describe('at boot', () => {
  test('it is built from the newest revision that it can be', async () => {
    const db = await (await startInstance(redis.url, 'plain')).store.open(Db);
    await db.set({ host: 'two' });
    await db.set({ host: 'dead' });
    const a = await start('a');
    expect([a.events, a.live.current.host, a.db.value.host, a.db.status.state]).toEqual([
      ['+two'],
      'two',
      'two',
      'failed',
    ]);
  });

  test.each([
    ['a stored value', '{"host":"dead"}', {}],
    ['the defaults', undefined, { defaults: { host: 'dead' } }],
    ['a document that is not required', '{"host":"dead"}', { required: false }],
  ])('the app fails with the cause if it cannot be built from %s', async (_, stored, document) => {
    await (stored ? redis.client.set('db', stored) : redis.client.del('db'));
    await expect(start('a', { document })).rejects.toThrow('cannot reach dead');
  });

  test('it is built from the snapshot while Redis is away', async () => {
    const [own, snapshotDir] = [await startRedis(), tempDir()];
    const before = await start('a', { url: own.url, snapshotDir });
    await before.db.set({ host: 'two' });
    await before.close();
    await own.stop();
    expect((await start('a', { url: own.url, snapshotDir })).events).toEqual(['+two']);
  });

  test('it is disposed of if the module then fails the boot', async () => {
    @Injectable()
    class Refuser {
      @OnDocument(Db)
      refuse() {
        throw new Error('never');
      }
    }
    const disposed = [];
    const provider = { dispose: ({ host }) => disposed.push(host) };
    await expect(start('a', { provider, providers: [Refuser] })).rejects.toThrow('never');
    expect(disposed).toEqual(['one']);
  });

  test('mistaken options are refused by name', async () => {
    expect(() => clients({ grace: 1 })).toThrow('grace is not an option');
    expect(() => clients({ graceMs: -1 })).toThrow('graceMs must be');
    expect(() => clients({ useFactory: undefined })).toThrow('needs "useFactory"');
    expect(() => clients({ select: 'host' })).toThrow('"select" of liveProvider must be a function');
    const perRequest = { provide: 'user', scope: Scope.REQUEST, useFactory: () => 'ann' };
    const { provider } = clients({ provide: 'scoped', inject: ['user'] });
    const { app } = await start('a', { providers: [provider, perRequest] });
    await expect(app.resolve('scoped')).rejects.toThrow('injects a request-scoped provider');
  });
});

(hasPostgres() ? test : test.skip)('a PostgreSQL password is rotated under load, and no query fails', async () => {
  const { port, superuser } = await startPostgres();
  const admin = new pg.Client(superuser);
  await admin.connect();
  defer(() => admin.end());
  await admin.query("CREATE ROLE shop LOGIN PASSWORD 'password-0'");

  const Postgres = defineDocument({
    key: 'postgres',
    defaults: { password: 'password-0', application_name: 'pool-0' },
  });
  const SIZE = 3;
  const pools = liveProvider({
    provide: 'pool',
    document: Postgres,
    async useFactory(settings) {
      const where = { host: '127.0.0.1', port, user: 'shop', database: 'postgres' };
      const pool = new pg.Pool({ ...where, ...settings, min: SIZE, max: SIZE });
      await Promise.all(Array.from({ length: SIZE }, () => pool.query('SELECT 1')));
      return pool;
    },
    dispose: (pool) => pool.end(),
    graceMs: 200,
  });
  const imports = [RedisBroadcastModule.forFeature(Postgres)];
  const fleet = await Promise.all(
    ['a', 'b', 'c'].map((id) => startInstance(redis.url, id, { imports, providers: [pools] })),
  );
  const postgres = await (await startInstance(redis.url, 'cli', { app: 'ops' })).store.operate(Postgres);

  const [failures, served] = [[], new Map<string, number>()];
  let isLoaded = true;
  defer(() => (isLoaded = false));
  const query = "SELECT current_setting('application_name') AS name, pg_sleep(0.002)";
  const load = fleet
    .flatMap(({ app }) => Array(SIZE - 1).fill(app.get('pool')))
    .map(async (pool) => {
      while (isLoaded && failures.length === 0) {
        await pool.current.query(query).then(
          ({ rows: [{ name }] }) => served.set(name, (served.get(name) ?? 0) + 1),
          (error) => failures.push(error.message),
        );
      }
    });
  const sessions = async () =>
    (await admin.query("SELECT application_name FROM pg_stat_activity WHERE usename = 'shop'")).rows.map(
      (row) => row.application_name,
    );
  const serves = (name: string) => eventually(() => expect([failures, served.get(name) > 100]).toEqual([[], true]));

  await serves('pool-0');
  await expect(postgres.set({ password: 'mistyped' })).rejects.toThrow('password authentication failed');
  // It outlasts the swap and the grace.
  const transaction = await fleet[0].app.get('pool').current.connect();
  await transaction.query('BEGIN');
  for (const n of [1, 2]) {
    await admin.query(`ALTER ROLE shop PASSWORD 'password-${n}'`);
    expect((await postgres.set({ password: `password-${n}`, application_name: `pool-${n}` })).converged).toBe(true);
    await serves(`pool-${n}`);
  }
  await eventually(async () => expect((await sessions()).filter((name) => name !== 'pool-2')).toEqual(['pool-0']));
  await transaction.query('COMMIT');
  transaction.release();

  isLoaded = false;
  await Promise.all(load);
  expect(failures).toEqual([]);
  await Promise.all(fleet.map(({ close }) => close()));
  await eventually(async () => expect(await sessions()).toEqual([]));
});
