import { type DtoClass, dtoSchema } from './dto-schema.js';
import { BroadcastError, messageOf } from './errors.js';
import { isLongInteger } from './long-integers.js';

export interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

type Result<Output> = { readonly value: Output; readonly issues?: undefined } | { readonly issues: readonly Issue[] };

/** Any Standard Schema (https://standardschema.dev), such as one of zod, Valibot or ArkType. */
export interface StandardSchema<Output = unknown, Input = Output> {
  readonly '~standard': {
    readonly validate: (value: unknown) => Result<Output> | Promise<Result<Output>>;
    /** Standard JSON Schema, which some libraries have too. */
    readonly jsonSchema?: { input(options: { target: 'draft-2020-12' }): object };
    readonly types?: { readonly input: Input; readonly output: Output } | undefined;
  };
}

/** A Standard Schema, or a class with class-validator's decorators. */
export type Schema<Output = unknown, Input = Output> = StandardSchema<Output, Input> | DtoClass<Output>;

const MOST_ISSUES = 10;

const isStandard = <Output>(schema: Schema<Output, unknown>): schema is StandardSchema<Output, unknown> =>
  typeof (schema as Partial<StandardSchema>)['~standard']?.validate === 'function';

/** Throws if `schema` is neither kind. With `frozen`, the instances of a class come frozen. */
export async function resolveSchema<Output>(
  owner: string,
  schema: Schema<Output, unknown>,
  { frozen = false } = {},
): Promise<StandardSchema<Output, unknown>> {
  if (isStandard(schema)) return schema;
  const message = `The "schema" of "${owner}" must be a Standard Schema, such as one of zod, Valibot or ArkType, or a class-validator class.`;
  if (typeof schema !== 'function') throw new BroadcastError('INVALID_OPTIONS', message);
  return dtoSchema(schema, frozen).catch((cause: unknown) => {
    throw new BroadcastError('INVALID_OPTIONS', `${message} ${messageOf(cause)}`, { cause });
  });
}

/** Gives the schema's output, or throws with each issue and its path. It is a promise only if the schema gives one. */
export function validate<Output>(schema: StandardSchema<Output, unknown>, input: unknown): Output | Promise<Output> {
  const result = schema['~standard'].validate(input);
  return 'then' in result
    ? Promise.resolve(result).then((settled) => outputOf(settled, input))
    : outputOf(result, input);
}

function outputOf<Output>(result: Result<Output>, input: unknown): Output {
  if (!result.issues) return result.value;
  const lines = result.issues.slice(0, MOST_ISSUES).map((issue) => describe(issue, input));
  if (result.issues.length > MOST_ISSUES) lines.push(`and ${result.issues.length - MOST_ISSUES} more`);
  throw new Error(lines.join('; '));
}

function describe({ message, path = [] }: Issue, input: unknown): string {
  const keys = path.map((part) => (typeof part === 'object' ? part.key : part));
  const refused = keys.reduce((value, key) => (value as Record<PropertyKey, unknown> | undefined)?.[key], input);
  const digits = keys.length > 0 ? [refused].find(isLongInteger) : longIntegerIn(refused);
  const text = digits
    ? `${message} (an integer in it is too long for a JavaScript number, and is given as a string)`
    : message;
  return keys.length > 0 ? `${keys.map(String).join('.')}: ${text}` : text;
}

function longIntegerIn(value: unknown, levels = 8): string | undefined {
  if (isLongInteger(value)) return value;
  if (typeof value !== 'object' || value === null || levels === 0) return undefined;
  return Object.values(value)
    .map((member) => longIntegerIn(member, levels - 1))
    .find(Boolean);
}

/** The JSON Schema of what a schema accepts, if it can give one. */
export function jsonSchemaOf(schema?: Schema<unknown, unknown>): object | undefined {
  try {
    return schema && isStandard(schema)
      ? schema['~standard'].jsonSchema?.input({ target: 'draft-2020-12' })
      : undefined;
  } catch {
    // JSON Schema cannot say all that a schema can.
    return undefined;
  }
}
