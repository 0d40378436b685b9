import type { Timing } from '../options.js';
import type { RedisNodeClient } from '../redis/clients.js';
import type { RedisConnection } from '../redis/connection.js';
import { redisFailure, unavailable } from '../redis/failures.js';
import { Link } from '../redis/link.js';

const BLOCK_HEARTBEATS = 5;

/** A block ends by itself after this long, which is how a stalled link shows and a dead worker's job is found. */
export const blockMsOf = ({ heartbeatMs }: Timing): number => BLOCK_HEARTBEATS * heartbeatMs;

/** Tells a consumer when to look for a job. It rings with a cause while it is failing, and without one once it works. */
export interface Bell {
  open(): Promise<unknown>;
  /** Asks for one ring: when the list has a job, or the wait has ended for another reason. */
  arm(): void;
  close(): Promise<void>;
}

/**
 * Blocks, on a connection of its own, until a list has a job. It moves the first job onto itself and so takes nothing:
 * whenever this connection is cut, no job is in it.
 */
export class Doorbell implements Bell {
  private readonly link: Link<RedisNodeClient>;
  private client?: RedisNodeClient;
  private blockedOn?: RedisNodeClient;
  /** Redis turned the last block down, so a new link is not yet proof that all is well. */
  private refused = false;

  constructor(
    private readonly key: string,
    connection: RedisConnection,
    private readonly timing: Timing,
    private readonly ring: (failure?: string) => void,
  ) {
    this.link = new Link(() => connection.dial(key), {
      onUp: (client) => {
        client.options.socketTimeout = blockMsOf(timing) + timing.stallMs;
        this.client = client;
        if (this.refused) this.arm();
        else this.ring();
      },
      onDown: (cause) => this.fail(unavailable(cause).message),
    });
  }

  open(): Promise<unknown> {
    return this.link.open();
  }

  arm(): void {
    const { client, key } = this;
    if (!client || this.blockedOn === client) return;
    this.blockedOn = client;
    client.blmoveBuffer(key, key, 'LEFT', 'LEFT', blockMsOf(this.timing) / 1000).then(
      () => {
        this.blockedOn = undefined;
        this.refused = false;
        this.ring();
      },
      (error: unknown) => {
        if (this.client !== client) return;
        const { code, message } = redisFailure(error);
        this.refused = code === 'REDIS_REFUSED';
        this.fail(message);
        // The key may have moved, or its server been demoted. A refusal must not make the link spin.
        setTimeout(() => client.disconnect(), this.timing.heartbeatMs).unref();
      },
    );
  }

  close(): Promise<void> {
    this.client = undefined;
    return this.link.close();
  }

  private fail(cause: string): void {
    this.client = undefined;
    this.ring(cause);
  }
}
