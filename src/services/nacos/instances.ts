import { isIPv6 } from 'node:net';
import { z } from 'zod';
import type { ServiceInstance } from '../../proxy/index.js';

const host = z.object({
  ip: z.union([z.ipv6(), z.string().regex(/^[\w.-]+$|^\[[\da-f:.]+\]$/i)]),
  port: z.int().min(1).max(65_535),
  weight: z.number().default(1),
  healthy: z.boolean().default(true),
  enabled: z.boolean().default(true),
  metadata: z.record(z.string(), z.unknown()).nullish(),
});

/** The hosts of a Nacos reply that may take traffic, in a fixed order. One that cannot be read costs only itself. */
export function usableInstances(hosts: readonly unknown[]): ServiceInstance[] {
  return hosts
    .flatMap((one) => host.safeParse(one).data ?? [])
    .filter(({ healthy, enabled, weight }) => healthy && enabled && weight > 0)
    .map(({ ip, port, weight, metadata }) => {
      // Spring Cloud Alibaba marks an HTTPS instance so.
      const scheme = String(metadata?.secure) === 'true' ? 'https' : 'http';
      return { origin: `${scheme}://${isIPv6(ip) ? `[${ip}]` : ip}:${port}`, weight };
    })
    .filter(({ origin }) => URL.canParse(origin))
    .sort((a, b) => (a.origin < b.origin ? -1 : 1));
}
