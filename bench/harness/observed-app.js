// A bare Nest app on Express or Fastify, whose observing can be turned on and off.
import { Controller, Get, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { ObservedRequests } from '../../dist/libs/redis-broadcast/src/documents/rollout/requests.js';
import { ConfigStore, RedisBroadcastModule } from '../../dist/libs/redis-broadcast/src/index.js';
import { answer } from './process.js';

let app;
let onRequest = () => {};

class Hello {
  get() {
    onRequest();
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
  /** Takes turns of so many requests: unobserved, observed twice, unobserved. Gives each turn's CPU µs a request. */
  measure: (turns, requests) =>
    new Promise((done) => {
      const observer = app.get(ObservedRequests);
      const times = [];
      let [left, before] = [1, undefined];
      onRequest = () => {
        if (--left > 0) return;
        const { user, system } = process.cpuUsage(before);
        if (before) times.push((user + system) / requests);
        observer.onApplicationShutdown();
        if ([1, 2].includes(times.length % 4)) observer.onModuleInit();
        [left, before] = [times.length < turns ? requests : Infinity, process.cpuUsage()];
        if (times.length === turns) done(times);
      };
    }),
});
