/** The feed keeps events for this long, and within this much of Redis's memory. */
export const FEED_KEPT_MS = 30 * 24 * 3_600_000;
export const FEED_BYTES = 32 * 1024 * 1024;

/** Names one event. The id has no space. */
export interface EventName {
  id: string;
  key: string;
}

export const spellName = ({ id, key }: EventName): string => `${id} ${key}`;

/** The store reads neither text. They are apart so that a purge can drop the values alone. */
export interface EventTexts {
  text: string;
  values?: string;
}

/** Places grow, and are the store's time in microseconds or just above it. */
export interface PlacedEvent extends EventName {
  place: number;
}

export interface FeedRange {
  /** Neither bound is included. */
  above: number;
  below?: number;
  count: number;
  newestFirst?: boolean;
  /** A place at which the reader has seen an event. */
  seen?: number;
  /** How long a writer may take to file an event that it has announced. */
  graceMs: number;
}

export interface FeedListing {
  events: PlacedEvent[];
  /** The place of the newest event, or 0. */
  last: number;
  /** Events of any document may be missing above the lower bound: they have expired, or Redis has lost the one `seen`. */
  hasLost: boolean;
  /** The documents that have had events above the lower bound pushed out. */
  thinned: string[];
  /** Some announced events that are overdue. */
  overdue: EventName[];
}

/** What Redis spends on an event's entries in four collections. With its texts, that counts towards `FEED_BYTES`. */
export const EVENT_OVERHEAD_BYTES = 480;

/** The events of all documents, in the order of their filing. Each call is one attempt, and is safe to repeat. */
export abstract class FeedStore {
  /** Hears of each filing. */
  abstract readonly channel: string;

  /** Adds those that are not there. To make room, it drops the oldest events of whichever document has the most bytes. */
  abstract file(events: readonly (EventName & EventTexts)[]): Promise<void>;

  /** Says that an event may be on its way. Filing it, or `withdraw`, ends that. */
  abstract announce(event: EventName): Promise<void>;
  abstract withdraw(events: readonly EventName[]): Promise<void>;

  abstract list(range: FeedRange): Promise<FeedListing>;

  /** Gives nothing for an event that has been dropped. */
  abstract read(events: readonly EventName[]): Promise<(EventTexts | undefined)[]>;

  abstract dropValues(key: string): Promise<void>;
}
