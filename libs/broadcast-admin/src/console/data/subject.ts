// What the views and dialogs that all documents share need to know of one. The gateway's routes have their own.
import type { RolloutPolicy } from 'nestjs-redis-broadcast';
import type { VNode } from 'preact';
import type { AtRevision, ChangeOptions, ChangeResult, Holder, RevisionsApi } from '../../contract/api.js';
import type { Convergence } from '../../contract/convergence.js';

/** A change that the server has checked, and worked out on one revision. */
export interface Draft extends AtRevision {
  diff: VNode;
  isEmpty: boolean;
  isDeletion?: boolean;
  /** To save it only files a request. */
  needsApproval?: boolean;
  warnings: string[];
  /** Who has checked it. */
  note?: string;
  /** Set if it removes something. If that is much, it says so as a heading and on the button. */
  danger?: { title?: string; detail?: string; verb?: string };
  /** Fails with 412 unless that revision is still the newest. */
  save(options: ChangeOptions): Promise<ChangeResult>;
}

export interface Subject {
  /** As it stands in a sentence: `flags`, or `the routes`. */
  name: string;
  api: RevisionsApi;
  /** The newest revision, once that is known. */
  revisionId?: string;
  /** How each stands now. Nothing while that cannot be read. */
  holders?: Convergence<Holder>['instances'];
  writable: boolean;
  /** Its first revision can be undone, by a rollback to revision 0. */
  isDeletable?: boolean;
  policy?: RolloutPolicy;
  link(section: 'history' | 'rollout', revisionId?: string): string;
  /** Nothing if the revision before it is no longer kept. */
  diffOf(revisionId: string): Promise<VNode | undefined>;
  draftRollback(revisionId: string): Promise<Draft>;
  /** Asks for its standing now, without waiting for the next poll. */
  poll: () => void;
}
