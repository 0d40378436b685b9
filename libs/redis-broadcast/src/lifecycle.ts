import { Injectable, type OnApplicationBootstrap, type OnApplicationShutdown, type OnModuleInit } from '@nestjs/common';
import { Receiver } from './broadcast/receiver.js';
import { AppPhase } from './common/app-phase.js';
import { within } from './common/deadline.js';
import { messageOf } from './common/errors.js';
import { HealthState } from './common/health-state.js';
import { loadTracing } from './common/tracing.js';
import { Explorer } from './discovery/explorer.js';
import { OpenDocuments } from './documents/api/open-documents.js';
import { EventFiler } from './documents/feed/filer.js';
import { Answers } from './fleet/answers.js';
import { Presence } from './fleet/presence.js';
import { Dispatcher } from './handlers/dispatcher.js';
import { Appender } from './log/appender.js';
import { Follower } from './log/follower.js';
import { Responder } from './requests/responder.js';
import { Settings } from './settings/settings.js';
import { Connection } from './stores/connection.js';
import { isMisconfiguration } from './stores/failures.js';
import { KeyEvents } from './stores/key-events.js';
import { Subscriptions } from './stores/subscriptions.js';

/** Starts and stops the module's parts in the order that the guarantees need. */
@Injectable()
export class Lifecycle implements OnModuleInit, OnApplicationBootstrap, OnApplicationShutdown {
  constructor(
    private readonly settings: Settings,
    private readonly health: HealthState,
    private readonly connection: Connection,
    private readonly subscriptions: Subscriptions,
    private readonly explorer: Explorer,
    private readonly appender: Appender,
    private readonly follower: Follower,
    private readonly receiver: Receiver,
    private readonly responder: Responder,
    private readonly dispatcher: Dispatcher,
    private readonly answers: Answers,
    private readonly presence: Presence,
    private readonly documents: OpenDocuments,
    private readonly filer: EventFiler,
    private readonly keyEvents: KeyEvents,
    private readonly app: AppPhase,
  ) {}

  onModuleInit(): Promise<void> {
    return this.orShutDown(this.join());
  }

  /** The app's methods run only from here on, once every provider has been initialised. */
  async onApplicationBootstrap(): Promise<void> {
    // Nest has no hook for a boot that fails, so until then nothing of ours may keep the process from ending.
    this.app.onBooted(() => this.connection.keepProcessAlive());
    await this.orShutDown(this.documents.startDecorated());
    this.dispatcher.start();
    await this.app.initialised();
  }

  /** Comes after the app has stopped serving. Until then it hears, answers and can publish. */
  async onApplicationShutdown(): Promise<void> {
    this.receiver.stop();
    this.responder.stop();
    await this.dispatcher.stop();
    await this.responder.drain(0);
    await this.finish(this.answers.drain().then(() => this.presence.leave()));
    await Promise.all([this.finish(this.appender.drain()), this.documents.closeAll()]);
    await this.finish(this.filer.idle());
    await Promise.all([this.subscriptions.close(), this.keyEvents.close(), this.connection.close()]);
  }

  /** Nest calls no shutdown hook after a boot that failed. */
  private async orShutDown(step: Promise<void>): Promise<void> {
    try {
      await step;
    } catch (error) {
      await this.onApplicationShutdown();
      throw error;
    }
  }

  private async join(): Promise<void> {
    const { connection, follower, presence } = this;
    await loadTracing();
    await this.explorer.bindAll();
    try {
      await Promise.all([this.answers.start(), this.responder.start(), this.receiver.start(() => this.onFollowing())]);
      await follower.catchUp();
      await presence.beat();
      await this.documents.catchUp();
    } catch (error) {
      if (isMisconfiguration(error)) throw connection.misconfigured(messageOf(error));
      this.health.report('fleet', messageOf(error));
      presence.bootedOffline = true;
    }
    connection.everyHeartbeat('log', () => follower.look());
    connection.everyHeartbeat('fleet', presence.beat);
  }

  /** The fleet may expect an answer only from an instance that has its place in the log. */
  private onFollowing(): void {
    this.presence.join();
    if (!this.presence.bootedOffline) return;
    this.dispatcher.signalGap({ cause: 'offline' });
    void this.presence.announce();
  }

  private async finish(work: Promise<void>): Promise<void> {
    if (this.connection.connected) await within(Math.min(this.settings.timing.shutdownMs, 1000), work);
  }
}
