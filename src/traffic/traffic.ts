import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { EventLog } from '../logging/event-log.js';
import { Metrics } from '../observability/metrics.js';
import { type Explanation, ProxyServer, type TrialRequest } from '../proxy/index.js';
import { RequestTracker } from '../rollouts/request-tracker.js';
import { RouteStore } from '../route-store/route-store.js';
import { ServiceDirectory } from '../services/service-directory.js';
import { InjectSettings, type Settings } from '../settings/settings.js';
import { proxyOptions } from './proxy-options.js';

/** Runs the proxy on its own port. A proxied request never enters Nest's router or a body parser. */
@Injectable()
export class Traffic {
  private readonly proxy: ProxyServer;
  private serving = false;
  private hasWarnedOfAbsence = false;

  constructor(
    @InjectSettings() private readonly settings: Settings,
    private readonly routes: RouteStore,
    services: ServiceDirectory,
    metrics: Metrics,
    tracker: RequestTracker,
    private readonly events: EventLog,
  ) {
    this.proxy = new ProxyServer({
      ...proxyOptions(settings),
      table: () => routes.table,
      services,
      observer: tracker.observe,
      onRequest: (request) => {
        metrics.countRequest(request.routeId, request.status, request.ms);
        if (request.routeId === undefined) this.warnIfTableIsAbsent();
        if (settings.accessLog) events.info(request, 'Request');
      },
      onWarning: (fields, message) => events.warn(fields, message),
      onHealth: (change) => {
        if (change.symptom) events.warn(change, 'Instance passed over');
        else events.info(change, 'Instance back in use');
      },
    });
  }

  /** Does not depend on Redis: the last table is served while Redis is away. */
  get ready(): boolean {
    return this.serving && this.routes.table !== undefined;
  }

  /** Gives the port. */
  async listen(): Promise<number> {
    await this.proxy.listen(this.settings.port, this.settings.host);
    this.serving = true;
    return this.proxy.port;
  }

  explain(trial: TrialRequest): Promise<Explanation> {
    return this.proxy.explain(trial);
  }

  async drain(): Promise<void> {
    if (!this.serving) return;
    this.serving = false;
    await sleep(this.settings.shutdownDelayMs);
    await this.proxy.close(this.settings.drainMs);
  }

  /** A new fleet has no table yet either. It is a request for such a gateway that shows something to be wrong. */
  private warnIfTableIsAbsent(): void {
    if (this.hasWarnedOfAbsence || this.routes.document.status.state !== 'absent') return;
    this.hasWarnedOfAbsence = true;
    const remedy = "apply some, or check the key, the namespace and the Redis URL's database";
    this.events.warn({ key: this.routes.profile.routesKey, remedy }, 'No routes are stored');
  }
}
