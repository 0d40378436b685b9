// Predicates and filters as JeecgBoot's route editor writes them, and what they mean in Spring's vocabulary.
import { z } from 'zod';

/** A predicate or filter in Spring's named form. */
export interface NamedStep {
  name: string;
  args: Record<string, unknown>;
}

/** Predicates that hold if any one of their values does. JeecgBoot pools the values of repeated entries. */
const ANY_OF = ['Path', 'Host', 'Method', 'RemoteAddr'];
/** Left without values, these match nothing in Java. Here only Path may say that. */
const NOTHING_IF_EMPTY = ['Host', 'Method'];
/** The filters that the editor offers. None of their arguments means anything when blank. */
const EDITOR_FILTERS = ['RequestRateLimiter', 'Hystrix'];
/** The key that the editor gives a newly added argument. */
const PLACEHOLDER_KEY = /^key\d*$/;

/** A field that was left empty, whether the database or the editor says so. */
export const isBlank = (value: unknown): boolean =>
  value === undefined || value === null || (typeof value === 'string' && value.trim() === '');

const scalar = z.union([z.string(), z.number(), z.boolean()]).nullish();
const value = z.union([scalar, z.array(scalar)]);
const named = z.record(z.string(), value);
const name = z.string('has no "name"');

const positional = (values: unknown[]): NamedStep['args'] =>
  Object.fromEntries(values.map((one, at) => [`_genkey_${at}`, one]));

function toPredicate(name: string, args: unknown[] | NamedStep['args']): NamedStep {
  if (!Array.isArray(args)) {
    return { name, args: Object.fromEntries(Object.entries(args).filter(([, one]) => !isBlank(one))) };
  }
  // Only from the end, or the values after a blank one would change their meaning.
  return { name, args: positional(args.slice(0, args.findLastIndex((one) => !isBlank(one)) + 1)) };
}

export const predicateEntry = z
  .object(
    { name, args: z.union([z.array(scalar), named], '"args" must be a list or a map of plain values').nullish() },
    'must be an object',
  )
  .transform(({ name, args }) => toPredicate(name, args ?? []));

/** Makes one predicate of all Path entries, and likewise of Host, Method and RemoteAddr. */
export function poolPredicates(predicates: NamedStep[]): NamedStep[] {
  return predicates.flatMap((predicate) => {
    const { name } = predicate;
    if (!ANY_OF.includes(name)) return [predicate];
    if (predicate !== predicates.find((other) => other.name === name)) return [];
    const values = predicates
      .flatMap((other) => (other.name === name ? Object.values(other.args).flat() : []))
      .filter((one) => !isBlank(one));
    return [{ name: values.length === 0 && NOTHING_IF_EMPTY.includes(name) ? 'Path' : name, args: positional(values) }];
  });
}

/** Drops the blank entries that Spring ignored, and gives Hystrix its present name. */
export function currentFilter({ name, args }: NamedStep): NamedStep {
  // Elsewhere a blank may be meant, as the replacement of a RewritePath is.
  const isLeftover = ([key, one]: [string, unknown]): boolean =>
    isBlank(key) || (isBlank(one) && (EDITOR_FILTERS.includes(name) || PLACEHOLDER_KEY.test(key)));
  return {
    name: name === 'Hystrix' ? 'CircuitBreaker' : name,
    args: Object.fromEntries(Object.entries(args).filter((entry) => !isLeftover(entry))),
  };
}

const pairs = z
  .array(z.object({ key: z.string().trim().nullish(), value }))
  .transform((list) => Object.fromEntries(list.map((pair) => [pair.key ?? '', pair.value ?? null])));

export const filterEntry = z
  .object(
    {
      name,
      args: z
        .union([pairs, z.array(scalar).transform(positional), named], '"args" must be a list of { key, value }')
        .nullish(),
    },
    'must be an object',
  )
  .transform(({ name, args }) => currentFilter({ name, args: args ?? {} }));
