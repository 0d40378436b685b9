import { BroadcastError } from 'nestjs-redis-broadcast';
import * as z from 'zod';
import { WEBHOOK } from '../webhooks/options.js';
import type { AdminMounting, AdminSettings } from './options.js';
import { describeIssues } from './query.js';

const globs = z.array(z.string().min(1)).optional();

const token = z.strictObject({
  token: z.string('is not set').regex(/^[\x21-\x7e]{16,}$/, 'must be 16 or more ASCII characters, with no spaces'),
  role: z.enum(['read', 'write']),
});

const SETTINGS = z.strictObject({
  documents: globs,
  broadcasts: globs,
  tokens: z.record(z.string().min(1), token).optional(),
  identify: z.function().optional(),
  webhooks: z.array(WEBHOOK).optional(),
  bodyBytes: z.int().positive().optional(),
});

const MOUNTING = z.strictObject({
  path: z
    .string()
    .regex(/^[\w./~-]*$/, 'must be a plain path, such as "config"')
    .optional(),
  guards: z.array(z.unknown()).optional(),
  decorators: z.array(z.function()).optional(),
  imports: z.array(z.unknown()).optional(),
});

const invalid = (cause: string): Error => new BroadcastError('INVALID_OPTIONS', `BroadcastAdminModule: ${cause}.`);

function check(schema: z.ZodType, options: unknown): void {
  const { error } = schema.safeParse(options);
  if (error) throw invalid(describeIssues(error));
}

export const checkMounting = (mounting: AdminMounting): void => check(MOUNTING, mounting);

export function checkSettings(settings: AdminSettings, { guards = [] }: AdminMounting): AdminSettings {
  check(SETTINGS, settings);
  const { documents = [], broadcasts = [], tokens } = settings;
  const secrets = Object.values(tokens ?? {}).map(({ token }) => token);
  if (secrets.length === 0 && (tokens || guards.length === 0)) {
    throw invalid('give it "tokens" or "guards", or anyone could change the documents');
  }
  if (new Set(secrets).size < secrets.length) throw invalid('two of the tokens are the same');
  if (settings.identify && tokens) throw invalid('"identify" is for guards, and the tokens already say who calls');
  if (documents.length + broadcasts.length === 0) throw invalid('list what it may show in "documents" or "broadcasts"');
  return settings;
}
