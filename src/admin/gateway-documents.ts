import { Inject, Injectable } from '@nestjs/common';
import type { Rollout } from 'nestjs-redis-broadcast';
import type { HeldDocument, Scope } from '#admin';
import type { DocumentName } from '../rollouts/document-names.js';
import { RolloutLog } from '../rollouts/rollout-log.js';
import { firstFew } from '../route-files/problems.js';
import { RouteStore } from '../route-store/route-store.js';
import { ServiceDirectory } from '../services/service-directory.js';
import { servicesKeyOf } from '../services/services-key.js';
import { APP } from '../settings/profile.js';
import { ADMIN_SETTINGS, type AdminSettings, InjectSettings, type Settings } from '../settings/settings.js';
import { lostServices } from './losses.js';
import { RouteRules } from './route-rules.js';

/** The two documents that the gateway holds, as the admin's operations take them. */
@Injectable()
export class GatewayDocuments implements Scope {
  readonly app = APP;
  readonly keys: Record<DocumentName, string>;
  readonly held: Map<string, HeldDocument>;
  readonly documents: string[];
  readonly approval?: readonly string[];

  constructor(
    routes: RouteStore,
    services: ServiceDirectory,
    rules: RouteRules,
    @InjectSettings() { nacos }: Settings,
    private readonly rolloutLog: RolloutLog,
    @Inject(ADMIN_SETTINGS) { approval }: AdminSettings,
  ) {
    this.approval = approval;
    const { routesKey } = routes.profile;
    this.keys = { routes: routesKey, services: servicesKeyOf(routesKey) };
    this.documents = Object.values(this.keys);
    const ofServices: HeldDocument['related'] = {
      key: this.keys.services,
      warningsAbout: (before, after) => rules.missingServices(before, after),
    };
    const ofRoutes: HeldDocument['related'] = {
      key: this.keys.routes,
      warningsAbout: (before, after) => firstFew(lostServices(before, after, routes.stableTable, !!nacos)),
    };
    this.held = new Map<string, HeldDocument>([
      [this.keys.routes, { live: routes.document, rules, related: ofServices }],
      [this.keys.services, { live: services.document, related: ofRoutes }],
    ]);
  }

  readonly onRollout = (key: string, rollout: Rollout): void =>
    this.rolloutLog.watch(key === this.keys.routes ? 'routes' : 'services', rollout);
}
