import { filterNamesIn } from '../definition/factory.js';
import type { RouteProblem } from '../definition/problem.js';
import { idOf, isDisabled, resemblesRoute } from '../definition/route-definition.js';
import { isSameJson } from '../definition/same-json.js';
import { isRecord } from '../definition/values.js';
import { BUILT_IN } from '../vocabulary.js';
import { compileRoute, type RouteContext } from './compile-route.js';
import type { Entry } from './entry.js';
import { serviceGuardedBy } from './guard.js';
import { compileUnavailableRoute } from './unavailable-route.js';
import { Route } from './route.js';
import type { RouteTable } from './route-table.js';

export interface CompileOptions extends RouteContext {
  /** The table in force. Its unchanged routes are reused with their state, and it is not altered. */
  previous?: RouteTable;
  /** A table that was compiled only to be checked. Where a definition is the same, its route is reused. */
  draft?: RouteTable;
  /** By id, the last good definitions of bad routes, in place of what `previous` knows. `undefined` stands for none. */
  lastGood?: ReadonlyMap<string, unknown>;
  /** The filters that other gateways have added. If that is not known, any unknown name may be one of them. */
  fleetFilters?: readonly string[];
}

const filtersOf = (definition: unknown): string[] => (isRecord(definition) ? filterNamesIn(definition.filters) : []);

/** False if the new definition adds a filter that may be a guard, such as JwtAuth or any plugin's. */
function mayStandIn(earlier: unknown, definition: unknown, options: CompileOptions): boolean {
  const { vocabulary: { filters } = BUILT_IN, fleetFilters } = options;
  const mayGuard = (name: string): boolean =>
    Object.hasOwn(filters, name) ? filters[name]?.mayGuard === true : (fleetFilters?.includes(name) ?? true);
  const had = filtersOf(earlier);
  return filtersOf(definition).every((name) => had.includes(name) || !mayGuard(name));
}

function compileOrReuse(id: string, definition: unknown, options: CompileOptions): Route | RouteProblem[] {
  const drafted = options.draft?.entry(id)?.good;
  if (drafted && isSameJson(drafted.definition, definition)) return drafted.route;
  return compileRoute(id, definition, options);
}

function lastGoodOf(id: string, options: CompileOptions): Entry['good'] {
  const { previous, lastGood } = options;
  const known = previous?.entry(id)?.good;
  const definition = lastGood?.get(id);
  if (!lastGood?.has(id) || isSameJson(known?.definition, definition)) return known;
  const route = compileRoute(id, definition, options);
  return route instanceof Route ? { definition, route } : undefined;
}

function servicesGuardedBy(definitions: unknown[], { vocabulary = BUILT_IN }: CompileOptions): string[] | undefined {
  const names = definitions.flatMap((definition) => serviceGuardedBy(definition, vocabulary) ?? []);
  return names.length > 0 ? names : undefined;
}

/** The entry of a definition that has an id of its own. */
export function compileEntry(id: string, position: number, definition: unknown, options: CompileOptions): Entry {
  const before = options.previous?.entry(id);
  const isUnchanged = before && isSameJson(before.definition, definition);
  if (isUnchanged && !options.lastGood?.has(id)) {
    return before.position === position ? before : { ...before, position };
  }
  const result = compileOrReuse(id, definition, options);
  const problems = result instanceof Route ? undefined : result;
  const compiled = result instanceof Route ? result : undefined;
  if (isDisabled(definition)) {
    // A broken route must be easy to turn off, so its mistakes count only when it is on. But a list of something else,
    // such as feature flags, must not pass for a table of disabled routes.
    const isRoute = idOf(definition) !== undefined && resemblesRoute(definition);
    const counted = isRoute ? undefined : problems;
    const guardedServices = servicesGuardedBy([definition], options);
    return {
      id,
      position,
      definition,
      problems: counted,
      good: undefined,
      route: undefined,
      disabled: compiled,
      guardedServices,
    };
  }
  const good = compiled ? { definition, route: compiled } : lastGoodOf(id, options);
  const { vocabulary = BUILT_IN } = options;
  const usable = compiled ?? (good && mayStandIn(good.definition, definition, options) ? good.route : undefined);
  const route = usable ?? compileUnavailableRoute(id, definition, vocabulary);
  const guardedServices = servicesGuardedBy(compiled ? [definition] : [definition, good?.definition], options);
  return { id, position, definition, problems, good, route, disabled: undefined, guardedServices };
}

/** The entry of a definition that has no id, or that of an earlier one. `at` is its index in the list. */
export function compileUnnamedEntry(
  at: number,
  definition: unknown,
  { vocabulary = BUILT_IN, rateLimits, defaults }: RouteContext,
): Entry {
  const id = idOf(definition);
  const entry = {
    ...compileEntry(id ?? `#${at + 1}`, at, definition, { vocabulary, rateLimits, defaults }),
    id: undefined,
  };
  if (id === undefined) return entry;
  const repeated = { routeId: id, field: 'id', message: `route #${at + 1} has the id of an earlier one; rename it` };
  const route = entry.route && compileUnavailableRoute(id, definition, vocabulary);
  return { ...entry, problems: [repeated, ...(entry.problems ?? [])], route };
}
