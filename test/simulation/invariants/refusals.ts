import { effectOn, failsInApply, INITIAL } from '../app/value.js';
import { TIMING } from '../timing.js';
import {
  endOf,
  leftAt,
  hadNobodyToAsk,
  holdersDuring,
  isUndisturbed,
  keyStatesIn,
  mayBeRollout,
  storedAt,
  writesOf,
} from './facts.js';
import type { Invariant } from './invariant.js';

/** A write that failed, and not in doubt, never reaches the key. Nor does a dry run. */
export const refusalStoresNothing: Invariant = (history, judge) => {
  for (const { kind, change, error, endedAt } of history.calls) {
    if (!change || !(kind === 'check' || (error && !error.inDoubt))) continue;
    const at = storedAt(history, change.write);
    judge(
      at === Infinity,
      Math.max(at, endedAt),
      () => `${change.write} was stored, though its caller was told otherwise`,
    );
  }
};

/** `value` and `changes$` show only what has been stored, or on a canary the candidate of a rollout. */
export const onlyStoredValuesAreSeen: Invariant = (history, judge) => {
  const writes = writesOf(history);
  for (const { life, uses } of history.holdings) {
    for (const { value, at, candidate } of uses.filter(({ value }) => value.write !== INITIAL.write)) {
      const isRolledOut = () => writes.some((call) => call.change.write === value.write && mayBeRollout(history, call));
      const isSeenRightly = storedAt(history, value.write) <= at || (candidate !== undefined && isRolledOut());
      judge(isSeenRightly, at, () => `${life.name} could see ${value.write}, which was not stored`);
    }
  }
};

/** No holder ever uses a value that its own schema, `check` or `apply` refuses. */
export const refusedValuesAreNotUsed: Invariant = ({ holdings }, judge) => {
  for (const { life, app, uses } of holdings) {
    for (const { value, at } of uses.filter(({ value }) => value.flaw)) {
      judge(!effectOn(app, value.flaw), at, () => `${life.name} used ${value.write}, which it refuses`);
    }
  }
};

/** With no fault near, a value that a running holder refuses is refused to its writer, who is told by whom. */
export const badValuesAreStopped: Invariant = (history, judge) => {
  for (const call of writesOf(history)) {
    const { change, force, error, rollout, life } = call;
    const objectors = holdersDuring(history, call).filter(({ app }) => effectOn(app, change.flaw));
    if (force || objectors.length === 0 || !isUndisturbed(history, call) || hadNobodyToAsk(history, call)) continue;
    const isNamed = objectors.some(
      (holding) => holding.life === life || error?.instances?.some(({ id }) => id === holding.instanceId),
    );
    const isTold =
      (error?.code === 'INVALID_VALUE' && isNamed) || rollout?.state === 'aborted' || life.endedAt < call.endedAt;
    const isStopped = isTold && storedAt(history, change.write) === Infinity;
    judge(isStopped, endOf(call), () => `${change.write} was not refused in the name of ${objectors[0].app.name}`);
  }
};

/** Unless it gets stored, a value on which `apply` fails reaches one instance of that app. */
export const oneInstanceIsTried: Invariant = (history, judge) => {
  for (const call of writesOf(history)) {
    const { write, flaw } = call.change;
    const until = storedAt(history, write);
    const tries = history.holdings.flatMap((holding) => {
      const apply = holding.applies.find(({ value, at }) => value.write === write && at < until);
      return apply && failsInApply(effectOn(holding.app, flaw)) ? { ...holding, at: apply.at } : [];
    });
    for (const app of new Set(tries.map(({ app }) => app))) {
      const own = tries.filter((one) => one.app === app).sort((a, b) => a.at - b.at);
      // A canary that stops cleanly is replaced, and so is one of which Redis loses the record. One process may hold the document twice.
      // One that fails on the stored value cannot stop a write, so the writer may ask another when it starts again.
      const hadNoSay = ({ at }) => keyStatesIn(history, at, at).some(({ value }) => effectOn(app, value?.flaw));
      const mayFollow = ({ at, life }, n: number) =>
        own[n].life === life ||
        hadNoSay(own[n]) ||
        (mayBeRollout(history, call) &&
          (own[n].closingAt <= at || history.losses.some((lostAt) => lostAt >= own[n].at && lostAt <= at)));
      const isRight = own.slice(1).every(mayFollow);
      judge(isRight, own.at(-1).at, () => `${write} was tried on ${own.map(({ life }) => life.name).join(' and ')}`);
    }
  }
};

/** A first gives up a value that is not stored: before the call ends, or within `presenceMs` if a fault is in the way. */
export const firstsGoBack: Invariant = (history, judge) => {
  for (const call of writesOf(history)) {
    const { write } = call.change;
    if (storedAt(history, write) < Infinity || mayBeRollout(history, call)) continue;
    const graceMs = isUndisturbed(history, call) && call.endedAt < Infinity ? 0 : TIMING.presenceMs;
    for (const holding of history.holdings) {
      const { applies, life } = holding;
      const last = applies.findLastIndex(({ value }) => value.write === write);
      if (last < 0) continue;
      const deadline = Math.max(endOf(call), applies[last].until) + graceMs + life.frozenMs;
      const until = Math.min(applies[last + 1]?.at ?? history.looks.at(-1).at, leftAt(holding));
      judge(until <= deadline, deadline, () => `${life.name} still had ${write} applied, which was not stored`);
    }
  }
};
