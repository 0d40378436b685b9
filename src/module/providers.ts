import type { FactoryProvider, Type } from '@nestjs/common';
import { ConfigStore, RedisConnection } from 'nestjs-redis-broadcast';
import { Webhooks } from '#admin';
import { EventLog, nestLog } from '../logging/event-log.js';
import { Metrics } from '../observability/metrics.js';
import { RedisRateLimits } from '../rate-limits/redis-rate-limits.js';
import { RequestTracker } from '../rollouts/request-tracker.js';
import { RolloutLog } from '../rollouts/rollout-log.js';
import { FleetFilters } from '../route-store/fleet-filters.js';
import { LastGoodRoutes } from '../route-store/last-good-routes.js';
import { RefreshRoutesHandler } from '../route-store/refresh-routes.handler.js';
import { RouteStore } from '../route-store/route-store.js';
import { ServiceDirectory } from '../services/service-directory.js';
import { servicesKeyOf } from '../services/services-key.js';
import { SETTINGS, type Settings } from '../settings/settings.js';
import { Traffic } from '../traffic/traffic.js';

/** The providers that make up a gateway. The admin API may inject any of them. */
export const PROVIDERS: (Type | FactoryProvider)[] = [
  { provide: EventLog, inject: [SETTINGS], useFactory: ({ logger }: Settings) => logger ?? nestLog() },
  RouteStore.provider,
  RefreshRoutesHandler,
  LastGoodRoutes,
  FleetFilters,
  RedisRateLimits,
  ServiceDirectory.provider,
  RolloutLog,
  RequestTracker,
  {
    provide: Webhooks,
    inject: [ConfigStore, RedisConnection, SETTINGS],
    useFactory: (feed: ConfigStore, redis: RedisConnection, { profile: { routesKey }, webhooks }: Settings) =>
      new Webhooks(feed, redis, [routesKey, servicesKeyOf(routesKey)], webhooks),
  },
  Traffic,
  Metrics,
];
