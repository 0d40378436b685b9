import { isDeepStrictEqual } from 'node:util';
import type { FactoryProvider } from '@nestjs/common';
import { type ApplyContext, ConfigStore, type LiveDocument } from 'nestjs-redis-broadcast';
import { z } from 'zod';
import { JsonLog } from '../observability/json-log.js';
import type { ServiceInstance, ServiceResolver } from '../proxy/index.js';

const NONE: readonly ServiceInstance[] = [];

const origin = z.string().refine(
  (text) => {
    const url = URL.canParse(text) ? new URL(text) : undefined;
    return url && /^https?:$/.test(url.protocol) && url.href === `${url.origin}/`;
  },
  { error: 'must be http://host:port or https://host:port, with no path or credentials' },
);

const services = z.record(z.string().min(1), z.array(origin), 'expected {"name": ["http://host:port", ...]}');

export type Services = z.output<typeof services>;

/** Resolves `lb://name` through the service document. Names match in any letter case, as host names do. */
export class ServiceDirectory implements ServiceResolver {
  static readonly provider: FactoryProvider = {
    provide: ServiceDirectory,
    inject: [ConfigStore, JsonLog],
    useFactory: (store: ConfigStore, log: JsonLog) => new ServiceDirectory(log).open(store),
  };

  document!: LiveDocument<Services>;
  private instances = new Map<string, readonly ServiceInstance[]>();

  private constructor(private readonly log: JsonLog) {}

  resolve(name: string): readonly ServiceInstance[] {
    return this.instances.get(name.toLowerCase()) ?? NONE;
  }

  private async open(store: ConfigStore): Promise<this> {
    this.document = await store.open('gateway:services', {
      schema: services,
      initial: {},
      apply: (value, context) => this.apply(value, context),
    });
    return this;
  }

  private apply(value: Services, { revision, by }: ApplyContext): void {
    const next = new Map<string, readonly ServiceInstance[]>();
    for (const [spelling, urls] of Object.entries(value)) {
      const name = spelling.toLowerCase();
      const list = [...(next.get(name) ?? []), ...urls.map((url) => ({ origin: new URL(url).origin, weight: 1 }))];
      // The proxy keeps its turn and its memory of refusals for as long as a list is the same object.
      const old = this.instances.get(name);
      next.set(name, old && isDeepStrictEqual(old, list) ? old : list);
    }
    this.instances = next;
    this.log.events.info({ revision, by, services: next.size }, 'Services applied');
  }
}
