import type { HealthState } from '../common/health-state.js';
import type { Backend } from '../redis-stores/open-stores.js';
import type { Settings } from '../settings/settings.js';
import { MemoryConnection } from './memory-connection.js';
import { MemoryDocumentStore } from './memory-documents.js';
import { MemoryFeedStore } from './memory-feed.js';
import { MemoryFleetStore } from './memory-fleet.js';
import { MemoryJobStore } from './memory-jobs.js';
import { MemoryLogStore } from './memory-log.js';
import { memoryKeyEvents, memoryPubSub, MemorySubscriptions } from './memory-pubsub.js';
import { MemoryRolloutStore } from './memory-rollouts.js';
import { MemoryServer } from './memory-server.js';
import type { Records } from './records.js';

export interface MemoryBackend extends Backend {
  subscriptions: MemorySubscriptions;
  documents: MemoryDocumentStore;
  jobs: MemoryJobStore;
}

/**
 * Every store in memory, for one instance. `onBroadcast` sees the text of each message that it puts in the log. Instances
 * on one `server` share all but their queues of jobs.
 */
export function memoryStores(
  settings: Settings,
  health: HealthState,
  records: Records,
  onBroadcast?: (text: string) => void,
  server = new MemoryServer(),
): MemoryBackend {
  const { data } = server;
  const connection = new MemoryConnection(settings, health);
  const subscriptions = new MemorySubscriptions(server.subscriptions);
  const rollouts = new MemoryRolloutStore(settings, subscriptions, data.rollouts);
  const publish = (text: string): number => {
    onBroadcast?.(text);
    return subscriptions.deliver(settings.channel, Buffer.from(text));
  };
  return {
    redis: connection,
    connection,
    subscriptions,
    log: new MemoryLogStore(settings, publish, data.logs),
    fleet: new MemoryFleetStore(settings, subscriptions, data.fleets),
    documents: new MemoryDocumentStore(settings, subscriptions, rollouts, data.documents),
    rollouts,
    feed: new MemoryFeedStore(subscriptions, data.feeds),
    jobs: new MemoryJobStore(records),
    pubsub: memoryPubSub(subscriptions, records, settings),
    keyEvents: memoryKeyEvents(subscriptions),
  };
}
