import { describeValue, effectOn, INITIAL } from '../app/value.js';
import { isUndisturbed, keyStatesIn } from './facts.js';
import type { Invariant } from './invariant.js';

/** A holder does not open on `initial` if a value was stored all the while, and returns to it only for a deletion. */
export const initialIsNoGuess: Invariant = (history, judge) => {
  for (const { life, openingAt, openedAt, uses } of history.holdings.filter(({ uses }) => uses.length > 0)) {
    const wasStored = keyStatesIn(history, openingAt, openedAt).every(({ value }) => value);
    if (wasStored)
      judge(uses[0].value.write !== INITIAL.write, openedAt, () => `${life.name} booted on the initial value`);
    for (const [n, { value, at }] of uses.entries()) {
      if (n === 0 || value.write !== INITIAL.write || uses[n - 1].candidate) continue;
      const isDeleted = [...history.revisions.values()].some((revision) => !revision.value && revision.at <= at);
      judge(isDeleted, at, () => `${life.name} went back to the initial value, and nothing was deleted`);
    }
  }
};

/** With no fault near, a boot or an `open` succeeds. */
export const holdersCanOpen: Invariant = (history, judge) => {
  for (const call of history.calls.filter(({ kind }) => kind === 'open')) {
    const alone = { ...history, calls: history.calls.filter(({ kind }) => kind !== 'open') };
    if (isUndisturbed(alone, call)) judge(!call.error, call.endedAt, () => `${call.life.name} could not open`);
  }
};

/** Once the faults have stopped, each holder has the key's value, or is `failed` because it refuses it. */
export const holdersConverge: Invariant = ({ looks, keyStates }, judge) => {
  for (const { at, isFinal, key, holders } of looks) {
    const stored = key.value ?? INITIAL;
    for (const { holding, value, status } of holders) {
      const effect = effectOn(holding.app, stored.flaw);
      // It says nothing of a value until `apply` has had its time.
      if (effect === 'hangs') continue;
      // Nor while it tries a revision that it had missed, in place of one that it refuses.
      const running = holding.applies.find((call) => call.at <= at && call.until >= at)?.value.write;
      const isTryingAnother = running && running !== value.write && running !== stored.write;
      if (effect && isTryingAnother && keyStates.some((state) => state.value?.write === running)) continue;
      const state = effect ? 'failed' : key.value ? 'applied' : 'absent';
      // It believes that a key is absent only after `absenceMs`.
      const mayWait = !key.value && !isFinal && status.state === 'waiting';
      const isRight = (status.state === state || mayWait) && (effect !== undefined || value.write === stored.write);
      const found = () => `${holding.life.name} is ${status.state} on ${value.write} (${status.errors})`;
      judge(isRight, at, () => `${found()}, and Redis has ${describeValue(key.value)}`);
    }
  }
};

/** In the end, what `apply` has left in force is `value`: no first and no canary is left with what it tried. */
export const appliedStateConverges: Invariant = ({ looks }, judge) => {
  for (const { at, key, holders } of looks.filter(({ isFinal }) => isFinal)) {
    for (const { holding, value, status, applied, isApplying } of holders) {
      const { app, life } = holding;
      judge(!status.candidate, at, () => `${life.name} is still a canary of ${status.candidate}`);
      // A stored value that failed is tried again every few seconds.
      if (!app.applies || (isApplying && effectOn(app, key.value?.flaw))) continue;
      judge(
        applied?.write === value.write,
        at,
        () => `${life.name} has ${value.write}, but ${applied?.write} is applied`,
      );
    }
  }
};

/** After `close`, the app hears no more of the document. */
export const closedHoldersAreLeftAlone: Invariant = ({ holdings }, judge) => {
  for (const { life, closedAt, applies, uses } of holdings.filter(({ closedAt }) => closedAt < Infinity)) {
    const late = [...applies, ...uses].find(({ at }) => at > closedAt);
    judge(!late, late?.at, () => `${life.name} was given ${late.value.write} after it had closed the document`);
  }
};
