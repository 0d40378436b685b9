import { Injectable } from '@nestjs/common';
import { Dispatcher } from './handlers/dispatcher.js';
import { Receiver } from './broadcast/receiver.js';
import { OpenDocuments } from './documents/api/open-documents.js';
import type { DocumentStatus } from './fleet/document-status.js';
import { Follower } from './log/follower.js';
import { Connection } from './stores/connection.js';
import { Subscriptions } from './stores/subscriptions.js';
import { HealthState } from './common/health-state.js';

/** The module's state in this instance. A type, not an interface, so that it fits Terminus's open result. */
export type HealthStatus = {
  status: 'up' | 'down';
  /** What is wrong, if anything is. */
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
  /** The documents that are not `applied`, by key. */
  documents: Record<string, DocumentStatus>;
};

/** Reports the module's health without I/O. */
@Injectable()
export class BroadcastHealth {
  constructor(
    private readonly health: HealthState,
    private readonly connection: Connection,
    private readonly subscriptions: Subscriptions,
    private readonly follower: Follower,
    private readonly receiver: Receiver,
    private readonly dispatcher: Dispatcher,
    private readonly documents: OpenDocuments,
  ) {}

  get status(): HealthStatus {
    const connected = this.connection.connected && this.subscriptions.connected;
    const cause = this.health.cause ?? (connected ? this.documents.whyUnready : 'Not connected to Redis.');
    const { lag, caughtUpAt } = this.follower;
    return {
      ...(cause === undefined ? { status: 'up' } : { status: 'down', cause }),
      connected,
      caughtUp: connected && lag === 0 && performance.now() - caughtUpAt <= this.connection.connectedMs,
      lag,
      backlog: this.dispatcher.backlog,
      gaps: this.dispatcher.gaps,
      malformed: this.receiver.malformed,
      documents: this.documents.unapplied,
    };
  }

  /**
   * For a probe with Terminus: `health.check([() => broadcastHealth.check()])`. Trouble with Redis shows only as the `cause`:
   * it meets every instance at once, and each can still serve.
   */
  check(key = 'redisBroadcast'): Record<string, HealthStatus> {
    const { status } = this;
    const cause = this.documents.whyUnready;
    return { [key]: cause === undefined ? { ...status, status: 'up' } : { ...status, cause } };
  }
}
