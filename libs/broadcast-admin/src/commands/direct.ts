// Operates the documents in a Redis from this process, which holds none of them and so is never counted as the fleet.
import { hostname } from 'node:os';
import { type DynamicModule, type INestApplicationContext, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { BroadcastPublisher, ConfigStore, Fleet, RedisBroadcastModule, RedisConnection } from 'nestjs-redis-broadcast';
import type { AdminApi } from '../contract/api.js';
import { Operations } from '../operations/operations.js';
import { changedByOf } from './shared/http-target.js';

export const FULL_SCOPE = { documents: ['*'], broadcasts: ['*'] };

/** Errors reach the user through the command that meets them. */
export const WITHOUT_LOGS = { logger: false, abortOnError: false } as const;

@Module({})
class OperatorModule {}

export function operatorModule(env: NodeJS.ProcessEnv, ...imports: DynamicModule[]): DynamicModule {
  const root = RedisBroadcastModule.forRoot({
    redis: env.REDIS_URL?.trim() ?? '',
    app: 'nestjs-redis-broadcast',
    namespace: env.NAMESPACE || undefined,
    channel: env.CHANNEL || undefined,
    secretKeys: env.SECRET_KEYS?.trim() || undefined,
  });
  return { module: OperatorModule, imports: [root, ...imports] };
}

/** `by` is the user, as the history names them. */
export async function withRedis(
  env: NodeJS.ProcessEnv,
  work: (app: INestApplicationContext, by: string) => Promise<void>,
): Promise<void> {
  const app = await NestFactory.createApplicationContext(operatorModule(env), WITHOUT_LOGS);
  // Without them, Ctrl-C would leave this process listed as lost.
  app.enableShutdownHooks(['SIGINT', 'SIGTERM']);
  try {
    await work(app, `${changedByOf(env)} (${hostname()})`);
  } finally {
    await app.close();
  }
}

export function operationsOf(app: INestApplicationContext, by: string): AdminApi {
  const [store, fleet, publisher] = [app.get(ConfigStore), app.get(Fleet), app.get(BroadcastPublisher)];
  return new Operations(store, fleet, publisher, app.get(RedisConnection), { ...FULL_SCOPE, by, hasRedis: true });
}

export const withOperations = (env: NodeJS.ProcessEnv, work: (admin: AdminApi) => Promise<void>): Promise<void> =>
  withRedis(env, (app, by) => work(operationsOf(app, by)));
