export { type AsyncFeatureOptions, type FeatureOptions, RedisBroadcastModule } from './redis-broadcast.module.js';
export type { Credentials, Limits, RedisBroadcastOptions, Retention, Timing } from './settings/options.js';
export { BroadcastError, type BroadcastErrorCode } from './common/errors.js';
export { BroadcastHealth, type HealthStatus } from './health.js';
export {
  type ApplyEvent,
  diagnostics,
  type DiagnosticsChannel,
  type EventOrigin,
  type GapEvent,
  type HandleEvent,
  type PublishEvent,
  type RolloutEvent,
} from './common/diagnostics.js';
export type { DtoClass } from './common/dto-schema.js';
export type { Issue, Schema, StandardSchema } from './common/schema.js';
export type { Subscription } from './common/subscription.js';

export { BroadcastHandler, OnBroadcastGap } from './broadcast/decorators.js';
export { Outcome, type OutcomeStatus } from './handlers/outcome.js';
export { BroadcastPublisher } from './broadcast/publisher.js';
export { HandlerRegistry } from './broadcast/registry.js';
export type {
  BroadcastContext,
  BroadcastGap,
  BroadcastName,
  Broadcasts,
  GapListener,
  Handler,
  HandlerOptions,
  PayloadOf,
  PublishOptions,
  WaitOptions,
} from './handlers/types.js';
export type { Receipt } from './log/appender.js';
export type { BreakCause } from './stores/position.js';

export { Fleet, type FleetInstance } from './fleet/fleet.js';
export type { DocumentStatus } from './fleet/document-status.js';
export type { FleetReport, InstanceReport } from './fleet/report.js';

export { ConfigStore } from './documents/api/config-store.js';
export { getDocumentToken, InjectDocument, OnDocument } from './documents/api/decorators.js';
export {
  defineDocument,
  type DocumentDefinition,
  type DocumentName,
  type DocumentOf,
  type ValueOf,
} from './documents/api/define-document.js';
export { liveProvider, type LiveProviderOptions } from './documents/api/live-provider.js';
export { Live } from './documents/api/live-resource.js';
export { ObserveInterceptor } from './documents/api/observe.interceptor.js';
export type { LayerChange, OperatedDocument, StoredValue } from './documents/api/operated-document.js';
export type { StoredDocument } from './documents/api/stored-document.js';
export { findSecrets, SECRET_MASK, type SecretRule } from './documents/content/secrets/secrets.js';
export type { Located, Path } from './documents/content/secrets/paths.js';
export type {
  DocumentEvent,
  EventDifference,
  EventPage,
  EventQuery,
  RequestEvent,
  WatchEventsOptions,
} from './documents/feed/types.js';
export type { Explanation, Layer } from './documents/layers/explain.js';
export type { InstanceValue, OverrideOptions, OverrideReport, PartOf } from './documents/types.js';
export type { Authorship, Layering, Override, RevisionNotes } from './stores/revision.js';
export { LiveDocument } from './documents/api/live-document.js';
export type {
  ChangeOptions,
  DocumentListing,
  DocumentOptions,
  DocumentReport,
  DocumentShape,
  DocumentTraits,
  Edit,
  EditOptions,
  HistoryEntry,
  HolderDefinition,
  OperateOptions,
  RefreshOptions,
  RolloutOptions,
  WriteOptions,
} from './documents/types.js';
export type { Apply, ApplyContext, Check, CheckContext } from './documents/replica/types.js';
export type { ReloadContext } from './documents/holder/holder.js';
export type { Effect } from './documents/layers/own-layers.js';
export type { InUse } from './documents/peers/standing.js';
export type { PastRevision } from './documents/record/history.js';
export type {
  Counts,
  Ignorable,
  ObserveOptions,
  Rollout,
  RolloutPolicy,
  RolloutResult,
  RolloutState,
  RolloutStatus,
  Samples,
  SignalEvidence,
  Stage,
  TrackedWork,
  WorkResult,
} from './documents/rollout/types.js';

export { BroadcastHistory } from './history/broadcast-history.js';
export type { HistoryPage, HistoryQuery, PastBroadcast } from './history/types.js';

export { Channels } from './channels/channels.js';
export { OnChannel, OnPattern } from './channels/decorators.js';
export type { Names } from './channels/names.js';
export type { ChannelContext, ChannelListener, NamespaceOption, SubscribeOptions } from './channels/types.js';

export { OnKey, OnKeyEvent } from './keyspace/decorators.js';
export {
  type KeyEvent,
  type KeyListener,
  Keyspace,
  type WatchKeyOptions,
  type WatchOptions,
} from './keyspace/keyspace.js';

export { QueueWorker } from './queue/decorators.js';
export type { JobContext, Worker, WorkerOptions } from './queue/types.js';
export { WorkQueue } from './queue/work-queue.js';

export type { DocumentCodec, MessageCodec } from './codecs/codec.js';
export { jacksonCodec } from './codecs/jackson.js';
export { jsonCodec } from './codecs/json.js';

export type { RedisClient } from './redis/clients.js';
export { type Argument, RedisConnection } from './redis/connection.js';
export { RedisScript } from './redis/script.js';
export { checkRedisTarget, type ClusterTarget, type RedisTarget } from './settings/target.js';
