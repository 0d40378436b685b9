// Mistakes in an app's set-up, which would otherwise go wrong in silence.
import { Module } from '@nestjs/common';
import { Test } from '@nestjs/testing';
import { BroadcastHandler, OnChannel, Outcome, RedisBroadcastModule } from 'nestjs-redis-broadcast';
import { startInstance } from '../support/instance.js';
import { startRedis, type TestRedis } from '../support/redis.js';
import { defer } from '../support/scope.js';

let redis: TestRedis;
beforeAll(async () => void (redis = await startRedis()));

test('a decorator on what would never be called fails where it stands', () => {
  expect(() => {
    class Cache {
      @BroadcastHandler('clear')
      static clear() {}
    }
    return Cache;
  }).toThrow(/Cache\.clear cannot listen.*instance method/);
  expect(() => {
    class News {
      @OnChannel('news')
      on = () => {};
    }
    return News;
  }).toThrow(/News\.on cannot listen.*instance method/);
});

test('a second forRoot for the same channel fails the boot, since every handler would run twice', async () => {
  async function boot(channel: string) {
    @Module({ imports: [RedisBroadcastModule.forRoot({ redis: redis.url, app: 'shop', channel })] })
    class Feature {}
    const imports = [RedisBroadcastModule.forRoot({ redis: redis.url, app: 'shop' }), Feature];
    const app = await Test.createTestingModule({ imports }).compile();
    defer(() => app.close());
    await app.init();
  }
  await expect(boot('broadcast')).rejects.toThrow('imported twice');
  await boot('other');
});

test('a number in place of a group of options is refused', async () => {
  await expect(startInstance(redis.url, 'a', { retention: 500 })).rejects.toThrow('retention must be an object');
});

test('a report says that a Set was left out of it, and shortens every error', async () => {
  const { registry, publisher } = await startInstance(redis.url, 'a');
  await registry.register('ids', () => ({ ids: new Set([1]) }));
  await registry.register('wordy', () => new Outcome('partial', Array(21).fill('x'.repeat(5000))));

  expect((await publisher.publishAndWait('ids')).instances).toEqual([
    { id: 'a', status: 'applied', ms: expect.any(Number), errors: [expect.stringMatching(/left out.*Map or Set/)] },
  ]);
  const { errors } = (await publisher.publishAndWait('wordy')).instances[0];
  expect(errors.map(({ length }) => length)).toEqual(Array(21).fill(1000));
});
