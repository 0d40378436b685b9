import { Controller, Get } from '@nestjs/common';
import { BroadcastHealth, type DocumentStatus, Fleet, type HealthStatus } from 'nestjs-redis-broadcast';
import { RouteStore } from '../route-store/route-store.js';
import { APP, inGatewayTerms } from '../settings/broadcast-options.js';
import { InjectSettings, type Settings } from '../settings/settings.js';
import { Traffic } from '../traffic.js';

/** One gateway's standing on the route table. */
export interface GatewayInstance {
  id: string;
  revision: number;
  revisionId: string;
  /** `silent`: it has missed its heartbeats. An absent key is an empty table, so that counts as `applied`. */
  status: Exclude<DocumentStatus['state'], 'absent'> | 'silent';
  errors: string[];
}

/** What the instance that answers knows of itself, with or without Redis. */
export interface GatewayStatus {
  profile: Settings['PROFILE'];
  /** Why the table cannot be changed here, if it cannot. */
  readOnlyReason?: string;
  ready: boolean;
  routes: DocumentStatus;
  redis: HealthStatus;
}

/** What each instance is running. */
@Controller()
export class FleetController {
  constructor(
    @InjectSettings() private readonly settings: Settings,
    private readonly fleet: Fleet,
    private readonly health: BroadcastHealth,
    private readonly routes: RouteStore,
    private readonly traffic: Traffic,
  ) {}

  @Get('instances')
  async instances(): Promise<{ instances: GatewayInstance[] }> {
    const instances = (await this.fleet.instances()).flatMap(({ id, app, documents, silent }): GatewayInstance[] => {
      const standing = documents[this.routes.profile.routesKey];
      // After a wipe, an instance that has not come back is known only by its name.
      if (!standing)
        return app === APP && silent ? [{ id, revision: 0, revisionId: '', status: 'silent', errors: [] }] : [];
      const { state, revision, revisionId, errors } = standing;
      const status = silent ? 'silent' : state === 'absent' ? 'applied' : state;
      return [{ id, revision, revisionId, status, errors: errors.map(inGatewayTerms) }];
    });
    return { instances };
  }

  @Get('status')
  status(): GatewayStatus {
    const { status } = this.routes.document;
    return {
      profile: this.settings.PROFILE,
      readOnlyReason: this.routes.profile.readOnlyReason,
      ready: this.traffic.ready,
      routes: { ...status, errors: status.errors.map(inGatewayTerms) },
      redis: this.health.status,
    };
  }
}
