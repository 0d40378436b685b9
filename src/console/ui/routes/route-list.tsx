import type { VNode } from 'preact';
import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import { Empty } from '../components/feedback.js';
import { Icon } from '../components/icon.js';
import { Grid } from '../components/page.js';
import { useLive } from '../data/live.js';
import { type RouteRow, search } from '../data/route-rows.js';
import { counted, numeral } from '../data/text.js';
import { type OnAction, Row } from './row.js';

const PAGE_SIZE = 50;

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
