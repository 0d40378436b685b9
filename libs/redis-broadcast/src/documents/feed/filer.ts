import { Injectable } from '@nestjs/common';
import { coalesce } from '../../common/coalesce.js';
import { warnOf } from '../../common/contain.js';
import { Connection } from '../../stores/connection.js';
import { DocumentStore } from '../../stores/document-store.js';
import { type EventName, type EventTexts, FEED_KEPT_MS, FeedStore } from '../../stores/feed-store.js';
import { cutText } from './differences.js';
import type { DocumentEvent } from './types.js';

const LONGEST_TEXT = 1000;
const BATCH = 100;

/** Puts this process's events in the feed, in the order of the calls. */
@Injectable()
export class EventFiler {
  private readonly pending = new Set<Promise<unknown>>();
  private waiting: DocumentEvent[] = [];

  constructor(
    private readonly connection: Connection,
    private readonly feed: FeedStore,
    private readonly documents: DocumentStore,
  ) {}

  /** An event that is in the feed already is left as it is. Rejects if Redis fails. */
  file(events: readonly DocumentEvent[]): Promise<void> {
    // A revision that is written back after a loss may be older than all that the feed keeps.
    this.waiting.push(...events.filter(({ at }) => Date.now() - Date.parse(at) < FEED_KEPT_MS));
    return this.send();
  }

  /** Files the events of some notes in a document's outbox, and then removes the notes. */
  async fileNotes(key: string, noteIds: readonly string[], events: readonly DocumentEvent[]): Promise<void> {
    await this.file(events);
    await this.documents.dropNotes(key, noteIds);
  }

  /** For a filing that its caller does not wait for. `idle` does. */
  inBackground(key: string, filing: Promise<void>): void {
    const tracked = filing.catch(warnOf(`Filing an event of "${key}"`));
    this.pending.add(tracked);
    void tracked.then(() => this.pending.delete(tracked));
  }

  async idle(): Promise<void> {
    await Promise.all(this.pending);
  }

  private readonly send = coalesce(async () => {
    const events = this.waiting.map(toStored);
    this.waiting = [];
    for (let n = 0; n < events.length; n += BATCH) {
      await this.connection.retry(() => this.feed.file(events.slice(n, n + BATCH)));
    }
  });
}

/** A cause may quote the value, so a purge drops it with the diff. */
function toStored({ id, key, diff, isDiffCut, cause, ...rest }: DocumentEvent): EventName & EventTexts {
  const shorten = (_: string, part: unknown): unknown =>
    typeof part === 'string' ? cutText(part, LONGEST_TEXT) : part;
  const values = diff || cause ? JSON.stringify({ diff, isDiffCut, cause }, shorten) : undefined;
  return { id, key, text: JSON.stringify(rest, shorten), values };
}
