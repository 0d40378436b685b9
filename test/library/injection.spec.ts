// Reacting to a document with the app's own providers.
import { Injectable, Module } from '@nestjs/common';
import {
  defineDocument,
  getDocumentToken,
  InjectDocument,
  OnDocument,
  RedisBroadcastModule,
} from 'nestjs-redis-broadcast';
import { Test } from '@nestjs/testing';
import { BroadcastTestbed } from 'nestjs-redis-broadcast/testing';
import { z } from 'zod';
import { startInstance } from '../support/instance.js';
import { startRedis, type TestRedis } from '../support/redis.js';

let redis: TestRedis;
beforeAll(async () => void (redis = await startRedis()));
beforeEach(async () => {
  await redis.client.flushall();
  await redis.client.set('db', '{"size":10}');
});

@Injectable()
class Pool {
  sizes = [];
  isReady = false;

  onModuleInit() {
    this.isReady = true;
  }

  @OnDocument('db')
  resize({ size }) {
    this.sizes.push(size);
    if (!this.isReady || size > 50) throw new Error('too many connections');
  }
}

async function start(id: string, options = {}, providers = [Pool]) {
  const imports = [RedisBroadcastModule.forFeature({ key: 'db', initial: { size: 1 }, ...options })];
  const { app } = await startInstance(redis.url, id, { imports, providers });
  return { db: app.get(getDocumentToken('db')), pool: providers.length > 0 && app.get(Pool) };
}

test('@OnDocument runs at boot once its provider is initialised, and takes part in trials', async () => {
  const applied = [];
  const { db, pool } = await start('a', { apply: ({ size }) => void applied.push(size) });
  expect([pool.sizes, applied]).toEqual([[10], [10]]);
  await expect(db.set({ size: 80 })).rejects.toMatchObject({
    code: 'INVALID_VALUE',
    instances: [{ status: 'failed', errors: [expect.stringMatching(/too many connections/)] }],
  });
  expect([pool.sizes, applied, db.value]).toEqual([[10, 80, 10], [10, 80, 10], { size: 10 }]);
});

test('@OnDocument follows a document that is opened again', async () => {
  const imports = [RedisBroadcastModule.forFeature({ key: 'db' })];
  const { app, store } = await startInstance(redis.url, 'a', { imports, providers: [Pool] });
  await app.get(getDocumentToken('db')).close();
  await (await store.open('db')).set({ size: 20 });
  expect(app.get(Pool).sizes).toEqual([10, 10, 20]);
});

test('@OnDocument aborts a rollout', async () => {
  const { db, pool } = await start('a');
  const { state, reason } = await (await db.rollout({ size: 80 })).done;
  expect([state, reason, pool.sizes]).toEqual(['aborted', expect.stringMatching(/too many/), [10, 80, 10]]);
});

test('@OnDocument boots on the newest revision that it accepts, and fails the boot if there is none', async () => {
  await redis.client.set('db', '{"size":60}');
  const { db } = await start('plain', {}, []);
  await expect(start('a')).rejects.toThrow(/no stored revision is usable.*too many connections/);

  await db.set({ size: 20 });
  await db.set({ size: 70 });
  const later = await start('b');
  expect([later.db.value, later.db.status.state, later.pool.sizes]).toEqual([{ size: 20 }, 'failed', [70, 20]]);
});

test('@OnDocument for a document that is not open fails the boot', async () => {
  await expect(startInstance(redis.url, 'a', { providers: [Pool] })).rejects.toThrow(
    '@OnDocument("db") names no open document',
  );
});

test('forFeatureAsync makes `check` and `apply` from other providers', async () => {
  @Module({ providers: [{ provide: 'limits', useValue: { most: 20, applied: [] } }], exports: ['limits'] })
  class LimitsModule {}
  const feature = RedisBroadcastModule.forFeatureAsync({
    key: 'db',
    imports: [LimitsModule],
    inject: ['limits'],
    useFactory: async (limits) => ({
      check: ({ size }) => (size > limits.most ? Promise.reject(new Error(`over ${limits.most}`)) : undefined),
      apply: ({ size }) => void limits.applied.push(size),
    }),
  });
  const { app } = await startInstance(redis.url, 'a', { imports: [feature] });
  await expect(app.get(getDocumentToken('db')).set({ size: 21 })).rejects.toThrow('over 20');
  expect(app.get('limits').applied).toEqual([10]);
});

