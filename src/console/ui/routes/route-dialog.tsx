import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Dialog, EditDialog, proposeEdit, ReviewDialog, TextDiff, toYaml, withMember } from '#admin/console';
import { nameOf, type RouteRow } from '../data/route-rows.js';
import { existingRoute, newRoute, parseRoute } from './editable-route.js';
import { useRoutes } from './subject.js';

const EXAMPLE = `uri: http://localhost:8080
predicates:
  - Path=/example/**
filters:
  - StripPrefix=1
`;

export type RowAction = 'view' | 'edit' | 'toggle' | 'delete';

/** What the user set out to do, and on which revision. */
export type Intent = { action: 'add' } | { action: RowAction; row: RouteRow; revisionId: string; among: RouteRow[] };

function AddRoute({ onClose }: { onClose: () => void }): VNode {
  const [typed, setTyped] = useState('');
  return (
    <EditDialog
      title="Add route"
      label="Definition (YAML)"
      subject={useRoutes()}
      editable={newRoute(typed.trim())}
      base={{ value: undefined, revisionId: '' }}
      example={EXAMPLE}
      parse={parseRoute}
      inputs={typed}
      onClose={onClose}
    >
      <label class="field">
        Route id
        <input value={typed} autofocus spellcheck={false} onInput={(event) => setTyped(event.currentTarget.value)} />
      </label>
    </EditDialog>
  );
}

function ViewRoute({ row, onClose }: { row: RouteRow; onClose: () => void }): VNode {
  const yaml = toYaml(row.definition);
  return (
    <Dialog title={nameOf(row)} onClose={onClose} onSubmit={onClose} actions={<button autofocus>Done</button>}>
      <TextDiff title="Definition" tag="read-only" before={yaml} after={yaml} />
    </Dialog>
  );
}

export function RouteDialog({ intent, onClose }: { intent: Intent; onClose: () => void }): VNode {
  const subject = useRoutes();
  if (intent.action === 'add') return <AddRoute onClose={onClose} />;
  const { action, row, revisionId, among } = intent;
  const { id, definition, enabled } = row;
  if (action === 'view' || id === undefined) return <ViewRoute row={row} onClose={onClose} />;

  const [editable, base] = [existingRoute(id, among), { value: definition, revisionId }];
  if (action === 'edit') {
    const props = { subject, editable, base, onClose };
    return <EditDialog title={`Edit ${id}`} label="Definition (YAML)" parse={parseRoute} {...props} />;
  }
  const verb = action === 'delete' ? 'Delete' : enabled ? 'Disable' : 'Enable';
  const wanted = action === 'delete' ? undefined : withMember(definition, ['enabled'], enabled ? false : undefined);
  return (
    <ReviewDialog
      title={`${verb} ${id}`}
      verb={verb}
      subject={subject}
      propose={() => proposeEdit(editable, base, wanted)}
      onCancel={onClose}
      onDone={onClose}
    />
  );
}
