import type { History } from '../history.js';
import { TIMING } from '../timing.js';
import type { Invariant } from './invariant.js';

/** The writer's wait for its report, and two audits that find it overdue. */
const FILING_MS = TIMING.reportMs + 5 * TIMING.heartbeatMs;

/** Redis kept the revision and lost its event, and the command that drops the note was already on its way. */
const wasLostAlone = ({ keyStates, events, noteDrops }: History, id: string, lostAt: number) =>
  keyStates.findLast(({ at }) => at <= lostAt)?.revisionId === id &&
  events.findLast((event) => event.id === id)?.at <= lostAt &&
  noteDrops.get(id) >= lostAt;

/**
 * Each revision has its event, whoever has died since. A loss takes events with it as it takes the history, so of the
 * revisions before one, only that which the fleet has written back counts.
 */
export const revisionsHaveEvents: Invariant = (history, judge) => {
  const { looks, revisions, losses } = history;
  for (const { at, key, filed, holders } of looks.filter(({ isFinal, holders }) => isFinal && holders.length > 0)) {
    // A holder that takes the audit over starts the wait again.
    if (holders.some(({ holding }) => holding.openedAt > at - FILING_MS)) continue;
    const lostAt = losses.findLast((time) => time <= at) ?? -1;
    const due = [...revisions.values()].filter(
      (each) => each.at <= at - FILING_MS && (each.id === key.revisionId || each.at > lostAt),
    );
    for (const { id } of due)
      judge(filed.has(id) || wasLostAlone(history, id, lostAt), at, () => `revision ${id} has no event`);
  }
};

/** The feed tells of no change that Redis never had, and names the right author. */
export const eventsAreOfRevisions: Invariant = ({ events, revisions }, judge) => {
  for (const { id, by, at } of events) {
    const revision = revisions.get(id);
    judge(
      revision?.at <= at && revision.by === by,
      at,
      () => `the feed has a change ${id} by ${by}, which is not stored`,
    );
  }
};
