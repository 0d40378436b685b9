import type { FactoryProvider, Type } from '@nestjs/common';
import { Dispatcher } from '../broadcast/dispatcher.js';
import { Wire } from '../broadcast/wire.js';
import { PubSub } from '../channels/pubsub.js';
import { Switchboard } from '../channels/switchboard.js';
import { ConfigStore } from '../documents/config-store.js';
import { hintName } from '../documents/live-document.js';
import { Answers } from '../fleet/answers.js';
import { Fleet } from '../fleet/fleet.js';
import { Presence } from '../fleet/presence.js';
import { Survey } from '../fleet/survey.js';
import { Notifications } from '../keyspace/notifications.js';
import { Log } from '../log/log.js';
import type { RedisBroadcastOptions } from '../options.js';
import { JobStore } from '../queue/job-store.js';
import { MODULE_OPTIONS_TOKEN } from '../redis-broadcast.module.js';
import { RedisConnection } from '../redis/connection.js';
import { Subscriber } from '../redis/subscriber.js';
import { Vitals } from '../redis/vitals.js';
import { Settings } from '../settings.js';
import { Activity, CountingDispatcher, CountingSwitchboard } from './activity.js';
import { MemoryConnection, type StandIn } from './memory-connection.js';
import { MemoryConfigStore } from './memory-documents.js';
import { memoryAnswers, memoryFleet, memoryPresence } from './memory-fleet.js';
import { MemoryJobStore } from './memory-jobs.js';
import { MemoryLog } from './memory-log.js';
import { memoryNotifications, memoryPubSub, MemorySubscriber } from './memory-pubsub.js';
import type { Records } from './records.js';

/** Never dialled. */
export const NO_REDIS = 'redis://localhost';

function replace<Real>(
  provide: Type<Real>,
  inject: FactoryProvider['inject'],
  useFactory: (...parts: never[]) => StandIn<Real>,
): FactoryProvider {
  return { provide, inject, useFactory };
}

/** Providers that replace the module's parts that touch Redis. All its other parts stay as they are. */
export class StandIns {
  readonly activity = new Activity();
  readonly subscriber = new MemorySubscriber();
  readonly jobs: MemoryJobStore;
  /** Known once Nest has made the providers. */
  app?: { settings: Settings; wire: Wire; dispatcher: Dispatcher; store: MemoryConfigStore };

  constructor(
    private readonly records: Records,
    private readonly documents: Record<string, unknown>,
  ) {
    this.jobs = new MemoryJobStore(records);
  }

  get providers(): FactoryProvider[] {
    const { activity, subscriber, records } = this;
    return [
      replace(Settings, [MODULE_OPTIONS_TOKEN], settingsOf),
      replace(RedisConnection, [Settings, Vitals], (settings, vitals) => new MemoryConnection(settings, vitals)),
      replace(Subscriber, [], () => subscriber),
      replace(Log, [Settings, Wire], (settings, wire) => new MemoryLog((text) => this.publish(settings, wire, text))),
      replace(Presence, [Settings, RedisConnection, Dispatcher], memoryPresence),
      replace(Answers, [Settings, Vitals, Subscriber], memoryAnswers),
      replace(Fleet, [Presence], memoryFleet),
      replace(PubSub, [Settings], ({ prefix }: Settings) => memoryPubSub(subscriber, records, prefix)),
      replace(Notifications, [Subscriber], memoryNotifications),
      replace(JobStore, [], () => this.jobs),
      replace(Dispatcher, [Settings], (settings) => new CountingDispatcher(settings, activity)),
      replace(Switchboard, [Settings], (settings) => new CountingSwitchboard(settings, activity)),
      replace(
        ConfigStore,
        [Wire, Settings, RedisConnection, Dispatcher, Presence, Survey, Fleet],
        (wire: Wire, ...parts: ConstructorParameters<typeof ConfigStore>) => {
          const [settings, , dispatcher] = parts;
          const store = Object.assign(new MemoryConfigStore(...parts), { seeds: this.documents });
          this.app = { settings, wire, dispatcher, store };
          return store;
        },
      ),
    ];
  }

  private publish({ channel }: Settings, wire: Wire, text: string): number {
    const { handlerName, payload, envelope } = wire.decode(text);
    const isOurOwn = handlerName.startsWith(hintName(''));
    if (!isOurOwn) this.records.published.push({ handlerName, payload, ...(envelope?.to && { to: envelope.to }) });
    return this.subscriber.deliver(channel, Buffer.from(text));
  }
}

/** The app's own options, without its Redis or its snapshots. */
function settingsOf(options: RedisBroadcastOptions): Settings {
  const settings = new Settings({ ...options, redis: NO_REDIS, snapshotDir: undefined });
  // No other instance could write a missing key back.
  settings.timing.absenceMs = 0;
  return settings;
}
