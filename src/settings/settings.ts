import { Inject } from '@nestjs/common';
import type { RolloutPolicy } from 'nestjs-redis-broadcast';
import { z } from 'zod';
import { WEBHOOK } from '#admin';
import type { GatewayLogger } from '../logging/event-log.js';
import type { Extensions } from '../plugins/contract.js';
import { DEFAULTS } from './defaults.js';
import { descriptorLimit } from './descriptor-limit.js';
import type { AdminOptions, GatewayOptions } from './options.js';
import { DEFAULT_PROFILE, type Profile } from './profile.js';
import { cidr, LONGEST_TIMER_MS, nacosUrl, probePath, token, whole } from './values.js';

const port = whole(0, 65_535);
const count = whole(1, 2 ** 31 - 1);
const duration = whole(1, LONGEST_TIMER_MS);
const name = z.string().min(1);

const admin = z
  .strictObject({
    host: name.default(DEFAULTS.adminHost),
    port: port.default(DEFAULTS.adminPort),
    token: token.optional(),
    readToken: token.optional(),
    // The admin checks these two.
    tokens: z.custom<AdminOptions['tokens']>().optional(),
    approval: z.custom<AdminOptions['approval']>().optional(),
    maxBodyBytes: count.default(DEFAULTS.maxBodyBytes),
    maxBodyDepth: whole(8, 1000).default(DEFAULTS.maxBodyDepth),
  })
  .refine((given) => given.token ?? given.tokens, { path: ['token'], error: 'is not set' })
  .refine(({ token, readToken }) => !token || token !== readToken, {
    path: ['readToken'],
    error: 'must differ from the token',
  });

const nacos = z.strictObject({
  urls: z.array(nacosUrl).min(1, 'names no server'),
  namespace: name.default('public'),
  group: name.default('DEFAULT_GROUP'),
  username: z.string().optional(),
  password: z.string().optional(),
  pollMs: duration.default(3000),
  timeoutMs: duration.default(3000),
});

const schema = z.strictObject({
  host: name.default(DEFAULTS.host),
  port: port.default(DEFAULTS.port),
  admin: admin.optional(),
  webhooks: z.array(WEBHOOK).default([]),
  profile: z.custom<Profile>().default(DEFAULT_PROFILE),
  routesKey: name.optional(),
  maxRoutes: count.default(DEFAULTS.maxRoutes),
  // The library checks it.
  rollout: z.custom<RolloutPolicy>().optional(),
  trustedProxies: z.array(cidr).default([]),
  timeouts: z.strictObject({ connectMs: duration, responseMs: duration, clientMs: duration }).partial().default({}),
  maxWaitingRequests: count.default(() => Math.floor(descriptorLimit() / 5)),
  probes: z
    .strictObject({ path: probePath, intervalMs: duration.default(5000), timeoutMs: duration.default(2000) })
    .optional(),
  rateLimitWaitMs: duration.default(100),
  shutdownDelayMs: whole(0, LONGEST_TIMER_MS).default(0),
  drainMs: duration.default(20_000),
  nacos: nacos.optional(),
  dataDir: name.default(DEFAULTS.dataDir),
  accessLog: z.boolean().default(false),
  logger: z.custom<GatewayLogger>().optional(),
  // These are checked as they join the vocabulary.
  filters: z.custom<Extensions['filters']>().optional(),
  predicates: z.custom<Extensions['predicates']>().optional(),
  keyResolvers: z.custom<Extensions['keyResolvers']>().optional(),
});

/** `serve` also names the system that the gateway is part of. */
export type ModuleOptions = GatewayOptions & { profile?: Profile };

/** The module's options, checked and with their defaults filled in. */
export type Settings = Readonly<Omit<z.output<typeof schema>, 'routesKey'>>;
export type AdminSettings = z.output<typeof admin>;
export type NacosSettings = z.output<typeof nacos>;

/** Throws with every mistake at once. */
export function settingsOf(options: ModuleOptions): Settings {
  const { data, error } = schema.safeParse(options);
  if (error) {
    const mistakes = error.issues.map(({ path, message }) => [path.join('.'), message].filter(Boolean).join(': '));
    throw new Error(`Invalid GatewayModule options: ${mistakes.join('; ')}.`);
  }
  const { profile, routesKey = profile.routesKey, ...rest } = data;
  return { ...rest, profile: { ...profile, routesKey } };
}

export const SETTINGS = Symbol('GatewaySettings');
export const ADMIN_SETTINGS = Symbol('GatewayAdminSettings');

export const InjectSettings = (): ParameterDecorator => Inject(SETTINGS);
