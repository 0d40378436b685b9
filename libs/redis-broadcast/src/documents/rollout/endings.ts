// The ends that come to a rollout from outside. No I/O here.
import { isOlder, namesOf } from '../peers/directory.js';
import type { Reading } from '../record/reconciler.js';
import { includes, type Revision } from '../../stores/revision.js';
import type { RolloutView } from '../../stores/rollout-store.js';
import type { Ending, HolderReport, RolloutRecord } from './record.js';

export const afterLoss = (reason: string): Ending => ({ state: 'aborted', reason, isAfterLoss: true });

export const LOST = afterLoss('Redis has lost the rollout.');

export const OF_OLDER_FORMAT: Ending = {
  state: 'aborted',
  reason: 'An older release began it. Finish the upgrade first.',
};

/** A holder of an older release may start during a rollout. It cannot take part, and its report cannot be weighed. */
export function endIfOlderHasJoined(reports: readonly HolderReport[]): Ending | undefined {
  const older = reports.filter(isOlder);
  if (older.length === 0) return undefined;
  return {
    state: 'aborted',
    reason: `An older release has opened the document: ${namesOf(older)}. Finish the upgrade first.`,
  };
}

/** The revision shows that the rollout was promoted, whatever a Redis that had lost the promotion was told later. */
export const foundPromoted = ({ stage }: RolloutRecord): Ending => ({
  state: 'promoted',
  reason: undefined,
  endedBy: undefined,
  // Only a rollout of no change is promoted at stage 0.
  stage: Math.max(stage, 1),
});

export const overtakenBy = ({ number, by }: Pick<Revision, 'number' | 'by'>): string =>
  `An immediate write by ${by} came first, and the document is at revision ${number}.`;

/** Gives the end that the rollout has come to, or nothing while the stable revision is still the newest. */
export function endIfOvertaken(record: RolloutRecord, { newest, key, seen }: Reading): Ending | undefined {
  if (newest && includes(newest, record.id)) return foundPromoted(record);
  if (newest?.id !== record.parentId) {
    return newest
      ? { state: 'aborted', reason: overtakenBy(newest), endedBy: newest.by }
      : afterLoss('Redis has lost the document.');
  }
  const isSpoiled = key.is === 'unusable' && seen.fingerprint !== record.fingerprint;
  if (!isSpoiled) return undefined;
  return { state: 'aborted', reason: `Another program wrote the key. ${key.cause}`, quotesError: true };
}

/** The end of a rollout that no holder has carried on for too long. It must not be promoted by one that starts days later. */
export function endIfAbandoned(
  { changedAt }: RolloutRecord,
  { now, drivenAt = 0 }: Pick<RolloutView, 'now' | 'drivenAt'>,
  presenceMs: number,
): Ending | undefined {
  if (now - Math.max(changedAt, drivenAt) <= presenceMs) return undefined;
  return { state: 'aborted', reason: `No holder has carried it on for ${presenceMs} ms.` };
}
