// What people who extend the gateway write against. A definition is plain data, so any copy of the gateway can take it.
import type { Provider } from '@nestjs/common';
import type { Schema } from 'nestjs-redis-broadcast';
import type { Hooks } from '../routing/filters/hooks.js';
import type { HeaderList } from '../routing/http/header-list.js';
import type { RouteRequest } from '../routing/http/route-request.js';

/** A request on its way through one route. */
export interface Exchange {
  readonly route: { readonly id: string };
  /** As it arrived. */
  readonly request: RouteRequest;
  /** For the upstream. */
  readonly headers: HeaderList;
  /** For the upstream, percent-encoded. */
  path: string;
  /** For the upstream, percent-encoded and without the `?`. */
  query: string | undefined;
  /** Set by `POST /match`: nothing will be sent, and no state may change. */
  readonly dryRun: boolean;
}

export type Filter = Hooks<Exchange>;

export const HOOKS = ['rewrite', 'request', 'call', 'response'] as const;

/** A condition on a request. It must have no side effects: routes are tried in no particular order. */
export interface Predicate {
  test(request: RouteRequest): boolean;
  /** Why a request failed `test`, for `POST /match`. */
  reason?(request: RouteRequest): string;
}

/** Says whose budget a request counts against. */
export type KeyResolver = (exchange: Exchange) => string | undefined | Promise<string | undefined>;

/** A Standard Schema, such as one of zod, Valibot or ArkType. */
export type ArgumentSchema<Output = unknown> = Extract<Schema<Output, unknown>, { '~standard': unknown }>;

/** A schema for each argument, in the order that `Name=a,b` gives them. */
export type Arguments<Args> = { [Name in keyof Args]: ArgumentSchema<Args[Name]> };

interface Definition<Args, Product> {
  args?: Arguments<Args>;
  /** Runs for each route that names it, also just to check a table. May throw to refuse the route. */
  create(args: Args): Product;
}

export interface FilterDefinition<Args = object> extends Definition<Args, Filter> {
  /**
   * Whether it decides who gets through, as JwtAuth does. Unless this is `false`, neither another spelling of a path nor
   * discovery leads round it.
   */
  guards?: boolean;
}

export type PredicateDefinition<Args = object> = Definition<Args, Predicate>;

export const defineFilter = <Args = object>(definition: FilterDefinition<Args>): FilterDefinition<Args> => definition;

export const definePredicate = <Args = object>(definition: PredicateDefinition<Args>): PredicateDefinition<Args> =>
  definition;

/** What routes may name besides what is built in. */
export interface Extensions {
  filters?: Record<string, FilterDefinition>;
  predicates?: Record<string, PredicateDefinition>;
  /** For RequestRateLimiter, which writes a name as `#{@name}`. */
  keyResolvers?: Record<string, KeyResolver>;
}

/** The default export of a file for `--plugin`. */
export interface Plugin extends Extensions {
  /** Those with `@GatewayFilter` or `@GatewayKeyResolver`, and what they inject. */
  providers?: Provider[];
}
