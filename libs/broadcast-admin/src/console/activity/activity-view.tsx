import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { EventsPage } from '../../contract/api.js';
import { Await, Empty } from '../components/feedback.js';
import { Page } from '../components/page.js';
import { PageButton, SearchBox } from '../components/search-list.js';
import { admin, LIST_TIMING } from '../data/api.js';
import type { Place } from '../data/place.js';
import { useLoad } from '../data/requests.js';
import type { View } from '../shell/shell.js';
import { EventItem } from './event-item.js';

const PAGE_SIZE = 50;
const TYPING_PAUSE_MS = 200;

/** Each word is a glob, or else a part of a key. */
function globsIn(query: string): string[] | undefined {
  const words = query.split(/[\s,]+/).filter(Boolean);
  return words.length > 0 ? words.map((word) => (/[*?]/.test(word) ? word : `*${word}*`)) : undefined;
}

const Events = ({ page: { events, gap }, isNarrowed }: { page: EventsPage; isNarrowed: boolean }): VNode => (
  <>
    {events.length === 0 ? (
      <Empty icon="activity" title={isNarrowed ? 'No event is about such a document' : 'Nothing has happened yet'} />
    ) : (
      <ol class="items" aria-label="Events">
        {events.map((event) => (
          <EventItem key={`${event.key} ${event.id}`} event={event} />
        ))}
      </ol>
    )}
    {gap && <p class="note">This list is not complete: some events are no longer kept, or were lost with Redis.</p>}
  </>
);

function Activity({ params: { q: query = '' } }: Place): VNode {
  // Where each page after the first begins.
  const [turned, turnTo] = useState({ query, starts: [] as string[] });
  const starts = turned.query === query ? turned.starts : [];
  const after = starts.at(-1);
  const page = useLoad(
    () => admin.events({ keys: globsIn(query), after, limit: PAGE_SIZE, newestFirst: true }),
    [query, after],
    { ...(!after && LIST_TIMING), delayMs: query && !after ? TYPING_PAUSE_MS : 0 },
  );
  const next = page.data?.more && !page.pending && !page.error ? page.data.next : undefined;
  return (
    <Page title="Activity" lead="What has happened to any document, the newest first.">
      <div class="card">
        <div class="toolbar">
          <SearchBox label="Search by document" placeholder="Search by document, or tenant:*" query={query} />
          <p class="muted" role="status">
            {after && `Page ${starts.length + 1}`}
          </p>
          {(after || page.data?.more) && (
            <nav class="pager" aria-label="Pages">
              <PageButton
                label="Newer"
                onTurn={after ? () => turnTo({ query, starts: starts.slice(0, -1) }) : undefined}
              />
              <PageButton
                label="Older"
                onTurn={next ? () => turnTo({ query, starts: [...starts, next] }) : undefined}
              />
            </nav>
          )}
        </div>
        <Await loaded={page} what="the activity">
          {(shown) => <Events page={shown} isNarrowed={!!query} />}
        </Await>
      </div>
    </Page>
  );
}

export const ACTIVITY_VIEW: View = { name: 'activity', title: 'Activity', icon: 'activity', Content: Activity };
