import type { VNode } from 'preact';
import { Badge, Icon, type IconName } from '#admin/console';
import { nameOf, type RouteRow } from '../data/route-rows.js';
import type { RowAction } from './route-dialog.js';

interface RowProps {
  row: RouteRow;
  writable: boolean;
  onAction: (action: RowAction) => void;
}

const Steps = ({ steps, none }: { steps: string[]; none: string }): VNode => (
  <div class="chips">
    {steps.length === 0 && <span class="muted">{none}</span>}
    {steps.map((step) => (
      <code title={step}>{step}</code>
    ))}
  </div>
);

/** One route in the list, with what can be done to it. */
export function Row({ row, writable, onAction }: RowProps): VNode {
  const name = nameOf(row);
  const editable = writable && row.id !== undefined && !row.isDiscovered;
  const iconButton = (verb: string, icon: IconName, action: RowAction): VNode => (
    <button class="quiet square" aria-label={`${verb} ${name}`} title={verb} onClick={() => onAction(action)}>
      <Icon name={icon} />
    </button>
  );
  return (
    <tr class={row.enabled ? undefined : 'disabled'}>
      <th scope="row">
        <button class="link" onClick={() => onAction(editable ? 'edit' : 'view')}>
          {name}
        </button>
        {!row.enabled && <Badge tone="off">Disabled</Badge>}
        {row.isInvalid && <Badge tone="bad">Invalid</Badge>}
        {row.isDiscovered ? <small>from discovery</small> : row.order !== 0 && <small>order {row.order}</small>}
      </th>
      <td>
        <Steps steps={row.predicates} none="Every request" />
      </td>
      <td class="filters">
        <Steps steps={row.filters} none="" />
      </td>
      <td class="mono">{row.uri}</td>
      {writable && (
        <td>
          {editable && (
            <div class="row-actions">
              <button
                class="switch"
                role="switch"
                aria-checked={row.enabled}
                aria-label={`${name} enabled`}
                title={row.enabled ? 'Disable' : 'Enable'}
                onClick={() => onAction('toggle')}
              />
              {iconButton('Edit', 'edit', 'edit')}
              {iconButton('Delete', 'trash', 'delete')}
            </div>
          )}
        </td>
      )}
    </tr>
  );
}
