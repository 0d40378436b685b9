import { Injectable } from '@nestjs/common';
import type { TrackedWork } from 'nestjs-redis-broadcast';
import { isProbe } from '#common/probes.js';
import type { RequestObserver } from '../proxy/index.js';
import { RouteStore } from '../route-store/route-store.js';
import type { Route, RouteRequest, RouteTable } from '../routing/index.js';
import { ServiceDirectory } from '../services/service-directory.js';
import { RouteSignals, serviceSignals } from './signals.js';

/** Tells the two documents how each request goes, for their rollouts to judge by. */
@Injectable()
export class RequestTracker {
  private readonly routeSignals = new WeakMap<RouteTable, RouteSignals>();
  private readonly serviceSignals = new WeakMap<object, Map<string, string>>();

  constructor(
    private readonly routes: RouteStore,
    private readonly services: ServiceDirectory,
  ) {}

  /** A request counts for the values that are in use as it begins. */
  readonly observe: RequestObserver = (request, route) => {
    const agent = request?.headers.get('user-agent');
    if (request && isProbe({ method: request.method, url: request.path, headers: { 'user-agent': agent } }))
      return undefined;
    const onRoutes = this.trackRoute(request, route);
    if (route?.destination.kind !== 'service') return onRoutes;
    const onServices = this.trackService(route.destination.name);
    return { end: (result) => (onRoutes.end(result), onServices.end(result)) };
  };

  private trackRoute(request: RouteRequest | undefined, route: Route | undefined): TrackedWork {
    const { document, candidateTable } = this.routes;
    const stableTable = candidateTable && this.routes.stableTable;
    if (!stableTable) return document.track();
    const signals = this.routeSignals.get(candidateTable) ?? new RouteSignals(stableTable, candidateTable);
    this.routeSignals.set(candidateTable, signals);
    const isCanary = document.status.candidate !== undefined;
    const { signal, result } = isCanary ? signals.onCandidate(request, route) : signals.onStable(request, route);
    const work = document.track({ signal });
    if (result) work.end(result);
    return work;
  }

  private trackService(name: string): TrackedWork {
    const { document } = this.services;
    const { stableValue, candidate } = document;
    if (!candidate) return document.track();
    const signals = this.serviceSignals.get(candidate) ?? serviceSignals(stableValue, candidate);
    this.serviceSignals.set(candidate, signals);
    return document.track({ signal: signals.get(name.toLowerCase()) });
  }
}
