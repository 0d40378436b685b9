import { Injectable } from '@nestjs/common';
import { HandlerRegistry } from 'nestjs-redis-broadcast';
import { RouteStore } from './route-store.js';

/**
 * The "refresh routes" broadcast: whoever changed the key says so, and every gateway reads it again. What `reload`
 * returns is this instance's line in the sender's report. The name depends on the profile, hence no decorator.
 */
@Injectable()
export class RefreshRoutesHandler {
  constructor(registry: HandlerRegistry, routes: RouteStore) {
    void registry.register(routes.profile.refreshHandler, (_, context) => routes.document.reload(context));
  }
}
