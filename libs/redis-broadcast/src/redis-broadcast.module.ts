import {
  type Abstract,
  ConfigurableModuleBuilder,
  type DynamicModule,
  type FactoryProvider,
  Module,
  type ModuleMetadata,
  type Provider,
} from '@nestjs/common';
import { DiscoveryModule } from '@nestjs/core';
import { Dispatcher } from './handlers/dispatcher.js';
import { BroadcastPublisher } from './broadcast/publisher.js';
import { Receiver } from './broadcast/receiver.js';
import { HandlerRegistry } from './broadcast/registry.js';
import { MessageFormat } from './handlers/message-format.js';
import { Channels } from './channels/channels.js';
import { ChannelListeners } from './channels/listeners.js';
import { refuseUnknown } from './common/options.js';
import { Explorer } from './discovery/explorer.js';
import { SingleRoot } from './discovery/single-root.js';
import { ConfigStore } from './documents/api/config-store.js';
import { getDocumentToken } from './documents/api/decorators.js';
import { type DocumentDefinition, keyOf, optionsOf } from './documents/api/define-document.js';
import { OpenDocuments } from './documents/api/open-documents.js';
import { DocumentServices } from './documents/services.js';
import { HolderDirectory } from './documents/peers/directory.js';
import { RedisClock } from './documents/layers/clock.js';
import { EventFiler } from './documents/feed/filer.js';
import { Continuity } from './documents/record/continuity.js';
import { RolloutHandles } from './documents/rollout/handles.js';
import { ObservedRequests } from './documents/rollout/requests.js';
import type { DocumentOptions } from './documents/types.js';
import { AppPhaseModule } from './common/app-phase.js';
import { Answers } from './fleet/answers.js';
import { Fleet } from './fleet/fleet.js';
import { Presence } from './fleet/presence.js';
import { ReportCollector } from './fleet/report-collector.js';
import { BroadcastHealth } from './health.js';
import { BroadcastHistory } from './history/broadcast-history.js';
import { Keyspace } from './keyspace/keyspace.js';
import { Lifecycle } from './lifecycle.js';
import { Appender } from './log/appender.js';
import { Follower } from './log/follower.js';
import type { RedisBroadcastOptions } from './settings/options.js';
import { WorkQueue } from './queue/work-queue.js';
import { Requester } from './requests/requester.js';
import { Responder } from './requests/responder.js';
import { HealthState } from './common/health-state.js';
import { type Backend, openRedisStores } from './redis-stores/open-stores.js';
import { RedisConnection } from './redis/connection.js';
import { Connection } from './stores/connection.js';
import { DocumentStore } from './stores/document-store.js';
import { FeedStore } from './stores/feed-store.js';
import { FleetStore } from './stores/fleet-store.js';
import { JobStore } from './stores/job-store.js';
import { KeyEvents } from './stores/key-events.js';
import { LogStore } from './stores/log-store.js';
import { PubSub } from './stores/pubsub.js';
import { RolloutStore } from './stores/rollout-store.js';
import { Subscriptions } from './stores/subscriptions.js';
import { Settings } from './settings/settings.js';

const { ConfigurableModuleClass, MODULE_OPTIONS_TOKEN } = new ConfigurableModuleBuilder<RedisBroadcastOptions>()
  .setClassMethodName('forRoot')
  .setExtras({ isGlobal: true }, (definition, { isGlobal }) => ({ ...definition, global: isGlobal }))
  .build();

export { MODULE_OPTIONS_TOKEN };

/** The token of the stores: the one provider that `/testing` has to replace. */
export const BACKEND = Symbol('Backend');

const STORE_TOKENS: Record<keyof Backend, Abstract<unknown>> = {
  redis: RedisConnection,
  connection: Connection,
  subscriptions: Subscriptions,
  log: LogStore,
  fleet: FleetStore,
  documents: DocumentStore,
  rollouts: RolloutStore,
  feed: FeedStore,
  jobs: JobStore,
  pubsub: PubSub,
  keyEvents: KeyEvents,
};

