import type { z } from 'zod';
import { build, readStep, type Step } from '../definition/factory.js';
import { messageOf, type RouteProblem, unknownName } from '../definition/problem.js';
import { FIELDS } from '../definition/route-definition.js';
import { isRecord, list, text } from '../definition/values.js';
import type { Filter, RateLimitStore } from '../filters/filter.js';
import { FILTERS } from '../filters/registry.js';
import { CorsPolicy } from '../http/cors.js';
import { Reply } from '../http/reply.js';
import { namesIn } from '../patterns/parts.js';
import type { Predicate } from '../predicates/predicate.js';
import { PREDICATES } from '../predicates/registry.js';
import { Route, type RouteOptions } from './route.js';

type Fields = { [Name in keyof typeof FIELDS]: z.output<(typeof FIELDS)[Name]> };

const NO_OPTIONS: RouteOptions = {};
const buildPredicate = (step: Step): Predicate => build('predicate', PREDICATES, step, undefined);

function optionsOf(metadata: Fields['metadata']): RouteOptions {
  if (Object.keys(metadata).length === 0) return NO_OPTIONS;
  return {
    connectMs: metadata['connect-timeout'] ?? undefined,
    responseMs: metadata['response-timeout'] ?? undefined,
    cors: metadata.cors ? new CorsPolicy([metadata.cors]) : undefined,
  };
}

/** Gives the route, or everything that is wrong with its definition. */
export function compileRoute(
  routeId: string,
  definition: unknown,
  rateLimits?: RateLimitStore,
): Route | RouteProblem[] {
  if (!isRecord(definition)) return [{ routeId, field: '', message: 'must be an object with an "id" and a "uri"' }];
  const problems: RouteProblem[] = [];
  const attempt = <T>(field: string, make: () => T): T | undefined => {
    try {
      return make();
    } catch (error) {
      problems.push({ routeId, field, message: messageOf(error) });
      return undefined;
    }
  };
  const read = <Name extends keyof Fields>(name: Name): Fields[Name] | undefined =>
    attempt(name, () => FIELDS[name].parse(definition[name] ?? undefined) as Fields[Name]);
  const buildAll = <T>(field: 'predicates' | 'filters', names: string[], make: (step: Step) => T): (T | undefined)[] =>
    (read(field) ?? []).map((written, at) =>
      attempt(`${field}[${at}]`, () => {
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
    problems.push({ routeId, field, message: unknownName('field', field, Object.keys(FIELDS)) });
  }
  read('id');
  read('enabled');
  const [destination, order, metadata] = [read('uri'), read('order'), read('metadata')];

  const predicateNames: string[] = [];
  const predicates = buildAll('predicates', predicateNames, buildPredicate);
  if (predicates.filter((predicate) => predicate?.share).length > 1) {
    problems.push({ routeId, field: 'predicates', message: 'a route can have only one Weight' });
  }

  // With a predicate unreadable, what it would have captured is unknown, and is no fault of the filters.
  const variables = predicates.includes(undefined)
    ? undefined
    : predicates.flatMap((predicate) => predicate?.patterns ?? []).flatMap(({ parts }) => namesIn(parts));
  const filterNames: string[] = [];
  const filters = buildAll('filters', filterNames, (step) => {
    const nth = filterNames.filter((name) => name === step.name).length;
    return build('filter', FILTERS, step, { routeId, nth, variables, rateLimits });
  });

  if (problems.length > 0 || !destination || !metadata) return problems;
  const options = optionsOf(metadata);
  return new Route(
    routeId,
    order ?? 0,
    destination,
    predicates as Predicate[],
    [...predicateNames],
    filters as Filter[],
    options,
  );
}

function orNothing<T>(make: () => T): T[] {
  try {
    return [make()];
  } catch {
    return [];
  }
}

/** A Path or Host predicate with those of its patterns that can be read. */
function salvage({ name, args }: Step): Step[] {
  if (name !== 'Path' && name !== 'Host') return [];
  const patterns = args
    .flatMap(([, value]) => list(text).safeParse(value).data ?? [])
    .filter((pattern) => name === 'Host' || pattern.startsWith('/'))
    .filter((pattern) => orNothing(() => buildPredicate({ name, args: [[undefined, pattern]] })).length > 0);
  return patterns.length > 0 ? [{ name, args: [[undefined, patterns]] }] : [];
}

const UNAVAILABLE: Filter = { request: () => new Reply(503, 'The route for this request is misconfigured.') };

/** Stands in for a bad route, so that its traffic does not fall through to a wider one. */
export function compilePlaceholder(routeId: string, definition: unknown): Route | undefined {
  if (!isRecord(definition)) return undefined;
  const steps = [definition.predicates]
    .flat()
    .flatMap((written) => orNothing(() => readStep(written)))
    .flatMap(salvage);
  if (steps.length === 0) return undefined;
  const order = FIELDS.order.safeParse(definition.order).data ?? 0;
  const names = steps.map(({ name }) => name);
  return new Route(routeId, order, { kind: 'nowhere' }, steps.map(buildPredicate), names, [UNAVAILABLE], NO_OPTIONS);
}
