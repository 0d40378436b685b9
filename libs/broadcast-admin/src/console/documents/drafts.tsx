// A document of the admin API, as the shared dialogs take it.
import type { HolderDefinition, Override } from 'nestjs-redis-broadcast';
import type { Change, ChangeOptions, DocumentApi, DocumentValue } from '../../contract/api.js';
import { readOrInitial } from '../../contract/initial.js';
import { ignoreMissing } from '../../contract/problem.js';
import { diffValues } from '../../contract/values/diff.js';
import { formatPath, valueAt } from '../../contract/values/json.js';
import { describeCheck, describeTarget } from '../../contract/words.js';
import { Differences } from '../changes/diff.js';
import type { Editable, Versioned } from '../changes/proposals.js';
import type { Draft } from '../data/subject.js';
import { hasBegun } from '../overrides/timing.js';

const DELETING = { title: 'This removes the document. Its holders go back to their initial value.', verb: 'Delete' };
const DELETING_UNHELD = {
  title: 'No running instance holds this document, so none can object',
  detail:
    'The deletion is forced, and an app that has no initial value for it will fail to boot. The document leaves the list, ' +
    'but keeps its history. You can bring it back on this page, which Activity links to.',
  verb: 'Delete',
};
const RESTORING_UNHELD = {
  title: 'No running instance holds this document, so none can check the value',
  detail: 'It is stored unchecked, as a forced change.',
};

const isUnheld = async (api: DocumentApi): Promise<boolean> =>
  (await api.standing()).instances.every(({ status }) => status === 'lost');

export async function draftOf(api: DocumentApi, change: Change, own: ChangeOptions = {}): Promise<Draft> {
  // With nobody to check it, only force deletes a document or brings it back.
  const isForced = (change.kind === 'delete' || change.kind === 'rollback') && (await isUnheld(api));
  const preview = await api.preview(change, { ...own, force: isForced || undefined });
  const { revision, revisionId, diff, warnings, instances, needsApproval } = preview;
  const isDeletion = diff.some(
    ({ path, after, ofOverride }) => path.length === 0 && after === undefined && !ofOverride,
  );
  const ifUnheld = isDeletion ? DELETING_UNHELD : RESTORING_UNHELD;
  return {
    revision,
    revisionId,
    warnings,
    diff: <Differences diff={diff} />,
    isEmpty: diff.length === 0,
    note: describeCheck(instances),
    isDeletion,
    needsApproval,
    danger: isForced ? ifUnheld : isDeletion ? DELETING : undefined,
    save: async (options) => {
      // A holder that has started during the review gets its say.
      const force = (isForced && (await isUnheld(api))) || undefined;
      return api.change(change, { ...own, ...options, force, ifRevisionId: revisionId });
    },
  };
}

/** The stored value, and each sort of holder with the defaults that lie under it. */
export async function readForEditing(
  api: DocumentApi,
): Promise<{ stored?: DocumentValue; definitions: HolderDefinition[] }> {
  const [stored, { definitions = [] }] = await Promise.all([readOrInitial(api).catch(ignoreMissing), api.describe()]);
  return {
    stored,
    definitions: stored?.isWhole ? definitions.map(({ app, schema }) => ({ app, schema })) : definitions,
  };
}

export const versionOf = ({ value, revisionId = '0' }: Partial<DocumentValue> = {}): Versioned => ({
  value,
  revisionId,
});

/** The editor shows what is stored, which is not what an instance uses where an override is in force. */
function warningsAboutOverrides(overrides: readonly Override[], before: unknown, after: unknown): string[] {
  const inForce = overrides.filter(hasBegun);
  const changed = inForce.length > 0 ? diffValues(before, after).map(({ path }) => path) : [];
  return inForce.flatMap((override) => {
    const hidden = changed.find((path) => path.length > 0 && valueAt(override.values, path) !== undefined);
    return hidden
      ? `An override for ${describeTarget(override)} sets ${formatPath(hidden)} too, and wins over what is stored.`
      : [];
  });
}

export function editableOf(api: DocumentApi): Editable {
  let overrides: readonly Override[] = [];
  return {
    read: async () => {
      const stored = await readOrInitial(api).catch(ignoreMissing);
      overrides = stored?.overrides ?? [];
      return versionOf(stored);
    },
    draft: async (value, current, add) => {
      const draft = await draftOf(api, { kind: 'set', value }, { ifRevisionId: current.revisionId, edit: true, add });
      return { ...draft, warnings: [...draft.warnings, ...warningsAboutOverrides(overrides, current.value, value)] };
    },
  };
}
