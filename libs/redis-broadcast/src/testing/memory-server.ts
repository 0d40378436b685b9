import type { StoredDocument } from './memory-documents.js';
import type { StoredFeed } from './memory-feed.js';
import type { StoredFleet } from './memory-fleet.js';
import type { StoredLog } from './memory-log.js';
import type { ChannelEntry } from './memory-pubsub.js';
import type { StoredRollouts } from './memory-rollouts.js';

/** What the memory stores of several instances share, as they would one Redis. */
export class MemoryServer {
  /** All that Redis would keep in keys. No store keeps any of it between calls. */
  readonly data = {
    /** By channel. */
    logs: new Map<string, StoredLog>(),
    fleets: new Map<string, StoredFleet>(),
    feeds: new Map<string, StoredFeed>(),
    /** By key. */
    documents: new Map<string, StoredDocument>(),
    rollouts: new Map<string, StoredRollouts>(),
  };
  readonly subscriptions = new Set<ChannelEntry>();
}
