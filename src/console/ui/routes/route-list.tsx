import type { VNode } from 'preact';
import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import { Badge, Empty } from '../components/feedback.js';
import { Icon } from '../components/icon.js';
import { Grid } from '../components/page.js';
import { useLive } from '../data/live.js';
import { type RouteRow, search } from '../data/route-rows.js';
import { counted, numeral } from '../data/text.js';
import type { RowAction } from './route-dialog.js';

const PAGE_SIZE = 50;

type OnAction = (action: RowAction, row: RouteRow) => void;

const Steps = ({ steps, none }: { steps: string[]; none: string }): VNode => (
  <div class="chips">
    {steps.length === 0 && <span class="muted">{none}</span>}
    {steps.map((step) => (
      <code title={step}>{step}</code>
    ))}
  </div>
);

function Row({ row, onAction }: { row: RouteRow; onAction: OnAction }): VNode {
  const { writable, status } = useLive();
  const name = row.id ?? `#${row.position}`;
  const editable = writable && row.id !== undefined;
  const invalid = status.data?.routes.errors.some((error) => error.startsWith(`route "${name}"`));
  return (
    <tr class={row.enabled ? undefined : 'disabled'}>
      <th scope="row">
        <button class="link" onClick={() => onAction(editable ? 'edit' : 'view', row)}>
          {name}
        </button>
        {!row.enabled && <Badge tone="off">Disabled</Badge>}
        {invalid && <Badge tone="bad">Invalid</Badge>}
        {row.order !== 0 && <small>order {row.order}</small>}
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
                onClick={() => onAction('toggle', row)}
              />
              <button
                class="quiet square"
                aria-label={`Edit ${name}`}
                title="Edit"
                onClick={() => onAction('edit', row)}
              >
                <Icon name="edit" />
              </button>
              <button
                class="quiet square"
                aria-label={`Delete ${name}`}
                title="Delete"
                onClick={() => onAction('delete', row)}
              >
                <Icon name="trash" />
              </button>
            </div>
          )}
        </td>
      )}
    </tr>
  );
}

interface ListProps {
  rows: RouteRow[];
  initialQuery: string;
  onAction: OnAction;
}

/** Searches all of the routes, and draws one page of them. */
export function RouteList({ rows, initialQuery, onAction }: ListProps): VNode {
  const { writable } = useLive();
  const [{ query, page: wantedPage }, show] = useState({ query: initialQuery, page: 0 });
  const found = useMemo(() => search(rows, query.trim()), [rows, query]);
  const pages = Math.ceil(found.length / PAGE_SIZE);
  const page = Math.min(wantedPage, pages - 1);
  const input = useRef<HTMLInputElement>(null);

  useEffect(() => {
    const focusOnSlash = (event: KeyboardEvent): void => {
      if (event.key !== '/' || (event.target as Element).closest('input, dialog')) return;
      event.preventDefault();
      input.current?.select();
    };
    addEventListener('keydown', focusOnSlash);
    return () => removeEventListener('keydown', focusOnSlash);
  }, []);

  const turn = (label: string, to: number): VNode => {
    const exists = to >= 0 && to < pages;
    return (
      <button aria-disabled={!exists} onClick={() => exists && show({ query, page: to })}>
        {label}
      </button>
    );
  };

  return (
    <div class="card">
      <div class="toolbar">
        <label class="search">
          <Icon name="search" />
          <input
            ref={input}
            type="search"
            aria-label="Search routes"
            placeholder="Search by id, path, host or upstream"
            spellcheck={false}
            value={query}
            onInput={(event) => show({ query: event.currentTarget.value, page: 0 })}
          />
          {!query && <kbd aria-hidden="true">/</kbd>}
        </label>
        <p class="muted" role="status">
          {query && `${numeral(found.length)} of `}
          {counted(rows.length, 'route')}
          {pages > 1 && `, page ${page + 1} of ${numeral(pages)}`}
        </p>
        {pages > 1 && (
          <nav class="pager" aria-label="Pages">
            {turn('Previous', page - 1)}
            {turn('Next', page + 1)}
          </nav>
        )}
      </div>
      {found.length === 0 ? (
        <Empty icon="search" title="No route has these words">
          <p>To see which route takes a given URL, use the tester.</p>
        </Empty>
      ) : (
        <Grid
          label="Routes"
          class="routes"
          columns={['Route', 'Matches', 'Filters', 'Upstream', ...(writable ? ['Actions'] : [])]}
        >
          {found.slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE).map((row) => (
            <Row key={row.position} row={row} onAction={onAction} />
          ))}
        </Grid>
      )}
    </div>
  );
}
