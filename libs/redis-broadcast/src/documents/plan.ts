// What an instance does about the difference between what it holds and what Redis has. No I/O here.
import { follows, type Revision } from './revision.js';

export interface Situation {
  /** The last good revision of this instance. */
  held?: Revision;
  /** The revision that Redis records as current. */
  stored?: Revision;
  /** The hash of what is in the key; nothing if the key is gone. */
  keyHash?: string;
  /** Whether this instance may write `held` back into the key. */
  mayRestore: boolean;
}

export interface Plan {
  /** The newest revision that stands. */
  current?: Revision;
  /**
   * `current`: the key holds that revision. `undone`: it is gone or holds an ancestor, so write the revision back.
   * `missing`: it is gone, and stays so. `foreign`: another program wrote it.
   */
  key: 'current' | 'undone' | 'missing' | 'foreign';
  /** Redis has lost the held revision. Whatever wins over it now displaces it. */
  lostHeld: boolean;
}

export function plan({ held, stored, keyHash, mayRestore }: Situation): Plan {
  const lostHeld = held !== undefined && !(stored && follows(stored, held));
  // After a wipe, a newcomer numbers the value that it finds from 1 again.
  const isRenumbered = stored?.hash === held?.hash && (stored?.number ?? 0) < (held?.number ?? 0);
  const redisIsBehind = lostHeld && (!stored || isRenumbered || follows(held, stored));
  const keyIsStored = stored !== undefined && keyHash === stored.hash;
  // An ancestor in a key that we may not write wins like any other conflict.
  const current = redisIsBehind && (mayRestore || !keyIsStored || keyHash === held.hash) ? held : stored;

  if (keyHash === undefined) return { current, key: held && mayRestore ? 'undone' : 'missing', lostHeld };
  if (keyHash === current?.hash) return { current, key: 'current', lostHeld };
  return { current, key: keyIsStored ? 'undone' : 'foreign', lostHeld };
}
