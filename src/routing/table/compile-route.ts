import type { z } from 'zod';
import { build, readStep, type Step } from '../definition/factory.js';
import { ProblemCollector, type RouteProblem, unknownName } from '../definition/problem.js';
import { FIELDS } from '../definition/route-definition.js';
import { isRecord } from '../definition/values.js';
import type { Filter } from '../filters/filter.js';
import type { RateLimitStore } from '../filters/token-buckets.js';
import { CorsPolicy } from '../http/cors.js';
import { namesIn } from '../patterns/parts.js';
import type { Predicate } from '../predicates/predicate.js';
import { BUILT_IN, type Vocabulary } from '../vocabulary.js';
import { BLOCKED, checkOf, guardOf } from './guard.js';
import { Route, type RouteOptions } from './route.js';

type Fields = { [Name in keyof typeof FIELDS]: z.output<(typeof FIELDS)[Name]> };

/** What a table gives each of its routes. Plain data, so that two can be compared. */
export interface RouteDefaults {
  /** As written. They come before the route's own. */
  filters: readonly unknown[];
  options: Pick<RouteOptions, 'connectMs' | 'responseMs'>;
}

export const NO_DEFAULTS: RouteDefaults = { filters: [], options: { connectMs: undefined, responseMs: undefined } };

/** What a gateway gives the routes that it compiles. */
export interface RouteContext {
  /** Default: what is built in. */
  vocabulary?: Vocabulary;
  rateLimits?: RateLimitStore;
  defaults?: RouteDefaults;
}

export const buildPredicate = (step: Step, { predicates }: Vocabulary): Predicate =>
  build('predicate', predicates, step, undefined);

function optionsOf(metadata: Fields['metadata'], { options }: RouteDefaults): RouteOptions {
  if (Object.keys(metadata).length === 0) return options;
  return {
    connectMs: metadata['connect-timeout'] ?? options.connectMs,
    responseMs: metadata['response-timeout'] ?? options.responseMs,
    cors: metadata.cors ? new CorsPolicy([metadata.cors]) : undefined,
  };
}

const isSkippedInDryRun = (filter: Filter): boolean =>
  !filter.supportsDryRun && ('request' in filter || 'call' in filter);

/** Gives the route, or everything that is wrong with its definition. */
export function compileRoute(
  routeId: string,
  definition: unknown,
  { vocabulary = BUILT_IN, rateLimits, defaults = NO_DEFAULTS }: RouteContext,
): Route | RouteProblem[] {
  if (!isRecord(definition)) return [{ routeId, field: '', message: 'must be an object with an "id" and a "uri"' }];
  const found = new ProblemCollector(routeId);
  const read = <Name extends keyof Fields>(name: Name): Fields[Name] | undefined =>
    found.attempt(name, () => FIELDS[name].parse(definition[name] ?? undefined) as Fields[Name]);
  const buildAll = <T>(
    field: 'predicates' | 'filters' | 'defaultFilters',
    names: string[],
    make: (step: Step) => T,
  ): (T | undefined)[] =>
    (field === 'defaultFilters' ? defaults.filters : (read(field) ?? [])).map((written, at) =>
      found.attempt(`${field}[${at}]`, () => {
        const step = readStep(written);
        if (field === 'predicates' && typeof written === 'string' && step.args.length === 0) {
          throw new Error(`"${written}" has no arguments; write Name=value`);
        }
        const product = make(step);
        names.push(step.name);
        return product;
      }),
    );

  for (const field of Object.keys(definition)) {
    if (Object.hasOwn(FIELDS, field)) continue;
    found.add(field, unknownName('field', field, Object.keys(FIELDS)));
  }
  read('id');
  read('enabled');
  const [destination, order, metadata] = [read('uri'), read('order'), read('metadata')];

  const predicateNames: string[] = [];
  const predicates = buildAll('predicates', predicateNames, (step) => buildPredicate(step, vocabulary));
  if (predicates.filter((predicate) => predicate?.share).length > 1) {
    found.add('predicates', 'a route can have only one Weight');
  }

  // With a predicate unreadable, what it would have captured is unknown, and is no fault of the filters.
  const variables = predicates.includes(undefined)
    ? undefined
    : predicates.flatMap((predicate) => predicate?.patterns ?? []).flatMap(({ parts }) => namesIn(parts));
  const filterNames: string[] = [];
  const checks: string[] = [];
  const unasked: string[] = [];
  const buildFilter = (step: Step): Filter => {
    const nth = filterNames.filter((name) => name === step.name).length;
    const filter = build('filter', vocabulary.filters, step, {
      routeId,
      nth,
      variables,
      rateLimits,
      keyResolvers: vocabulary.keyResolvers,
    });
    if (vocabulary.filters[step.name]?.mayGuard && isSkippedInDryRun(filter)) unasked.push(step.name);
    return filter;
  };
  const buildOwnFilter = (step: Step): Filter => {
    if (vocabulary.filters[step.name]?.mayGuard) checks.push(checkOf(step));
    return buildFilter(step);
  };
  const filters = [
    ...buildAll('defaultFilters', filterNames, buildFilter),
    ...buildAll('filters', filterNames, buildOwnFilter),
  ];

  if (found.problems.length > 0 || !destination || !metadata) return found.problems;
  const options = optionsOf(metadata, defaults);
  const callsNothing = filters.some((filter) => filter?.alwaysReplies);
  if (destination.kind === 'nowhere' && filters.some((filter) => filter?.alwaysFails)) checks.push(BLOCKED);
  return new Route(
    routeId,
    order ?? 0,
    callsNothing ? { kind: 'nowhere' } : destination,
    predicates as Predicate[],
    [...predicateNames],
    filters as Filter[],
    options,
    guardOf(checks, predicates as Predicate[]),
    unasked.length > 0 ? unasked : undefined,
  );
}
