import { Controller, type INestApplicationContext, Module, ParseIntPipe, UseGuards } from '@nestjs/common';
import { ModuleRef, NestFactory } from '@nestjs/core';
import {
  ClientsModule,
  Ctx,
  EventPattern,
  MessagePattern,
  Payload,
  RpcException,
  Transport,
} from '@nestjs/microservices';
import { RedisBroadcastModule } from 'nestjs-redis-broadcast';
import {
  RedisBroadcastClient,
  RedisBroadcastContext,
  RedisBroadcastServer,
} from 'nestjs-redis-broadcast/microservices';
import { catchError, firstValueFrom, lastValueFrom, map, of, timer, toArray } from 'rxjs';
import { eventually } from '../support/eventually.js';
import { QUICK_TIMING, startInstance, statuses } from '../support/instance.js';
import { startRedis, type TestRedis } from '../support/redis.js';
import { defer } from '../support/scope.js';

let redis: TestRedis;
beforeAll(async () => void (redis = await startRedis()));
beforeEach(() => redis.client.flushall());

const QUIET = { logger: false, abortOnError: false } as const;
const optionsOf = (instanceId: string, server = redis, timing = {}) => ({
  redis: server.url,
  app: 'shop',
  instanceId,
  timing: { ...QUICK_TIMING, ...timing },
});

function controllerOf(id: string, seen: unknown[]) {
  @Controller()
  class Handlers {
    @EventPattern('refreshRoutes', Transport.REDIS)
    record(@Payload() data) {
      seen.push(data);
    }

    @EventPattern({ role: 'user', cmd: 'made' })
    byObject(@Payload() data, @Ctx() context: RedisBroadcastContext) {
      seen.push([data, context.getChannel(), context.getBroadcast().sender]);
    }

    @EventPattern('twice')
    first() {
      if (id === 'b') throw new Error('a secret');
    }

    @EventPattern('twice')
    second() {
      return timer(30).pipe(map(() => seen.push('second')));
    }

    @EventPattern('guarded')
    @UseGuards({ canActivate: (context) => context.switchToRpc().getData().n !== 'denied' })
    guarded(@Payload('n', ParseIntPipe) n: number) {
      seen.push(n);
    }

    @MessagePattern('who')
    who(@Payload() how: string) {
      if (id !== 'a') return id;
      if (how === 'throw') throw new RpcException({ code: 7, message: 'not me' });
      return how === 'hang' ? lastValueFrom(timer(1500)) : how === 'huge' ? 'x'.repeat(70_000) : id;
    }
  }
  return Handlers;
}

const closeLater = (app: INestApplicationContext) => {
  let closing;
  defer(() => (closing ??= app.close()));
  return () => (closing ??= app.close());
};

async function standalone(id: string, server = redis) {
  const seen = [];
  @Module({ controllers: [controllerOf(id, seen)] })
  class AppModule {}
  const strategy = new RedisBroadcastServer(optionsOf(id, server));
  const app = await NestFactory.createMicroservice(AppModule, { strategy, ...QUIET });
  const close = closeLater(app);
  await app.listen();
  return { app, seen, close };
}

async function hybrid(id: string) {
  const seen = [];
  const useFactory = (app: ModuleRef) => ({ customClass: RedisBroadcastClient, options: app });
  const clients = ClientsModule.registerAsync([{ name: 'BUS', inject: [ModuleRef], useFactory }]);
  @Module({ imports: [RedisBroadcastModule.forRoot(optionsOf(id)), clients], controllers: [controllerOf(id, seen)] })
  class AppModule {}
  const app = await NestFactory.create(AppModule, QUIET);
  closeLater(app);
  app.connectMicroservice({ strategy: new RedisBroadcastServer(app) });
  await app.startAllMicroservices();
  await app.init();
  return { seen, client: app.get<RedisBroadcastClient>('BUS') };
}

function clientOf(server = redis, timing = {}) {
  const client = new RedisBroadcastClient(optionsOf('sender', server, timing));
  defer(() => client.close());
  return client;
}

