// A bare Nest app on Express or Fastify, with or without the module.
import { Controller, Get, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { ConfigStore, RedisBroadcastModule } from '../../dist/libs/redis-broadcast/src/index.js';

const { platform, port, redis, documents, rollsOut } = JSON.parse(process.argv[2]);

class Hello {
  get() {
    return { hello: 'world' };
  }
}
Get('hello')(Hello.prototype, 'get', Object.getOwnPropertyDescriptor(Hello.prototype, 'get'));
Controller()(Hello);

class App {}
const root = RedisBroadcastModule.forRoot({ redis, app: `app${port}`, namespace: `${port}`, timing: { absenceMs: 1 } });
Module({ imports: documents > 0 ? [root] : [], controllers: [Hello] })(App);

const app = await NestFactory.create(App, ...(platform === 'fastify' ? [new FastifyAdapter()] : []), { logger: false });
await app.init();
for (let n = 0; n < documents; n++) {
  const document = await app.get(ConfigStore).open(`document${n}`, { initial: {} });
  if (rollsOut && n === 0) await document.rollout({ next: true }, { stages: [1], bakeMs: 3_600_000 });
}
await app.listen(port, '127.0.0.1');
