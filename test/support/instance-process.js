// An app with the built library in it, for tests that must freeze, kill or outlive a process.
import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { ConfigStore, HandlerRegistry, RedisBroadcastModule } from 'nestjs-redis-broadcast';

class AppModule {}
Module({ imports: [RedisBroadcastModule.forRoot(JSON.parse(process.argv[2]))] })(AppModule);
const app = await NestFactory.createApplicationContext(AppModule, { logger: ['warn', 'error'] });

const seen = [];
const registry = app.get(HandlerRegistry);
await registry.register('count', ({ n }) => void seen.push(n));
await registry.onGap(({ cause }) => seen.push(cause));
await registry.register('seen', () => seen);
await registry.register('hang', (_, { signal }) => {
  signal.onabort = () => console.log('aborted');
  console.log('hanging');
  return new Promise(() => {});
});
await app.get(ConfigStore).open('flags', { initial: {} });

// No `process.exit`: the process ends only if the module leaves nothing open.
process.once('SIGTERM', () => void app.close());
console.log('started');
