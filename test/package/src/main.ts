// Uses each feature against a real Redis, and exits by itself once the app has closed.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { ConfigService } from '@nestjs/config';
import { ModuleRef, NestFactory } from '@nestjs/core';
import type { AsyncMicroserviceOptions } from '@nestjs/microservices';
import { OpenFeature } from '@openfeature/server-sdk';
import { trace } from '@opentelemetry/api';
import { NodeTracerProvider } from '@opentelemetry/sdk-trace-node';
import {
  BroadcastHistory,
  BroadcastPublisher,
  Channels,
  diagnostics,
  type DocumentOf,
  Fleet,
  getDocumentToken,
  type LiveDocument,
  RedisConnection,
  WorkQueue,
} from 'nestjs-redis-broadcast';
import { RedisBroadcastClient, RedisBroadcastServer } from 'nestjs-redis-broadcast/microservices';
import { FlagsProvider } from 'nestjs-redis-broadcast/openfeature';
import { lastValueFrom, toArray } from 'rxjs';
import { AppModule, Features, type Flags, Mailer, Pool, Shop, Smtp } from './app.module.js';

/** Runs `work` in a new trace, and gives its id. */
const traced = (work: () => Promise<void>) =>
  trace.getTracer('main').startActiveSpan('request', (span) => work().then(() => span.spanContext().traceId));

async function until(what: string, isSeen: () => boolean) {
  for (let tries = 0; !isSeen(); tries++) {
    assert.ok(tries < 2000, `never saw "${what}"`);
    await sleep(10);
  }
}

async function main() {
  new NodeTracerProvider().register();
  const events: string[] = [];
  diagnostics.handle.subscribe(({ handlerName, status }) => events.push(`${handlerName} ${status}`));
  diagnostics.apply.subscribe(({ key, status }) => events.push(`${key} ${status}`));
  const options = {
    useFactory: (app: ModuleRef) => ({ strategy: new RedisBroadcastServer(app) }),
    inject: [ModuleRef],
  };
  const app = await NestFactory.createMicroservice<AsyncMicroserviceOptions>(AppModule, options);
  await app.listen();
  const { seen } = app.get(Shop);
  const sees = (line: string) => until(line, () => seen.includes(line));

  const publisher = app.get(BroadcastPublisher);
  const clear = async () => assert.ok((await publisher.publishAndWait('clear', { region: 'eu' })).converged);
  assert.equal(await traced(clear), app.get(Shop).traceId);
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

  const [pool, db] = [app.get(Pool), app.get<LiveDocument<{ pool: number }>>(getDocumentToken('db'))];
  assert.equal(await traced(async () => assert.ok((await db.set({ pool: 50 })).converged)), pool.traceId);
  assert.deepEqual([pool.sizes, pool.config.pool, config.get('db.pool')], [[5, 50], 50, 50]);
  await assert.rejects(db.set({ pool: 0 }), /pool must not be less than 1/);
  await assert.rejects(db.set({ pool: 500 }), { code: 'INVALID_VALUE' });
  assert.equal(pool.config.pool, 50);
  await assert.rejects(app.get<LiveDocument<string>>(getDocumentToken('region')).set('mars'), /No such region/);
  for (const event of ['clear applied', 'db applied', 'db failed']) assert.ok(events.includes(event), event);

  const firstMailer = app.get(Mailer).current;
  await app.get<DocumentOf<typeof Smtp>>(getDocumentToken(Smtp)).set({ host: 'two' });
  const secondMailer = app.get(Mailer).current;
  assert.deepEqual([firstMailer.isOpen, secondMailer.host], [true, 'two']);

  const features = app.get<DocumentOf<typeof Features>>(getDocumentToken(Features));
  await OpenFeature.setProviderAndWait(new FlagsProvider(features));
  const beta = {
    state: 'ENABLED',
    variants: { on: true },
    targeting: { fractional: [['on', 1]] as [string, number][] },
  } as const;
  await features.set({ flags: { beta } });
  assert.ok(await OpenFeature.getClient().getBooleanValue('beta', false, { targetingKey: 'ann' }));
  await assert.rejects(features.set({ flags: { beta: { ...beta, targeting: { iff: [] } } } }), /"iff" is unknown/);

  const bus = app.get<RedisBroadcastClient>('BUS');
  bus.on('error', (link, error) => console.error(link, error));
  assert.equal(await lastValueFrom(bus.send({ cmd: 'sum' }, [1, 2])), 3);
  assert.deepEqual(await lastValueFrom(bus.send('count', {}).pipe(toArray())), [1, 2, 3]);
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
  assert.deepEqual([firstMailer.isOpen, secondMailer.isOpen], [false, false]);
  console.log('Every feature works.');
}

void main();
