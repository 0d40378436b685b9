// From what users write to what routing runs. A hook that breaks the contract fails its request, and lets none through.
import { z } from 'zod';
import { asGuard, asPossibleGuard, defineFactory, digest, Reply, type Vocabulary } from '../routing/index.js';
import {
  type ArgumentSchema,
  type Filter,
  type FilterDefinition,
  HOOKS,
  type KeyResolver,
  type PredicateDefinition,
} from './contract.js';

const isThenable = (value: unknown): value is PromiseLike<unknown> =>
  typeof (value as PromiseLike<unknown> | undefined)?.then === 'function';

function synchronous<T>(what: string, result: T): Exclude<T, PromiseLike<unknown>> {
  if (!isThenable(result)) return result as Exclude<T, PromiseLike<unknown>>;
  // Left alone, its rejection would end the process.
  result.then(undefined, () => {});
  throw new Error(`${what} must not be asynchronous`);
}

function argument(schema: ArgumentSchema): z.ZodType {
  return z
    .unknown()
    .optional()
    .transform((value, context) => {
      const result = synchronous('its schema', schema['~standard'].validate(value));
      if (!result.issues) return result.value;
      for (const { message } of result.issues) context.addIssue(value === undefined ? 'is required' : message);
      return z.NEVER;
    });
}

function shapeOf(name: string, definition: FilterDefinition | PredicateDefinition): Record<string, z.ZodType> {
  if (typeof definition?.create !== 'function')
    throw new Error(`"${name}" must be an object with a "create" function.`);
  const schemas = Object.entries((definition.args ?? {}) as Record<string, ArgumentSchema>).map(([key, schema]) => {
    if (!schema?.['~standard']) throw new Error(`The argument "${key}" of "${name}" must be a Standard Schema.`);
    return [key, argument(schema)] as const;
  });
  return Object.fromEntries(schemas);
}

function withCheckedHooks(name: string, filter: Filter): Filter {
  const names = HOOKS.filter((hook) => filter?.[hook] !== undefined);
  if (names.length === 0) throw new Error(`"create" must give one of ${HOOKS.join(', ')}`);
  const replyOrNothing = (result: unknown): Reply | undefined => {
    if (result === undefined || result instanceof Reply) return result;
    // Such as the `false` of a Nest guard.
    throw new Error(`${name}.request must give a Reply or nothing`);
  };
  const hooks: Required<Pick<Filter, (typeof HOOKS)[number]>> = {
    rewrite: (exchange) => synchronous(`${name}.rewrite`, filter.rewrite?.(exchange)),
    request(exchange) {
      const result = filter.request?.(exchange);
      return isThenable(result) ? Promise.resolve(result).then(replyOrNothing) : replyOrNothing(result);
    },
    call: async (exchange, upstream) => (filter.call ? filter.call(exchange, upstream) : upstream.send()),
    response: (response, exchange) => synchronous(`${name}.response`, filter.response?.(response, exchange)),
  };
  const present = names.map((hook) => [hook, hooks[hook]] as const);
  return { ...Object.fromEntries(present), supportsDryRun: filter.supportsDryRun };
}

export function adaptFilter(definition: FilterDefinition, name: string): Vocabulary['filters'][string] {
  const factory = defineFactory({
    args: shapeOf(name, definition),
    create: (args) => withCheckedHooks(name, synchronous('"create"', definition.create(args))),
  });
  if (definition.guards === false) return factory;
  return definition.guards ? asGuard(factory) : asPossibleGuard(factory);
}

export const adaptPredicate = (definition: PredicateDefinition, name: string): Vocabulary['predicates'][string] =>
  defineFactory({
    args: shapeOf(name, definition),
    create(args) {
      const predicate = synchronous('"create"', definition.create(args));
      if (typeof predicate?.test !== 'function') throw new Error('"create" must give a test');
      return {
        test: (request) => Boolean(synchronous(`${name}.test`, predicate.test(request))),
        reason: (request) => predicate.reason?.(request) ?? 'the request does not pass it',
      };
    },
  });

export function adaptKeyResolver(resolve: KeyResolver, name: string): KeyResolver {
  if (typeof resolve !== 'function') throw new Error(`The key resolver "${name}" must be a function.`);
  return async (exchange) => digest(await resolve(exchange));
}
