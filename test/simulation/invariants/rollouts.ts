import type { History, Life } from '../history.js';
import { TIMING } from '../timing.js';
import { leftAt } from './facts.js';
import type { Invariant } from './invariant.js';

/** How rollouts ended, as Redis recorded it and as callers were told. */
function endingsOf({ rolloutStates, calls }: History) {
  const told = calls.flatMap(({ rollout, endedAt }) => (rollout ? { ...rollout, at: endedAt } : []));
  return [...rolloutStates.filter(({ state }) => state !== 'active'), ...told].sort((a, b) => a.at - b.at);
}

/** Only if Redis has lost the first ending can there be another. */
const wasLostSince = ({ losses, rolloutStates }: History, id: string, until: number) => {
  const { at: since = 0 } = rolloutStates.find((one) => one.id === id && one.state !== 'active') ?? {};
  return losses.some((at) => at >= since && at <= until);
};

/** Redis lost the abort while a fault kept the others from hearing of it, and the caller has gone or is away too long. */
function isAbortForgotten(
  { losses, rolloutStates, faults, holdings }: History,
  id: string,
  caller: Life,
  until: number,
) {
  const abortedAt = rolloutStates.find((one) => one.id === id && one.state === 'aborted')?.at;
  const lostAt = losses.find((at) => at >= abortedAt && at <= until);
  const wasUnheard = faults.some((fault) => fault.at <= abortedAt && fault.until >= lostAt - TIMING.heartbeatMs);
  const isRemembered = holdings.some((one) => one.life === caller && one.openedAt <= abortedAt && leftAt(one) > until);
  const wasAway = faults.some((fault) => fault.at <= abortedAt && fault.until >= lostAt + TIMING.absenceMs);
  return lostAt !== undefined && wasUnheard && (!isRemembered || wasAway);
}

/** A rollout is promoted or aborted, never both. */
export const rolloutsEndOnce: Invariant = (history, judge) => {
  const endings = endingsOf(history);
  for (const { id, state, at } of endings) {
    const first = endings.find((ending) => ending.id === id);
    judge(
      state === first.state || wasLostSince(history, id, at),
      at,
      () => `rollout ${id} was ${first.state}, then ${state}`,
    );
  }
};

/** An aborted candidate is not stored, unless a promotion came first and Redis lost it. Its canaries give it up in time. */
export const abortedCandidatesGo: Invariant = (history, judge) => {
  for (const { rollout, change, endedAt, life } of history.calls) {
    if (rollout?.state !== 'aborted' || !change) continue;
    const revision = [...history.revisions.values()].find(({ value }) => value?.write === change.write);
    const wasPromoted = revision?.at < endedAt && wasLostSince(history, rollout.id, endedAt);
    const wasForgotten = revision && isAbortForgotten(history, rollout.id, life, revision.at);
    judge(
      !revision || wasPromoted || wasForgotten,
      Math.max(revision?.at, endedAt),
      () => `the aborted ${change.write} was stored`,
    );
    if (revision) continue;

    for (const holding of history.holdings) {
      const { life, uses, applies } = holding;
      const last = uses.findLastIndex(({ value }) => value.write === change.write);
      if (last < 0) continue;
      const until = Math.min(uses[last + 1]?.at ?? history.looks.at(-1).at, leftAt(holding));
      const busyMs = applies.reduce(
        (sum, apply) => sum + (apply.until >= endedAt && apply.at <= until ? apply.until - apply.at : 0),
        0,
      );
      const boundMs = TIMING.presenceMs + TIMING.heartbeatMs + life.frozenMs + busyMs;
      judge(until - endedAt <= boundMs, until, () => `${life.name} kept the aborted ${change.write} for too long`);
    }
  }
};
