import 'reflect-metadata';
import { NestFactory } from '@nestjs/core';
import {
  BroadcastPublisher,
  Channels,
  HandlerRegistry,
  Keyspace,
  RedisBroadcastModule,
  WorkQueue,
} from '../../../dist/libs/redis-broadcast/src/index.js';
import { keyEvents as rawKeyEvents } from './ioredis.js';

/** A Nest app with the built library in it, on default options. */
export const startInstance = (redis, app = 'bench', options = {}) =>
  NestFactory.createApplicationContext(RedisBroadcastModule.forRoot({ redis, app, ...options }), {
    logger: ['error', 'warn'],
  });

const serviceAt = async (url, service) => (await startInstance(url)).get(service);

export const broadcast = {
  subscribe: async (url, name, handler) => (await serviceAt(url, HandlerRegistry)).register(name, handler),
  async publisher(url, name) {
    const broadcasts = await serviceAt(url, BroadcastPublisher);
    return (payload) => broadcasts.publish(name, payload);
  },
};

export const report = {
  subscribe: broadcast.subscribe,
  async publisher(url, name) {
    const broadcasts = await serviceAt(url, BroadcastPublisher);
    return async (payload) => {
      if (!(await broadcasts.publishAndWait(name, payload)).converged) throw new Error('A report did not converge.');
    };
  },
};

export const channel = {
  subscribe: async (url, name, handler) =>
    (await serviceAt(url, Channels)).subscribe(name, (text) => handler(JSON.parse(text))),
  async publisher(url, name) {
    const channels = await serviceAt(url, Channels);
    return (payload) => channels.publish(name, JSON.stringify(payload));
  },
};

export const pattern = {
  ...channel,
  subscribe: async (url, name, handler) =>
    (await serviceAt(url, Channels)).psubscribe(`${name}*`, (text) => handler(JSON.parse(text))),
};

export const keyEvents = {
  ...rawKeyEvents,
  subscribe: async (url, name, handler) =>
    (await serviceAt(url, Keyspace)).watchKey(`${name}:*`, ({ key }) => handler({ n: Number(key.split(':').at(-1)) }), {
      events: ['set'],
    }),
};

const queueOf = (concurrency) => ({
  subscribe: async (url, name, handler) => (await serviceAt(url, WorkQueue)).consume(name, handler, { concurrency }),
  async publisher(url, name) {
    const queue = await serviceAt(url, WorkQueue);
    return (payload) => queue.push(name, payload);
  },
});

export const [queueOf1, queueOf50] = [queueOf(1), queueOf(50)];
