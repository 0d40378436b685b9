import { LRUCache } from 'lru-cache';
import type { ServiceInstance } from './options.js';

const REST_MS = 1000;

/** Takes turns among a service's instances by weight, and rests those that cannot be reached. */
export class Balancer {
  /** How overdue each instance's turn is, as in nginx's smooth weighted round robin. */
  private readonly credits = new WeakMap<readonly ServiceInstance[], number[]>();
  private readonly resting = new LRUCache<string, { until: number }>({ max: 10_000 });

  /** The next origin, leaving out those `tried`. A resting instance is picked only if no other is left. */
  pick(instances: readonly ServiceInstance[], tried: readonly string[], connectMs: number): string | undefined {
    if (this.resting.size === 0 && tried.length === 0) return this.takeTurn(instances);
    const now = performance.now();
    const isUntried = (origin: string): boolean => !tried.includes(origin);
    const isAwake = (origin: string): boolean => isUntried(origin) && (this.resting.peek(origin)?.until ?? 0) <= now;
    const origin = this.takeTurn(instances, isAwake) ?? this.takeTurn(instances, isUntried);
    // One request finds out whether the instance is back, while the others keep away.
    const rest = origin === undefined ? undefined : this.resting.peek(origin);
    if (rest) rest.until = now + Math.max(connectMs, REST_MS);
    return origin;
  }

  unreachable(origin: string): void {
    this.resting.set(origin, { until: performance.now() + REST_MS });
  }

  reached(origin: string): void {
    if (this.resting.size > 0) this.resting.delete(origin);
  }

  private takeTurn(
    instances: readonly ServiceInstance[],
    isEligible?: (origin: string) => boolean,
  ): string | undefined {
    let credits = this.credits.get(instances);
    if (!credits) this.credits.set(instances, (credits = instances.map(() => 0)));
    let total = 0;
    let best = -1;
    let most = -Infinity;
    for (let at = 0; at < instances.length; at++) {
      const { origin, weight } = instances[at] as ServiceInstance;
      if (weight <= 0 || isEligible?.(origin) === false) continue;
      total += weight;
      const credit = (credits[at] = (credits[at] as number) + weight);
      if (credit <= most) continue;
      most = credit;
      best = at;
    }
    if (best >= 0) credits[best] = most - total;
    return instances[best]?.origin;
  }
}
