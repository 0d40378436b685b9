import { isDeepStrictEqual } from 'node:util';
import { effectOn, INITIAL } from '../app/value.js';
import type { Call, History, Look, Revision } from '../history.js';
import { LONGEST_CALL_MS, TIMING } from '../timing.js';
import {
  endOf,
  hadNobodyToAsk,
  holdersDuring,
  isAcknowledged,
  isUndisturbed,
  lineageOf,
  offspringOf,
} from './facts.js';
import { keyStatesIn, leftAt, metFault, storedAt, writesOf } from './facts.js';
import type { Invariant } from './invariant.js';

/** A writer that waits its turn is passed by a few writes that were already on their way, and by no more. */
const MOST_OVERTAKES = 8;

const isGood = (history: History, call: Call) =>
  !holdersDuring(history, call).some(({ app }) => effectOn(app, call.change.flaw));

/** With no fault near, a holder is given a good value once. Going back to it from a later one is no repeat. */
export const goodValuesAreAppliedOnce: Invariant = (history, judge) => {
  for (const call of writesOf(history)) {
    if (!isAcknowledged(call) || !isGood(history, call) || !isUndisturbed(history, call)) continue;
    const { write } = call.change;
    // One whose process has ended keeps its turn for a while.
    const turnEndOf = (other: Call) =>
      endOf(other) + (other.life.endedAt <= endOf(other) + 1000 ? TIMING.presenceMs : 0);
    const metOthers = history.calls.some(
      (other) => other !== call && other.at <= call.endedAt && turnEndOf(other) >= call.at,
    );
    for (const { life, app, applies, uses } of holdersDuring(history, call).filter(({ app }) => app.applies)) {
      // A writer may try its value before it asks for the turn, and starts again if another has that.
      const mostTimes = life === call.life && metOthers ? 2 : 1;
      const writes = applies.filter(({ at }) => at <= call.endedAt).map(({ value }) => value.write);
      const first = writes.indexOf(write);
      const isLater = (other: string, n: number) =>
        writes.indexOf(other) === n || (other !== INITIAL.write && storedAt(history, other) > storedAt(history, write));
      const next = writes.findIndex((other, n) => n > first && other !== write && isLater(other, n));
      const times = writes.slice(0, next < 0 ? undefined : next).filter((other) => other === write).length;
      // One that is busy may go straight to a later value.
      const isUsed = uses.some(({ value, at }) => value.write === write && at <= call.endedAt);
      judge(
        times <= mostTimes && (times > 0 || !isUsed),
        call.endedAt,
        () => `${life.name} of ${app.name} applied ${write} ${times} times`,
      );
    }
  }
};

/** Each update is made on the revision before it, and once. */
export const updatesBuildOnTheLast: Invariant = (history, judge) => {
  const updates = new Set(writesOf(history).flatMap(({ kind, change }) => (kind === 'set' ? [] : change.write)));
  for (const { value, parentId, at } of history.revisions.values()) {
    if (!updates.has(value?.write)) continue;
    const parent = history.revisions.get(parentId);
    // With no revision to build on, it may mend what another program wrote and the holders refused.
    const bases = parent?.value
      ? [parent.value]
      : [INITIAL, ...keyStatesIn(history, at, at).flatMap((key) => key.value ?? [])];
    const isOnce = !lineageOf(history, parentId).some((earlier) => earlier.value?.write === value.write);
    judge(isOnce, at, () => `${value.write} was made twice`);
    const isOnParent = bases.some(({ edits }) => isDeepStrictEqual(value.edits, [...edits, value.write]));
    judge(isOnParent, at, () => `${value.write} was not made on ${parent?.value?.write ?? 'the initial value'}`);
  }
};

/** Why a revision may be missing from what Redis holds at a look. */
function isLossExcused(history: History, revision: Revision, { at: now, holders }: Look) {
  const offspring = offspringOf(history, revision.id);
  const isOffspring = (id?: string) => offspring.some((later) => later.id === id);
  const lastHeld = history.keyStates.findLastIndex(({ at, revisionId }) => at <= now && isOffspring(revisionId));
  if (!history.keyStates[lastHeld + 1]?.isLoss) return false;

  const isReported = history.displaced.some(({ id, at }) => at <= now && isOffspring(id));
  const wasReplaced = offspring.some(({ value }) => !value?.edits.includes(revision.value.write));
  const isKnown = holders.some(({ holding }) =>
    holding.uses.some(
      ({ value, candidate, at }) =>
        at <= now && !candidate && offspring.some((later) => later.value?.write === value.write),
    ),
  );
  return isReported || wasReplaced || !isKnown;
}

