import { readdirSync } from 'node:fs';
import net from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable, Module } from '@nestjs/common';
import { Test } from '@nestjs/testing';
import {
  BroadcastHandler,
  BroadcastHealth,
  BroadcastHistory,
  BroadcastPublisher,
  Channels,
  Fleet,
  getDocumentToken,
  InjectDocument,
  jacksonCodec,
  type LiveDocument,
  OnBroadcastGap,
  OnChannel,
  OnKey,
  OnKeyEvent,
  OnPattern,
  QueueWorker,
  RedisBroadcastModule,
  RedisConnection,
  WorkQueue,
} from 'nestjs-redis-broadcast';
import { BroadcastTestbed } from 'nestjs-redis-broadcast/testing';
import { z } from 'zod';
import { listen } from '../support/ports.js';
import { defer, tempDir } from '../support/scope.js';

@Injectable()
class Shop {
  readonly seen = [];

  constructor(@InjectDocument('flags') readonly flags: LiveDocument<{ beta: boolean }>) {}

  @BroadcastHandler('clear')
  @OnBroadcastGap()
  @OnChannel('news')
  @OnPattern('n*')
  @OnKey('user:*')
  @OnKeyEvent('evicted')
  @QueueWorker('mail', { attempts: 2 })
  async record(what) {
    await sleep(5);
    this.seen.push(what);
    if (what.fail) throw new Error('asked to');
    return this.seen.length;
  }
}

const flags = { key: 'flags', schema: z.object({ beta: z.boolean() }), initial: { beta: false } };

@Module({ imports: [RedisBroadcastModule.forFeature(flags)], providers: [Shop] })
class ShopModule {}

const SILENT = { log() {}, warn() {}, error() {} };

async function compile(builder) {
  const app = await builder.setLogger(SILENT).compile();
  defer(() => app.close());
  return app;
}

describe.each(['forRoot', 'override'])('through %s', (way) => {
  async function start(options?) {
    const testbed = new BroadcastTestbed(options);
    let connections = 0;
    const port = await listen(net.createServer(() => connections++));
    const snapshotDir = tempDir();
    const own = { redis: { port }, app: 'shop', instanceId: 'a', namespace: 'eu', codec: jacksonCodec, snapshotDir };
    defer(() => expect([connections, readdirSync(snapshotDir)]).toEqual([0, []]));

    @Module({ imports: [RedisBroadcastModule.forRootAsync({ useFactory: () => own }), ShopModule] })
    class AppModule {}
    const app = await compile(
      way === 'forRoot'
        ? Test.createTestingModule({ imports: [testbed.forRoot(own), ShopModule] })
        : testbed.override(Test.createTestingModule({ imports: [AppModule] })),
    );
    await app.init();
    return { testbed, app, shop: app.get(Shop), publisher: app.get(BroadcastPublisher) };
  }

  test('records what is published, and delivers it to the real handlers', async () => {
    const { testbed, app, shop, publisher } = await start();
    await publisher.publish('clear', { n: 1 });
    await publisher.publish('clear', { n: 2 }, { to: 'other:*' });
    await testbed.settled();
    expect(shop.seen).toEqual([{ n: 1 }]);
    expect(testbed.published).toEqual([
      { handlerName: 'clear', payload: { n: 1 } },
      { handlerName: 'clear', payload: { n: 2 }, to: 'other:*' },
    ]);

    const report = await publisher.publishAndWait('clear', { n: 3 });
    expect(report).toMatchObject({ converged: true, instances: [{ id: 'a', status: 'applied', result: 2 }] });
    await expect(publisher.publish('clear', { text: 'x'.repeat(70_000) })).rejects.toMatchObject({ code: 'TOO_LARGE' });
    const history = app.get(BroadcastHistory);
    expect((await history.read({ last: 2 })).messages.map(({ payload }) => payload.n)).toEqual([2, 3]);
    expect((await history.read({ since: 0 })).messages).toHaveLength(3);
  });

  test('plays the other instances and programs', async () => {
    const { testbed, shop } = await start();
    expect(await testbed.broadcast('clear', { n: 1 })).toMatchObject({ status: 'applied', result: 1 });
    expect(await testbed.broadcast('clear', { fail: true })).toMatchObject({ status: 'failed', errors: ['asked to'] });
    await testbed.gap();
    await testbed.channelMessage('news', 'hello');
    await testbed.keyEvent('user:1', 'del');
    await testbed.keyEvent('other', 'evicted');
    await testbed.keyEvent('other', 'del');

    expect(shop.seen.slice(2)).toEqual([
      { cause: 'trimmed' },
      'hello',
      { key: 'user:1', event: 'del', db: 0 },
      { key: 'other', event: 'evicted', db: 0 },
    ]);
    expect([testbed.published, testbed.channelMessages]).toEqual([[], []]);
    await expect(testbed.broadcast('claer')).rejects.toThrow('no handler "claer"');
    await expect(testbed.broadcast('clear', { handlerName: 'x' })).rejects.toMatchObject({ code: 'INVALID_PAYLOAD' });
  });

  test('holds documents, with no wait for an absent key', async () => {
    const { testbed, shop } = await start();
    expect([shop.flags.value, shop.flags.status.state]).toEqual([{ beta: false }, 'absent']);
    expect(await shop.flags.set({ beta: true })).toMatchObject({ revision: 1, converged: true });
    await expect(shop.flags.set({ beta: 'yes' })).rejects.toMatchObject({ code: 'INVALID_VALUE' });
    expect(await testbed.setDocument('flags', { beta: 0 })).toMatchObject({ state: 'failed', revision: 1 });
    expect(await testbed.setDocument('flags', { beta: false })).toMatchObject({ state: 'applied', revision: 2 });
    await shop.flags.rollback(1);
    expect([shop.flags.value, (await shop.flags.history()).length]).toEqual([{ beta: true }, 3]);
    expect(testbed.published).toEqual([]);
    await expect(testbed.setDocument('falgs', {})).rejects.toThrow('has not opened');

    expect((await start({ documents: { flags: { beta: true } } })).shop.flags.value).toEqual({ beta: true });
  });

  test('runs channels and queues', async () => {
    const { testbed, app, shop } = await start();
    const [channels, queue] = [app.get(Channels), app.get(WorkQueue)];
    expect(await channels.publish('news', 'hi')).toBe(2);
    await queue.push('mail', { fail: true });
    await queue.push('unattended', 1);
    await testbed.settled();

    expect(shop.seen).toEqual(['hi', { fail: true }, { fail: true }]);
    expect(testbed.channelMessages).toEqual([{ channel: 'news', message: 'hi' }]);
    expect(testbed.jobs.map(({ queue }) => queue)).toEqual(['mail', 'unattended']);
    expect(testbed.deadLetters).toEqual([{ queue: 'mail', job: { fail: true } }]);
    expect([await channels.active('n*'), await channels.subscriberCounts('news')]).toEqual([['news'], { news: 1 }]);
  });

  test('is a healthy fleet of one, and lends no connection', async () => {
    const { app } = await start();
    expect(app.get(BroadcastHealth).status).toMatchObject({ status: 'up', caughtUp: true });
    expect(await app.get(Fleet).instances()).toMatchObject([{ id: 'a', documents: { flags: { state: 'absent' } } }]);
    await expect(app.get(RedisConnection).send((client) => client.ping())).rejects.toThrow('no Redis');
    await expect(app.get(RedisConnection).client.ping()).rejects.toThrow('Connection is closed');
  });
});

