// What the query and the headers say about a call. Each query is strict, so that a misspelt `dryRun` changes nothing.
import * as z from 'zod';
import { refusal } from '../contract/problem.js';
import { readTime } from '../contract/times.js';
import { parseStages } from '../contract/words.js';
import type { ServerOptions } from '../operations/proposals.js';
import { headerOf, type HttpRequest } from './exchange.js';

const wholeNumber = (most: number): z.ZodType<number, string> =>
  z.string().regex(/^\d+$/, 'expected a whole number').transform(Number).pipe(z.number().max(most));

export const time = z
  .string()
  .describe('ISO 8601, with a zone.')
  .transform((text, context) => {
    try {
      return readTime(text);
    } catch (error) {
      context.addIssue((error as Error).message);
      return z.NEVER;
    }
  });

const list = z.string().transform((text) => text.split(','));
export const reason = z.string().max(1000).optional();

export const WAIT_QUERY = z.strictObject({ timeoutMs: wholeNumber(600_000).optional() });

export const CHANGE_QUERY = WAIT_QUERY.extend({
  dryRun: z.stringbool().default(false),
  reason,
  stages: z.string().transform(parseStages).optional(),
  bakeMs: wholeNumber(2 ** 31 - 1).optional(),
  minSamples: wholeNumber(2 ** 31 - 1).optional(),
  ignore: list.pipe(z.array(z.enum(['rejections', 'slowness']))).optional(),
  manual: z.stringbool().optional(),
  immediate: z.stringbool().optional(),
  force: z.stringbool().optional(),
  add: z.stringbool().optional(),
  expect: list.optional(),
});

export const PUT_QUERY = CHANGE_QUERY.extend({
  edit: z.stringbool().optional(),
  apply: z.stringbool().optional(),
  overwrite: z.stringbool().optional(),
  inPlace: z.stringbool().optional(),
});

export const BROADCAST_QUERY = WAIT_QUERY.extend({ to: z.string().min(1).optional() });
/** Not strict: it changes nothing, and a caller may add to it to get past a cache. */
export const READ_QUERY = z
  .object({ as: z.string().min(1).optional(), explain: z.string().optional() })
  .refine(({ as, explain }) => as !== undefined || explain === undefined, 'explain needs as=app:instance');
export const REVISION_QUERY = z.strictObject({ diffOnly: z.stringbool().optional() });
export const STEER_QUERY = z.strictObject({ id: z.string().optional(), reason: z.string().optional() });
export const REQUESTS_QUERY = z.strictObject({ key: z.string().min(1).optional() });
export const APPROVE_QUERY = CHANGE_QUERY.pick({ timeoutMs: true, dryRun: true, reason: true });
export const REJECT_QUERY = z.strictObject({ reason });
export const EVENTS_QUERY = z.strictObject({
  keys: list.optional(),
  since: time.optional(),
  after: z.string().optional(),
  limit: wholeNumber(1000).optional(),
  newestFirst: z.stringbool().optional(),
});

export const describeIssues = ({ issues }: z.ZodError): string =>
  issues.map(({ path, message }) => (path.length > 0 ? `${path.join('.')}: ${message}` : message)).join('; ');

export function queryOf<Output>(request: HttpRequest, schema: z.ZodType<Output>): Output {
  const { data, error } = schema.safeParse({ ...(request.query as object) });
  if (error) throw refusal(400, `Invalid query: ${describeIssues(error)}`);
  return data;
}

/** What `If-Match` asks for. A weak tag counts, since a proxy that compresses an answer makes its tag weak. */
export function conditionOf(request: HttpRequest): Pick<ServerOptions, 'ifRevisionId' | 'ifAnyOf'> {
  // If the header were ignored, a caller who means "create only" would overwrite the document.
  if (headerOf(request, 'if-none-match')) throw refusal(400, 'A change cannot take If-None-Match. Use If-Match.');
  // An empty one, as from an unset variable, matches nothing.
  const header = request.headers['if-match']?.trim();
  if (header === undefined) return {};
  if (header === '*') return { ifAnyOf: '*' };
  const ids = header.split(',').flatMap((tag) => tag.trim().replace(/^(?:W\/)?"(.*)"$/, '$1') || []);
  return ids.length === 1 ? { ifRevisionId: ids[0] } : { ifAnyOf: ids };
}
