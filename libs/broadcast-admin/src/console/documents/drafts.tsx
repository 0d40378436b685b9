// A document of the admin API, as the shared dialogs take it.
import type { Change, ChangeOptions, DocumentApi, DocumentValue } from '../../contract/api.js';
import { readOrInitial } from '../../contract/initial.js';
import { ignoreMissing } from '../../contract/problem.js';
import { describeCheck } from '../../contract/words.js';
import { Differences } from '../changes/diff.js';
import type { Editable, Versioned } from '../changes/proposals.js';
import type { Draft } from '../data/subject.js';

export async function draftOf(api: DocumentApi, change: Change, own: ChangeOptions = {}): Promise<Draft> {
  const { revision, revisionId, diff, warnings, instances } = await api.preview(change, own);
  const isDeletion = diff.some(
    ({ path, after, ofOverride }) => path.length === 0 && after === undefined && !ofOverride,
  );
  return {
    revision,
    revisionId,
    warnings,
    diff: <Differences diff={diff} />,
    isEmpty: diff.length === 0,
    note: describeCheck(instances),
    danger: isDeletion
      ? { title: 'This removes the document. Its holders go back to their initial value.', verb: 'Delete' }
      : undefined,
    save: (options) => api.change(change, { ...own, ...options, ifRevisionId: revisionId }),
  };
}

export const versionOf = ({ value, revisionId = '0' }: Partial<DocumentValue> = {}): Versioned => ({
  value,
  revisionId,
});

export const editableOf = (api: DocumentApi): Editable => ({
  read: () => readOrInitial(api).catch(ignoreMissing).then(versionOf),
  draft: (value, { revisionId }, add) =>
    draftOf(api, { kind: 'set', value }, { ifRevisionId: revisionId, edit: true, add }),
});
