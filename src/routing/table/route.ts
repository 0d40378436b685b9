import type { Destination } from '../definition/route-definition.js';
import type { Filter } from '../filters/filter.js';
import type { CorsPolicy } from '../http/cors.js';
import type { Exchange } from '../http/exchange.js';
import type { Outcome, ResponseHead, Upstream } from '../http/outcome.js';
import type { Reply } from '../http/reply.js';
import { refuseDotSegments } from '../http/url-text.js';
import type { Predicate } from '../predicates/predicate.js';
import type { Guard } from './guard.js';

export interface RouteOptions {
  /** In milliseconds. Zero or less means no limit. */
  connectMs?: number;
  responseMs?: number;
  cors?: CorsPolicy;
}

const runs = (filter: Filter, { dryRun }: Exchange): boolean => !dryRun || filter.supportsDryRun === true;

/** A compiled route. Its filters hold all its state, so the state lives exactly as long as the route does. */
export class Route {
  readonly share: Predicate['share'];
  /** Whether any filter surrounds the call to the upstream. */
  readonly wrapsCall: boolean;
  /** Known beforehand: in a large table, a route's filters have left the processor's cache by the time of the response. */
  private readonly changesResponse: boolean;

  constructor(
    readonly id: string,
    readonly order: number,
    readonly destination: Destination,
    readonly predicates: readonly Predicate[],
    /** The name of each predicate. */
    readonly predicateNames: readonly string[],
    private readonly filters: readonly Filter[],
    readonly options: RouteOptions,
    readonly guard: Guard | undefined,
    /** The names of the filters that may refuse a request, and that a dry run skips. */
    readonly unaskedGuards?: readonly string[],
  ) {
    this.share = predicates.find(({ share }) => share)?.share;
    this.wrapsCall = filters.some((filter) => 'call' in filter);
    this.changesResponse = filters.some((filter) => 'response' in filter);
  }

  /** Runs the request filters until one replies. There is a promise only if a filter returns one. */
  filterRequest(exchange: Exchange, from = 0): Reply | undefined | Promise<Reply | undefined> {
    for (let at = from; at < this.filters.length; at++) {
      const filter = this.filters[at] as Filter;
      filter.rewrite?.(exchange);
      const result = runs(filter, exchange) ? filter.request?.(exchange) : undefined;
      if (result && 'then' in result) return result.then((reply) => reply ?? this.filterRequest(exchange, at + 1));
      if (result) return result;
    }
    // A rewrite can put together a dot segment that the request did not have.
    if (exchange.path !== exchange.request.path) refuseDotSegments(exchange.path);
    return undefined;
  }

  /** Calls the upstream through the filters that surround the call, the first of them outermost. */
  call(exchange: Exchange, upstream: Upstream): Promise<Outcome> {
    const wrap = (inner: Upstream, filter: Filter): Upstream => ({
      send: () => (filter.call && runs(filter, exchange) ? filter.call(exchange, inner) : inner.send()),
      canResend: () => inner.canResend(),
    });
    return this.filters.reduceRight(wrap, upstream).send();
  }

  filterResponse(response: ResponseHead, exchange: Exchange): void {
    if (!this.changesResponse) return;
    for (let at = this.filters.length - 1; at >= 0; at--) {
      const filter = this.filters[at] as Filter;
      if (runs(filter, exchange)) filter.response?.(response, exchange);
    }
  }
}
