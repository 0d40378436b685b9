// A bare Nest app on Express or Fastify, whose observing can be turned on and off.
import { setTimeout as sleep } from 'node:timers/promises';
import { Controller, Get, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { ObservedRequests } from '../../dist/libs/redis-broadcast/src/documents/rollout/requests.js';
import { ConfigStore, RedisBroadcastModule } from '../../dist/libs/redis-broadcast/src/index.js';
import { answer } from './process.js';

let app;
let requests = 0;

class Hello {
  get() {
    requests++;
    return { hello: 'world' };
  }
}
Get('hello')(Hello.prototype, 'get', Object.getOwnPropertyDescriptor(Hello.prototype, 'get'));
Controller()(Hello);

answer({
  async start({ platform, port, redis, documents, rollsOut }) {
    class App {}
    const root = RedisBroadcastModule.forRoot({ redis, app: 'shop', namespace: `${port}`, timing: { absenceMs: 1 } });
    Module({ imports: [root], controllers: [Hello] })(App);
    app = await NestFactory.create(App, ...(platform === 'fastify' ? [new FastifyAdapter()] : []), { logger: false });
    await app.listen(port, '127.0.0.1');
    for (let n = 0; n < documents; n++) {
      const document = await app.get(ConfigStore).open(`document${n}`, { initial: {} });
      if (rollsOut && n === 0) await document.rollout({ next: true }, { stages: [1], bakeMs: 3_600_000 });
    }
  },
  /** Gives the CPU µs a request over a short while. */
  async measure(isObserving, ms) {
    const observer = app.get(ObservedRequests);
    observer.onApplicationShutdown();
    if (isObserving) observer.onModuleInit();
    const [cpuBefore, requestsBefore] = [process.cpuUsage(), requests];
    await sleep(ms);
    const { user, system } = process.cpuUsage(cpuBefore);
    return (user + system) / (requests - requestsBefore);
  },
});
