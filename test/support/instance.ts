import { Injectable, type LoggerService, Module, type ModuleMetadata } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import {
  BroadcastHealth,
  BroadcastPublisher,
  ConfigStore,
  Fleet,
  HandlerRegistry,
  OnBroadcastGap,
  RedisBroadcastModule,
  type RedisBroadcastOptions,
} from 'nestjs-redis-broadcast';
import { BACKEND } from '../../libs/redis-broadcast/src/redis-broadcast.module.js';
import { eventually } from './eventually.js';
import { launch } from './process.js';
import { defer } from './scope.js';
import { QUICK_TIMING } from './timing.js';

export { QUICK_TIMING };

/** What the instances of this test file have logged. Nest has one logger per process. */
export const logs: string[] = [];

const record =
  (level: string) =>
  (message: unknown, ...rest: unknown[]) =>
    void logs.push([level, message, ...rest].join(' '));
const logger: LoggerService = { log: record('log'), warn: record('warn'), error: record('error') };

@Injectable()
class GapWatcher {
  readonly gaps = [];

  @OnBroadcastGap()
  record(gap) {
    this.gaps.push(gap);
  }
}

type Options = Partial<RedisBroadcastOptions> & ModuleMetadata;

/** A Nest application with the module in it, in this process and with connections of its own. */
export async function startInstance(redis: RedisBroadcastOptions['redis'], instanceId: string, more: Options = {}) {
  const { imports = [], providers = [], controllers, timing, ...options } = more;
  const root = RedisBroadcastModule.forRoot({
    redis,
    app: 'shop',
    instanceId,
    timing: { ...QUICK_TIMING, ...timing },
    ...options,
  });

  // Nest calls no hook when a provider fails the boot, and its connections would go on trying in later test files.
  root.providers.push({
    provide: 'closer',
    inject: [BACKEND],
    useFactory: ({ subscriptions, connection }) =>
      defer(() => Promise.all([subscriptions.close(), connection.close()])),
  });

  @Module({ imports: [root, ...imports], providers: [GapWatcher, ...providers], controllers })
  class AppModule {}

  const app = await NestFactory.createApplicationContext(AppModule, { logger, abortOnError: false });
  let closing: Promise<void>;
  const close = () => (closing ??= app.close());
  defer(close);

  const registry = app.get(HandlerRegistry);
  return {
    app,
    close,
    registry,
    gaps: app.get(GapWatcher).gaps,
    publisher: app.get(BroadcastPublisher),
    store: app.get(ConfigStore),
    fleet: app.get(Fleet),
    health: app.get(BroadcastHealth),
    /** Handles `name`, and gives the list that its payloads go into. */
    async collect(name: string) {
      const payloads = [];
      await registry.register(name, (payload) => void payloads.push(payload));
      return payloads;
    },
  };
}

export type Instance = Awaited<ReturnType<typeof startInstance>>;

export const statuses = (report) => Object.fromEntries(report.instances.map(({ id, status }) => [id, status]));

/** The app of `instance-process.js`, as a process of its own. */
export async function startInstanceProcess(redis: string, instanceId: string, { timing, ...more }: Options = {}) {
  const options = { redis, app: 'shop', instanceId, timing: { ...QUICK_TIMING, ...timing }, ...more };
  const child = launch(process.execPath, ['test/support/instance-process.js', JSON.stringify(options)]);
  await eventually(() => expect(child.output).toContain('started'));
  return child;
}

/** Resolves once each instance is connected, healthy and at the head of the log. */
export const healthy = (...instances: Instance[]) =>
  eventually(() => {
    for (const { health } of instances) expect(health.status).toMatchObject({ status: 'up', caughtUp: true });
  });

export const offline = ({ health }: Instance) => eventually(() => expect(health.status.connected).toBe(false));

/** Publishes `count` with each n from `from` to `to`, and gives the payloads. */
export async function publishRange({ publisher }: Instance, from: number, to: number) {
  const payloads = Array.from({ length: to - from + 1 }, (_, n) => ({ n: from + n }));
  await Promise.all(payloads.map((payload) => publisher.publish('count', payload)));
  return payloads;
}

/** An instance that collects `count` and holds the document `flags`. With `required: false` it boots without Redis. */
export async function startMember(
  redis,
  instanceId: string,
  { required, ...options }: Options & { required?: boolean } = {},
) {
  const instance = await startInstance(redis, instanceId, options);
  const seen = await instance.collect('count');
  return {
    ...instance,
    seen,
    flags: await instance.store.open<{ n: number }>('flags', { initial: { n: 0 }, required }),
  };
}
