import { coalesce } from '../common/coalesce.js';
import type { BroadcastError } from '../common/errors.js';
import type { Subscription } from '../common/subscription.js';
import type { Timing } from '../settings/options.js';
import type { RedisNodeClient } from './clients.js';
import { redisFailure, unavailable } from '../stores/failures.js';
import type { RawListener, Subscriptions, TopicKind } from '../stores/subscriptions.js';
import { Link } from './link.js';

const HEARTBEATS_PER_PING = 3;

interface Topic {
  kind: TopicKind;
  name: string;
  listeners: Set<{ listener: RawListener }>;
  /** The connection on which Redis confirmed it. */
  confirmedOn?: RedisNodeClient;
  refusal?: BroadcastError;
}

interface SubscriberOptions {
  dial: () => Promise<RedisNodeClient>;
  timing: Timing;
  /** Called with the cause while not every subscription is in force, and with nothing once they are. */
  onState: (cause?: string) => void;
}

/** One connection in subscriber mode, shared by any number of listeners, and restored whenever it drops or stalls. */
export class Subscriber implements Subscriptions {
  private readonly topics: Record<TopicKind, Map<string, Topic>> = { channel: new Map(), pattern: new Map() };
  private readonly restoreListeners = new Set<() => void>();
  private readonly link: Link<RedisNodeClient>;
  private client?: RedisNodeClient;
  private timer?: NodeJS.Timeout;
  private heartbeats = 0;
  /** Some topic may not be confirmed on the present connection. */
  private hasDoubts = true;

  constructor(private readonly options: SubscriberOptions) {
    this.link = new Link(options.dial, options.timing, {
      onUp: (client) => this.onUp(client),
      onDown: (cause) => this.onDown(cause),
    });
  }

  get connected(): boolean {
    return this.client !== undefined;
  }

  /** Waits for the first attempt to connect, and gives its cause if it failed. */
  open(): Promise<string | undefined> {
    this.timer = setInterval(() => this.check(), this.options.timing.heartbeatMs).unref();
    return this.link.open();
  }

  async subscribe(kind: TopicKind, name: string, listener: RawListener): Promise<Subscription> {
    const topic = this.topics[kind].get(name) ?? { kind, name, listeners: new Set() };
    const entry = { listener };
    this.topics[kind].set(name, topic);
    topic.listeners.add(entry);
    const unsubscribe = async (): Promise<void> => {
      if (!topic.listeners.delete(entry) || topic.listeners.size > 0) return;
      this.topics[kind].delete(name);
      // If this fails the link is going down, and takes the subscription with it.
      await this.client?.[kind === 'channel' ? 'unsubscribe' : 'punsubscribe'](name).catch(() => undefined);
    };

    await this.confirm(topic);
    if (!topic.refusal) return { unsubscribe };
    await unsubscribe();
    throw topic.refusal;
  }

  onRestored(listener: () => void): void {
    this.restoreListeners.add(listener);
  }

  async close(): Promise<void> {
    clearInterval(this.timer);
    this.client = undefined;
    await this.link.close();
  }

  private async onUp(client: RedisNodeClient): Promise<void> {
    client.on('messageBuffer', (channel: Buffer, message: Buffer) => {
      const name = channel.toString();
      this.deliver(this.topics.channel.get(name), name, message);
    });
    client.on('pmessageBuffer', (pattern: string | Buffer, channel: Buffer, message: Buffer) => {
      this.deliver(this.topics.pattern.get(pattern.toString()), channel.toString(), message);
    });
    this.client = client;
    await this.confirmAll();
    for (const listener of this.restoreListeners) listener();
  }

  private onDown(cause: string): void {
    this.client = undefined;
    this.options.onState(unavailable(cause).message);
  }

  private deliver(topic: Topic | undefined, channel: string, message: Buffer): void {
    for (const { listener } of topic?.listeners ?? []) listener(message, channel);
  }

  /** An idle link that has stalled looks healthy until it owes a reply. */
  private check(): void {
    if (++this.heartbeats % HEARTBEATS_PER_PING === 0) this.client?.ping().catch(() => undefined);
    if (this.hasDoubts) void this.confirmAll();
  }

  private readonly confirmAll = coalesce(async () => {
    this.hasDoubts = false;
    const topics = [...this.topics.channel.values(), ...this.topics.pattern.values()];
    const unconfirmed = topics.filter(({ confirmedOn }) => confirmedOn !== this.client);
    await Promise.all(unconfirmed.map((topic) => this.confirm(topic)));
    if (this.client?.status === 'ready') this.options.onState(topics.find(({ refusal }) => refusal)?.refusal?.message);
    else this.hasDoubts = true;
  });

  private async confirm(topic: Topic): Promise<void> {
    const { client } = this;
    if (!client || topic.confirmedOn === client) return;
    try {
      await client[topic.kind === 'channel' ? 'subscribe' : 'psubscribe'](topic.name);
      topic.confirmedOn = client;
      topic.refusal = undefined;
    } catch (error) {
      const failure = redisFailure(error);
      this.hasDoubts = true;
      topic.refusal = failure.code === 'REDIS_REFUSED' ? failure : undefined;
    }
  }
}
