import type { VNode } from 'preact';
import type { Preview } from '../../../route-store/route-editor.js';
import { Await, Notice } from '../components/feedback.js';
import { Ago } from '../components/time.js';
import { api } from '../data/api.js';
import { useLoad } from '../data/requests.js';
import { toYaml } from '../data/text.js';
import { isEmptyDiff } from './diff.js';

const MOST_LISTED = 5;

/** What the user had before them when they began a change. */
export interface Seen {
  revisionId: string;
  /** Set if the change is to one route. It has no definition if the route did not exist. */
  route?: { id: string; definition?: unknown };
}

/** What others did to the very route that is being changed, if anything. */
export function theirEdit(
  { route }: Seen,
  { diff }: Preview,
): { title: string; before: string; after: string } | undefined {
  if (!route || isEmptyDiff(diff)) return undefined;
  const current = [...diff.changed, ...diff.removed].find(({ id }) => id === route.id)?.before;
  const [before, after] = [toYaml(route.definition), toYaml(current)];
  return before === after ? undefined : { title: route.id, before, after };
}

/** Says who has changed the table since the revision `since`, and how. */
export function Conflict({ since, now }: { since: string; now: string }): VNode {
  const history = useLoad(api.revisions, [now]);
  return (
    <Notice tone="warn" title="Someone else saved first">
      <p>Your change has not been saved. This is what happened in the meantime:</p>
      <Await loaded={history} what="the history">
        {(revisions) => {
          const seen = revisions.findIndex(({ id }) => id === since);
          const newer = seen < 0 ? revisions : revisions.slice(0, seen);
          return (
            <ul class="bullets">
              {newer.slice(0, MOST_LISTED).map(({ revision, by, at, summary }) => (
                <li>
                  Revision {revision} by {by}, <Ago at={at} />: {summary}
                </li>
              ))}
              {newer.length > MOST_LISTED && <li>{newer.length - MOST_LISTED} more, listed under History</li>}
            </ul>
          );
        }}
      </Await>
    </Notice>
  );
}