const replies = (client: RedisBroadcastClient, pattern: string, data: unknown) =>
  lastValueFrom(
    client.send(pattern, data).pipe(
      catchError((error) => of({ error })),
      toArray(),
    ),
  );

const connections = async () => ((await redis.client.client('LIST')) as string).trim().split('\n').length - 1;

test('emit carries any data, in order, to a hybrid app and a standalone microservice', async () => {
  const [a, b] = [await hybrid('a'), await standalone('b')];
  class Dto {
    n = 1;
  }
  const tricky = [{ _data: 1 }, { handlerName: 'x', _broadcast: 'y' }, { a: null }, {}, new Dto(), new Date(0)];
  const sent = ['text', '', 0, false, [1, [null]], ...tricky];
  for (const data of sent) a.client.emit('refreshRoutes', data);
  await a.client.emitAndWait('refreshRoutes', 'waited');
  const report = await a.client.emitAndWait({ cmd: 'made', role: 'user' }, 'last');

  expect(statuses(report)).toEqual({ a: 'applied', b: 'applied' });
  const last = ['last', '{"cmd":"made","role":"user"}', 'shop:a'];
  for (const { seen } of [a, b]) expect(seen).toEqual([...JSON.parse(JSON.stringify(sent)), 'waited', last]);
  expect(await firstValueFrom(a.client.emit('unheard', 1))).toEqual({ id: expect.any(String), receivers: 2 });
  await expect(a.client.emitAndWait('refreshRoutes', 1, { too: 'shop:a' })).rejects.toThrow('too is not an option');
  // Nest itself refuses this, on every transport.
  await expect(firstValueFrom(a.client.emit('refreshRoutes', null))).rejects.toThrow('invalid data');
});

test("a hybrid app's server and client share the module's two connections", async () => {
  const { client } = await hybrid('a');
  await client.emitAndWait('refreshRoutes', {});
  expect(await connections()).toBe(2);
  expect(await client.unwrap<TestRedis['client']>().ping()).toBe('PONG');
});

test('a factory can connect a client before the module is ready', async () => {
  const ready = [];
  const useFactory = async (app: ModuleRef) => {
    const client = new RedisBroadcastClient(app);
    client.on('ready', (link) => ready.push(link));
    defer(() => client.close());
    return client.connect();
  };
  await startInstance(redis.url, 'a', { providers: [{ provide: 'BUS', inject: [ModuleRef], useFactory }] });
  await eventually(() => expect(ready).toEqual(['pub', 'sub']));
});

test('a standalone microservice can share the module too, and finishes its backlog on close', async () => {
  const seen = [];
  @Module({ imports: [RedisBroadcastModule.forRoot(optionsOf('a'))], controllers: [controllerOf('a', seen)] })
  class AppModule {}
  const useFactory = (app: ModuleRef) => ({ strategy: new RedisBroadcastServer(app) });
  const app = await NestFactory.createMicroservice(AppModule, { useFactory, inject: [ModuleRef], ...QUIET });
  const close = closeLater(app);
  await app.listen();
  expect(await connections()).toBe(2);

  const client = clientOf();
  for (let n = 0; n < 5; n++) client.emit('twice', n);
  await client.emitAndWait('who', 'now');
  await close();
  expect(seen).toEqual(Array(5).fill('second'));
});

test('talks with plain broadcasts in both directions, and hears a bare PUBLISH', async () => {
  const [{ seen }, plain] = [await standalone('a'), await startInstance(redis.url, 'plain')];
  await plain.publisher.publishAndWait('refreshRoutes', { from: 'publisher' });
  await redis.client.publish('broadcast', '{"handlerName":"refreshRoutes","from":"bare"}');
  await eventually(() => expect(seen).toEqual([{ from: 'publisher' }, { from: 'bare' }]));

  const payloads = await plain.collect('clear');
  await clientOf().emitAndWait('clear', { region: 'eu' });
  expect(payloads).toEqual([{ region: 'eu' }]);
});

