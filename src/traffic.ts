import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { JsonLog } from './observability/json-log.js';
import { Metrics } from './observability/metrics.js';
import { ProxyServer } from './proxy/index.js';
import { RouteStore } from './route-store/route-store.js';
import { ServiceDirectory } from './services/service-directory.js';
import { InjectSettings, type Settings } from './settings/settings.js';

/** Runs the proxy on its own port. A proxied request never enters Nest's router or a body parser. */
@Injectable()
export class Traffic {
  private readonly proxy: ProxyServer;
  private serving = false;

  constructor(
    @InjectSettings() private readonly settings: Settings,
    private readonly routes: RouteStore,
    services: ServiceDirectory,
    metrics: Metrics,
    { events }: JsonLog,
  ) {
    this.proxy = new ProxyServer({
      ...routes.profile.proxy,
      table: () => routes.table,
      services,
      trustedProxies: settings.TRUSTED_PROXIES,
      timeouts: {
        connectMs: settings.CONNECT_TIMEOUT_MS,
        responseMs: settings.RESPONSE_TIMEOUT_MS,
        clientMs: settings.CLIENT_TIMEOUT_MS,
      },
      onRequest: (request) => {
        metrics.countRequest(request.routeId, request.status, request.ms);
        if (settings.ACCESS_LOG) events.info(request, 'Request');
      },
    });
  }

  /** Redis being away changes nothing here. */
  get ready(): boolean {
    return this.serving && this.routes.table !== undefined;
  }

  async listen(): Promise<void> {
    await this.proxy.listen(this.settings.PORT, this.settings.HOST);
    this.serving = true;
  }

  /** The first step of a shutdown: the instance leaves the fleet only once it has served its last request. */
  async drain(): Promise<void> {
    if (!this.serving) return;
    this.serving = false;
    await sleep(this.settings.SHUTDOWN_DELAY_MS);
    await this.proxy.close(this.settings.DRAIN_MS);
  }
}
