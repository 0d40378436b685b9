import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { TextDiff } from '../changes/diff.js';
import { ReviewDialog } from '../changes/review-dialog.js';
import { Dialog } from '../components/dialog.js';
import { useLive } from '../data/live.js';
import type { RouteRow } from '../data/route-rows.js';
import { toYaml } from '../data/text.js';
import { DraftDialog } from './draft-dialog.js';

const EXAMPLE = `uri: http://localhost:8080
predicates:
  - Path=/example/**
filters:
  - StripPrefix=1
`;

export type RowAction = 'view' | 'edit' | 'toggle' | 'delete';

/** What the user set out to do, and on which revision. */
export type Intent = { revisionId: string } & ({ action: 'add' } | { action: RowAction; row: RouteRow });

interface Props {
  revisionId: string;
  onClose: () => void;
}

type RowProps = Props & { id: string; row: RouteRow };

function AddRoute({ revisionId, onClose }: Props): VNode {
  const [typed, setTyped] = useState('');
  const id = typed.trim();
  return (
    <DraftDialog
      title="Add route"
      label="Definition (YAML)"
      initial={EXAMPLE}
      path={id ? ['routes', id] : undefined}
      hint="Give the route an id"
      seen={{ revisionId, route: { id } }}
      objectTo={({ diff }) => (diff.added.length > 0 ? undefined : 'A route with this id exists. Choose another id.')}
      onClose={onClose}
    >
      <label class="field">
        Route id
        <input value={typed} autofocus spellcheck={false} onInput={(event) => setTyped(event.currentTarget.value)} />
      </label>
    </DraftDialog>
  );
}

const EditRoute = ({ id, row: { definition }, revisionId, onClose }: RowProps): VNode => (
  <DraftDialog
    title={`Edit ${id}`}
    label="Definition (YAML)"
    initial={toYaml(definition)}
    path={['routes', id]}
    seen={{ revisionId, route: { id, definition } }}
    onClose={onClose}
  />
);

function ToggleOrDelete({ id, row, revisionId, onClose, remove }: RowProps & { remove: boolean }): VNode {
  // A toggle starts from the newest definition, so that it does not take back an edit made in the meantime.
  const newest = useLive().table.data?.rows.find((other) => other.id === id) ?? row;
  const toggled = { ...(newest.definition as object), enabled: row.enabled ? false : undefined };
  const verb = remove ? 'Delete' : row.enabled ? 'Disable' : 'Enable';
  const path = ['routes', id];
  return (
    <ReviewDialog
      title={`${verb} ${id}`}
      verb={verb}
      change={remove ? { method: 'DELETE', path } : { method: 'PUT', path, body: toggled }}
      seen={{ revisionId, route: { id, definition: row.definition } }}
      onCancel={onClose}
      onDone={onClose}
    />
  );
}

function ViewRoute({ row, onClose }: { row: RouteRow; onClose: () => void }): VNode {
  const yaml = toYaml(row.definition);
  return (
    <Dialog
      title={row.id ?? `#${row.position}`}
      onClose={onClose}
      onSubmit={onClose}
      actions={<button autofocus>Done</button>}
    >
      <TextDiff title="Definition" tag="read-only" before={yaml} after={yaml} />
    </Dialog>
  );
}

export function RouteDialog({ intent, onClose }: { intent: Intent; onClose: () => void }): VNode {
  if (intent.action === 'add') return <AddRoute revisionId={intent.revisionId} onClose={onClose} />;
  const { action, row, revisionId } = intent;
  if (action === 'view' || row.id === undefined) return <ViewRoute row={row} onClose={onClose} />;
  const props = { id: row.id, row, revisionId, onClose };
  return action === 'edit' ? <EditRoute {...props} /> : <ToggleOrDelete {...props} remove={action === 'delete'} />;
}
