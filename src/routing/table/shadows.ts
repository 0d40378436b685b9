// Finds the routes that can get no request, because one that is tried earlier takes them all. In any doubt it finds none.
import { readableSteps, type Step } from '../definition/factory.js';
import { HostPattern } from '../patterns/host-pattern.js';
import { coversParts, type Part } from '../patterns/parts.js';
import { PathPattern } from '../patterns/path-pattern.js';
import type { Predicate } from '../predicates/predicate.js';
import { byPrecedence, type Entry, isServing, type ServingEntry } from './entry.js';
import { checkOf } from './guard.js';
import type { RouteTable } from './route-table.js';
import type { SlicedWork } from './slices.js';

/** Bounds the work in a table whose routes all have the same path. */
const MOST_COMPARED = 100;
/** Looking for the routes that one shadows takes a pass over the table. */
const MOST_PASSES = 5;

export interface Shadow {
  routeId: string;
  /** The id of the earlier route. */
  by: string;
}

/** A predicate, compiled and as it is written. */
interface Condition {
  predicate: Predicate;
  step: Step;
  text: string;
}

const conditionsByEntry = new WeakMap<Entry, Condition[]>();

function conditionsOf(entry: ServingEntry): Condition[] {
  let conditions = conditionsByEntry.get(entry);
  if (!conditions) {
    const steps = readableSteps(entry.definition as Record<string, unknown>, 'predicates');
    conditions = steps.map((step, at) => ({
      predicate: entry.route.predicates[at] as Predicate,
      step,
      text: checkOf(step),
    }));
    conditionsByEntry.set(entry, conditions);
  }
  return conditions;
}

const isComparable = (entry: Entry | undefined): entry is ServingEntry =>
  !!entry && isServing(entry) && !entry.problems;

const methodsIn = ({ args }: Step): string[] =>
  args.flatMap(([, value]) => String(value).split(',')).map((method) => method.trim().toUpperCase());

function coversPattern(wide: unknown, narrow: unknown): boolean {
  if (wide instanceof PathPattern && narrow instanceof PathPattern) return wide.covers(narrow);
  return wide instanceof HostPattern && narrow instanceof HostPattern && coversParts(wide.parts, narrow.parts);
}

/** Whether each request that passes `narrow` passes `wide`. */
function covers(wide: Condition, narrow: Condition): boolean {
  if (wide.step.name !== narrow.step.name) return false;
  if (wide.step.name === 'Method') return methodsIn(narrow.step).every((one) => methodsIn(wide.step).includes(one));
  const [wides, narrows] = [wide.predicate.patterns, narrow.predicate.patterns];
  if (!wides || !narrows) return wide.text === narrow.text;
  return narrows.every((pattern) => wides.some((other) => coversPattern(other, pattern)));
}

const takesAnyPath = ({ predicate: { patterns = [] } }: Condition): boolean =>
  patterns.some((pattern) => pattern instanceof PathPattern && pattern.matchesAll);

/** A route with a Weight takes only its share. */
const shadows = (first: ServingEntry, second: ServingEntry): boolean =>
  byPrecedence(first, second) < 0 &&
  !first.route.share &&
  conditionsOf(first).every((wide) => takesAnyPath(wide) || conditionsOf(second).some((one) => covers(wide, one)));

/** The segments or labels of something that the route's first such pattern matches, near enough for the index. */
function sampleOf({ route }: ServingEntry, index: Predicate['index']): string[] {
  const parts: readonly Part[] = route.predicates.find((one) => one.index === index)?.patterns?.[0]?.parts ?? ['*'];
  return parts.map((part) =>
    typeof part === 'string' ? part : part.kind === 'run' ? '*' : `${part.prefix}*${part.suffix}`,
  );
}

function shadowOver(table: RouteTable | undefined, id: string): string | undefined {
  const entry = table?.entry(id);
  if (!table || !isComparable(entry)) return undefined;
  const labels = sampleOf(entry, 'host');
  const candidates = table.candidates(sampleOf(entry, 'path'), { labels, lowerHost: labels.join('.') });
  return candidates
    .flatMap((list) => list.slice(0, MOST_COMPARED))
    .find((other) => isComparable(other) && shadows(other, entry))?.id;
}

/** Those of the `written` routes that are shadowed, and the others that these shadow and that had no shadow `before`. */
export function* findShadows(table: RouteTable, written: readonly string[], before?: RouteTable): SlicedWork<Shadow[]> {
  const found = new Map<string, string>();
  for (const id of written) {
    const by = shadowOver(table, id);
    if (by !== undefined) found.set(id, by);
    yield;
  }
  const wasWritten = new Set(written);
  const isWhole = wasWritten.size === table.entries.length;
  for (const first of isWhole ? [] : written.slice(0, MOST_PASSES).map((id) => table.entry(id))) {
    if (!isComparable(first)) continue;
    for (const entry of table.entries) {
      if (!isComparable(entry) || byPrecedence(first, entry) >= 0 || wasWritten.has(entry.route.id)) continue;
      const { id } = entry.route;
      if (shadows(first, entry) && shadowOver(before, id) === undefined) found.set(id, first.route.id);
      yield;
    }
  }
  return [...found].map(([routeId, by]) => ({ routeId, by }));
}