const FOUNDATIONS: Provider[] = [
  {
    provide: Settings,
    // No connection is opened by a boot that `SingleRoot` refuses.
    inject: [MODULE_OPTIONS_TOKEN, SingleRoot],
    useFactory: (options: RedisBroadcastOptions) => new Settings(options),
  },
  { provide: BACKEND, inject: [Settings, HealthState], useFactory: openRedisStores },
  ...Object.entries(STORE_TOKENS).map(([name, provide]) => ({
    provide,
    inject: [BACKEND],
    useFactory: (backend: Backend) => backend[name as keyof Backend],
  })),
];

const INTERNALS = [
  HealthState,
  Lifecycle,
  SingleRoot,
  Explorer,
  Appender,
  Follower,
  MessageFormat,
  Receiver,
  Dispatcher,
  Presence,
  Answers,
  ReportCollector,
  Requester,
  Responder,
  Continuity,
  EventFiler,
  RedisClock,
  HolderDirectory,
  RolloutHandles,
  ObservedRequests,
  DocumentServices,
  OpenDocuments,
  ChannelListeners,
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

/** The options of `RedisBroadcastModule.forFeatureAsync`. */
export interface AsyncFeatureOptions<Value, Input = Value> {
  key: string;
  /** The modules that export what `inject` names. */
  imports?: ModuleMetadata['imports'];
  inject?: FactoryProvider['inject'];
  useFactory: (...providers: never[]) => DocumentOptions<Value, Input> | Promise<DocumentOptions<Value, Input>>;
}

/** Broadcasts, live documents and the fleet, on one Redis. Import `forRoot` or `forRootAsync` once; it is global. */
@Module({
  imports: [DiscoveryModule, AppPhaseModule],
  providers: [...FOUNDATIONS, ...INTERNALS, ...PUBLIC],
  exports: [RedisConnection, ...PUBLIC],
})
export class RedisBroadcastModule extends ConfigurableModuleClass {
  /** Opens a document, for `@InjectDocument`. Other modules that import the same definition or options share it. */
  static forFeature<Value, Input = Value>(definition: FeatureOptions<Value, Input>): DynamicModule {
    const key = keyOf(definition);
    const { imports, ...own } = definition;
    return RedisBroadcastModule.forFeatureAsync({ key, imports, useFactory: () => optionsOf(own, {}) });
  }

  /** Like `forFeature`, with options that are made from other providers. */
  static forFeatureAsync<Value, Input = Value>(options: AsyncFeatureOptions<Value, Input>): DynamicModule;
  /** Likewise, where those options add to a definition's. */
  static forFeatureAsync<Value, Input>(
    definition: DocumentDefinition<Value, Input>,
    options: Omit<AsyncFeatureOptions<NoInfer<Value>, NoInfer<Input>>, 'key'>,
  ): DynamicModule;
  static forFeatureAsync(
    first: AsyncFeatureOptions<unknown> | DocumentDefinition<unknown>,
    second?: Omit<AsyncFeatureOptions<unknown>, 'key'>,
  ): DynamicModule {
    const provide = getDocumentToken(first);
    const [document, options] = second ? [first, second] : [first.key, first as AsyncFeatureOptions<unknown>];
    refuseUnknown('forFeatureAsync', options, [...(second ? [] : ['key']), 'imports', 'inject', 'useFactory']);
    const { imports, inject = [], useFactory: makeOptions } = options;
    const useFactory = async (store: ConfigStore, ...providers: never[]): Promise<unknown> =>
      store.open(document, await makeOptions(...providers));
    return {
      module: DocumentModule,
      imports,
      providers: [{ provide, useFactory, inject: [ConfigStore, ...inject] }],
      exports: [provide],
    };
  }
}
