import { diffLines } from 'diff';
import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { RouteDiff } from '../../../route-store/route-diff.js';
import { numeral, toYaml } from '../data/text.js';

const ROUTES_AT_A_TIME = 20;
const CONTEXT_LINES = 4;
const LONGEST_DIFF_MS = 200;

function folded(unchanged: VNode[]): VNode[] {
  const hidden = unchanged.length - 2 * CONTEXT_LINES;
  if (hidden < 3) return unchanged;
  return unchanged.toSpliced(CONTEXT_LINES, hidden, <span class="fold">{numeral(hidden)} unchanged lines</span>);
}

interface TextDiffProps {
  title: string;
  tag?: string;
  before: string;
  after: string;
}

export function TextDiff({ title, tag, before, after }: TextDiffProps): VNode {
  const parts = useMemo(
    () => diffLines(before, after, { timeout: LONGEST_DIFF_MS }) ?? [...diffLines(before, ''), ...diffLines('', after)],
    [before, after],
  );
  return (
    <figure class="diff">
      <figcaption>
        <strong>{title}</strong>
        {tag && <span class="tag">{tag}</span>}
      </figcaption>
      <div>
        {parts.flatMap(({ added, removed, value }) => {
          const Line = added ? 'ins' : removed ? 'del' : 'span';
          const lines = value
            .replace(/\n$/, '')
            .split('\n')
            .map((line) => <Line>{line}</Line>);
          return Line === 'span' && parts.length > 1 ? folded(lines) : lines;
        })}
      </div>
    </figure>
  );
}

export const isEmptyDiff = ({ added, changed, removed, reordered }: RouteDiff): boolean =>
  added.length + changed.length + removed.length === 0 && !reordered;

/** How two route tables differ, route by route. */
export function TableDiff({ diff }: { diff: RouteDiff }): VNode {
  const [shown, setShown] = useState(ROUTES_AT_A_TIME);
  const kinds = (['removed', 'changed', 'added'] as const).filter((kind) => diff[kind].length > 0);
  const routes = useMemo<{ id: string; kind: string; before?: unknown; after?: unknown }[]>(
    () => kinds.flatMap((kind) => diff[kind].map((route) => ({ ...route, kind }))),
    [diff],
  );
  return (
    <div class="stack">
      {isEmptyDiff(diff) && <p class="muted">No route differs.</p>}
      {routes.length > 1 && (
        <p class="muted">{kinds.map((kind) => `${numeral(diff[kind].length)} ${kind}`).join(', ')}</p>
      )}
      {diff.reordered && (
        <p>
          The routes are listed in another order, which decides between those of equal <code>order</code>.
        </p>
      )}
      {routes.slice(0, shown).map(({ id, kind, before, after }) => (
        <TextDiff key={id} title={id} tag={kind} before={toYaml(before)} after={toYaml(after)} />
      ))}
      {routes.length > shown && (
        <button type="button" onClick={() => setShown(shown + ROUTES_AT_A_TIME)}>
          Show more ({numeral(routes.length - shown)} left)
        </button>
      )}
    </div>
  );
}