test('refuses a misspelt option', () => {
  expect(() => new BroadcastTestbed({ document: {} })).toThrow('document is not an option');
});

test("tries the app's check, its limits, and an abort", async () => {
  const applied = [];
  const feature = RedisBroadcastModule.forFeature({
    key: 'pool',
    check: (size) => (size > 50 ? Promise.reject(new Error('too many')) : undefined),
    apply: (size) => void applied.push(size),
    rollout: { stages: [1] },
  });
  const testbed = new BroadcastTestbed({ documents: { pool: 10 } });
  const app = await compile(
    Test.createTestingModule({ imports: [testbed.forRoot({ limits: { documentBytes: 9 } }), feature] }),
  );
  await app.init();

  expect(await testbed.checkDocument('pool', 80)).toMatchObject({
    status: 'failed',
    errors: [expect.stringMatching(/too many/)],
  });
  expect((await testbed.rollOut('pool', 80)).status.state).toBe('aborted');
  await (await testbed.rollOut('pool', 20)).abort();
  expect(applied).toEqual([10, 20, 10]);
  expect((await app.get(getDocumentToken('pool')).set(30)).rollout.state).toBe('promoted');
  expect((await testbed.setDocument('pool', 'too long')).errors).toEqual([expect.stringMatching(/documentBytes/)]);
});

test('has overrides, labels and a clock that a test can move', async () => {
  const testbed = new BroadcastTestbed({ labels: { region: 'eu' } });
  const feature = RedisBroadcastModule.forFeature({ key: 'prices', defaults: { tea: 1 } });
  const app = await compile(Test.createTestingModule({ imports: [testbed.forRoot(), feature] }));
  const prices = app.get(getDocumentToken('prices'));
  const day = 24 * 3600_000;
  const from = new Date(Date.now() + day);
  await testbed.overrideDocument('prices', { tea: 2 }, { where: { region: 'eu' }, from, forMs: 30 * day });

  const seen = [prices.value.tea];
  for (const step of [from, 29 * day, day]) seen.push(await testbed.advanceTime(step).then(() => prices.value.tea));
  expect(seen).toEqual([1, 2, 2, 1]);
});

test('records and holds documents without init() too', async () => {
  const testbed = new BroadcastTestbed();
  const timing = { reportMs: 600_000 };
  const app = await compile(Test.createTestingModule({ imports: [testbed.forRoot({ timing }), ShopModule] }));
  await app.get(BroadcastPublisher).publish('clear');
  await app.get(Shop).flags.set({ beta: true });
  expect([testbed.published.length, app.get(Shop).flags.value]).toEqual([1, { beta: true }]);
});
