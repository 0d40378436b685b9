import { FlagdCore } from '@openfeature/flagd-core';
import { BroadcastError } from '../common/errors.js';
import type { Issue, StandardSchema } from '../common/schema.js';
import { defineDocument, type DocumentDefinition } from '../documents/api/define-document.js';
import { isPlainObject } from '../documents/content/json-values.js';
import { evaluatorOf, missingVariant } from './evaluator.js';
import { FLAG_SET_SCHEMA, type FlagSet } from './flag-set.js';

/** What evaluates one value. Each flag has an evaluator of its own, so that a change prepares only what it touches. */
export interface Evaluators {
  byFlag: Map<string, FlagdCore>;
  /** Answers for the flags that do not exist. */
  other: FlagdCore;
}

const prepared = new WeakMap<FlagSet, Evaluators>();

/** Defines a document in flagd's format, which refuses an invalid rule. It has no flags until some are stored. */
export function defineFlags(options: Omit<DocumentDefinition<FlagSet>, 'schema'>): DocumentDefinition<FlagSet> {
  if ('schema' in options) {
    throw new BroadcastError('INVALID_OPTIONS', 'defineFlags has its own schema. Put rules of your own in "check".');
  }
  const empty = options.defaults ? {} : { initial: { flags: {} } };
  return defineDocument({ ...empty, ...options, schema: flagSetSchema() });
}

export function evaluatorsOf(value: FlagSet): Evaluators {
  const evaluators = prepared.get(value);
  if (evaluators) return evaluators;
  throw new BroadcastError('INVALID_OPTIONS', 'FlagsProvider needs a document that defineFlags has defined.');
}

function flagSetSchema(): StandardSchema<FlagSet> {
  /** Those of the last valid value, by the text that each was made from. */
  let known = new Map<string, FlagdCore>();

  function validate(input: unknown): { value: FlagSet } | { issues: Issue[] } {
    if (!isPlainObject(input) || !isPlainObject(input.flags))
      return { issues: [{ message: 'it must be an object that has an object of "flags"' }] };
    const value = input as unknown as FlagSet;
    const other = evaluatorOf(JSON.stringify({ ...value, flags: {} }));
    if (!(other instanceof FlagdCore)) return { issues: [other] };

    const { flags, metadata, $evaluators } = value;
    const [byFlag, byText] = [new Map<string, FlagdCore>(), new Map<string, FlagdCore>()];
    const issues: Issue[] = [];
    for (const [name, flag] of Object.entries(flags)) {
      const alone = { flags: { [name]: flag }, metadata };
      const own = JSON.stringify(alone);
      const text = own.includes('"$ref"') ? JSON.stringify({ ...alone, $evaluators }) : own;
      const evaluator = known.get(text) ?? evaluatorOf(text, name);
      if (!(evaluator instanceof FlagdCore)) {
        issues.push(evaluator);
        continue;
      }
      const missing = missingVariant(flag, $evaluators);
      if (missing !== undefined)
        issues.push({ path: ['flags', name, 'targeting'], message: `it gives "${missing}", which is not a variant` });
      byFlag.set(name, evaluator);
      byText.set(text, evaluator);
    }
    if (issues.length > 0) return { issues };
    known = byText;
    prepared.set(value, { byFlag, other });
    return { value };
  }

  return { '~standard': { validate, jsonSchema: { input: () => FLAG_SET_SCHEMA } } };
}
