import { Injectable, type OnApplicationBootstrap, type OnApplicationShutdown, type OnModuleInit } from '@nestjs/common';
import { within } from './async/deadline.js';
import { Dispatcher } from './broadcast/dispatcher.js';
import { Receiver } from './broadcast/receiver.js';
import { Explorer } from './discovery/explorer.js';
import { ConfigStore } from './documents/config-store.js';
import { EarlyShutdown } from './early-shutdown.js';
import { messageOf } from './errors.js';
import { Answers } from './fleet/answers.js';
import { Presence } from './fleet/presence.js';
import { Notifications } from './keyspace/notifications.js';
import { Appender } from './log/appender.js';
import { Follower } from './log/follower.js';
import { RedisConnection } from './redis/connection.js';
import { isMisconfiguration } from './redis/failures.js';
import { Subscriber } from './redis/subscriber.js';
import { Vitals } from './redis/vitals.js';
import { Settings } from './settings.js';

/** Starts and stops the module's parts in the order that the guarantees need. */
@Injectable()
export class Lifecycle implements OnModuleInit, OnApplicationBootstrap, OnApplicationShutdown {
  constructor(
    private readonly settings: Settings,
    private readonly vitals: Vitals,
    private readonly connection: RedisConnection,
    private readonly subscriber: Subscriber,
    private readonly explorer: Explorer,
    private readonly appender: Appender,
    private readonly follower: Follower,
    private readonly receiver: Receiver,
    private readonly dispatcher: Dispatcher,
    private readonly answers: Answers,
    private readonly presence: Presence,
    private readonly store: ConfigStore,
    private readonly notifications: Notifications,
    shutdown: EarlyShutdown,
  ) {
    shutdown.add(() => this.leave());
  }

  async onModuleInit(): Promise<void> {
    try {
      await this.join();
    } catch (error) {
      await this.onApplicationShutdown();
      throw error;
    }
  }

  /** Handlers run only from here on, once every provider has been initialised. */
  onApplicationBootstrap(): void {
    this.dispatcher.start();
  }

  /** The connections last until here, so that the app can publish and write while it shuts down. */
  async onApplicationShutdown(): Promise<void> {
    await Promise.all([this.finish(this.appender.drain()), this.store.close()]);
    await Promise.all([this.subscriber.close(), this.notifications.close(), this.connection.close()]);
  }

  private async join(): Promise<void> {
    const { connection, follower, presence } = this;
    await this.explorer.bindAll();
    try {
      await Promise.all([this.answers.start(), this.receiver.start(() => this.onFollowing())]);
      await follower.catchUp();
      await presence.beat();
      await this.store.catchUp();
    } catch (error) {
      if (isMisconfiguration(error)) throw connection.misconfigured(messageOf(error));
      this.vitals.report('fleet', messageOf(error));
      presence.bootedOffline = true;
    }
    connection.everyHeartbeat('log', follower.catchUp);
    connection.everyHeartbeat('fleet', presence.beat);
  }

  /** The fleet may expect an answer only from an instance that has its place in the log. */
  private onFollowing(): void {
    this.presence.join();
    if (!this.presence.bootedOffline) return;
    this.dispatcher.signalGap({ cause: 'offline' });
    void this.presence.announce();
  }

  /** Handlers finish before any provider of the app is destroyed. */
  private async leave(): Promise<void> {
    this.receiver.stop();
    await this.dispatcher.stop();
    await this.finish(this.answers.drain().then(() => this.presence.leave()));
  }

  private async finish(work: Promise<void>): Promise<void> {
    if (this.connection.connected) await within(Math.min(this.settings.timing.shutdownMs, 1000), work);
  }
}
