import { BroadcastError } from '../errors.js';
import { RedisConnection } from '../redis/connection.js';
import type { Vitals } from '../redis/vitals.js';
import type { Settings } from '../settings.js';

/** The public members of a class, which its stand-in must have too. */
export type StandIn<Real> = Pick<Real, keyof Real>;

/** A connection that is always up and never opens. An app that borrows it for commands of its own is told so. */
export class MemoryConnection extends RedisConnection {
  constructor(settings: Settings, vitals: Vitals) {
    super(settings, vitals);
    // An ioredis client that has not been ended connects on its first command.
    this.client.disconnect();
  }

  override get connected(): boolean {
    return !this.closed;
  }

  override get connectedMs(): number {
    return performance.now();
  }

  override send<T>(): Promise<T> {
    const message = 'The testbed has no Redis to run commands on. Mock the provider that borrows RedisConnection.';
    return Promise.reject(new BroadcastError('REDIS_REFUSED', message));
  }
}
