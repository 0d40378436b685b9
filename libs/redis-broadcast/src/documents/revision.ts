import { randomId } from '../random-id.js';

/** More than the history keeps, so that a holder that was away for a while still finds its place. */
const ANCESTORS = 256;

/** The id of `initial`, which is revision 0. */
export const INITIAL_ID = '0';

/** One version of a document. Numbers can be reused after a loss; ids cannot. */
export interface Revision {
  number: number;
  id: string;
  /** SHA-1 of the bytes in the key. */
  hash: string;
  at: string;
  by: string;
  summary?: string;
  /** The ids of recent ancestors, the parent first. */
  ancestors: string[];
}

export function nextRevision(parent: Revision | undefined, hash: string, by: string, summary?: string): Revision {
  const ancestors = parent ? [parent.id, ...parent.ancestors].slice(0, ANCESTORS) : [];
  return {
    number: (parent?.number ?? 0) + 1,
    id: randomId(),
    hash,
    at: new Date().toISOString(),
    by,
    summary,
    ancestors,
  };
}

/** Whether `revision` is the one with that id, or descends from it. */
export const includes = (revision: Revision, id: string): boolean =>
  revision.id === id || revision.ancestors.includes(id);

/** Whether `other` is too far back for the list of ancestors of `revision` to say if it is one. */
export const isOutOfSight = (revision: Revision, other: Revision): boolean =>
  revision.number - other.number > ANCESTORS;

/** Like `includes`. Past the end of the list of ancestors, a revision that was made earlier counts as one. */
export const follows = (revision: Revision, other: Revision): boolean =>
  includes(revision, other.id) || (isOutOfSight(revision, other) && revision.at >= other.at);
