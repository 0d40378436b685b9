// Invariants: what Redis holds. The holders are judged by that, so it has to be what the writers asked for.
import { isDeepStrictEqual } from 'node:util';
import type { Call, History, Revision } from '../history.js';
import { endOf, metFault } from '../invariants/facts.js';
import type { Invariant } from '../invariants/invariant.js';
import { TIMING } from '../timing.js';
import { firstStored, MOMENT_MS, versionsOf, worstClockErrorOf } from './facts.js';
import { ends, isScheduled, type Layer, pathsOf } from './model.js';
import { DEFAULT, mentions } from './values.js';

const FOLD_MS = 3 * TIMING.heartbeatMs;

const callOf = ({ calls }: History, write: string) => calls.find(({ change }) => change?.write === write);

export const noDefaultIsStored: Invariant = (history, judge) => {
  for (const { id, at, value, overrides } of versionsOf(history)) {
    judge(
      !JSON.stringify([value, overrides]).includes(DEFAULT),
      at,
      () => `${id} has a default: ${JSON.stringify(value)}`,
    );
  }
};

/** Only a scheduled change becomes part of the stored value, and not before its start. */
export const noOverrideIsStored: Invariant = (history, judge) => {
  for (const { override } of history.calls.filter(({ override }) => override)) {
    const { id, at } = versionsOf(history).find(({ value }) => mentions(value, override.write)) ?? {};
    const isRight = !id || (isScheduled(override) && override.from <= at + worstClockErrorOf(history, at));
    judge(isRight, at, () => `the value of ${id} has the override ${override.write}`);
  }
};

/** An override has the fields, the target and the times that were asked for. `forMs` counts from its start, or from storing. */
export const overridesAreStoredAsAsked: Invariant = (history, judge) => {
  for (const { at, ...stored } of firstStored(history)) {
    const call = callOf(history, stored.write);
    const { values, to, where, from, until, forMs } = call.override;
    const wrong = () => `${JSON.stringify(call.override)} was stored as ${JSON.stringify(stored)}`;
    judge(
      isDeepStrictEqual([values, to, where, from], [stored.values, stored.to, stored.where, stored.from]),
      at,
      wrong,
    );
    if (!forMs || from) {
      judge(stored.until === (forMs ? from + forMs : until), at, wrong);
      continue;
    }
    // A fault can hold a commit up on its way.
    const earliest = metFault(history, { ...call, endedAt: at, life: { ...call.life, endedAt: at } })
      ? call.at
      : at - MOMENT_MS;
    const [start, errorMs] = [
      stored.until - forMs,
      worstClockErrorOf(history, earliest) + worstClockErrorOf(history, at),
    ];
    judge(start >= earliest - errorMs && start <= at + errorMs, at, wrong);
  }
};

/** Whether a write may take one field from an override. */
function takesAway({ kind, removes, override: newer }: Partial<Call>, older: Layer, path: string) {
  if (kind === 'rollback') return older.from === undefined && !ends(older);
  if (kind !== 'override') return removes === older.write;
  const sortOf = (layer: Layer) => [layer.to, layer.where, layer.from, ends(layer)];
  const meets = (other: string) => `${path}.`.startsWith(`${other}.`) || other.startsWith(`${path}.`);
  return isDeepStrictEqual(sortOf(older), sortOf(newer)) && pathsOf(newer.values).some(meets);
}

/** Each field of an override goes on to the next revision, unless it has ended or is folded, replaced, removed or deleted. */
export const overridesSurvive: Invariant = (history, judge) => {
  for (const { id, parentId, value, overrides, by, at } of history.revisions.values()) {
    if (!value) continue;
    const latest = at + worstClockErrorOf(history, at);
    for (const older of history.revisions.get(parentId)?.overrides ?? []) {
      if (older.until <= latest || (isScheduled(older) && older.from <= latest)) continue;
      const kept = pathsOf(overrides.find(({ write }) => write === older.write)?.values ?? {});
      const lost = pathsOf(older.values).filter(
        (path) => !kept.includes(path) && !takesAway(callOf(history, by) ?? {}, older, path),
      );
      judge(lost.length === 0, at, () => `${id}, by ${by}, has lost ${lost} of the override ${older.write}`);
    }
  }
};

/** With a holder running and the faults over, a scheduled change is folded within a few heartbeats. */
export const scheduledChangesAreFolded: Invariant = ({ looks, revisions }, judge) => {
  const scheduledIn = (revision?: Revision) => revision?.overrides.filter(isScheduled) ?? [];
  for (const { at, key, holders } of looks.filter(({ isFinal, holders }) => isFinal && holders.length > 0)) {
    // The holder that folds may be a new one, which does not yet trust Redis to have all that the others know.
    if (holders.some(({ holding }) => holding.openingAt > at - TIMING.presenceMs - FOLD_MS)) continue;
    const due = scheduledIn(revisions.get(key.revisionId)).find(({ from }) => from < at - FOLD_MS);
    judge(!due, at, () => `${due.write} began at ${due.from / 1000} s, and is not folded`);
  }
};

/** Every value here is good. So with no fault and no other call near, only a fold or an end could abort a rollout. */
export const timeAbortsNoRollout: Invariant = (history, judge) => {
  for (const call of history.calls.filter((call) => call.rollout && !metFault(history, call))) {
    const meets = (other: Call) => other !== call && other.at <= call.endedAt && endOf(other) > call.at;
    const { id, state, reason } = call.rollout;
    if (!history.calls.some(meets))
      judge(state === 'promoted', call.endedAt, () => `rollout ${id} was aborted: ${reason}`);
  }
};
