import type { z } from 'zod';
import { defineFactory, type Factory, type FactorySpec } from '../definition/factory.js';
import type { Exchange } from '../http/exchange.js';
import type { Hooks } from './hooks.js';
import type { RateLimitStore } from './token-buckets.js';

export interface Filter extends Hooks<Exchange> {
  /** Set if `request` ends every request, so that the route has no upstream whatever its `uri` says. */
  readonly alwaysReplies?: boolean;
  /** Set if it turns every response into an error. With no upstream, the route then blocks its paths. */
  readonly alwaysFails?: boolean;
}

/** Says whose budget a request counts against. With nothing, the limiter's `denyEmptyKey` decides. */
export type KeyResolver = (exchange: Exchange) => string | undefined | Promise<string | undefined>;

export interface FilterContext {
  routeId: string;
  /** How many filters of the same name come before this one in the route. */
  nth: number;
  /** The names that the route's predicates capture, if they could all be read. */
  variables?: readonly string[];
  rateLimits?: RateLimitStore;
  keyResolvers: Readonly<Record<string, KeyResolver>>;
}

export type FilterFactory = Factory<Filter, FilterContext> & {
  /** It may decide who gets through. So a route is not served without it, and no other route may lead round it. */
  readonly mayGuard?: boolean;
  /** It is known to. Among the default filters, it then lets discovery open the services that routes guard. */
  readonly surelyGuards?: boolean;
};

export const asGuard = (factory: FilterFactory): FilterFactory =>
  Object.assign(factory, { mayGuard: true, surelyGuards: true });

/** For a user's filter that does not say whether it guards. */
export const asPossibleGuard = (factory: FilterFactory): FilterFactory => Object.assign(factory, { mayGuard: true });

export const defineFilter = <Shape extends z.ZodRawShape>(
  spec: FactorySpec<Shape, Filter, FilterContext>,
): FilterFactory => defineFactory(spec);