/** An acknowledged write stands, unless Redis lost that revision, and it is in the history as displaced or no holder had it. */
export const acknowledgedWritesSurvive: Invariant = (history, judge) => {
  const waiting = new Set(writesOf(history).filter(isAcknowledged));
  for (const look of history.looks.filter(({ isFinal }) => isFinal)) {
    const standing = new Set(lineageOf(history, look.key.revisionId).map(({ id }) => id));
    for (const call of [...waiting].filter(({ endedAt }) => endedAt <= look.at)) {
      const { write } = call.change;
      const revision = history.revisions.get(call.rollout?.id ?? call.report.revisionId);
      if (revision?.value?.write !== write) {
        judge(false, call.endedAt, () => `${write} was acknowledged with a revision that does not have it`);
      } else {
        const holds = standing.has(revision.id) || isLossExcused(history, revision, look);
        judge(holds, look.at, () => `${write} (${revision.id}) was acknowledged, and is gone without a report`);
      }
      if (!standing.has(revision?.id)) waiting.delete(call);
    }
  }
};

/** Every call ends, within its own time and that of each write that it met. */
export const callsEnd: Invariant = (history, judge) => {
  for (const call of history.calls) {
    const until = Math.min(endOf(call), history.looks.at(-1).at);
    const trialsMs = history.holdings
      .flatMap(({ applies }) => applies)
      .filter((apply) => apply.at <= until && apply.until >= call.at)
      .reduce((sum, apply) => sum + apply.until - apply.at, 0);
    const faultsMs = history.faults
      .filter((fault) => fault.at <= until && fault.until >= call.at)
      .reduce((sum, fault) => sum + fault.until - fault.at, 0);
    // Each write that came first may have had to wait for a first that died.
    const ahead = history.calls.filter(({ change, endedAt }) => change && endedAt > call.at && endedAt < until);
    const boundMs = LONGEST_CALL_MS + trialsMs + faultsMs + ahead.length * TIMING.presenceMs;
    const hasEnded = endOf(call) < Infinity && until - call.at <= boundMs;
    judge(hasEnded, call.at, () => `${call.kind} on ${call.life.name} ran for ${until - call.at} ms`);
  }
};

/** With no fault near, a good write is stored, however many others there are, and few that began later come before it. */
export const noWriterStarves: Invariant = (history, judge) => {
  const writes = writesOf(history);
  for (const call of writes) {
    if (call.change.flaw || !isUndisturbed(history, call) || hadNobodyToAsk(history, call)) continue;
    const { write } = call.change;
    judge(isAcknowledged(call), endOf(call), () => `${write} is good and met no fault, but was not stored`);
    const own = storedAt(history, write);
    // A writer may try its value before it asks for the turn, and joins the queue when that `apply` has ended.
    const applies = history.holdings.flatMap(({ life, applies }) => (life === call.life ? applies : []));
    const tries = applies.filter(({ value, at }) => value.write === write && at < own);
    const queuedAt = tries.length > 1 ? tries[0].until : call.at;
    const overtakes = writes.filter(({ at, change }) => at > queuedAt && storedAt(history, change.write) < own).length;
    if (own < Infinity) judge(overtakes <= MOST_OVERTAKES, own, () => `${overtakes} later writes came before ${write}`);
  }
};

/** With no fault near, a forced write that its writer's schema accepts is stored at once, whatever others are trying. */
export const forceAlwaysWorks: Invariant = (history, judge) => {
  for (const call of writesOf(history).filter(({ force }) => force)) {
    const { change, life, at } = call;
    const own = holdersDuring(history, call).find((holding) => holding.life === life);
    const isRefusedByOwnSchema = own && effectOn(own.app, change.flaw) === 'schema';
    const boundMs = TIMING.absenceMs + TIMING.heartbeatMs;
    const hasLeft = life.endedAt <= at + boundMs || (own && leftAt(own) <= at + boundMs);
    if (isRefusedByOwnSchema || hasLeft || metFault(history, call) || hadNobodyToAsk(history, call)) continue;
    judge(
      storedAt(history, change.write) <= at + boundMs,
      at + boundMs,
      () => `the forced ${change.write} was held up`,
    );
  }
};
