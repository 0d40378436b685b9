import { z } from 'zod';
import { flag, list, nonEmptyList, parsed, refuse, strictFields } from '../definition/values.js';
import type { RouteRequest } from '../http/route-request.js';
import { BUILT_IN, type Vocabulary } from '../vocabulary.js';
import { compileRoute, type RouteContext } from './compile-route.js';
import type { ServingEntry } from './entry.js';
import { serviceGuardedBy, surelyHasGuard } from './guard.js';
import { Route } from './route.js';

const ID_PREFIX = 'discovery:';
const LAST = Number.MAX_SAFE_INTEGER;
const NO_SERVICES: readonly string[] = [];

/** One path segment, with nothing that a pattern or a URI would read as syntax. */
const isPlainName = (name: string): boolean => /^[\p{L}\p{N}_][\p{L}\p{N}_.~-]*$/u.test(name);
const serviceName = parsed((name) => (isPlainName(name) ? name : refuse(name, "a service's name")));

export const discoverySchema = z.preprocess(
  (value = false) => (typeof value === 'boolean' ? { enabled: value } : value),
  strictFields({
    enabled: flag.default(true),
    lowerCaseServiceId: flag.default(false),
    include: nonEmptyList(serviceName).optional(),
    exclude: list(serviceName).default([]),
  }),
);

export const isDiscoveryOn = (written: unknown): boolean =>
  !!discoverySchema.safeParse(written ?? undefined).data?.enabled;

type DiscoverySettings = z.output<typeof discoverySchema>;

/** The name of each service that is opened, by its first path segment. */
function opened(
  { lowerCaseServiceId, include, exclude }: DiscoverySettings,
  known: readonly string[],
): Map<string, string> {
  const closed = new Set(exclude.map((name) => name.toLowerCase()));
  const names = (include ?? known).filter((name) => isPlainName(name) && !closed.has(name.toLowerCase()));
  return new Map(names.map((name) => [lowerCaseServiceId ? name.toLowerCase() : name, name]));
}

/** A service that a route guards is opened only by its name, or behind a guard among the default filters. */
const opensGuardedServices = (
  { include }: DiscoverySettings,
  defaultFilters: unknown,
  vocabulary: Vocabulary,
): boolean => include !== undefined || surelyHasGuard(defaultFilters, vocabulary);

/** The first path segments that discovery opens in a table as it is written. None if it is off or has a mistake. */
export function openedServices(
  { routes, discovery, defaultFilters }: { routes: readonly unknown[]; discovery?: unknown; defaultFilters?: unknown },
  known: readonly string[],
  vocabulary = BUILT_IN,
): string[] {
  const { data } = discoverySchema.safeParse(discovery ?? undefined);
  if (!data?.enabled) return [];
  const segments = [...opened(data, known).keys()];
  if (opensGuardedServices(data, defaultFilters, vocabulary)) return segments;
  const guarded = new Set(routes.map((route) => serviceGuardedBy(route, vocabulary)));
  return segments.filter((segment) => !guarded.has(segment.toLowerCase()));
}

/** A route from `/<service>/**` to each known service. They follow the services, with no change to the table. */
export class Discovery {
  readonly opensGuardedServices: boolean;
  private known?: readonly string[];
  private bySegment = new Map<string, ServingEntry>();

  constructor(
    private readonly settings: DiscoverySettings,
    private readonly context: RouteContext & { services?: () => readonly string[] },
  ) {
    const { defaults, vocabulary = BUILT_IN } = context;
    this.opensGuardedServices = opensGuardedServices(settings, defaults?.filters, vocabulary);
  }

  get routes(): Route[] {
    return [...this.entries.values()].map(({ route }) => route);
  }

  entry(id: string): ServingEntry | undefined {
    return id.startsWith(ID_PREFIX) ? this.entries.get(id.slice(ID_PREFIX.length)) : undefined;
  }

  /** In one letter case only, or `/Shop/admin` would get past a route that guards `/shop/admin`. */
  find({ segments }: RouteRequest): ServingEntry | undefined {
    return this.entries.get(segments[0] ?? '');
  }

  private get entries(): Map<string, ServingEntry> {
    const known = this.context.services?.() ?? NO_SERVICES;
    if (known === this.known) return this.bySegment;
    const entries = new Map<string, ServingEntry>();
    for (const [segment, name] of opened(this.settings, known)) {
      const entry = this.bySegment.get(segment) ?? this.compile(segment, name);
      if (entry) entries.set(segment, entry);
    }
    this.known = known;
    return (this.bySegment = entries);
  }

  private compile(segment: string, name: string): ServingEntry | undefined {
    const id = ID_PREFIX + segment;
    const predicates = [`Path=/${segment}/**`];
    const definition = { id, uri: `lb://${name}`, order: LAST, predicates, filters: ['StripPrefix=1'] };
    const route = compileRoute(id, definition, this.context);
    if (!(route instanceof Route)) return undefined;
    return {
      id,
      position: LAST,
      definition,
      problems: undefined,
      good: undefined,
      route,
      disabled: undefined,
      guardedServices: undefined,
    };
  }
}
