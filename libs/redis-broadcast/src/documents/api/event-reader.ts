import { Logger } from '@nestjs/common';
import { coalesce } from '../../common/coalesce.js';
import { contain, warnOf } from '../../common/contain.js';
import { BroadcastError } from '../../common/errors.js';
import { matchesGlob } from '../../common/glob.js';
import { refuseUnknown } from '../../common/options.js';
import { randomId } from '../../common/random-id.js';
import type { Subscription } from '../../common/subscription.js';
import type { EventName, FeedListing, FeedRange, PlacedEvent } from '../../stores/feed-store.js';
import { Secrets } from '../content/secrets/secrets.js';
import { filingMsOf } from '../feed/audit.js';
import type { DocumentEvent, EventPage, EventQuery, WatchEventsOptions } from '../feed/types.js';
import type { DocumentServices } from '../services.js';
import { operatorAccess } from './operator-access.js';

const MOST_EVENTS = 1000;

/** Reads and follows the feed. */
export class EventReader {
  constructor(private readonly services: DocumentServices) {}

  async page(query: EventQuery): Promise<EventPage> {
    const { isWanted, limit, range } = parseQuery(query);
    await this.services.filer.idle();
    const found: PlacedEvent[] = [];
    let listing = await this.list({ ...range, count: limit + 1 });
    const gap = listing.hasLost || listing.thinned.some(isWanted);
    // The feed lists only names, so that a document which changes often costs a reader of the others little.
    for (let count = limit + 1; ; count = MOST_EVENTS) {
      found.push(...listing.events.filter(({ key }) => isWanted(key)));
      const reached = listing.events.at(count - 1)?.place;
      if (found.length > limit || reached === undefined) break;
      const rest = range.newestFirst ? { below: reached } : { above: reached };
      listing = await this.list({ ...range, ...rest, count: MOST_EVENTS });
    }
    const [listed, more] = [found.slice(0, limit), found.length > limit];
    const events = await this.read(listed);
    const next = more || range.newestFirst ? (listed.at(-1)?.place ?? range.below ?? 0) : listing.last;
    return { events, next: String(next), more, gap: gap || events.length < listed.length };
  }

  async watch(
    keys: EventQuery['keys'],
    listener: (event: DocumentEvent) => unknown,
    options: WatchEventsOptions,
  ): Promise<Subscription> {
    refuseUnknown('watch', options, ['after', 'onGap']);
    parseQuery({ keys, after: options.after });
    if (typeof listener !== 'function') throw invalid('The listener of watch must be a function.');
    const { connection, subscriptions, feed, filer } = this.services;
    const { onGap = warnOfGap } = options;
    await filer.idle();
    let after = options.after ?? String((await this.list({ above: 0, count: 0 })).last);
    let isOpen = true;
    const catchUp = coalesce(async () => {
      for (let more = true; more && isOpen;) {
        const page = await this.page({ keys, after });
        if (page.gap) await contain('The onGap of a watch', onGap);
        for (const event of page.events) if (isOpen) await contain('A listener of events', () => listener(event));
        [after, more] = [page.next, page.more];
      }
    });
    const wake = (): void => void catchUp().catch(warnOf('Reading the feed'));
    const subscription = await subscriptions.subscribe('channel', feed.channel, wake);
    // A listener that takes long must not make the instance unhealthy, so the heartbeat does not wait.
    const stop = connection.everyHeartbeat(`feed:${randomId()}`, () => Promise.resolve(wake()));
    wake();
    return {
      unsubscribe: () => {
        isOpen = false;
        stop();
        return subscription.unsubscribe();
      },
    };
  }

  private async list(range: Omit<FeedRange, 'graceMs'>): Promise<FeedListing> {
    const { connection, feed, settings } = this.services;
    const look = (): Promise<FeedListing> =>
      connection.retry(() => feed.list({ ...range, graceMs: filingMsOf(settings.timing) }));
    const listing = await look();
    if (listing.overdue.length === 0) return listing;
    await Promise.all(listing.overdue.map((event) => this.recover(event).catch(warnOf('Filing an overdue event'))));
    return look();
  }

  /** Its writer has died, or its commit has failed and left no note. */
  private async recover(event: EventName): Promise<void> {
    const { access } = await operatorAccess(event.key, this.services, { sealed: true });
    await access.outbox.recover((id) => id.startsWith(event.id));
    await this.services.feed.withdraw([event]);
  }

  private async read(names: PlacedEvent[]): Promise<DocumentEvent[]> {
    if (names.length === 0) return [];
    const { connection, feed, documents } = this.services;
    const secretsOf = async (key: string): Promise<[string, Secrets]> => [
      key,
      Secrets.of({ paths: await documents.secrets(key), search: false }),
    ];
    const [stored, named] = await connection.retry(() =>
      Promise.all([feed.read(names), Promise.all([...new Set(names.map(({ key }) => key))].map(secretsOf))]),
    );
    const secrets = new Map(named);
    return names.flatMap(({ id, key }, n) => {
      const { text, values = '{}' } = stored[n] ?? {};
      if (text === undefined) return [];
      const event = { id, key, ...JSON.parse(text), ...JSON.parse(values) } as DocumentEvent;
      const diff = event.diff?.map((difference) => (secrets.get(key) ?? Secrets.NONE).maskSides(difference));
      return [{ ...event, ...(diff && { diff }) }];
    });
  }
}

const warnOfGap = (): void =>
  new Logger('RedisBroadcast').warn('A watch has missed events that the feed no longer has.');

const invalid = (message: string): BroadcastError => new BroadcastError('INVALID_OPTIONS', message);

function parseQuery(query: EventQuery): {
  isWanted: (key: string) => boolean;
  limit: number;
  range: Omit<FeedRange, 'graceMs' | 'count'>;
} {
  refuseUnknown('events', query, ['keys', 'since', 'after', 'limit', 'newestFirst']);
  const { keys = '*', since, after, limit = 100, newestFirst } = query;
  const globs: unknown[] = typeof keys === 'function' ? [] : [keys].flat();
  const sinceMs = since === undefined ? 0 : since?.getTime?.();
  if (!globs.every((glob) => typeof glob === 'string')) throw invalid('"keys" must be a text or a list of texts.');
  if (!Number.isFinite(sinceMs)) throw invalid('"since" must be a valid Date.');
  if (after !== undefined && !/^\d{1,16}$/.test(after))
    throw invalid('"after" must be the "next" of a page of events.');
  if (!Number.isInteger(limit) || limit < 1 || limit > MOST_EVENTS) {
    throw invalid(`"limit" must be a whole number from 1 to ${MOST_EVENTS}.`);
  }
  const [start, cursor] = [Math.max(sinceMs * 1000 - 1, 0), after === undefined ? undefined : Number(after)];
  const verdicts = new Map<string, boolean>();
  const matches = typeof keys === 'function' ? keys : (key: string) => globs.some((glob) => matchesGlob(glob, key));
  const isWanted = (key: string): boolean => {
    if (!verdicts.has(key)) verdicts.set(key, matches(key));
    return verdicts.get(key) === true;
  };
  const range = newestFirst
    ? { above: start, below: cursor, newestFirst }
    : { above: Math.max(start, cursor ?? 0), seen: cursor };
  return { isWanted, limit, range };
}
