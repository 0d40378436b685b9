// Warnings about a change that takes away what requests depend on.
import { counted, someOf } from '#admin';
import type { RouteDiff } from '../route-store/route-diff.js';
import { filterNamesIn, isRecord, type RouteTable } from '../routing/index.js';

const MOST_NAMED = 5;

/** Filters are compared by name, so a change of arguments gets no warning. */
export function droppedDefaultFilters({ settings = [] }: RouteDiff): string[] {
  const { before, after } = settings.find(({ name }) => name === 'defaultFilters') ?? {};
  const left = filterNamesIn(after);
  const dropped = filterNamesIn(before).filter((name) => {
    const at = left.indexOf(name);
    if (at >= 0) left.splice(at, 1);
    return at < 0;
  });
  return dropped.length > 0 ? [`defaultFilters: this drops ${dropped.join(', ')} from every route`] : [];
}

/** By their names in lower case, whether each has an address. */
function addressesIn(services: unknown): Map<string, boolean> {
  const found = new Map<string, boolean>();
  for (const [name, addresses] of Object.entries(isRecord(services) ? services : {})) {
    const hasAny = Array.isArray(addresses) && addresses.length > 0;
    found.set(name.toLowerCase(), hasAny || !!found.get(name.toLowerCase()));
  }
  return found;
}

/** The services that lose their last address while routes lead to them. Nacos is asked only for those that are not listed. */
export function lostServices(
  before: unknown,
  after: unknown,
  table: RouteTable | undefined,
  hasNacos: boolean,
): string[] {
  const left = addressesIn(after);
  const lost = [...addressesIn(before)].filter(([name, hadAny]) => hadAny && !left.get(name));
  if (lost.length === 0) return [];

  const routeIds = new Map(lost.map(([name]) => [name, [] as string[]]));
  for (const { id, destination } of table?.routes ?? []) {
    if (destination.kind === 'service') routeIds.get(destination.name.toLowerCase())?.push(id);
  }
  return [...routeIds]
    .filter(([, ids]) => ids.length > 0)
    .map(([name, ids]) => {
      const named = someOf(ids, MOST_NAMED);
      const unless = hasNacos && !left.has(name) ? ', unless Nacos has it' : '';
      return `The service "${name}" is left with no address${unless}. Requests will fail on ${counted(ids.length, 'route')}: ${named}.`;
    });
}
