import type { RouteProblem } from '../definition/problem.js';
import { FIELDS, idOf } from '../definition/route-definition.js';
import { isSameJson } from '../definition/same-json.js';
import { isRecord } from '../definition/values.js';
import type { RateLimitStore } from '../filters/filter.js';
import { compileRoute } from './compile-route.js';
import { compilePlaceholder } from './placeholder.js';
import { Route } from './route.js';
import { type Entry, RouteTable } from './route-table.js';

interface CompileOptions {
  /** The table in force. Its unchanged routes are reused with their state, and it is not altered. */
  previous?: RouteTable;
  rateLimits?: RateLimitStore;
}

const isDisabled = (definition: unknown): boolean =>
  isRecord(definition) && FIELDS.enabled.safeParse(definition.enabled).data === false;

function compileEntry(id: string, definition: unknown, before?: Entry, rateLimits?: RateLimitStore): Entry {
  const result = compileRoute(id, definition, rateLimits);
  const problems = result instanceof Route ? undefined : result;
  const compiled = result instanceof Route ? result : undefined;
  // A broken route must be easy to turn off. Its mistakes count again when it is turned on.
  if (isDisabled(definition))
    return { definition, problems: undefined, good: undefined, route: undefined, disabled: compiled };
  const good = compiled ?? before?.good;
  return { definition, problems, good, route: good ?? compilePlaceholder(id, definition) };
}

/**
 * Compiles route definitions, which must not be changed afterwards. A bad route is listed in `problems` and keeps its
 * last good version. Without one a placeholder answers 503 in its place, unless it has neither a Path nor a Host.
 */
export function compileTable(
  definitions: readonly unknown[],
  { previous, rateLimits }: CompileOptions = {},
): RouteTable {
  const entries = new Map<string, Entry>();
  const routes: Route[] = [];
  const problems: RouteProblem[] = [];

  definitions.forEach((definition, at) => {
    const id = idOf(definition);
    let entry: Entry;
    if (id === undefined) {
      entry = compileEntry(`#${at + 1}`, definition);
    } else if (entries.has(id)) {
      problems.push({ routeId: id, field: 'id', message: `route #${at + 1} has the id of an earlier one; rename it` });
      entry = compileEntry(id, definition);
      entry.route &&= compilePlaceholder(id, definition);
    } else {
      const before = previous?.entries.get(id);
      const unchanged = before && isSameJson(before.definition, definition);
      entry = unchanged ? before : compileEntry(id, definition, before, rateLimits);
      entries.set(id, entry);
    }
    if (entry.route) routes.push(entry.route);
    for (const problem of entry.problems ?? []) problems.push(problem);
  });

  // The sort is stable, so routes of equal order stay as they were listed.
  return new RouteTable(
    routes.sort((a, b) => a.order - b.order),
    entries,
    problems,
  );
}
