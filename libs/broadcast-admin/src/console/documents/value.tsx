import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { DocumentApi, DocumentValue } from '../../contract/api.js';
import { excerptOf } from '../../contract/values/excerpt.js';
import { hasMask } from '../../contract/values/secrets.js';
import { toYaml } from '../../contract/text/write.js';
import { EditDialog } from '../changes/edit-dialog.js';
import { type AppForm, formsOf } from '../changes/form/app-forms.js';
import { replacing, type Versioned } from '../changes/proposals.js';
import { ReviewDialog } from '../changes/review-dialog.js';
import { Empty, Failure } from '../components/feedback.js';
import { Icon } from '../components/icon.js';
import { useAction } from '../data/requests.js';
import type { Subject } from '../data/subject.js';
import { draftOf, editableOf, readForEditing, versionOf } from './drafts.js';

const MOST_MEMBERS = 5000;

export function StoredValue({ stored }: { stored?: DocumentValue }): VNode {
  const { value, revision } = stored ?? {};
  const hasSecrets = useMemo(() => hasMask(value), [value]);
  const [showsAll, setShowsAll] = useState(false);
  const { text, isCut } = useMemo(() => {
    const { excerpt, isCut } = excerptOf(value, showsAll ? Infinity : MOST_MEMBERS);
    return { text: toYaml(excerpt), isCut };
  }, [value, showsAll]);
  if (value === undefined) return <Empty icon="documents" title="There is no value" />;
  return (
    <>
      <header>
        <h2>{revision ? `Revision ${revision}` : 'Initial value'}</h2>
        <small>
          {revision === 0 && 'Nothing is stored yet. '}
          {hasSecrets && 'Secrets are masked. Leave a mask as it is to keep the secret.'}
        </small>
      </header>
      <pre class="value" tabIndex={0} aria-label="Value">
        {text}
      </pre>
      {isCut && (
        <p class="padded muted">
          The value is large, and this is only its start. <button onClick={() => setShowsAll(true)}>Show all</button>
        </p>
      )}
    </>
  );
}

/** What a view with more to say about one document puts in place of the usual. */
export interface EditorSetup {
  /** Of the button, and of the text. */
  action?: string;
  label?: string;
  /** The text to start from while the value is empty. */
  example?: string;
}

interface ActionsProps extends EditorSetup {
  subject: Subject;
  api: DocumentApi;
  isStored: boolean;
}

export function ValueActions({ subject, api, isStored, action = 'Edit', label, example }: ActionsProps): VNode {
  const editable = editableOf(api);
  const [editing, edit] = useState<{ base: Versioned; forms: AppForm[] }>();
  const [isDeleting, setDeleting] = useState(false);
  const open = useAction(async () => {
    const { stored, definitions } = await readForEditing(api);
    edit({ base: versionOf(stored), forms: formsOf(definitions, ({ defaults }) => defaults) });
  });
  return (
    <>
      <div class="actions">
        {subject.isDeletable && isStored && (
          <button class="quiet" onClick={() => setDeleting(true)}>
            <Icon name="trash" />
            Delete
          </button>
        )}
        <button class="primary" aria-busy={open.busy} onClick={open.run}>
          <Icon name="edit" />
          {action}
        </button>
      </div>
      {open.error && <Failure title="Cannot open the editor" error={open.error} />}
      {editing && (
        <EditDialog
          title={`Edit ${subject.name}`}
          label={label ?? 'Value (YAML)'}
          subject={subject}
          editable={editable}
          {...editing}
          example={Object.keys(editing.base.value ?? {}).length === 0 ? example : undefined}
          onClose={() => edit(undefined)}
        />
      )}
      {isDeleting && (
        <ReviewDialog
          title={`Delete ${subject.name}`}
          verb="Delete"
          subject={subject}
          propose={replacing(() => draftOf(api, { kind: 'delete' }), subject.revisionId)}
          staging="never"
          onCancel={() => setDeleting(false)}
          onDone={() => setDeleting(false)}
        />
      )}
    </>
  );
}
