import { isDeepStrictEqual } from 'node:util';
import { BroadcastError, messageOf } from '../../common/errors.js';
import { refuseUnknown } from '../../common/options.js';
import { jsonSchemaOf, resolveSchema, type StandardSchema } from '../../common/schema.js';
import type { Content } from '../content/content.js';
import { DocumentFormat } from '../content/format.js';
import { isPlainObject } from '../content/json-values.js';
import { labelledPathsIn } from '../content/secrets/labels.js';
import { parsePattern } from '../content/secrets/paths.js';
import { valuesIn } from '../content/secrets/schema-values.js';
import { sideKey } from '../../settings/keys.js';
import type { Settings } from '../../settings/settings.js';
import { DOCUMENT_OPTIONS, type DocumentOptions } from '../types.js';
import type { Usable } from './apply-runner.js';
import { Validator } from './validator.js';

/** A document's options, checked and put to work. */
export interface Definition<Value> {
  key: string;
  options: DocumentOptions<Value, unknown>;
  format: DocumentFormat;
  validator: Validator<Value>;
  /** Those of the option `secrets`, and those whose label only `defaults` may have. */
  secretPaths: readonly string[];
  /** What `initial` or `defaults` gives. */
  initial?: Usable<Value>;
  defaults?: Content;
}

const invalid = (message: string, cause?: unknown): BroadcastError =>
  new BroadcastError('INVALID_OPTIONS', message, { cause });

const isPath = (path: unknown): boolean => typeof path === 'string' && path !== '' && !parsePattern(path).includes('');
const isPathList = (paths: unknown): boolean => Array.isArray(paths) && paths.every(isPath);

/** Many documents may share one schema. */
const schemaDefaults = new WeakMap<object, unknown[]>();

function defaultsOf(schema: StandardSchema): unknown[] {
  const defaults = schemaDefaults.get(schema) ?? valuesIn(jsonSchemaOf(schema));
  schemaDefaults.set(schema, defaults);
  return defaults;
}

export function checkKey(key: string, { prefix }: Settings): void {
  if (typeof key !== 'string' || !key) throw invalid('A document needs a key.');
  // Throws if no side key could share the key's slot.
  sideKey(prefix, prefix + key, 'revision');
}

export async function define<Value>(
  key: string,
  options: DocumentOptions<Value, unknown>,
  { limits, timing, secretKeys: keys }: Settings,
): Promise<Definition<Value>> {
  refuseUnknown(`the document "${key}"`, options, DOCUMENT_OPTIONS);
  for (const name of ['check', 'apply', 'summarize'] as const) {
    if (options[name] !== undefined && typeof options[name] !== 'function')
      throw invalid(`The "${name}" of "${key}" must be a function.`);
  }
  const schema = options.schema && (await resolveSchema(key, options.schema, { frozen: true }));
  const { secrets = [], codec } = options;
  if (secrets !== false && !isPathList(secrets)) {
    throw invalid(`The "secrets" of "${key}" must be a list of paths, such as ['pin', 'replicas.*.login'], or false.`);
  }
  if (![undefined, true, false, 'manual'].includes(options.observe))
    throw invalid(`The "observe" of "${key}" must be true, false or 'manual'.`);
  if (options.checkId !== undefined && typeof options.checkId !== 'string')
    throw invalid(`The "checkId" of "${key}" must be a string.`);
  const { defaults, initial = defaults } = options;
  if (defaults !== undefined && options.initial !== undefined)
    throw invalid(`Give "${key}" either "defaults" or "initial".`);
  if (options.required === false && initial === undefined)
    throw invalid(`"${key}" needs an "initial" for required: false.`);

  const secretPaths = secrets ? [...secrets, ...labelledPathsIn(defaults)] : [];
  const format = new DocumentFormat(key, limits, {
    codec,
    keys,
    secrets: { paths: secretPaths, search: secrets !== false },
  });
  format.secrets.alwaysConceal(schema ? defaultsOf(schema) : []);
  const validator = new Validator(key, format, { ...options, schema }, timing.handlerMs);
  if (defaults !== undefined && !(isPlainObject(defaults) && format.isJson))
    throw invalid(`The "defaults" of "${key}" must be a plain object, and it can have no codec. Use "initial".`);
  if (initial === undefined) return { key, options, format, validator, secretPaths };
  try {
    const { content } = format.encode(initial, undefined, { isRepeatable: true });
    const value = await validator.valueOf(content);
    format.secrets.alwaysConceal([format.dataOf(content), content.output]);
    const under = defaults === undefined ? undefined : content;
    return { key, options, format, validator, secretPaths, initial: { content, value, revision: 0 }, defaults: under };
  } catch (cause) {
    throw invalid(
      `Fix the document's "${defaults === undefined ? 'initial' : 'defaults'}". ${messageOf(cause)}`,
      cause,
    );
  }
}

/** Schemas, codecs and functions must be the very same; plain settings only have to be equal. */
export function isSameDefinition(a: object, b: object): boolean {
  const [first, second] = [a, b] as [Record<string, unknown>, Record<string, unknown>];
  return Object.keys({ ...a, ...b }).every((name) =>
    ['initial', 'defaults', 'rollout', 'secrets'].includes(name)
      ? isDeepStrictEqual(first[name], second[name])
      : first[name] === second[name],
  );
}
