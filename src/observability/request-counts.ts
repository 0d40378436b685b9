import type { Metric, Registry } from 'prom-client';

/** The upper bounds of a duration histogram's buckets. */
export const SECONDS = [0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10];

const BOUNDS = [...SECONDS, '+Inf'];
const DURATION = 'gateway_request_duration_seconds';

interface Sample {
  metricName?: string;
  labels: Record<string, string | number>;
  value: number;
}

/** The requests of one route. */
export class RouteCounts {
  private seconds = 0;
  private readonly byBucket = BOUNDS.map(() => 0);
  /** Apart from the rest, so that the usual request reaches into less memory. */
  private ok = 0;
  private otherStatuses: Map<number, number> | undefined;

  constructor(private readonly route: string) {}

  add(status: number, seconds: number): void {
    let bucket = 0;
    while (seconds > (SECONDS[bucket] ?? Infinity)) bucket++;
    (this.byBucket[bucket] as number)++;
    if (status === 200) this.ok++;
    else (this.otherStatuses ??= new Map()).set(status, (this.otherStatuses.get(status) ?? 0) + 1);
    this.seconds += seconds;
  }

  statuses(): Sample[] {
    const counts: [number, number][] = [[200, this.ok], ...(this.otherStatuses ?? [])];
    return counts
      .filter(([, value]) => value > 0)
      .map(([status, value]) => ({ labels: { route: this.route, status }, value }));
  }

  durations(): Sample[] {
    const { route } = this;
    let count = 0;
    const buckets = this.byBucket.map((inBucket, at) => ({
      metricName: `${DURATION}_bucket`,
      labels: { le: BOUNDS[at] as string | number, route },
      value: (count += inBucket),
    }));
    return [
      ...buckets,
      { metricName: `${DURATION}_sum`, labels: { route }, value: this.seconds },
      { metricName: `${DURATION}_count`, labels: { route }, value: count },
    ];
  }
}

/**
 * Makes samples of the counts at each scrape. prom-client's own metrics would check and hash the labels of every
 * request, and its histogram cannot be filled afterwards.
 */
export function registerCounts(registry: Registry, routes: ReadonlyMap<string, RouteCounts>): void {
  const register = (name: string, type: string, help: string, samples: (counts: RouteCounts) => Sample[]): void => {
    const get = (): object => ({ name, type, help, values: [...routes.values()].flatMap(samples) });
    registry.registerMetric({ name, get } as unknown as Metric);
  };
  register('gateway_requests_total', 'counter', 'Proxied requests by route and status.', (counts) => counts.statuses());
  register(DURATION, 'histogram', 'From the start of a request to the end of its response.', (counts) =>
    counts.durations(),
  );
}
