// What several invariants of the layers need to know of a history.
import type { History, Life } from '../history.js';
import type { Version } from './model.js';

/** For a timer, the `apply` that is running, and the next. */
export const MOMENT_MS = 100;

/** A process knows Redis's time only as well as its quickest question for it allows. */
export function clockErrorOf({ clockReadings }: History, life: Life, time: number) {
  const readings = clockReadings.filter(({ by, at }) => by === life.name && at <= time);
  return readings.length > 0 ? Math.min(...readings.map(({ tookMs }) => tookMs)) + 1 : 0;
}

/** The latest time that a process may have seen pass, before a quicker question put its clock back. */
export function latestSeenBy(history: History, life: Life, time: number) {
  let [latest, errorMs] = [0, Infinity];
  for (const { by, at, tookMs } of history.clockReadings) {
    if (by !== life.name || at > time) continue;
    if (errorMs < Infinity) latest = Math.max(latest, at + errorMs);
    errorMs = Math.min(errorMs, tookMs + 1);
  }
  return latest;
}

/** For a write that any process may have made. */
export const worstClockErrorOf = (history: History, time: number) =>
  Math.max(0, ...history.calls.map(({ life }) => (life.endedAt + 1000 < time ? 0 : clockErrorOf(history, life, time))));

/** The earliest time by Redis's clock that a process may still be acting on. */
export function earliestFor(history: History, life: Life, time: number) {
  let since = time - MOMENT_MS;
  for (const { at, until } of life.freezes.toReversed())
    if (at <= time && until >= since) since = Math.min(since, at - MOMENT_MS);
  return since - clockErrorOf(history, life, since);
}

/** Each revision and candidate that Redis has had. */
export const versionsOf = ({ revisions, candidates }: History): (Version & { id: string; at: number })[] => [
  ...revisions.values(),
  ...candidates.values(),
];

/** Each override as it was first stored, with the time of that. */
export function firstStored({ revisions }: History) {
  const all = [...revisions.values()].flatMap(({ overrides, at }) => overrides.map((layer) => ({ ...layer, at })));
  return all.filter((layer, n) => all.findIndex(({ write }) => write === layer.write) === n);
}
