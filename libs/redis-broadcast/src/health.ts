import { Injectable } from '@nestjs/common';
import { Dispatcher } from './broadcast/dispatcher.js';
import { Receiver } from './broadcast/receiver.js';
import { Follower } from './log/follower.js';
import { RedisConnection } from './redis/connection.js';
import { Subscriber } from './redis/subscriber.js';
import { Vitals } from './redis/vitals.js';

/** The module's state in this instance. A type, not an interface, so that it fits Terminus's open result. */
export type HealthStatus = {
  status: 'up' | 'down';
  /** Why it is down. */
  cause?: string;
  /** Both connections are open. */
  connected: boolean;
  /** Connected, and at the head of the log when it last looked. */
  caughtUp: boolean;
  /** Messages in the log that this instance has yet to read. */
  lag: number;
  /** Calls that are waiting for a handler. */
  backlog: number;
  /** Gaps and malformed messages since the start. */
  gaps: number;
  malformed: number;
};

/** Reports the module's health without I/O. */
@Injectable()
export class BroadcastHealth {
  constructor(
    private readonly vitals: Vitals,
    private readonly connection: RedisConnection,
    private readonly subscriber: Subscriber,
    private readonly follower: Follower,
    private readonly receiver: Receiver,
    private readonly dispatcher: Dispatcher,
  ) {}

  get status(): HealthStatus {
    const connected = this.connection.connected && this.subscriber.connected;
    const cause = this.vitals.cause ?? (connected ? undefined : 'Not connected to Redis.');
    const { lag, caughtUpAt } = this.follower;
    return {
      ...(cause === undefined ? { status: 'up' } : { status: 'down', cause }),
      connected,
      caughtUp: connected && lag === 0 && performance.now() - caughtUpAt <= this.connection.connectedMs,
      lag,
      backlog: this.dispatcher.backlog,
      gaps: this.dispatcher.gaps,
      malformed: this.receiver.malformed,
    };
  }

  /** For Terminus: `health.check([() => broadcastHealth.check()])`. */
  check(key = 'redisBroadcast'): Record<string, HealthStatus> {
    return { [key]: this.status };
  }
}
