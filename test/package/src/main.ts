// Uses each feature against a real Redis, and exits by itself once the app has closed.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { ConfigService } from '@nestjs/config';
import { ModuleRef, NestFactory } from '@nestjs/core';
import type { AsyncMicroserviceOptions } from '@nestjs/microservices';
import {
  BroadcastHistory,
  BroadcastPublisher,
  Channels,
  Fleet,
  getDocumentToken,
  type LiveDocument,
  RedisConnection,
  WorkQueue,
} from 'nestjs-redis-broadcast';
import { RedisBroadcastClient, RedisBroadcastServer } from 'nestjs-redis-broadcast/microservices';
import { lastValueFrom } from 'rxjs';
import { AppModule, type Flags, Shop } from './app.module.js';

async function main() {
  const options = {
    useFactory: (app: ModuleRef) => ({ strategy: new RedisBroadcastServer(app) }),
    inject: [ModuleRef],
  };
  const app = await NestFactory.createMicroservice<AsyncMicroserviceOptions>(AppModule, options);
  await app.listen();
  const { seen } = app.get(Shop);
  const sees = async (line: string) => {
    for (let tries = 0; !seen.includes(line); tries++) {
      assert.ok(tries < 2000, `never saw "${line}"`);
      await sleep(10);
    }
  };

  const publisher = app.get(BroadcastPublisher);
  assert.ok((await publisher.publishAndWait('clear', { region: 'eu' })).converged);
  // @ts-expect-error -- the app has declared its broadcasts
  void (() => publisher.publish('clear', { region: 1 }));
  const { messages } = await app.get(BroadcastHistory).read({ last: 1 });
  assert.deepEqual(messages[0].payload, { region: 'eu' });
  assert.equal((await app.get(Fleet).instances()).length, 1);

  const connection = app.get(RedisConnection);
  const [config, flags] = [app.get(ConfigService), app.get<LiveDocument<Flags>>(getDocumentToken('flags'))];
  await connection.client.set(connection.key('flags'), '{"beta":true}');
  assert.ok((await flags.refresh()).converged);
  assert.equal(config.get('flags.beta'), true);
  await flags.set({});
  assert.equal(config.get('flags.beta'), undefined);

  assert.equal(await lastValueFrom(app.get<RedisBroadcastClient>('BUS').send({ cmd: 'sum' }, [1, 2])), 3);
  const client = new RedisBroadcastClient({
    redis: process.env.REDIS_URL!,
    namespace: process.env.NAMESPACE,
    app: 'cli',
  });
  assert.equal((await client.emitAndWait('fail', 'now')).instances[0].status, 'failed');
  await client.close();

  await app.get(Channels).publish('news', 'hello');
  await sees('news hello');
  await connection.client.sadd(connection.key('cart:1'), 'apple');
  await sees('sadd cart:1');
  await app.get(WorkQueue).push('mail', { to: 'ops' });
  await sees('mailing ops');
  await app.close();
  assert.deepEqual(seen, ['clear eu', 'news hello', 'sadd cart:1', 'mailing ops', 'mailed ops', 'destroyed']);
  console.log('Every feature works.');
}

void main();
