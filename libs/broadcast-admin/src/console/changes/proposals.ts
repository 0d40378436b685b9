// Compares a change with what others have saved since the user began it.
import { hasStatus } from '../../contract/problem.js';
import { type Difference, diffValues } from '../../contract/values/diff.js';
import { formatPath, isEquivalent } from '../../contract/values/json.js';
import { mergeChanges } from '../../contract/values/merge.js';
import { hasMask } from '../../contract/values/secrets.js';
import type { Draft } from '../data/subject.js';

const MOST_ATTEMPTS = 3;

export interface Proposal extends Draft {
  /** Set if others have changed what this change is about. */
  others?: {
    /** Differs whenever there is something new for the user to see. */
    id: string;
    /** The revision that the user began on. */
    since: string;
    diff?: Difference[];
    /** What of theirs would be lost. If nothing, the two changes are merged. */
    overwritten: string[];
  };
}

export type Propose = () => Promise<Proposal>;

export interface Versioned<Value = unknown> {
  /** Nothing if it does not exist. */
  value: Value;
  revisionId: string;
}

/** A document, or a part of one, that can be edited. */
export interface Editable {
  read(): Promise<Versioned>;
  /** Fails with 412 unless `current` is still the newest. `add` allows fields that no holder is known to read. */
  draft(value: unknown, current: Versioned, add?: true): Promise<Draft>;
}

/** The parts of `base` with a secret in them that an edit replaces or removes. An item that only moves keeps its secrets. */
function secretsLostIn(base: unknown, mine: unknown): Difference[] {
  const diff = diffValues(base, mine);
  const isMoved = (item: unknown): boolean =>
    typeof item === 'object' && diff.some(({ after }) => isEquivalent(after, item));
  return diff.filter(({ before }) => hasMask(before) && !isMoved(before));
}

/** Merges an edit of `base` with whatever has been saved since. */
export async function proposeEdit(
  editable: Editable,
  base: Versioned,
  mine: unknown,
  add?: true,
  attempt = 1,
): Promise<Proposal> {
  const theirs = await editable.read();
  const { value, conflicts } = mergeChanges(base.value, mine, theirs.value);
  let draft: Draft;
  try {
    draft = await editable.draft(value, theirs, add);
  } catch (error) {
    if (!hasStatus(error, 412) || attempt === MOST_ATTEMPTS) throw error;
    return proposeEdit(editable, base, mine, add, attempt + 1);
  }

  const diff = diffValues(base.value, theirs.value);
  // Under its mask, there is no telling whether they have changed a secret too.
  const hasMoved = theirs.revisionId !== base.revisionId;
  const secrets = hasMoved ? secretsLostIn(base.value, mine) : [];
  const overwritten = [
    ...conflicts.map((path) => formatPath(path) || 'the whole of it'),
    ...secrets.map(({ path }) => `${formatPath(path)}, if they changed a secret there`),
  ];
  if (draft.isEmpty || diff.length + overwritten.length === 0) return draft;
  const id = JSON.stringify([diff, secrets.length > 0 && theirs.revisionId]);
  return { ...draft, others: { id, since: base.revisionId, diff, overwritten } };
}

/** For a change that does not build on what is stored, and so replaces whatever was saved after `since`. */
export function replacing(draftOf: () => Promise<Draft>, since?: string): Propose {
  return async () => {
    const draft = await draftOf();
    since ??= draft.revisionId;
    if (draft.revisionId === since || draft.isEmpty) return draft;
    return { ...draft, others: { id: draft.revisionId, since, overwritten: ['the whole of it'] } };
  };
}
