// Sorts requests into the signals that a rollout judges apart. Every gateway must sort them alike. No I/O here.
import { isDeepStrictEqual } from 'node:util';
import type { WorkResult } from 'nestjs-redis-broadcast';
import { changedRouteIds, type Route, type RouteRequest, type RouteTable } from '../routing/index.js';

/** Each signal is one more chance of a false alarm. Beyond this many, neighbours share one. */
const MOST_CHANGED_SIGNALS = 16;
/** Each needs a share of the stable gateways' requests to be compared with, so there are fewer of these. */
const MOST_NEW_SIGNALS = 4;
const LONGEST_NAME = 100;
const UNMATCHED = 'requests that the candidate has no route for';

export interface Sample {
  /** Set if it is known whatever the response will be. */
  result?: WorkResult;
  /** Nothing for the work that the change has left alone. */
  signal?: string;
}

/** The signal of each name: its own while there are few, so that a busy one cannot hide a broken one. */
function signalsOf(noun: string, names: string[], most: number): Map<string, string> {
  const sorted = names.toSorted();
  const size = Math.ceil(sorted.length / most);
  const nameAt = (at: number): string => sorted[Math.min(at, sorted.length - 1)]?.slice(0, LONGEST_NAME) ?? '';
  return new Map(
    sorted.map((name, at) => {
      const [first, last] = [nameAt(at - (at % size)), nameAt(at - (at % size) + size - 1)];
      return [name, first === last ? `${noun} ${first}` : `${noun}s ${first} to ${last}`];
    }),
  );
}

function routeIn(table: RouteTable, request: RouteRequest | undefined): Route | undefined {
  try {
    return request && table.match(request);
  } catch {
    // That table would refuse the request.
    return undefined;
  }
}

/** The signals of a rollout of the route table. */
export class RouteSignals {
  /** Of the routes that the candidate changes or removes. */
  private readonly changed: Map<string, string>;
  private readonly added: Map<string, string>;
  /** A new route has no counterpart, so it is held against a random share of the stable side's other work. */
  private readonly shares: (string | undefined)[];

  constructor(
    private readonly stable: RouteTable,
    private readonly candidate: RouteTable,
  ) {
    const ids = changedRouteIds(stable, candidate);
    const [changed, added] = [ids.filter((id) => stable.has(id)), ids.filter((id) => !stable.has(id))];
    this.changed = signalsOf('route', changed, MOST_CHANGED_SIGNALS);
    this.added = signalsOf('new route', added, MOST_NEW_SIGNALS);
    this.shares = [undefined, ...new Set(this.added.values())];
  }

  onStable(request: RouteRequest | undefined, route: Route | undefined): Sample {
    const signal = route && this.changed.get(route.id);
    if (!signal) return { signal: this.shares[Math.floor(Math.random() * this.shares.length)] };
    return routeIn(this.candidate, request) ? { signal } : { result: 'ok', signal: UNMATCHED };
  }

  onCandidate(request: RouteRequest | undefined, route: Route | undefined): Sample {
    const own = route && (this.changed.get(route.id) ?? this.added.get(route.id));
    // Matching a weighted route on the stable table would be a new random draw, and so tell nothing.
    if (own || route?.share) return { signal: own };
    const former = routeIn(this.stable, request);
    const signal = former && this.changed.get(former.id);
    return signal && !route ? { result: 'error', signal: UNMATCHED } : { signal };
  }
}

type Services = Record<string, string[]>;

/** The signal of each service that a candidate adds, changes or removes, by its name in lower case. */
export function serviceSignals(stable: Services, candidate: Services): Map<string, string> {
  const names = Object.keys({ ...stable, ...candidate })
    .filter((name) => !isDeepStrictEqual(stable[name], candidate[name]))
    .map((name) => name.toLowerCase());
  return signalsOf('service', [...new Set(names)], MOST_CHANGED_SIGNALS);
}
