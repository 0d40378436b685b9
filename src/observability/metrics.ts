import { Injectable } from '@nestjs/common';
import { BroadcastHealth, type HealthStatus } from 'nestjs-redis-broadcast';
import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';
import { RouteStore } from '../route-store/route-store.js';

const SECONDS = [0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10];
/** The label of requests that matched no route, or whose route has gone. */
const NO_ROUTE = '';

/** The Prometheus metrics of this instance. */
@Injectable()
export class Metrics {
  readonly registry = new Registry();
  private readonly requests = new Counter({
    name: 'gateway_requests_total',
    help: 'Proxied requests by route and status.',
    labelNames: ['route', 'status'],
    registers: [this.registry],
  });
  private readonly latency = new Histogram({
    name: 'gateway_request_duration_seconds',
    help: 'From the start of a request to the end of its response.',
    labelNames: ['route'],
    buckets: SECONDS,
    registers: [this.registry],
  });
  private readonly reloads = new Histogram({
    name: 'gateway_reload_duration_seconds',
    help: 'The time to compile a new route table.',
    buckets: SECONDS,
    registers: [this.registry],
  });
  /** The statuses that each route has a series for. */
  private readonly series = new Map<string, Set<number>>();

  constructor(
    private readonly routes: RouteStore,
    private readonly health: BroadcastHealth,
  ) {
    collectDefaultMetrics({ register: this.registry });
    this.gauge('gateway_routes_revision', 'The revision of the route table in use.', () => routes.document.revision);
    this.gauge('gateway_routes', 'Routes in the table in use.', () => routes.table?.size ?? 0);
    this.gauge('gateway_route_problems', 'Mistakes in the table in use.', () => routes.table?.problems.length ?? 0);
    this.gauge('gateway_redis_connected', '1 while both Redis connections are open.', () => +health.status.connected);
    this.gauge('gateway_broadcast_lag_messages', 'Broadcasts not yet read or handled.', () => {
      const { lag, backlog } = health.status;
      return lag + backlog;
    });
    this.total('gateway_broadcast_gaps_total', 'Times that broadcasts may have been missed.', 'gaps');
    this.total('gateway_broadcast_malformed_total', 'Texts on the channel that were no message.', 'malformed');
    routes.reloads$.subscribe(({ ms }) => {
      this.reloads.observe(ms / 1000);
      this.dropRemovedRoutes();
    });
  }

  countRequest(routeId: string | undefined, status: number, ms: number): void {
    const route = routeId !== undefined && this.routes.table?.has(routeId) ? routeId : NO_ROUTE;
    this.series.set(route, (this.series.get(route) ?? new Set<number>()).add(status));
    this.requests.inc({ route, status });
    this.latency.observe({ route }, ms / 1000);
  }

  private dropRemovedRoutes(): void {
    for (const [route, statuses] of this.series) {
      if (route === NO_ROUTE || this.routes.table?.has(route)) continue;
      for (const status of statuses) this.requests.remove({ route, status });
      this.latency.remove({ route });
      this.series.delete(route);
    }
  }

  private gauge(name: string, help: string, read: () => number): void {
    const gauge: Gauge = new Gauge({ name, help, registers: [this.registry], collect: () => gauge.set(read()) });
  }

  private total(name: string, help: string, field: keyof Pick<HealthStatus, 'gaps' | 'malformed'>): void {
    const collect = (): void => {
      counter.reset();
      counter.inc(this.health.status[field]);
    };
    const counter: Counter = new Counter({ name, help, registers: [this.registry], collect });
  }
}
