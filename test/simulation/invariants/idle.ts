import { INITIAL } from '../app/value.js';
import type { Invariant } from './invariant.js';

/** A document that rests has another program's write, and writes back a key that is lost, as soon as any other does. */
export const idleDocumentsAreWatched: Invariant = ({ idleLooks, sweeps }, judge) => {
  for (const { at, key, stored, due, held } of idleLooks) {
    if (due) judge(stored === due, at, () => `${key} should be ${due}, and Redis has ${stored ?? 'nothing'}`);
    for (const { life, write } of held) {
      const wrong = () => `${life.name} has ${write} of ${key}, and Redis has ${stored ?? 'nothing'}`;
      judge(write === (stored ?? INITIAL.write), at, wrong);
    }
  }
  const last = idleLooks.at(-1);
  if (last) judge(sweeps > 0, last.at, () => 'no instance has swept its idle documents');
};
