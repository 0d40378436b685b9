import { randomId } from '../common/random-id.js';

/** More than the history keeps, so that a holder that was away for a while still finds its place. */
export const ANCESTORS = 256;

/** The id of `initial`, which is revision 0. */
export const INITIAL_ID = '0';

/** Some fields that lie over the stored value, for some instances or for some time. Times are ISO 8601, by Redis's clock. */
export interface Override {
  id: string;
  values: Readonly<Record<string, unknown>>;
  /** `app:instance`, with `*` and `?`. */
  to?: string;
  /** The labels that an instance must have. */
  where?: Readonly<Record<string, string>>;
  from?: string;
  until?: string;
  /** Only until it is stored, which gives it an `until`. */
  forMs?: number;
  reason?: string;
  by: string;
  at: string;
}

/** What lies under and over a revision's value. */
export interface Layering {
  /** The oldest first. Nothing if there are none. */
  overrides?: readonly Override[];
  /** Not set for a value that format 1 or 2 stored, or an edit of one. That is whole, and a default must not fill its gaps. */
  takesDefaults?: boolean;
}

/** Who made a change, why, and who else agreed. */
export interface Authorship {
  /** `app:instanceId`, the writer's own `by`, or `external` for another program. */
  by: string;
  reason?: string;
  approvedBy?: string;
}

/** What the history says of a revision, besides its place. */
export interface RevisionNotes extends Authorship, Layering {
  summary?: string;
  /** It removed the document, and has no value. */
  deleted?: boolean;
  /** The number of the revision whose value it brought back. */
  rollbackOf?: number;
  /** It skipped the holders' checks. */
  forced?: boolean;
  /** It skipped the document's rollout policy. */
  immediate?: boolean;
  /** It was promoted from a rollout, whose id it has. */
  rolledOut?: boolean;
  /** Redis had lost the document when it was given this revision. */
  afterLoss?: boolean;
}

/** One version of a document. Numbers can be reused after a loss; ids cannot. */
export interface Revision extends RevisionNotes {
  number: number;
  id: string;
  /** SHA-1 of the bytes in the key. */
  hash: string;
  at: string;
  /** The ids of recent ancestors, the parent first. */
  ancestors: string[];
  /** The id of the first revision, once that is too far back for `ancestors`. */
  origin?: string;
}

/** A revision as the history lists it. */
export type RevisionEntry = RevisionNotes & Pick<Revision, 'id' | 'number' | 'at'> & { parentId?: string };

export function entryOf(revision: Revision): RevisionEntry {
  const { id, number, ancestors, at, by, reason, approvedBy, summary } = revision;
  const { deleted, rollbackOf, forced, immediate, rolledOut, afterLoss } = revision;
  const notes = { by, reason, approvedBy, summary, deleted, rollbackOf, forced, immediate, rolledOut, afterLoss };
  // The scripts take the first "id" in an entry for its own.
  return { id, number, parentId: ancestors[0], at, ...notes, ...layeringOf(revision) };
}

export const layeringOf = ({ overrides, takesDefaults }: Layering): Layering => ({ overrides, takesDefaults });

/** What a new value has, unless its change says otherwise. */
export const layeringAfter = (parent?: RevisionNotes): Layering =>
  parent && !parent.deleted ? layeringOf(parent) : { takesDefaults: true };

/** The members of a revision that follow from its parent. */
export function lineageAfter(parent?: Revision): Pick<Revision, 'number' | 'ancestors' | 'origin'> {
  if (!parent) return { number: 1, ancestors: [] };
  const ancestors = parent.ancestors.slice(0, ANCESTORS - 1);
  ancestors.unshift(parent.id);
  const number = parent.number + 1;
  return number - 1 > ancestors.length ? { number, ancestors, origin: originOf(parent) } : { number, ancestors };
}

export function nextRevision(parent: Revision | undefined, hash: string, notes: RevisionNotes): Revision {
  const inherited = notes.deleted ? {} : layeringAfter(parent);
  return { ...lineageAfter(parent), id: randomId(), hash, at: new Date().toISOString(), ...inherited, ...notes };
}

/** Nothing for a revision that was stored without one, and no longer lists the first. */
const originOf = ({ id, number, ancestors, origin }: Revision): string | undefined =>
  ancestors.length === number - 1 ? (ancestors.at(-1) ?? id) : origin;

/** Whether `revision` is the one with that id, or lists it as an ancestor. */
export const includes = (revision: Revision, id: string): boolean =>
  revision.id === id || revision.ancestors.includes(id);

/** Whether `other` is too far back for the list of ancestors of `revision` to say if it is one. */
export const isBeyondAncestors = (revision: Revision, other: Revision): boolean =>
  revision.number - other.number > ANCESTORS;

/** Like `includes`. Past the end of the list of ancestors, a revision with the same origin counts as one. */
export const follows = (revision: Revision, other: Revision): boolean =>
  includes(revision, other.id) || (isBeyondAncestors(revision, other) && originOf(revision) === originOf(other));
