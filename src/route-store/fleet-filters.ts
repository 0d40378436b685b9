import { Inject, Injectable, type OnModuleDestroy, type OnModuleInit } from '@nestjs/common';
import { RedisConnection } from 'nestjs-redis-broadcast';
import { VOCABULARY } from '../plugins/vocabulary.js';
import { BUILT_IN, type Vocabulary } from '../routing/index.js';
import { InjectSettings, type Settings } from '../settings/settings.js';

/** The names are added again this often, since Redis may have been away, or have lost the list. */
const ANNOUNCE_MS = 5000;

/** The names of the filters that any gateway of the fleet has ever added. They tell a missing plugin from a misspelling. */
@Injectable()
export class FleetFilters implements OnModuleInit, OnModuleDestroy {
  private readonly key: string;
  private readonly own: string[];
  private timer?: NodeJS.Timeout;

  constructor(
    @InjectSettings() { profile }: Settings,
    @Inject(VOCABULARY) { filters }: Vocabulary,
    private readonly redis: RedisConnection,
  ) {
    this.key = redis.key(`gateway:filters:${profile.routesKey}`);
    this.own = Object.keys(filters).filter((name) => !Object.hasOwn(BUILT_IN.filters, name));
  }

  async onModuleInit(): Promise<void> {
    if (this.own.length === 0) return;
    this.timer = setInterval(() => void this.announce(), ANNOUNCE_MS).unref();
    await this.announce();
  }

  onModuleDestroy(): void {
    clearInterval(this.timer);
  }

  /** Nothing if Redis cannot say. */
  names(): Promise<string[] | undefined> {
    return this.redis.send((client) => client.smembers(this.key)).catch(() => undefined);
  }

  private async announce(): Promise<void> {
    await this.redis.send((client) => client.sadd(this.key, ...this.own)).catch(() => undefined);
  }
}
