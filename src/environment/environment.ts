import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { hostname } from 'node:os';
import { checkRedisTarget } from 'nestjs-redis-broadcast';
import { z } from 'zod';
import { parseStages, WEBHOOK } from '#admin';
import { DEFAULTS } from '../settings/defaults.js';
import * as values from '../settings/values.js';

const MIB = 1024 * 1024;

const whole = (least: number, most: number): z.ZodType<number> =>
  z.string().transform(Number).pipe(values.whole(least, most));
const port = whole(1, 65_535);
const size = whole(1, 512 * MIB);
const duration = whole(1, values.LONGEST_TIMER_MS);
const durationOrZero = whole(0, values.LONGEST_TIMER_MS);
const list = z.string().transform((text) => text.split(/[\s,]+/).filter(Boolean));

const webOrigin = z
  .string()
  .refine((text) => /^https?:\/\/[^/?#@*]+\/?$/i.test(text) && URL.canParse(text), {
    error: ({ input }) => `"${String(input)}" is not an origin such as https://app.example.com`,
  })
  .transform((text) => new URL(text).origin);

const STAGE = /^(?:0*[1-9]\d*|\d+(?:\.\d+)?%|.*[:*?].*)$/;

const stageList = z
  .string()
  .refine((text) => text.split(',').every((stage) => STAGE.test(stage.trim())), {
    error: 'must be counts, shares or globs over gateway:INSTANCE_ID, such as 1,25%',
  })
  .transform(parseStages);

const redisUrl = z.string().superRefine((url, context) => {
  try {
    checkRedisTarget(url);
  } catch (error) {
    context.addIssue({ code: 'custom', message: (error as Error).message });
  }
});

/** Every variable that the gateway reads. Those without a default here have that of their module's option. */
export const environment = z.object({
  REDIS_URL: redisUrl.default('redis://127.0.0.1:6379'),
  REDIS_PASSWORD_FILE: z.string().refine(existsSync, 'names no file').optional(),
  NAMESPACE: z.string().optional(),
  INSTANCE_ID: z.string().default(`${hostname()}-${randomBytes(3).toString('hex')}`),
  PROFILE: z.enum(['default', 'jeecg']).default('default'),
  ROUTES_KEY: z.string().optional(),
  CHANNEL: z.string().optional(),
  DATA_DIR: z.string().default(DEFAULTS.dataDir),

  HOST: z.string().default(DEFAULTS.host),
  PORT: port.default(DEFAULTS.port),
  TRUSTED_PROXIES: list.pipe(z.array(values.cidr)).default([]),
  CONNECT_TIMEOUT_MS: duration.optional(),
  RESPONSE_TIMEOUT_MS: duration.optional(),
  CLIENT_TIMEOUT_MS: duration.optional(),
  MAX_WAITING_REQUESTS: whole(1, 2 ** 31 - 1).optional(),
  PROBE_PATH: values.probePath.optional(),
  PROBE_INTERVAL_MS: duration.optional(),
  PROBE_TIMEOUT_MS: duration.optional(),
  RATE_LIMIT_WAIT_MS: duration.optional(),
  SHUTDOWN_DELAY_MS: durationOrZero.optional(),
  DRAIN_MS: duration.optional(),

  ADMIN_HOST: z.string().default(DEFAULTS.adminHost),
  ADMIN_PORT: port.default(DEFAULTS.adminPort),
  ADMIN_TOKEN: values.token.optional(),
  ADMIN_READ_TOKEN: values.token.optional(),

  WEBHOOK_URL: WEBHOOK.shape.url.optional(),
  WEBHOOK_SECRET: WEBHOOK.shape.secret,
  WEBHOOK_FORMAT: WEBHOOK.shape.format,

  ROLLOUT_STAGES: stageList.optional(),
  ROLLOUT_BAKE_MS: durationOrZero.optional(),
  ROLLOUT_MIN_SAMPLES: durationOrZero.optional(),

  NACOS_URL: list.pipe(z.array(values.nacosUrl).min(1, 'names no server')).optional(),
  NACOS_NAMESPACE: z.string().optional(),
  NACOS_GROUP: z.string().optional(),
  NACOS_USERNAME: z.string().optional(),
  NACOS_PASSWORD: z.string().optional(),
  NACOS_POLL_MS: duration.optional(),
  NACOS_TIMEOUT_MS: duration.optional(),
  JEECG_CREDENTIAL_ORIGINS: list.pipe(z.array(webOrigin)).default([]),

  LOG_LEVEL: z.enum(['debug', 'info', 'warn', 'error', 'silent']).default('info'),
  ACCESS_LOG: z.stringbool().default(false),

  MAX_ROUTES: whole(1, 10_000_000).optional(),
  MAX_DOCUMENT_BYTES: size.optional(),
  MAX_DOCUMENT_DEPTH: whole(8, 1000).optional(),
  MAX_MESSAGE_BYTES: whole(1024, 512 * MIB).optional(),
  HISTORY_REVISIONS: whole(2, 10_000).optional(),
  HISTORY_BYTES: whole(1, Number.MAX_SAFE_INTEGER).optional(),

  HEARTBEAT_MS: duration.optional(),
  STALL_MS: duration.optional(),
  COMMAND_MS: duration.optional(),
  PRESENCE_MS: duration.optional(),
  ABSENCE_MS: duration.optional(),
});

export type Environment = z.output<typeof environment>;
