// Patterns tell `/Admin` and `/admin%2Fusers` from `/admin` and `/admin/users`, and many upstreams do not. So a request could
// go past a guarded route to a wider one, and still reach what lies behind the guard.
import { otherReadings } from '../http/readings.js';
import { BadRequestError } from '../http/reply.js';
import { type RouteRequest, withoutPort } from '../http/route-request.js';
import type { Predicate } from '../predicates/predicate.js';
import { byPrecedence, type ServingEntry } from './entry.js';
import type { Route } from './route.js';
import { RouteIndex } from './route-index.js';
import type { SlicedWork } from './slices.js';

const NO_PREDICATES: readonly Predicate[] = [];
const loosePredicatesOf = ({ guard }: Route): readonly Predicate[] => guard?.predicates ?? NO_PREDICATES;
const isGuarded = ({ route }: ServingEntry): boolean => route.guard !== undefined;

/** Whether a request that `winner` takes goes without a check that `guarded` makes. */
const isStricter = (guarded: Route, winner: Route): boolean =>
  guarded.guard?.checks.some((check) => !winner.guard?.checks.includes(check)) ?? false;

/** Whether the route had its chance at the request, and the draw of its Weight sent the request elsewhere. */
const lostDraw = ({ share, predicates }: Route, request: RouteRequest): boolean =>
  share !== undefined && predicates.every((one) => one.test(request));

/** The routes of a table that have a guard, indexed by their loosened predicates. */
export class GuardedRoutes {
  constructor(
    private readonly index = new RouteIndex(loosePredicatesOf),
    private readonly size = 0,
  ) {}

  /** Throws if another spelling of the request would meet a guard that `winner` lacks. `find` is the table's own match. */
  refuseEvasion(
    request: RouteRequest,
    winner: ServingEntry,
    find: (reading: RouteRequest) => ServingEntry | undefined,
  ): void {
    const isEvaded = (route: Route): boolean => isStricter(route, winner.route) && !lostDraw(route, request);
    const evadesAs = (path: string): boolean => {
      const reading = request.withPath(path);
      return this.meets(reading, find(reading), isEvaded);
    };
    if (this.meets(request, winner, isEvaded) || otherReadings(request.path).some(evadesAs)) {
      throw new BadRequestError(
        'A server could take this request for one that another route guards. Check its spelling.',
      );
    }
  }

  get isEmpty(): boolean {
    return this.size === 0;
  }

  *edited(removed: ServingEntry[], added: ServingEntry[]): SlicedWork<GuardedRoutes> {
    const [leaving, coming] = [removed.filter(isGuarded), added.filter(isGuarded)];
    if (leaving.length + coming.length === 0) return this;
    return new GuardedRoutes(yield* this.index.edited(leaving, coming), this.size - leaving.length + coming.length);
  }

  /** `taker` is the route that takes the reading exactly as it is spelt. Guarded routes that come after it do not count. */
  private meets(reading: RouteRequest, taker: ServingEntry | undefined, counts: (route: Route) => boolean): boolean {
    const candidates = this.index.candidates(reading.foldedSegments, reading);
    const portless = this.index.hasHosts && withoutPort(reading);
    if (portless) candidates.push(...this.index.candidates(reading.foldedSegments, portless));
    for (const entries of candidates) {
      for (const entry of entries) {
        if (taker && byPrecedence(entry, taker) > 0) break;
        const { route } = entry;
        if (counts(route) && loosePredicatesOf(route).every((one) => one.test(reading))) return true;
      }
    }
    return false;
  }
}
