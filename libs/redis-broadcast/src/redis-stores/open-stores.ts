import type { HealthState } from '../common/health-state.js';
import { CommandConnection } from '../redis/command-connection.js';
import type { RedisConnection } from '../redis/connection.js';
import { OneTimeCommands } from '../redis/one-time-commands.js';
import { Servers } from '../redis/servers.js';
import { Subscriber } from '../redis/subscriber.js';
import type { Settings } from '../settings/settings.js';
import type { Stores } from '../stores/stores.js';
import { RedisDocumentStore } from './document-store.js';
import { RedisFeedStore } from './feed-store.js';
import { RedisFleetStore } from './fleet-store.js';
import { RedisJobStore } from './job-store.js';
import { RedisKeyEvents } from './key-events.js';
import { RedisLogStore } from './log-store.js';
import { RedisPubSub } from './pubsub.js';
import { RedisRolloutStore } from './rollout-store.js';
import { WriteCheck } from './write-check.js';

/** The stores, and the connection that the app may borrow. */
export interface Backend extends Stores {
  redis: RedisConnection;
}

/** Waits for the first attempt to connect, and throws only if the options can never work. */
export async function openRedisStores(settings: Settings, health: HealthState): Promise<Backend> {
  const connection = await new CommandConnection(settings, health).open();
  const subscriptions = new Subscriber({
    dial: () => connection.dial(settings.channelKey('log')),
    timing: settings.timing,
    onState: (cause) => health.report('subscriptions', cause),
  });
  // With no link to wait for, the boot goes on while the subscriber keeps trying.
  const opening = subscriptions.open();
  const writes = new WriteCheck(settings, connection, health);
  await Promise.all([connection.connected && opening, writes.start()]);

  const [commands, servers] = [new OneTimeCommands(connection), new Servers(connection)];
  return {
    redis: connection,
    connection,
    subscriptions,
    log: new RedisLogStore(settings, connection, writes),
    fleet: new RedisFleetStore(settings, connection),
    documents: new RedisDocumentStore(settings, connection, servers),
    rollouts: new RedisRolloutStore(settings, connection),
    feed: new RedisFeedStore(settings, connection),
    jobs: new RedisJobStore(settings, connection, commands),
    pubsub: new RedisPubSub(settings, connection, commands, servers),
    keyEvents: new RedisKeyEvents(settings, connection, subscriptions, servers, health),
  };
}
