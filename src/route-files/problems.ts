// How the problems of routes are told to whoever wrote them.
import { AdminError, refusal } from '#admin';
import { describeProblem, type RouteProblem } from '../routing/index.js';
import { BOTH_NAMES } from '../settings/names.js';

const MOST_DESCRIBED = 20;
const MOST_LISTED = 100;

/** As many lines as a person will read, and the count of the rest. */
export const firstFew = (lines: readonly string[]): readonly string[] =>
  lines.length > MOST_DESCRIBED
    ? [...lines.slice(0, MOST_DESCRIBED), `and ${lines.length - MOST_DESCRIBED} more`]
    : lines;

/** With the first few as the message. */
export const refusalOf = (problems: readonly RouteProblem[]): AdminError =>
  new AdminError({
    status: 422,
    detail: firstFew(problems.map(describeProblem)).join('\n'),
    errors: problems.slice(0, MOST_LISTED),
  });

/** `consequences` count only for the fields that `problems` say nothing about. */
export function refuseIfAny(problems: readonly RouteProblem[], consequences: readonly RouteProblem[] = []): void {
  const placeOf = ({ routeId, field }: RouteProblem): string => `${routeId}\n${field}`;
  const named = new Set(problems.map(placeOf));
  const all = [...problems, ...consequences.filter((problem) => !named.has(placeOf(problem)))];
  if (all.length > 0) throw refusalOf(all);
}

export function refuseIfTooMany(routes: readonly unknown[], most: number): void {
  if (routes.length <= most) return;
  throw refusal(413, `The table has ${routes.length} routes, over ${BOTH_NAMES.maxRoutes} (${most}).`);
}