test('reports a throw as failed, and only once every handler of the pattern has finished', async () => {
  const [a, b] = [await standalone('a'), await standalone('b')];
  const { instances } = await clientOf().emitAndWait('twice', {});
  expect(instances).toMatchObject([{ status: 'applied' }, { status: 'failed', errors: ['Internal server error'] }]);
  expect([a.seen, b.seen]).toEqual([['second'], ['second']]);
});

test('applies guards and pipes', async () => {
  const [{ seen }, client] = [await standalone('a'), clientOf()];
  const outcomes = [];
  for (const n of ['12', 'denied', 'NaN']) outcomes.push(statuses(await client.emitAndWait('guarded', { n })).a);
  expect([seen, outcomes]).toEqual([[12], ['applied', 'failed', 'failed']]);
});

test('send streams a reply per instance, and then any failure', async () => {
  await Promise.all([standalone('a'), standalone('b')]);
  const client = clientOf();
  expect((await replies(client, 'who', 'now')).sort()).toEqual(['a', 'b']);
  expect(await replies(client, 'who', 'throw')).toEqual(['b', { error: { code: 7, message: 'not me' } }]);
  expect(await replies(client, 'who', 'huge')).toMatchObject([
    'b',
    { error: { message: expect.stringContaining('messageBytes') } },
  ]);
  expect(await replies(client, 'nobody', 1)).toMatchObject([{ error: { code: 'NOT_FOUND' } }]);
  const late = await replies(clientOf(redis, { reportMs: 50 }), 'who', 'hang');
  expect(late.at(-1)).toMatchObject({ error: { code: 'TIMEOUT', message: expect.stringContaining('from a') } });
});

test('replays what a dropped link missed', async () => {
  const [{ seen }, client] = [await standalone('a'), clientOf()];
  for (let n = 0; n < 20; n++) {
    if (n % 5 === 0) await redis.client.client('KILL', 'TYPE', 'pubsub');
    await firstValueFrom(client.emit('refreshRoutes', n));
  }
  await eventually(() => expect(seen).toEqual([...Array(20).keys()]));
});

test('boots without Redis, survives a restart, and says so', async () => {
  const own = await startRedis();
  await own.stop();
  const [{ app, seen }, client] = [await standalone('a', own), clientOf(own)];
  const [states, gaps] = [[], []];
  app.status.subscribe((state) => states.push(state));
  app.on('gap', ({ cause }) => gaps.push(cause));
  for (const n of [1, 2]) {
    await eventually(() => expect(states.at(-1)).toBe('disconnected'));
    await own.start();
    await eventually(() => expect([states.at(-1), gaps.length]).toEqual(['connected', n]));
    await firstValueFrom(client.emit('refreshRoutes', n));
    await eventually(() => expect(seen.at(-1)).toBe(n));
    await own.stop();
  }
  expect(gaps).toEqual(['offline', 'wiped']);
});

test('closing leaves the fleet and the server, after the last emit has gone out', async () => {
  const [{ close, seen }, client] = [await standalone('a'), clientOf()];
  client.emit('refreshRoutes', 'last');
  await client.close();
  await eventually(() => expect(seen).toEqual(['last']));
  await close();
  await eventually(async () => expect(await connections()).toBe(0));
  expect(await redis.client.hlen('{broadcast}:fleet:members')).toBe(0);
});

test('names the remedy if the app lacks the module, or the options are wrong', async () => {
  @Module({})
  class Empty {}
  const app = await NestFactory.create(Empty, { logger: false });
  closeLater(app);
  app.connectMicroservice({ strategy: new RedisBroadcastServer(app) });
  await expect(app.startAllMicroservices()).rejects.toThrow('Import RedisBroadcastModule.forRoot()');
  await expect(new RedisBroadcastClient({ host: 'localhost' } as never).connect()).rejects.toThrow(
    'host is not an option',
  );
});
