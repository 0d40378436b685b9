// Which overrides are in force for whom and when, and in what order. No I/O here.
import { matchesGlob } from '../../common/glob.js';
import type { Layering, Override } from '../../stores/revision.js';
import { isPlainObject } from '../content/json-values.js';
import { memberOf } from '../content/secrets/paths.js';
import { merge, remainderOf } from './merge.js';

/** What an override's target is matched against. */
export interface Addressee {
  app: string;
  id: string;
  labels?: Readonly<Record<string, string>>;
}

export const NO_OVERRIDES: readonly Override[] = Object.freeze([]);

const hasEnd = ({ until, forMs }: Override): boolean => until !== undefined || forMs !== undefined;

export const isTimed = (override: Override): boolean => override.from !== undefined || hasEnd(override);

/** One for everyone that starts and never ends. It lies just above the stored value, and is then folded into it. */
export const isScheduledChange = (override: Override): boolean =>
  override.from !== undefined && !hasEnd(override) && !override.to && !override.where;

export const hasBegun = ({ from }: Override, now: number): boolean => from === undefined || Date.parse(from) <= now;

export const hasEnded = ({ until }: Override, now: number): boolean => until !== undefined && Date.parse(until) <= now;

/** Those that are in force, or will be. */
export const unended = (overrides: readonly Override[] = NO_OVERRIDES, now: number): Override[] =>
  overrides.filter((override) => !hasEnded(override, now));

export const matches = ({ to = '*', where = {} }: Override, { app, id, labels }: Addressee): boolean =>
  matchesGlob(to, `${app}:${id}`) && Object.entries(where).every(([name, value]) => memberOf(labels, name) === value);

/** The times at which one of these starts or ends, the earliest first. */
export function turnsOf(overrides: readonly Override[]): number[] {
  const times = overrides.flatMap(({ from, until }) => [from, until].flatMap((time) => (time ? Date.parse(time) : [])));
  return [...new Set(times)].sort((a, b) => a - b);
}

function strengthOf(override: Override): number[] {
  if (isScheduledChange(override)) return [-1, Date.parse(override.from as string), 0];
  const { to = '*:*', where = {} } = override;
  const [app, instance] = [to.slice(0, to.indexOf(':')), to.slice(to.indexOf(':') + 1)];
  const conditions = Number(app !== '*') + Object.keys(where).length;
  return [Number(hasEnd(override)), Number(!/[*?]/.test(instance)), conditions];
}

/** Those in force at a time, the weakest first. Of two that are as strong, the newer wins. */
export function inForce(overrides: readonly Override[], now: number): Override[] {
  const compare = (a: number[], b: number[]): number => a.map((rank, n) => rank - (b[n] ?? 0)).find(Boolean) ?? 0;
  const begun = unended(overrides, now).filter((override) => hasBegun(override, now));
  return begun.sort((a, b) => compare(strengthOf(a), strengthOf(b)));
}

/** An instance's value before its schema. `overrides` are those in force for it, the weakest first. */
export function layered(defaults: unknown, stored: unknown, overrides: readonly Override[]): unknown {
  const over = (lower: unknown, { values }: Override): unknown => merge(lower, values);
  // In this order, folding a scheduled change into the stored value makes no difference.
  const shared = overrides.filter(isScheduledChange).reduce(over, stored);
  return overrides.filter((override) => !isScheduledChange(override)).reduce(over, merge(defaults, shared));
}

/** A new override takes its fields from those with the same target and start, if both end or neither does. */
export function withAdded(overrides: readonly Override[], added: Override): Override[] {
  const sortOf = (override: Override): string =>
    JSON.stringify([override.to, Object.entries(override.where ?? {}).sort(), override.from, hasEnd(override)]);
  const remaining = overrides.flatMap((older) => {
    const values = sortOf(older) === sortOf(added) ? remainderOf(older.values, added.values) : older.values;
    return isPlainObject(values) ? { ...older, values } : [];
  });
  return [...remaining, added];
}

/** A rollback brings back those that had no start or end, and leaves the others as they are now. */
export const afterRollback = (past = NO_OVERRIDES, present = NO_OVERRIDES): Override[] => [
  ...past.filter((override) => !isTimed(override)),
  ...present.filter(isTimed),
];

/** For the moment of storing, from which `forMs` counts. */
export function withEndsFixed<T extends Layering>(revision: T, now: number): T {
  if (!revision.overrides?.some(({ forMs }) => forMs !== undefined)) return revision;
  const overrides = revision.overrides.map(({ forMs, ...override }) =>
    forMs === undefined ? override : { ...override, until: new Date(now + forMs).toISOString() },
  );
  return { ...revision, overrides };
}
