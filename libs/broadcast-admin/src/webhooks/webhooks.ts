import type { OnModuleDestroy, OnModuleInit } from '@nestjs/common';
import type { ConfigStore, RedisConnection } from 'nestjs-redis-broadcast';
import type { WebhookOptions, WebhookStatus } from '../contract/api.js';
import { withProblems } from '../operations/problems.js';
import { ProgressStore } from './progress.js';
import { WebhookSender } from './sender.js';

const timeOf = (ms: number | undefined): string | undefined => (ms ? new Date(ms).toISOString() : undefined);

/** Tells each webhook of the events of the `listed` documents. */
export class Webhooks implements OnModuleInit, OnModuleDestroy {
  private readonly senders: WebhookSender[];

  constructor(
    feed: ConfigStore,
    redis: RedisConnection,
    listed: readonly string[] = [],
    webhooks: readonly WebhookOptions[] = [],
  ) {
    this.senders = webhooks.map(
      (each) => new WebhookSender(each, listed, feed, new ProgressStore(redis, each, listed)),
    );
  }

  onModuleInit(): void {
    for (const sender of this.senders) sender.start();
  }

  async onModuleDestroy(): Promise<void> {
    await Promise.all(this.senders.map((sender) => sender.stop()));
  }

  /** The same on every instance, whichever of them sends. */
  list(isShown: (key: string) => boolean): Promise<WebhookStatus[]> {
    const statusOf = async ({ origin, store }: WebhookSender): Promise<WebhookStatus> => {
      const { retries = [], isGone, deliveredAt, missedAt } = (await store.read()).own ?? {};
      return {
        id: store.id,
        origin,
        state: isGone ? 'disabled' : retries.length > 0 ? 'failing' : 'ok',
        deliveredAt: timeOf(deliveredAt),
        missedAt: timeOf(missedAt),
        failing: retries
          .filter(({ key }) => isShown(key))
          .sort((a, b) => a.at.localeCompare(b.at))
          .map(({ id, key, type, at, attempts, error, dueAt }) => ({
            ...{ id, key, type, at, attempts, error },
            retryAt: new Date(dueAt).toISOString(),
          })),
      };
    };
    return withProblems(() => Promise.all(this.senders.map(statusOf)));
  }
}
