// What several invariants need to know of a history.
import { effectOn } from '../app/value.js';
import type { Call, History, Holding, Revision } from '../history.js';
import { AFTERMATH_MS, TIMING } from '../timing.js';

export const endOf = ({ endedAt, life }: Call) => Math.min(endedAt, life.endedAt);

/** When it was last a holder for certain. */
export const leftAt = ({ closingAt, life }: Holding) => Math.min(closingAt, life.endedAt);

/** The calls that would store a value of their own. */
export const writesOf = ({ calls }: History) => calls.filter(({ change, kind }) => change && kind !== 'check');

export const isAcknowledged = ({ report, rollout }: Call) => (rollout ? rollout.state === 'promoted' : !!report);

/** When a write's value first reached the key. */
export const storedAt = ({ keyStates }: History, write: string) =>
  keyStates.find(({ value }) => value?.write === write)?.at ?? Infinity;

/** What the key held from `from` to `until`. */
export function keyStatesIn({ keyStates }: History, from: number, until: number) {
  const first = keyStates.findLastIndex(({ at }) => at < from);
  return keyStates.slice(Math.max(first, 0)).filter(({ at }) => at <= until);
}

/** A revision and all its ancestors, newest first. */
export function lineageOf({ revisions }: History, id?: string) {
  const lineage: Revision[] = [];
  for (let revision; (revision = revisions.get(id)); id = revision.parentId) lineage.push(revision);
  return lineage;
}

/** A revision and all that were built on it. A parent is always recorded before its child. */
export function offspringOf({ revisions }: History, id: string) {
  const ids = new Set([id]);
  for (const revision of revisions.values()) if (ids.has(revision.parentId)) ids.add(revision.id);
  return [...ids].flatMap((id) => revisions.get(id) ?? []);
}

/** Those that held the document for the whole of a call, unless its own value ended them. */
export const holdersDuring = ({ holdings }: History, call: Call) =>
  holdings.filter((holding) => holding.openedAt < call.at && leftAt(holding) >= call.at);

/** An operator has no schema and no `initial` of its own, so it is rightly told if there is no holder to ask. */
export const hadNobodyToAsk = (history: History, call: Call) =>
  call.error?.code === 'NOT_FOUND' && holdersDuring(history, call).every((holding) => leftAt(holding) <= call.endedAt);

export const mayBeRollout = ({ holdings }: History, { kind }: Call) =>
  kind === 'rollout' || holdings.some(({ app }) => app.hasPolicy);

/** Whether a call ran during a fault or its aftermath. A process that its own value ended is no fault. */
export const metFault = ({ faults }: History, call: Call) =>
  faults.some(
    ({ at, until, causedBy }) =>
      at <= endOf(call) && until + AFTERMATH_MS >= call.at && !(causedBy && causedBy === call.change?.write),
  );

/** A rollout goes on when its writer has gone. */
function wasRollingOut({ rolloutStates }: History, time: number) {
  const state = rolloutStates.findLast(({ at }) => at < time)?.state;
  return state !== undefined && state !== 'promoted' && state !== 'aborted';
}

/**
 * Whether nothing but other plain updates and sets came near a call: no fault or its aftermath, no holder that came or
 * went, no write that skips the queue, no `apply` that hung, and no stored value that a holder refuses.
 */
export function isUndisturbed(history: History, call: Call) {
  const [from, until] = [call.at, endOf(call)];
  const overlaps = (start: number, end: number) => start <= until && end >= from;
  const isOwn = (write?: string) => write !== undefined && write === call.change?.write;
  const interferes = (other: Call) =>
    other.force ||
    call.force ||
    !['update', 'set', 'check'].includes(other.kind) ||
    (mayBeRollout(history, other) && other.kind !== 'check') ||
    call.kind === 'rollout';
  return !(
    metFault(history, call) ||
    wasRollingOut(history, from) ||
    history.calls.some(
      (other) => other !== call && overlaps(other.at, endOf(other) + TIMING.heartbeatMs / 4) && interferes(other),
    ) ||
    history.holdings.some(
      (holding) =>
        holding.applies.some(
          ({ value, at, until }) => until - at > TIMING.handlerMs && !isOwn(value.write) && overlaps(at, until + 1000),
        ) ||
        keyStatesIn(history, from, until).some(
          ({ value }) => !isOwn(value?.write) && effectOn(holding.app, value?.flaw),
        ),
    )
  );
}
