import type { Connection } from './connection.js';
import type { DocumentStore } from './document-store.js';
import type { FeedStore } from './feed-store.js';
import type { FleetStore } from './fleet-store.js';
import type { JobStore } from './job-store.js';
import type { KeyEvents } from './key-events.js';
import type { LogStore } from './log-store.js';
import type { PubSub } from './pubsub.js';
import type { RolloutStore } from './rollout-store.js';
import type { Subscriptions } from './subscriptions.js';

/** All that the module asks of Redis. `redis-stores/` implements it on Redis, and `testing/` in memory. */
export interface Stores {
  connection: Connection;
  subscriptions: Subscriptions;
  log: LogStore;
  fleet: FleetStore;
  documents: DocumentStore;
  rollouts: RolloutStore;
  feed: FeedStore;
  jobs: JobStore;
  pubsub: PubSub;
  keyEvents: KeyEvents;
}
