import { setTimeout as sleep } from 'node:timers/promises';
import { BroadcastError, type LiveDocument, type RedisConnection } from 'nestjs-redis-broadcast';
import type { EventLog } from '../logging/event-log.js';
import { DEFAULT_ROUTES_KEY } from '../settings/profile.js';

const DEFAULT_KEY = 'gateway:services';
const RETRY_MS = 1000;

/** Each route table has its own services. */
export const servicesKeyOf = (routesKey: string): string =>
  routesKey === DEFAULT_ROUTES_KEY ? DEFAULT_KEY : `${DEFAULT_KEY}:${routesKey}`;

/**
 * Version 0.1 kept every table's services in the default key. A table that is there before its own services are may date
 * from then, so it starts with a copy of those. Any other starts with none, which is stored so that it never gets a copy.
 */
export class FirstServices<Services> {
  constructor(
    private readonly document: LiveDocument<Services>,
    private readonly routesKey: string,
    private readonly redis: RedisConnection,
    private readonly log: EventLog,
  ) {}

  /** Waits for one attempt to copy or to mark. While Redis is away, more follow in the background. */
  async store(): Promise<void> {
    if (this.routesKey === DEFAULT_ROUTES_KEY || this.document.revision > 0) return;
    try {
      const text = await this.servicesToCopy();
      if (text === null) return await this.startWithNone();
      await this.write(text);
      this.log.info({ from: DEFAULT_KEY, to: servicesKeyOf(this.routesKey) }, 'Services copied');
    } catch (error) {
      this.failed(error);
    }
  }

  private async servicesToCopy(): Promise<string | null> {
    const { client } = this.redis;
    const mayBeOld = (await client.exists(this.redis.key(this.routesKey))) && !(await client.exists(this.markKey));
    return mayBeOld ? client.get(this.redis.key(DEFAULT_KEY)) : null;
  }

  /**
   * A first write can take seconds, while it waits to hear from instances that are starting too. The mark keeps a start
   * that comes before its end from taking a copy.
   */
  private async startWithNone(): Promise<void> {
    await this.redis.client.set(this.markKey, '1');
    this.write('{}').catch((error) => this.failed(error));
  }

  private get markKey(): string {
    return this.redis.key(`gateway:own-services:${this.routesKey}`);
  }

  private async write(text: string): Promise<void> {
    await this.document.set(JSON.parse(text) as Services, {
      ifRevisionId: '0',
      by: 'first start',
      timeoutMs: 0,
      immediate: true,
    });
  }

  private failed(error: unknown): void {
    const code = error instanceof BroadcastError ? error.code : undefined;
    // Another instance was first.
    if (code === 'CONFLICT') return;
    if (code === 'REDIS_UNAVAILABLE' || !this.redis.connected) {
      void sleep(RETRY_MS, undefined, { ref: false }).then(() => this.store());
    } else {
      this.log.warn({ key: DEFAULT_KEY, code }, 'Cannot store the first services. Set them with PUT /services');
    }
  }
}