test('@OnDocument gets `initial` at boot while the key is in doubt', async () => {
  await redis.client.del('db');
  const imports = [RedisBroadcastModule.forFeature({ key: 'db', initial: { size: 1 }, required: false })];
  const { app } = await startInstance(redis.url, 'a', { imports, providers: [Pool], timing: { absenceMs: 600_000 } });
  expect([app.get(Pool).sizes, app.get(getDocumentToken('db')).status.state]).toEqual([[1], 'waiting']);
});

describe('a definition', () => {
  const Db = defineDocument({
    key: 'db',
    schema: z.object({ size: z.int(), host: z.string() }),
    defaults: { size: 1, host: 'db' },
  });

  @Injectable()
  class Follower {
    sizes = [];

    constructor(@InjectDocument(Db) readonly db) {}

    @OnDocument(Db)
    resize({ size }) {
      this.sizes.push(size);
    }
  }

  test('names one document for forFeature, injection, @OnDocument, open and operate', async () => {
    const imports = [RedisBroadcastModule.forFeature(Db), RedisBroadcastModule.forFeature(Db)];
    const { app, store } = await startInstance(redis.url, 'a', { imports, providers: [Follower] });
    const { db, sizes } = app.get(Follower);
    expect(await store.open(Db)).toBe(db);
    expect(app.get(getDocumentToken('db'))).toBe(db);

    const operated = await (await startInstance(redis.url, 'cli', { app: 'ops' })).store.operate(Db);
    await operated.override({ size: 20 });
    await expect(operated.set({ host: 1 })).rejects.toMatchObject({ code: 'INVALID_VALUE' });
    expect([sizes, db.value, (await operated.read()).value]).toEqual([
      [10, 20],
      { size: 20, host: 'db' },
      { size: 10 },
    ]);
  });

  test('takes more options from forFeatureAsync', async () => {
    const check = ({ size }) => size > 20 && Promise.reject(new Error('over 20'));
    const imports = [RedisBroadcastModule.forFeatureAsync(Db, { useFactory: () => ({ check }) })];
    const { db } = (await startInstance(redis.url, 'a', { imports, providers: [Follower] })).app.get(Follower);
    await expect(db.set({ size: 21 })).rejects.toThrow('over 20');
    await expect(db.set({ size: 'big' })).rejects.toThrow('expected number');
  });

  test('names it in the testbed', async () => {
    const testbed = new BroadcastTestbed().withDocument(Db, { size: 2 });
    const imports = [testbed.forRoot(), RedisBroadcastModule.forFeature(Db)];
    const app = await (await Test.createTestingModule({ imports, providers: [Follower] }).compile()).init();
    await testbed.setDocument(Db, { size: 3 });
    expect(await testbed.checkDocument(Db, { size: 0.5 })).toMatchObject({ status: 'failed' });
    await (await testbed.rollOut(Db, { size: 4 })).abort();
    await testbed.overrideDocument(Db, { size: 5 });
    expect(app.get(Follower).sizes).toEqual([2, 3, 4, 3, 5]);
    expect(() => testbed.withDocument(Db, {})).toThrow('compiled already');
    await app.close();
  });

  test('that is mistaken is refused with the cause', async () => {
    expect(() => defineDocument({ key: 'db', default: {} })).toThrow('default is not an option of defineDocument');
    expect(() => defineDocument({ defaults: {} })).toThrow('needs a key');
    for (const use of [InjectDocument, OnDocument, RedisBroadcastModule.forFeature])
      expect(() => use(undefined)).toThrow('do two files import each other?');
    const { store } = await startInstance(redis.url, 'a');
    const Text = defineDocument({ key: 'text', codec: { encode: String, decode: String } });
    await expect(store.operate(Text)).rejects.toThrow('has a codec');
  });
});
