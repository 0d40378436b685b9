import { Injectable } from '@nestjs/common';
import { RedisConnection } from '../redis/connection.js';
import { redisFailure } from '../redis/failures.js';
import { Servers } from '../redis/servers.js';
import { type RawListener, Subscriber } from '../redis/subscriber.js';
import { Vitals } from '../redis/vitals.js';
import { Settings } from '../settings.js';
import type { Subscription } from '../subscription.js';
import { FlagCheck } from './flag-check.js';
import { mergeFlags } from './flags.js';
import { Primaries } from './primaries.js';

/** Brings Redis's keyspace notifications from every primary, and keeps an eye on the setting that they need. */
@Injectable()
export class Notifications {
  private readonly primaries?: Primaries;
  private readonly needs = new Set<{ flags: string }>();
  /** A server that was restarted or promoted may have other settings. */
  private checkIsDue = false;
  private stopHeartbeat?: () => void;

  constructor(
    { timing }: Settings,
    private readonly connection: RedisConnection,
    private readonly subscriber: Subscriber,
    private readonly flagCheck: FlagCheck,
    servers: Servers,
    vitals: Vitals,
  ) {
    const onRestored = (): void => void (this.checkIsDue = true);
    if (servers.areCluster) this.primaries = new Primaries(servers, vitals, timing.heartbeatMs, onRestored);
    else subscriber.onRestored(onRestored);
  }

  /** Rejects if a server lacks `flags`. One that is away is checked on its return, and shows in the health status. */
  async subscribe(pattern: string, flags: string, listener: RawListener): Promise<Subscription> {
    await this.flagCheck.require(flags).catch((error: unknown) => {
      if (redisFailure(error).code !== 'REDIS_UNAVAILABLE') throw error;
      this.checkIsDue = true;
    });
    const subscription = await (this.primaries?.subscribe(pattern, listener) ??
      this.subscriber.subscribe('pattern', pattern, listener));
    const need = { flags };
    this.needs.add(need);
    this.stopHeartbeat ??= this.connection.everyHeartbeat('keyspace', () => this.tend());
    return {
      unsubscribe: () => {
        this.needs.delete(need);
        if (this.needs.size === 0) {
          this.stopHeartbeat?.();
          this.stopHeartbeat = undefined;
        }
        return subscription.unsubscribe();
      },
    };
  }

  async close(): Promise<void> {
    await this.primaries?.close();
  }

  private async tend(): Promise<void> {
    await this.primaries?.follow();
    if (!this.checkIsDue) return;
    this.checkIsDue = false;
    await this.flagCheck.require(mergeFlags(...[...this.needs].map(({ flags }) => flags))).catch((error: unknown) => {
      this.checkIsDue = true;
      throw error;
    });
  }
}
