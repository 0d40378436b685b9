// The route table, as the shared views and dialogs take it.
import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { type Draft, linkTo, numeral, type Subject, TextDiff, toYaml, useFirstFew, useMayWrite } from '#admin/console';
import { isEmptyDiff, rollbackTo, type RouteChange } from '../../../admin/clients/gateway-client.js';
import type { RoutePreview } from '../../../admin/named-documents.js';
import type { RouteDiff } from '../../../route-store/route-diff.js';
import { gateway } from '../data/api.js';
import { useLive } from '../data/live.js';

/** How two route tables differ, route by route. */
function TableDiff({ diff }: { diff: RouteDiff }): VNode {
  const kinds = (['removed', 'changed', 'added'] as const).filter((kind) => diff[kind].length > 0);
  const routes = useMemo<{ id: string; kind: string; before?: unknown; after?: unknown }[]>(
    () => kinds.flatMap((kind) => diff[kind].map((route) => ({ ...route, kind }))),
    [diff],
  );
  const [shown, more] = useFirstFew(routes);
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
      {diff.settings?.map(({ name, before, after }) => (
        <TextDiff key={`setting ${name}`} title={name} tag="changed" before={toYaml(before)} after={toYaml(after)} />
      ))}
      {!!diff.discovery?.opened.length && <p>Discovery opens {diff.discovery.opened.join(', ')}.</p>}
      {!!diff.discovery?.closed.length && <p>Discovery closes {diff.discovery.closed.join(', ')}.</p>}
      {shown.map(({ id, kind, before, after }) => (
        <TextDiff key={id} title={id} tag={kind} before={toYaml(before)} after={toYaml(after)} />
      ))}
      {more}
    </div>
  );
}

export async function draftOf(change: RouteChange, ifRevisionId?: string): Promise<Draft & { preview: RoutePreview }> {
  const preview = await gateway.preview(change, { ifRevisionId });
  const { revision, revisionId, diff, warnings, needsApproval } = preview;
  return {
    revision,
    revisionId,
    warnings,
    needsApproval,
    preview,
    diff: <TableDiff diff={diff} />,
    isEmpty: isEmptyDiff(diff),
    save: (options) => gateway.change(change, { ...options, ifRevisionId: revisionId }),
  };
}

/** For a change that replaces the whole table. */
export async function draftOfTable(change: RouteChange): Promise<Draft> {
  const draft = await draftOf(change);
  const { diff, after } = draft.preview;
  if (diff.removed.length === 0 || after.routes > diff.added.length) return draft;
  const effect = after.discovery ? 'Only those from discovery stay.' : 'Every request will get 404.';
  const danger =
    after.routes > 0
      ? { title: 'This removes every route that is there now, and adds others' }
      : { title: `This removes every route. ${effect}`, verb: 'Remove all routes' };
  return { ...draft, danger };
}

export function useRoutes(): Subject {
  const { status, fleet, revisionId, poll } = useLive();
  return {
    name: 'the routes',
    api: gateway.revisions('routes'),
    revisionId,
    holders: fleet?.instances,
    poll,
    writable: useMayWrite() && !!status.data && !status.data.readOnlyReason,
    policy: status.data?.policy,
    link: (view, revision) => linkTo(view, { revision }),
    diffOf: async (id) => {
      const { diff } = await gateway.revision(id, { diffOnly: true });
      return diff && <TableDiff diff={diff} />;
    },
    draftRollback: (id) => draftOfTable(rollbackTo(id)),
  };
}
