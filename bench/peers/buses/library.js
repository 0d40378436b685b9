import 'reflect-metadata';
import { NestFactory } from '@nestjs/core';
import {
  BroadcastPublisher,
  HandlerRegistry,
  RedisBroadcastModule,
} from '../../../dist/libs/redis-broadcast/src/index.js';

/** A Nest app with the built library in it, on default options. */
export const startInstance = (redis) =>
  NestFactory.createApplicationContext(RedisBroadcastModule.forRoot({ redis, app: 'bench' }), {
    logger: ['error', 'warn'],
  });

export async function subscribe(url, name, handler) {
  await (await startInstance(url)).get(HandlerRegistry).register(name, handler);
}

export async function publisher(url, name) {
  const broadcasts = (await startInstance(url)).get(BroadcastPublisher);
  return (payload) => broadcasts.publish(name, payload);
}
