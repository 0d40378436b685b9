import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import { counted, numeral } from '../../contract/words.js';
import { amendPlace } from '../data/place.js';
import { Empty } from './feedback.js';
import { Icon } from './icon.js';

const PAGE_SIZE = 50;

export interface Searchable {
  id?: string;
  /** All that a search looks at, in lower case. */
  words: string;
}

/** The rows that have every word of the query. One whose id is the query comes first. */
function search<Row extends Searchable>(rows: Row[], query: string): Row[] {
  const terms = query.toLowerCase().split(/\s+/);
  const found = rows.filter(({ words }) => terms.every((term) => words.includes(term)));
  return [...found.filter(({ id }) => id === query), ...found.filter(({ id }) => id !== query)];
}

/** Edits the `q` of the address. */
export function SearchBox({ label, placeholder, query }: Record<'label' | 'placeholder' | 'query', string>): VNode {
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

  return (
    <label class="search">
      <Icon name="search" />
      <input
        ref={input}
        type="search"
        aria-label={label}
        placeholder={placeholder}
        spellcheck={false}
        value={query}
        onInput={(event) => amendPlace({ q: event.currentTarget.value })}
      />
      {!query && <kbd aria-hidden="true">/</kbd>}
    </label>
  );
}

/** It keeps the focus when there is no such page. */
export const PageButton = ({ label, onTurn }: { label: string; onTurn?: () => void }): VNode => (
  <button aria-disabled={!onTurn} onClick={onTurn}>
    {label}
  </button>
);

interface ListProps<Row> {
  rows: Row[];
  /** The `q` of the address. */
  query?: string;
  noun: string;
  placeholder: string;
  /** What to try when nothing is found. */
  hint?: string;
  children: (page: Row[]) => ComponentChildren;
}

/** Searches all of the rows, and draws one page of them. */
export function SearchList<Row extends Searchable>(props: ListProps<Row>): VNode {
  const { rows, query = '', noun, placeholder, hint, children } = props;
  const [turned, turnTo] = useState({ query, page: 0 });
  const found = useMemo(() => search(rows, query.trim()), [rows, query]);
  const pages = Math.ceil(found.length / PAGE_SIZE);
  const page = turned.query === query ? Math.min(turned.page, pages - 1) : 0;

  const turn = (label: string, to: number): VNode => (
    <PageButton label={label} onTurn={to >= 0 && to < pages ? () => turnTo({ query, page: to }) : undefined} />
  );

  return (
    <div class="card">
      <div class="toolbar">
        <SearchBox label={`Search ${noun}s`} placeholder={placeholder} query={query} />
        <p class="muted" role="status">
          {query && `${numeral(found.length)} of `}
          {counted(rows.length, noun)}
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
        <Empty icon="search" title={`No ${noun} has these words`}>
          {hint && <p>{hint}</p>}
        </Empty>
      ) : (
        children(found.slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE))
      )}
    </div>
  );
}
