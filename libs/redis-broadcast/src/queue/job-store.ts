import { Injectable } from '@nestjs/common';
import { RedisConnection } from '../redis/connection.js';
import { sideKey } from '../redis/keys.js';
import { Sender } from '../redis/sender.js';
import { Settings } from '../settings.js';
import { type Bell, Doorbell } from './doorbell.js';
import { CLAIM, RENEW, SETTLE } from './scripts.js';

/** A job that a worker holds. */
export interface Claim {
  attempt: number;
  bytes: Buffer;
}

/** What becomes of a job. `attempts` are those that count against it. */
export type Fate = { kind: 'done' | 'dead' } | { kind: 'again'; attempts: number; delayMs: number };

/** The queues as Redis holds them. Except for `push`, each call is one attempt, and is safe to repeat. */
@Injectable()
export class JobStore {
  constructor(
    private readonly settings: Settings,
    private readonly connection: RedisConnection,
    private readonly sender: Sender,
  ) {}

  async push(queue: string, text: string): Promise<void> {
    await this.sender.once(`The job for "${queue}"`, (client) => client.rpush(this.connection.key(queue), text));
  }

  /** A job, or else the ms until one that was taken before is due again. */
  async claim(queue: string, lease: string): Promise<Claim | number> {
    const [attempt, found] = await this.connection.run(CLAIM, this.keys(queue), [lease, this.leaseMs]);
    if (typeof found !== 'number') return { attempt, bytes: found };
    return found < 0 ? Infinity : found;
  }

  async renew(queue: string, leases: string[]): Promise<void> {
    await this.connection.run(RENEW, this.keys(queue), [this.leaseMs, ...leases]);
  }

  async settle(queue: string, lease: string, fate: Fate): Promise<void> {
    const retry = fate.kind === 'again' ? [fate.attempts, fate.delayMs] : [];
    await this.connection.run(SETTLE, this.keys(queue), [lease, fate.kind, ...retry]);
  }

  doorbell(queue: string, ring: (failure?: string) => void): Bell {
    return new Doorbell(this.connection.key(queue), this.connection, this.settings.timing, ring);
  }

  /** A worker that has been silent for this long is out of the fleet, and its jobs are free. */
  private get leaseMs(): number {
    return this.settings.timing.presenceMs;
  }

  private keys(queue: string): string[] {
    const list = this.connection.key(queue);
    return [list, ...['taken', 'due', 'dead'].map((name) => sideKey(this.settings.prefix, list, name))];
  }
}
