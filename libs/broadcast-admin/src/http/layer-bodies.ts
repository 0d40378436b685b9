// The bodies of the calls about overrides and defaults. They are strict, so that a misspelt `to` does not mean everyone.
import * as z from 'zod';
import type { NewOverride } from '../contract/api.js';
import { refusal } from '../contract/problem.js';
import { isRecord } from '../contract/values/json.js';
import { describeIssues, reason, time } from './query.js';

export const NEW_OVERRIDE = z.strictObject({
  values: z
    .record(z.string(), z.unknown())
    .describe('The fields to change. A list is given whole, and null is a value.'),
  to: z.string().optional().describe('A glob over app:instanceId.'),
  where: z.record(z.string(), z.string()).optional().describe('The labels that an instance must have.'),
  from: time.optional(),
  until: time.optional(),
  forMs: z.number().optional().describe('In place of until. It counts from from, or else from storing.'),
  reason,
}) satisfies z.ZodType<NewOverride>;

export const UNSET = z.strictObject({ paths: z.array(z.string()).describe('Dotted, with \\. for a dot in a name.') });

export function bodyAs<Output>(schema: z.ZodType<Output>, body: unknown): Output {
  if (!isRecord(body)) throw refusal(400, 'The body must be an object.');
  const { data, error } = schema.safeParse(body);
  if (error) throw refusal(400, `Invalid body: ${describeIssues(error)}`);
  return data;
}
