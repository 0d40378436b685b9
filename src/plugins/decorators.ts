import { SetMetadata, type Type } from '@nestjs/common';
import type { Outcome, ResponseHead, Upstream } from '../routing/http/outcome.js';
import type { Reply } from '../routing/http/reply.js';
import { type Arguments, type Exchange, type Extensions, type Filter, HOOKS, type KeyResolver } from './contract.js';

// Text, not symbols: a plugin's classes are decorated by another copy of this file.
const FILTER = 'nestjs-redis-broadcast:gateway-filter';
const KEY_RESOLVER = 'nestjs-redis-broadcast:gateway-key-resolver';

/** The hooks of a `Filter`, each with the route's arguments last. */
export interface FilterProvider<Args = object> {
  rewrite?(exchange: Exchange, args: Args): void;
  request?(exchange: Exchange, args: Args): Reply | void | Promise<Reply | void>;
  call?(exchange: Exchange, upstream: Upstream, args: Args): Promise<Outcome>;
  response?(response: ResponseHead, exchange: Exchange, args: Args): void;
}

export interface KeyResolverProvider {
  resolve: KeyResolver;
}

interface FilterOptions {
  args?: Arguments<Record<string, unknown>>;
  /** Whether it decides who gets through, as JwtAuth does. Unless this is `false`, the ways round it are closed. */
  guards?: boolean;
  supportsDryRun?: boolean;
}

/** Makes a provider a filter that routes can name. */
export const GatewayFilter = (name: string, options: FilterOptions = {}): ClassDecorator =>
  SetMetadata(FILTER, { ...options, name });

/** Makes a provider the key resolver that RequestRateLimiter names as `#{@name}`. */
export const GatewayKeyResolver = (name: string): ClassDecorator => SetMetadata(KEY_RESOLVER, name);

type Method = keyof FilterProvider | keyof KeyResolverProvider;
type Methods = Record<Method, (...args: unknown[]) => unknown>;

/**
 * What a class adds, if it is decorated. Routes are compiled before it has an instance, and offline without one, so the
 * instance is asked for only by a request.
 */
export function extensionsOf(type: Type, instance: () => unknown): Extensions | undefined {
  const filter = Reflect.getMetadata(FILTER, type) as (FilterOptions & { name: string }) | undefined;
  const resolverName = Reflect.getMetadata(KEY_RESOLVER, type) as string | undefined;
  if (filter === undefined && resolverName === undefined) return undefined;
  const invoke = (method: Method, ...args: unknown[]): unknown => (instance() as Methods)[method](...args);
  const extensions: Extensions = {};
  if (filter) {
    const { name, args, guards, supportsDryRun } = filter;
    const hooks = HOOKS.filter((hook) => hook in type.prototype);
    if (hooks.length === 0) throw new Error(`${type.name} must have one of the methods ${HOOKS.join(', ')}.`);
    const create = (values: object): Filter => ({
      supportsDryRun,
      ...Object.fromEntries(hooks.map((hook) => [hook, (...given: unknown[]) => invoke(hook, ...given, values)])),
    });
    extensions.filters = { [name]: { args, guards, create } };
  }
  if (resolverName !== undefined) {
    if (!('resolve' in type.prototype)) throw new Error(`${type.name} must have the method resolve.`);
    extensions.keyResolvers = { [resolverName]: (exchange) => invoke('resolve', exchange) as ReturnType<KeyResolver> };
  }
  return extensions;
}
