import type { DocumentEvent } from 'nestjs-redis-broadcast';
import type { VNode } from 'preact';
import { isEcho } from '../../contract/event-words.js';
import { Await, Empty } from '../components/feedback.js';
import { admin, LIST_TIMING } from '../data/api.js';
import { linkTo } from '../data/place.js';
import { useLoad } from '../data/requests.js';
import { EventItem } from './event-item.js';

const MOST_READ = 40;
const MOST_SHOWN = 6;
/** So that a document which changes all the time leaves room for the others. */
const MOST_OF_ONE = 3;

function digestOf(events: DocumentEvent[]): DocumentEvent[] {
  const told = events.filter((event) => !isEcho(event));
  const varied = told.filter(({ key }, n) => told.slice(0, n).filter((each) => each.key === key).length < MOST_OF_ONE);
  return varied.slice(0, MOST_SHOWN);
}

export function RecentActivity(): VNode {
  const page = useLoad(() => admin.events({ limit: MOST_READ, newestFirst: true }), [], LIST_TIMING);
  return (
    <section class="card" aria-label="Recent changes">
      <header>
        <h2>Recent changes</h2>
        <a href={linkTo('activity')}>See all</a>
      </header>
      <Await loaded={page} what="the recent changes">
        {({ events }) =>
          events.length === 0 ? (
            <Empty icon="activity" title="No changes yet" />
          ) : (
            <ol class="items">
              {digestOf(events).map((event) => (
                <EventItem key={`${event.key} ${event.id}`} event={event} />
              ))}
            </ol>
          )
        }
      </Await>
    </section>
  );
}
