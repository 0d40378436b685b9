import { Injectable } from '@nestjs/common';
import { Log } from '../log/log.js';
import type { RedisNodeClient } from '../redis/clients.js';
import { RedisConnection } from '../redis/connection.js';
import { Sender } from '../redis/sender.js';
import { Servers } from '../redis/servers.js';

const PUBLISH = `return redis.call('PUBLISH', ARGV[1], ARGV[2])`;

const sum = (counts: unknown[]): number => counts.reduce<number>((total, count) => total + Number(count), 0);

/** Redis's PUBLISH and PUBSUB commands, for one server or a whole Cluster. Names are taken as given. */
@Injectable()
export class PubSub {
  constructor(
    private readonly connection: RedisConnection,
    private readonly sender: Sender,
    private readonly servers: Servers,
    private readonly log: Log,
  ) {}

  publish(channel: string, message: Buffer): Promise<number> {
    // A Cluster client would pick any node, which loses the order. The log's key leads to the node where every
    // instance listens, and so to a count that includes them.
    return this.sender.once(`The message on "${channel}"`, (client) =>
      this.servers.areCluster
        ? (client.eval(PUBLISH, 1, this.log.streamKey, channel, message) as Promise<number>)
        : client.publish(channel, message),
    );
  }

  async channels(pattern: string): Promise<string[]> {
    const lists = await this.ask((server) => server.pubsub('CHANNELS', pattern));
    return [...new Set(lists.flat() as string[])];
  }

  async subscriberCounts(channels: string[]): Promise<number[]> {
    const replies = await this.ask((server) => server.pubsub('NUMSUB', ...channels));
    return channels.map((_, n) => sum(replies.map((reply) => reply[2 * n + 1])));
  }

  async patternCount(): Promise<number> {
    return sum(await this.ask((server) => server.pubsub('NUMPAT')));
  }

  /** Replicas take subscribers too. */
  private ask<T>(command: (server: RedisNodeClient) => Promise<T>): Promise<T[]> {
    return this.connection.insist(() => this.servers.ask('all', command));
  }
}
