import {
  ConfigurableModuleBuilder,
  type DynamicModule,
  Module,
  type ModuleMetadata,
  type Provider,
} from '@nestjs/common';
import { DiscoveryModule } from '@nestjs/core';
import { Dispatcher } from './broadcast/dispatcher.js';
import { BroadcastPublisher } from './broadcast/publisher.js';
import { Receiver } from './broadcast/receiver.js';
import { HandlerRegistry } from './broadcast/registry.js';
import { Wire } from './broadcast/wire.js';
import { Channels } from './channels/channels.js';
import { PubSub } from './channels/pubsub.js';
import { Switchboard } from './channels/switchboard.js';
import { Explorer } from './discovery/explorer.js';
import { ConfigStore } from './documents/config-store.js';
import { getDocumentToken } from './documents/inject-document.js';
import type { DocumentOptions } from './documents/types.js';
import { EarlyShutdownModule } from './early-shutdown.js';
import { Answers } from './fleet/answers.js';
import { Fleet } from './fleet/fleet.js';
import { Presence } from './fleet/presence.js';
import { Survey } from './fleet/survey.js';
import { BroadcastHealth } from './health.js';
import { BroadcastHistory } from './history/broadcast-history.js';
import { FlagCheck } from './keyspace/flag-check.js';
import { Keyspace } from './keyspace/keyspace.js';
import { Notifications } from './keyspace/notifications.js';
import { Lifecycle } from './lifecycle.js';
import { Appender } from './log/appender.js';
import { Follower } from './log/follower.js';
import { Log } from './log/log.js';
import type { RedisBroadcastOptions } from './options.js';
import { JobStore } from './queue/job-store.js';
import { WorkQueue } from './queue/work-queue.js';
import { RedisConnection } from './redis/connection.js';
import { Sender } from './redis/sender.js';
import { Servers } from './redis/servers.js';
import { Subscriber } from './redis/subscriber.js';
import { Vitals } from './redis/vitals.js';
import { Settings } from './settings.js';

const { ConfigurableModuleClass, MODULE_OPTIONS_TOKEN } = new ConfigurableModuleBuilder<RedisBroadcastOptions>()
  .setClassMethodName('forRoot')
  .setExtras({ isGlobal: true }, (definition, { isGlobal }) => ({ ...definition, global: isGlobal }))
  .build();

export { MODULE_OPTIONS_TOKEN };

const FOUNDATIONS: Provider[] = [
  {
    provide: Settings,
    inject: [MODULE_OPTIONS_TOKEN],
    useFactory: (options: RedisBroadcastOptions) => new Settings(options),
  },
  {
    provide: RedisConnection,
    inject: [Settings, Vitals],
    useFactory: (settings: Settings, vitals: Vitals) => new RedisConnection(settings, vitals).open(),
  },
  {
    provide: Subscriber,
    inject: [Settings, Vitals, RedisConnection, Log],
    useFactory: async ({ timing }: Settings, vitals: Vitals, connection: RedisConnection, log: Log) => {
      const subscriber = new Subscriber({
        dial: () => connection.dial(log.streamKey),
        heartbeatMs: timing.heartbeatMs,
        onState: (cause) => vitals.report('subscriptions', cause),
      });
      // With no link to wait for, the boot goes on while the subscriber keeps trying.
      const opening = subscriber.open();
      if (connection.connected) await opening;
      return subscriber;
    },
  },
];

const INTERNALS = [
  Vitals,
  Lifecycle,
  Explorer,
  Log,
  Appender,
  Follower,
  Wire,
  Receiver,
  Dispatcher,
  Presence,
  Answers,
  Survey,
  Sender,
  Servers,
  PubSub,
  Switchboard,
  FlagCheck,
  Notifications,
  JobStore,
];

const PUBLIC = [
  BroadcastPublisher,
  HandlerRegistry,
  Fleet,
  ConfigStore,
  BroadcastHealth,
  BroadcastHistory,
  Channels,
  Keyspace,
  WorkQueue,
];

@Module({})
class DocumentModule {}

/** The options of `RedisBroadcastModule.forFeature`. */
export interface FeatureOptions<Value, Input = Value> extends DocumentOptions<Value, Input> {
  key: string;
  /** The module that exports `ConfigStore`, if the root module is not global. */
  imports?: ModuleMetadata['imports'];
}

/** Broadcasts, live documents and the fleet, on one Redis. Import `forRoot` or `forRootAsync` once; it is global. */
@Module({
  imports: [DiscoveryModule, EarlyShutdownModule],
  providers: [...FOUNDATIONS, ...INTERNALS, ...PUBLIC],
  exports: [RedisConnection, ...PUBLIC],
})
export class RedisBroadcastModule extends ConfigurableModuleClass {
  /** Opens a document, for `@InjectDocument(key)`. Other modules that import the same options share it. */
  static forFeature<Value, Input = Value>({ key, imports, ...options }: FeatureOptions<Value, Input>): DynamicModule {
    const provide = getDocumentToken(key);
    const useFactory = (store: ConfigStore): Promise<unknown> => store.open(key, options);
    return {
      module: DocumentModule,
      imports,
      providers: [{ provide, useFactory, inject: [ConfigStore] }],
      exports: [provide],
    };
  }
}
