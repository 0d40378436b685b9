import type { EventName, EventTexts, FeedListing, FeedRange, FeedStore, PlacedEvent } from '../stores/feed-store.js';
import { spellName } from '../stores/feed-store.js';
import type { MemorySubscriptions } from './memory-pubsub.js';

export class StoredFeed {
  /** By name, in order. */
  readonly events = new Map<string, PlacedEvent & EventTexts>();
  readonly announced = new Map<string, EventName & { at: number }>();
  last = 0;
}

/** The feed in memory. It keeps every event. */
export class MemoryFeedStore implements FeedStore {
  readonly channel = 'document-feed';

  constructor(
    private readonly subscriptions: MemorySubscriptions,
    private readonly feeds: Map<string, StoredFeed>,
  ) {}

  file(events: readonly (EventName & EventTexts)[]): Promise<void> {
    const { feed } = this;
    for (const event of events) {
      feed.announced.delete(spellName(event));
      if (feed.events.has(spellName(event))) continue;
      feed.last = Math.max(feed.last + 1, Math.floor(Date.now()) * 1000);
      feed.events.set(spellName(event), { ...event, place: feed.last });
    }
    return Promise.resolve(void this.subscriptions.deliver(this.channel, Buffer.alloc(0)));
  }

  announce(event: EventName): Promise<void> {
    return Promise.resolve(void this.feed.announced.set(spellName(event), { ...event, at: Date.now() }));
  }

  withdraw(events: readonly EventName[]): Promise<void> {
    return Promise.resolve(events.forEach((event) => this.feed.announced.delete(spellName(event))));
  }

  list({ above, below = Infinity, count, newestFirst, seen, graceMs }: FeedRange): Promise<FeedListing> {
    const { announced, last } = this.feed;
    const all = Array.from(this.feed.events.values(), ({ id, key, place }) => ({ id, key, place }));
    const within = all.filter(({ place }) => place > above && place < below);
    return Promise.resolve({
      events: (newestFirst ? within.reverse() : within).slice(0, count),
      last,
      hasLost: Boolean(seen) && !all.some(({ place }) => place === seen),
      thinned: [],
      overdue: [...announced.values()]
        .filter(({ at }) => at <= Date.now() - graceMs)
        .map(({ id, key }) => ({ id, key })),
    });
  }

  read(events: readonly EventName[]): Promise<(EventTexts | undefined)[]> {
    const found = events.map((event) => this.feed.events.get(spellName(event)));
    return Promise.resolve(found.map((event) => event && { text: event.text, values: event.values }));
  }

  dropValues(key: string): Promise<void> {
    for (const event of this.feed.events.values()) if (event.key === key) event.values = undefined;
    return Promise.resolve();
  }

  private get feed(): StoredFeed {
    const feed = this.feeds.get(this.channel) ?? new StoredFeed();
    this.feeds.set(this.channel, feed);
    return feed;
  }
}
