// A small app that uses the module and not the gateway: three instances that hold a few documents.
import { randomBytes } from 'node:crypto';
import { Controller, Get, type INestApplicationContext, Module, type ModuleMetadata } from '@nestjs/common';
import type { OnApplicationShutdown } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { ExpressAdapter } from '@nestjs/platform-express';
import { InjectDocument, LiveDocument, RedisBroadcastModule } from 'nestjs-redis-broadcast';
import { z } from 'zod';
import { BroadcastAdminModule } from '#admin';
import { LOOPBACK, urlOf } from './layout.js';
import { makeSampleChanges } from './sample-changes.js';

const ORDER_EVERY_MS = 50;
const SLOWEST_ORDER_MS = 200;

const schema = z.strictObject({
  beta: z.boolean().describe('Shows the new checkout.'),
  theme: z.enum(['light', 'dark']),
  discount: z.number().min(0).max(50).describe('In percent.'),
  timeoutMs: z.int().positive().describe(`Orders take up to ${SLOWEST_ORDER_MS} ms, and fail if this is shorter.`),
});
type Flags = z.output<typeof schema>;

/** They are there for the console to show: one gets a request, one an override and one a rollout. */
const OTHER_DOCUMENTS = [
  {
    key: 'prices',
    schema: z.strictObject({ shipping: z.number().min(0), freeShippingFrom: z.number().min(0) }),
    defaults: { shipping: 4.9, freeShippingFrom: 50 },
  },
  {
    key: 'logging',
    schema: z.strictObject({ level: z.enum(['debug', 'info', 'warn', 'error']), slowQueryMs: z.int().positive() }),
    defaults: { level: 'info', slowQueryMs: 250 },
  },
  {
    key: 'search',
    schema: z.strictObject({ ranking: z.enum(['popular', 'personal']), pageSize: z.int().min(1).max(100) }),
    defaults: { ranking: 'popular', pageSize: 20 },
    observe: false,
  },
] as const;

@Controller()
class Shop implements OnApplicationShutdown {
  /** Made-up orders, so that a rollout has work to judge. */
  private readonly orders = setInterval(
    () => this.flags.observe(Math.random() * SLOWEST_ORDER_MS < this.flags.value.timeoutMs),
    ORDER_EVERY_MS,
  );

  constructor(@InjectDocument('flags') private readonly flags: LiveDocument<Flags>) {}

  @Get()
  show(): Flags {
    return this.flags.value;
  }

  onApplicationShutdown(): void {
    clearInterval(this.orders);
  }
}

@Module({ controllers: [Shop] })
class ShopModule {}

interface Setup {
  redis: string;
  /** Nobody else can hold a value for this Redis, so there is no need to wait for one. */
  isPrivate: boolean;
  port: number;
  token: string;
  /** An address that fails, so that the console has a webhook's trouble to show. */
  webhook: string;
}

/** The first instance listens, and serves the admin module. Gives the function that stops them all. */
export async function startSampleApp(setup: Setup): Promise<() => Promise<unknown>> {
  const { redis, isPrivate, port, token, webhook } = setup;
  const moduleOf = (
    instanceId: string,
    ...more: NonNullable<ModuleMetadata['imports']>
  ): Parameters<typeof NestFactory.create>[0] => ({
    module: ShopModule,
    imports: [
      // A namespace, because the Redis may be one where an app has its own `flags`.
      RedisBroadcastModule.forRoot({
        redis,
        app: 'shop',
        instanceId,
        namespace: 'sample',
        timing: isPrivate ? { absenceMs: 1 } : {},
      }),
      RedisBroadcastModule.forFeature({
        key: 'flags',
        schema,
        initial: { beta: false, theme: 'light', discount: 0, timeoutMs: 500 },
        required: false,
      }),
      ...OTHER_DOCUMENTS.map((document) => RedisBroadcastModule.forFeature<object>({ ...document, required: false })),
      ...more,
    ],
  });
  const botToken = randomBytes(24).toString('hex');
  const admin = BroadcastAdminModule.register({
    documents: ['*'],
    tokens: { admin: { token, role: 'write' }, bot: { token: botToken, role: 'write' } },
    approval: ['prices'],
    webhooks: [{ url: webhook, format: 'slack', documents: ['prices'] }],
  });
  const options = { logger: false, abortOnError: false, forceCloseConnections: true } as const;
  const apps: INestApplicationContext[] = await Promise.all([
    NestFactory.create(moduleOf('shop-1', admin), new ExpressAdapter(), options).then((app) =>
      app.listen(port, LOOPBACK).then(() => app),
    ),
    ...['shop-2', 'shop-3'].map((id) => NestFactory.createApplicationContext(moduleOf(id), options)),
  ]);
  await makeSampleChanges(new URL(`${urlOf(port)}/config/`), botToken);
  return () => Promise.all(apps.map((app) => app.close()));
}
