// What a request keeps of a change, and the change that this comes to once it is approved.
import type { OperatedDocument } from 'nestjs-redis-broadcast';
import type { Change, ChangeOptions } from '../../contract/api.js';
import { refusal } from '../../contract/problem.js';
import { asksForRollout } from '../changes.js';
import type { DocumentChanges, Rehearsal } from '../document-changes.js';
import { digestOf, type Digests, digestsOf } from '../last-apply.js';
import { problemOf } from '../problems.js';
import { buildsOnInitial, isDeletion, isValueChange, type ServerChange, type ServerOptions } from '../proposals.js';
import { pastRevision } from '../revisions.js';
import { type FieldChanges, fieldChanges, overtaken, placesOf, withFieldChanges } from './fields.js';

/** Its secrets are sealed, if the document's are. */
export interface Deferred {
  /** A change that is more than its fields. It is made as it was asked for, if that still has the same `effect`. */
  replay?: { change: Change; effect: string };
  /** Otherwise these are made. Nothing if they would not be all of the diff. */
  fields?: FieldChanges;
  /** For an `apply`, those of its file. */
  applied?: Digests;
}

/** The new values are left out: the change fixes them, and a secret has another text each time that it is sealed. */
function effectOf({ before, after, overrides = [], secrets }: Rehearsal): string {
  const fields = fieldChanges(before, after, secrets);
  return digestOf({ fields: fields && placesOf(fields), overrides }) as string;
}

export async function defer(
  document: OperatedDocument,
  change: ServerChange,
  options: ServerOptions,
  rehearsal: Rehearsal,
): Promise<Deferred> {
  const { revision, revisionId, problem, before, overrides = [], secrets } = rehearsal;
  const replaying = (change: Change): Deferred => ({ replay: { change, effect: effectOf(rehearsal) } });
  if (change.kind === 'override') {
    const values = document.seal(change.override.values, before) as Record<string, unknown>;
    return replaying({ ...change, override: { ...change.override, values } });
  }
  if (isDeletion(change)) return replaying({ kind: 'delete' });
  if (change.kind !== 'rollback' && !isValueChange(change)) return replaying(change);

  const after = rehearsal.after === undefined ? undefined : document.seal(rehearsal.after, before);
  const fields = fieldChanges(before, after, secrets);
  if (change.kind === 'rollback') {
    // After a loss, its number may be another revision's.
    const { id } = await pastRevision(document, change.revision);
    const isAll = after !== undefined && overrides.length === 0;
    return { ...replaying({ ...change, revision: id }), ...(isAll && { fields }) };
  }
  // No holder has been asked, which is when a secret that cannot be sealed here is refused.
  if (options.force) await document.rehearse(after, { force: true });
  const isWholeFirst =
    revision === 0 && !buildsOnInitial(change, { revision, revisionId, problem, value: before }, options);
  return {
    ...(isWholeFirst && replaying({ kind: 'set', value: after })),
    fields: fields ?? { was: digestOf(before), value: after },
    ...(options.apply && { applied: await digestsOf(after, secrets) }),
  };
}

/** `asked` are its author's options. Refuses if the change would no longer be the one that the request shows. */
export async function resume(
  { replay, fields, applied }: Deferred,
  asked: ChangeOptions,
  changes: DocumentChanges,
): Promise<{ change: ServerChange; options: ServerOptions }> {
  const options = { ...asked, applied };
  if (replay) {
    const now = await changes.rehearse(replay.change, { force: true }).catch((error: unknown) => {
      const problem = problemOf(error);
      // What it names is gone, or its time has passed.
      if (problem?.status !== 404 && problem?.status !== 400) throw error;
      if (!fields) throw refusal(409, `The request can no longer be carried out. ${problem.detail}`);
    });
    if (now && effectOf(now) === replay.effect) {
      return { change: replay.change, options: { ...options, ifRevisionId: now.revisionId } };
    }
  }
  if (!fields) throw overtaken('Someone has changed what it would replace');
  const change: ServerChange = { kind: 'edit', edit: (stored) => withFieldChanges(stored, fields) };
  // Like any rollback, it may bring back a field that nobody reads, and skips the policy.
  const asRollback = replay?.change.kind === 'rollback' && { add: true, immediate: !asksForRollout(asked) };
  return { change, options: { ...options, ...asRollback } };
}
