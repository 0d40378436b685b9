import { filterNamesIn, type Step } from '../definition/factory.js';
import { FIELDS } from '../definition/route-definition.js';
import { isRecord, relaxed } from '../definition/values.js';
import type { Predicate } from '../predicates/predicate.js';
import type { Vocabulary } from '../vocabulary.js';

/** The checks of a route's own filters. Those of the default filters are left out, since every route has them. */
export interface Guard {
  /** One text for each check that a request must pass. Equal texts are the same check. */
  checks: readonly string[];
  /** The route's predicates, made to hold for every request that an upstream may take for one of the route's. */
  predicates: readonly Predicate[];
}

/** The check of a route that refuses every request. */
export const BLOCKED = 'blocked';

/** The same however the arguments are ordered and their names spelt. */
export const checkOf = ({ name, args }: Step): string =>
  name +
  args
    .map(([key, value], at) => JSON.stringify([key === undefined ? at : relaxed(key), value]))
    .sort()
    .join();

export const guardOf = (checks: readonly string[], predicates: readonly Predicate[]): Guard | undefined =>
  checks.length > 0 ? { checks, predicates: predicates.map((one) => one.loosened?.() ?? one) } : undefined;

/** Whether any of these filters, as written, may be a guard. An unknown one may. */
export const mayHaveGuard = (filters: unknown, vocabulary: Vocabulary): boolean =>
  filterNamesIn(filters).some((name) => !Object.hasOwn(vocabulary.filters, name) || vocabulary.filters[name]?.mayGuard);

export const surelyHasGuard = (filters: unknown, vocabulary: Vocabulary): boolean =>
  filterNamesIn(filters).some((name) => vocabulary.filters[name]?.surelyGuards);

/**
 * The service, in lower case, that a definition puts behind a guard. It is read from what is written, so that breaking or
 * disabling the route does not open the service.
 */
export function serviceGuardedBy(definition: unknown, vocabulary: Vocabulary): string | undefined {
  if (!isRecord(definition) || !mayHaveGuard(definition.filters, vocabulary)) return undefined;
  const destination = FIELDS.uri.safeParse(definition.uri).data;
  return destination?.kind === 'service' ? destination.name.toLowerCase() : undefined;
}
