import { Controller, Get, Req } from '@nestjs/common';
import { BroadcastHealth, type DocumentStatus, type HealthStatus, type RolloutPolicy } from 'nestjs-redis-broadcast';
import {
  CallerOperations,
  type Holder,
  type HttpRequest,
  InstancesController,
  notListed,
  type Operations,
} from '#admin';
import { RouteStore } from '../route-store/route-store.js';
import { ServiceDirectory } from '../services/service-directory.js';
import type { Profile } from '../settings/profile.js';
import { InjectSettings, type Settings } from '../settings/settings.js';
import { Traffic } from '../traffic/traffic.js';
import { GatewayDocuments } from './gateway-documents.js';

/** What the instance that answers knows of itself, with or without Redis. */
export interface GatewayStatus {
  profile: Profile['name'];
  /** Why the table cannot be changed here, if it cannot. */
  readOnlyReason?: string;
  /** Of its two documents, for the calls under `/documents`. */
  keys: GatewayDocuments['keys'];
  policy?: RolloutPolicy;
  ready: boolean;
  routes: DocumentStatus;
  /** Nothing for a caller who may not see them. */
  services?: DocumentStatus;
  redis: HealthStatus;
}

/** Lists the gateways by their standing on the routes. */
@Controller('instances')
export class GatewaysController extends InstancesController {
  constructor(
    operations: CallerOperations,
    private readonly documents: GatewayDocuments,
  ) {
    super(operations);
  }

  protected override instances(operations: Operations): Promise<Holder[]> {
    return operations.holders(this.documents.keys.routes);
  }
}

@Controller()
export class StatusController {
  constructor(
    @InjectSettings() private readonly settings: Settings,
    private readonly health: BroadcastHealth,
    private readonly routes: RouteStore,
    private readonly services: ServiceDirectory,
    private readonly traffic: Traffic,
    private readonly documents: GatewayDocuments,
    private readonly operations: CallerOperations,
  ) {}

  @Get('status')
  status(@Req() request: HttpRequest): GatewayStatus {
    const { listsDocument } = this.operations.of(request);
    if (!listsDocument(this.documents.keys.routes)) throw notListed(this.documents.keys.routes);
    const health = this.health.status;
    const documents = Object.fromEntries(Object.entries(health.documents).filter(([key]) => listsDocument(key)));
    const { status } = this.routes.document;
    return {
      profile: this.settings.profile.name,
      readOnlyReason: this.routes.profile.readOnlyReason,
      keys: this.documents.keys,
      policy: this.settings.rollout,
      ready: this.traffic.ready,
      routes: status,
      services: listsDocument(this.documents.keys.services) ? this.services.document.status : undefined,
      redis: { ...health, documents },
    };
  }
}
