// What travels on a document's own channel. Only its holders listen there.
import type { TraceContext } from '../common/tracing.js';
import type { Observation } from '../stores/document-store.js';
import type { Revision } from '../stores/revision.js';
import type { Splice } from '../stores/splice.js';

/** Asks each holder for an answer. */
export interface Ask {
  /**
   * `report`: on the change that comes with it. `look`: after reading the key. `retry`: likewise, and after trying a
   * failed value again. `check`: on the proposal that has this ask's id. `describe`: with its JSON Schema.
   */
  kind: 'report' | 'look' | 'retry' | 'check' | 'describe';
  id: string;
  /** The channel for the answer. */
  replyTo: string;
  /** Only these processes need answer. */
  to?: string[];
}

/** A new revision, for the holders that have its parent. */
export interface Change {
  revision: Omit<Revision, 'ancestors'>;
  parentId?: string;
}

export interface Notice {
  /** What Redis held when the notice was sent. A holder that has seen something else reads the key. */
  stamp?: string;
  change?: Change;
  /** From the parent's bytes to those of `change`. */
  splices?: Splice[];
  /** The trace in which `change` was written. */
  trace?: TraceContext;
  ask?: Ask;
  /** The rollout's record has changed. */
  rollout?: true;
  /** Redis has lost the list of holders. */
  isListLost?: true;
}

export const stampOf = ({ stored, fingerprint, rolloutId }: Observation): string =>
  [stored?.id, fingerprint, rolloutId].join(':');
