import { isUtf8 } from 'node:buffer';
import { matchesPattern } from '../channels/pattern.js';
import type { PubSub } from '../channels/pubsub.js';
import type { Notifications } from '../keyspace/notifications.js';
import type { RawListener, Subscriber } from '../redis/subscriber.js';
import type { Subscription } from '../subscription.js';
import type { StandIn } from './memory-connection.js';
import type { Records } from './records.js';

interface Entry {
  kind: 'channel' | 'pattern';
  name: string;
  listener: RawListener;
}

/** The subscriptions of the only client there is. */
export class MemorySubscriber implements StandIn<Subscriber> {
  readonly connected = true;
  private readonly entries = new Set<Entry>();

  subscribe(kind: Entry['kind'], name: string, listener: RawListener): Promise<Subscription> {
    const entry = { kind, name, listener };
    this.entries.add(entry);
    return Promise.resolve({ unsubscribe: () => Promise.resolve(void this.entries.delete(entry)) });
  }

  /** Gives the number of channels and patterns that matched. */
  deliver(channel: string, message: Buffer): number {
    const matches = [...this.entries].filter(({ kind, name }) =>
      kind === 'channel' ? name === channel : matchesPattern(name, channel),
    );
    for (const { listener } of matches) listener(message, channel);
    return new Set(matches.map(({ kind, name }) => `${kind}:${name}`)).size;
  }

  names(wanted: Entry['kind']): string[] {
    return [...new Set([...this.entries].filter(({ kind }) => kind === wanted).map(({ name }) => name))];
  }

  open(): Promise<undefined> {
    return Promise.resolve(undefined);
  }

  onRestored(): void {}

  close(): Promise<void> {
    return Promise.resolve(this.entries.clear());
  }
}

export function memoryPubSub(subscriber: MemorySubscriber, records: Records, prefix: string): StandIn<PubSub> {
  return {
    publish(channel, bytes) {
      const name = channel.startsWith(prefix) ? channel.slice(prefix.length) : channel;
      records.channelMessages.push({ channel: name, message: isUtf8(bytes) ? bytes.toString() : bytes });
      return Promise.resolve().then(() => subscriber.deliver(channel, bytes));
    },
    channels: (pattern) => Promise.resolve(subscriber.names('channel').filter((name) => matchesPattern(pattern, name))),
    subscriberCounts: (names) =>
      Promise.resolve(names.map((name) => Number(subscriber.names('channel').includes(name)))),
    patternCount: () => Promise.resolve(subscriber.names('pattern').length),
  };
}

export function memoryNotifications(subscriber: MemorySubscriber): StandIn<Notifications> {
  return {
    subscribe: (pattern, _flags, listener) => subscriber.subscribe('pattern', pattern, listener),
    close: () => Promise.resolve(),
  };
}
