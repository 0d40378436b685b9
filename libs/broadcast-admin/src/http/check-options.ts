import { BroadcastError } from 'nestjs-redis-broadcast';
import * as z from 'zod';
import { WEBHOOK } from '../webhooks/options.js';
import type { Caller } from '../contract/api.js';
import { matcherOf } from '../operations/globs.js';
import type { AdminMounting, AdminSettings } from './options.js';
import { describeIssues } from './query.js';

const MODULE = 'BroadcastAdminModule';

const globs = z.array(z.string().min(1)).optional();

const RIGHTS = { documents: globs, broadcasts: globs, mayBypass: z.boolean().optional() };

const token = z.strictObject({
  token: z.string('is not set').regex(/^[\x21-\x7e]{16,}$/, 'must be 16 or more ASCII characters, with no spaces'),
  role: z.enum(['read', 'write']),
  ...RIGHTS,
});

const IDENTIFIED = z.object(RIGHTS);

const SETTINGS = z.strictObject({
  documents: globs,
  broadcasts: globs,
  tokens: z.record(z.string().min(1), token).optional(),
  approval: globs,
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

const invalid = (owner: string, cause: string): Error => new BroadcastError('INVALID_OPTIONS', `${owner}: ${cause}.`);

function mistakesIn(schema: z.ZodType, options: unknown): string | undefined {
  const { error } = schema.safeParse(options);
  return error && describeIssues(error);
}

export function checkMounting(mounting: AdminMounting): void {
  const mistakes = mistakesIn(MOUNTING, mounting);
  if (mistakes) throw invalid(MODULE, mistakes);
}

/** `owner` is what the user has given the settings to. */
export function checkSettings(settings: AdminSettings, mounting: AdminMounting, owner = MODULE): AdminSettings {
  const objection = mistakesIn(SETTINGS, settings) ?? objectionTo(settings, mounting) ?? objectionToApproval(settings);
  if (objection) throw invalid(owner, objection);
  return settings;
}

function objectionTo(settings: AdminSettings, { guards = [] }: AdminMounting): string | undefined {
  const { documents = [], broadcasts = [], tokens } = settings;
  const secrets = Object.values(tokens ?? {}).map(({ token }) => token);
  if (secrets.length === 0 && (tokens || guards.length === 0)) {
    return 'give it "tokens" or "guards", or anyone could change the documents';
  }
  if (new Set(secrets).size < secrets.length) return 'two of the tokens are the same';
  if (settings.identify && tokens) return '"identify" is for guards, and the tokens already say who calls';
  if (documents.length + broadcasts.length === 0) return 'list what it may show in "documents" or "broadcasts"';
  return undefined;
}

function objectionToApproval(settings: AdminSettings): string | undefined {
  const { documents = [], approval = [], tokens = {} } = settings;
  const writers = Object.values(tokens).filter(({ role }) => role === 'write');
  if (approval.length > 0 && !settings.identify && writers.length < 2) {
    return '"approval" needs a second name: give it two "tokens" that can write, or "identify"';
  }
  // A misspelt key would leave its document open. Whether two globs overlap is not worked out.
  const isGlob = (text: string): boolean => /[*?]/.test(text);
  const mayBeListed = (entry: string): boolean =>
    isGlob(entry) ? documents.some(isGlob) || documents.some(matcherOf([entry])) : matcherOf(documents)(entry);
  const stray = approval.find((entry) => !mayBeListed(entry));
  return stray && `"approval" has "${stray}", which is not among its documents (${documents.join(', ')})`;
}

/** Only these are kept: `identify` may return the app's whole user, and `GET /caller` would show it. */
export function checkIdentified({ name, role, documents, broadcasts, mayBypass }: Caller): Caller {
  const mistakes = mistakesIn(IDENTIFIED, { documents, broadcasts, mayBypass });
  // Not a refusal: the app's code is at fault, and a guess could give the caller every document.
  if (mistakes) throw new Error(`${MODULE}: "identify" has given ${mistakes}.`);
  const text = name === undefined || name === null ? undefined : String(name);
  return { name: text, role: role === 'write' ? 'write' : 'read', documents, broadcasts, mayBypass };
}
