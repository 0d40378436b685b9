// Has flagd check and prepare a flag, with the refusals that it leaves out by default.
import { FlagdCore, MemoryStorage } from '@openfeature/flagd-core';
import { messageOf } from '../common/errors.js';
import type { Issue } from '../common/schema.js';
import { deepFreeze, isList, isPlainObject } from '../documents/content/json-values.js';
import type { Flag, FlagSet } from './flag-set.js';

/** One of Ajv's errors, which flagd lists as JSON in its message. */
interface SchemaError {
  instancePath: string;
  message: string;
  params: { additionalProperty?: string; allowedValues?: unknown[] };
}

const ignore = (): void => undefined;

/** `text` is a `FlagSet` with one flag, or with none. */
export function evaluatorOf(text: string, name?: string): FlagdCore | Issue {
  const path = name === undefined ? [] : ['flags', name];
  let hasWarned = false;
  const logger = { warn: () => (hasWarned = true), error: ignore, info: ignore, debug: ignore };
  const storage = new MemoryStorage(logger, { disableDynamicCodeGeneration: true });
  try {
    storage.setConfigurations(text, true);
  } catch (error) {
    return issueIn(messageOf(error)) ?? { path, message: messageOf((error as Error).cause ?? error) };
  }
  // Of a rule that it cannot read, flagd only warns.
  if (hasWarned) return { path: [...path, 'targeting'], message: 'an operator or a $ref in it is unknown' };
  // Every caller gets the same object.
  for (const flag of storage.getFlags().values()) flag.variants.forEach((value) => deepFreeze(value));
  return new FlagdCore(storage);
}

/** flagd lists how a rule differs from each that it could have been. The deepest place is nearest to the mistake. */
function issueIn(message: string): Issue | undefined {
  const list = /\[\n.*\]$/s.exec(message)?.[0];
  if (!list) return undefined;
  const issues = (JSON.parse(list) as SchemaError[]).map(({ instancePath, message, params }) => {
    const steps = instancePath.split('/').slice(1);
    const path = steps.map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
    if (params.allowedValues) return { path, message: `must be one of ${params.allowedValues.join(', ')}` };
    if (params.additionalProperty === undefined) return { path, message };
    return { path, message: `"${params.additionalProperty}" is unknown here, or is not the rule's only operator` };
  });
  return issues.reduce((deepest, issue) => (issue.path.length > deepest.path.length ? issue : deepest));
}

/** A variant that the rule names and the flag lacks. flagd would find it only when some user is given it. */
export function missingVariant({ targeting, variants }: Flag, shared: FlagSet['$evaluators']): string | undefined {
  return resultsOf(targeting, shared).find((name) => !Object.hasOwn(variants, name));
}

/** What a rule can give, as far as that is written out. Its references must be known to end. */
function resultsOf(rule: unknown, shared: FlagSet['$evaluators']): string[] {
  if (['string', 'number', 'boolean'].includes(typeof rule)) return [String(rule)];
  if (!isPlainObject(rule)) return [];
  if (typeof rule.$ref === 'string') return resultsOf(shared?.[rule.$ref], shared);
  const branches = isList(rule.if) ? rule.if.filter((_, n, all) => n % 2 === 1 || n === all.length - 1) : [];
  const buckets = isList(rule.fractional) ? rule.fractional.filter(isList).map(([variant]) => variant) : [];
  return [...branches, ...buckets].flatMap((result) => resultsOf(result, shared));
}
