import { Injectable } from '@nestjs/common';
import { BroadcastPublisher } from '../broadcast/publisher.js';
import { AppPhase } from '../common/app-phase.js';
import { Answers } from '../fleet/answers.js';
import { Presence } from '../fleet/presence.js';
import { Dispatcher } from '../handlers/dispatcher.js';
import { Settings } from '../settings/settings.js';
import { Connection } from '../stores/connection.js';
import { DocumentStore } from '../stores/document-store.js';
import { FeedStore } from '../stores/feed-store.js';
import { RolloutStore } from '../stores/rollout-store.js';
import { Subscriptions } from '../stores/subscriptions.js';
import { EventFiler } from './feed/filer.js';
import { RedisClock } from './layers/clock.js';
import { HolderDirectory } from './peers/directory.js';
import { Continuity } from './record/continuity.js';
import { RolloutHandles } from './rollout/handles.js';
import { ObservedRequests } from './rollout/requests.js';

/** The module's providers, as the parts of every document share them. */
@Injectable()
export class DocumentServices {
  constructor(
    readonly settings: Settings,
    readonly app: AppPhase,
    readonly connection: Connection,
    readonly continuity: Continuity,
    readonly clock: RedisClock,
    readonly subscriptions: Subscriptions,
    readonly documents: DocumentStore,
    readonly rollouts: RolloutStore,
    readonly feed: FeedStore,
    readonly filer: EventFiler,
    readonly dispatcher: Dispatcher,
    readonly publisher: BroadcastPublisher,
    readonly presence: Presence,
    readonly answers: Answers,
    readonly directory: HolderDirectory,
    readonly handles: RolloutHandles,
    readonly requests: ObservedRequests,
  ) {}
}
