import type { IncomingMessage, ServerResponse } from 'node:http';
import {
  BadRequestError,
  CorsPolicy,
  Exchange,
  HeaderList,
  type Outcome,
  plainAddress,
  Reply,
  type Route,
  RouteRequest,
} from '../routing/index.js';
import { Attempt } from './attempt.js';
import { ClientResponse } from './client-response.js';
import type { ProxyContext } from './context.js';
import { forwardedHeaders, noteStrippedPrefix, readRequest } from './forwarding.js';
import { hasUnknownCoding } from './hop-by-hop.js';
import { RequestBody } from './request-body.js';
import { NOTHING_CALLED, UpstreamCall } from './upstream-call.js';
import { hasBody } from './websocket.js';

const NOT_READY = new Reply(503, 'The gateway has no route table yet.');
const NO_ROUTE = new Reply(404, 'No route matches this request.');
const UNKNOWN_CODING = new Reply(501, 'The only transfer coding that the gateway knows is "chunked".');
const CLIENT_LEFT = 499;

/** One request's way through the gateway: match, filter, call the upstream, respond. */
export class Passage {
  private readonly startedAt = performance.now();
  private readonly peerAddress: string;
  private readonly response: ClientResponse;
  private readonly body: RequestBody | undefined;
  private request: RouteRequest | undefined;
  private exchange: Exchange | undefined;
  /** The routes that gave up on the request and named a fallback. */
  private failedRoutes: Route[] | undefined;
  private corsHeaders: Record<string, string> | undefined;
  private call: UpstreamCall | undefined;
  /** Zero until the response has begun. */
  private status = 0;
  private error: string | undefined;
  private closed = false;

  constructor(
    private readonly context: ProxyContext,
    private readonly incoming: IncomingMessage,
    private readonly outgoing: ServerResponse,
    private readonly kind: 'plain' | 'continue' | 'websocket',
  ) {
    const { clientMs } = context.timeouts;
    this.peerAddress = plainAddress(incoming.socket.remoteAddress ?? '');
    this.response = new ClientResponse(outgoing, clientMs);
    if (!hasBody(incoming)) return;
    this.body = new RequestBody(incoming, clientMs, {
      wanted: () => kind === 'continue' && outgoing.writeContinue(),
      refused: (reply) => this.reply(reply),
    });
  }

  start(): void {
    try {
      const request = (this.request = readRequest(this.incoming, this.peerAddress, this.context.trusted));
      const table = this.context.options.table();
      const route = table?.match(request);
      if (route) this.exchange = this.prepare(route, request);
      const refusal =
        this.checkCors(request, route) ?? (hasUnknownCoding(request.headers) ? UNKNOWN_CODING : undefined);
      if (refusal || !this.exchange) this.reply(refusal ?? (table ? NO_ROUTE : NOT_READY));
      else this.filter(this.exchange);
    } catch (error) {
      this.crash(error);
    }
  }

  /** The response is complete, or the client has left. */
  close(): void {
    if (this.closed) return;
    this.closed = true;
    // An upgraded socket belongs to its tunnel.
    if (this.status !== 101) this.call?.cancel();
    this.response.stopWaiting();
    this.body?.discard();
    this.context.options.onRequest?.({
      routeId: (this.failedRoutes?.[0] ?? this.exchange?.route)?.id,
      method: this.incoming.method ?? '',
      path: this.request?.path ?? (this.incoming.url?.split('?')[0] as string),
      status: this.status || CLIENT_LEFT,
      ms: performance.now() - this.startedAt,
      clientAddress: this.request?.sender.clientAddress ?? this.peerAddress,
      error: this.response.error ?? this.error,
    });
  }

  private checkCors(request: RouteRequest, route: Route | undefined): Reply | undefined {
    const verdict = (route?.options.cors ?? this.context.defaultCors)?.check(request);
    this.corsHeaders = verdict instanceof Reply ? {} : verdict;
    return verdict instanceof Reply ? verdict : undefined;
  }

  private prepare(route: Route, request: RouteRequest): Exchange {
    const headers = forwardedHeaders(request, this.incoming);
    const fixed = this.context.options.requestHeaders?.(request);
    for (const name in fixed) {
      headers.removeAlike(name);
      headers.add(name, fixed[name] as string);
    }
    return new Exchange(route, request, headers);
  }

  private filter(exchange: Exchange): void {
    const result = exchange.route.filterRequest(exchange);
    if (result instanceof Promise)
      result.then((reply) => this.forward(exchange, reply)).catch((error) => this.crash(error));
    else this.forward(exchange, result);
  }

  private forward(exchange: Exchange, reply: Reply | undefined): void {
    if (reply) return this.conclude(exchange, reply);
    if (this.closed) return;
    if (!exchange.preserveHost) exchange.headers.remove('host');
    noteStrippedPrefix(exchange);
    if (!exchange.route.wrapsCall) return this.send(exchange, (outcome) => this.conclude(exchange, outcome));
    const send = (): Promise<Outcome> =>
      this.isOver ? Promise.resolve(new Reply(CLIENT_LEFT)) : new Promise((done) => this.send(exchange, done));
    exchange.route.call(exchange, { send, canResend: () => this.canResend }).then(
      (outcome) => this.conclude(exchange, outcome),
      (error) => this.crash(error),
    );
  }

  private send(exchange: Exchange, done: (outcome: Outcome) => void): void {
    this.call?.cancel();
    this.call = new UpstreamCall(this.context, exchange, this.body, this.kind === 'websocket', done);
    this.call.start();
  }

  private get isOver(): boolean {
    return this.closed || this.status !== 0;
  }

  private get canResend(): boolean {
    return !this.isOver && this.body?.canResend !== false;
  }

  private conclude(exchange: Exchange, outcome: Outcome): void {
    if (this.isOver) return;
    try {
      if (outcome instanceof Attempt) this.relay(exchange, outcome);
      else if (!(outcome instanceof Reply)) throw new Error('a filter must answer with a Reply');
      else if (outcome === NOTHING_CALLED) this.reply(outcome, exchange);
      else if (!this.fallBack(exchange, outcome)) this.reply(outcome);
    } catch (error) {
      this.crash(error);
    }
  }

  private fallBack({ route: failed, request }: Exchange, { options: { fallback, failure } }: Reply): boolean {
    if (fallback === undefined || !this.canResend) return false;
    const redirected = new RouteRequest(
      request.method,
      fallback.target,
      request.host,
      fallback.headers,
      request.sender,
    );
    const route = this.context.options.table()?.match(redirected);
    (this.failedRoutes ??= []).push(failed);
    if (!route || this.failedRoutes.some(({ id }) => id === route.id)) return false;
    this.error = failure;
    const { bodyLimit, responseHeaders } = this.exchange ?? {};
    this.exchange = Object.assign(new Exchange(route, redirected, new HeaderList([...fallback.headers.raw])), {
      bodyLimit,
      responseHeaders,
    });
    this.filter(this.exchange);
    return true;
  }

  private relay(exchange: Exchange, upstream: Attempt): void {
    this.addOwnHeaders(upstream.headers);
    exchange.route.filterResponse(upstream, exchange);
    this.status = upstream.socket ? 101 : upstream.status;
    this.response.relay(upstream);
    if (upstream.socket) this.close();
  }

  /** With `filtered`, the reply stands in for an upstream's, and passes that exchange's response filters. */
  private reply(reply: Reply, filtered?: Exchange): void {
    if (this.closed) return;
    if (this.status !== 0) return this.response.abort(reply.options.failure ?? reply.detail ?? 'cut short');
    const head = { status: reply.status, headers: new HeaderList() };
    this.addOwnHeaders(head.headers);
    for (const [name, value] of Object.entries(reply.options.headers ?? {})) head.headers.set(name, value);
    filtered?.route.filterResponse(head, filtered);
    this.status = head.status;
    this.error = reply.options.failure ?? this.error;
    this.call?.cancel();
    try {
      this.response.reply(head.status, head.headers, reply.detail);
    } catch (error) {
      this.response.abort(String(error));
    }
  }

  private addOwnHeaders(headers: HeaderList): void {
    if (this.context.draining) this.outgoing.shouldKeepAlive = false;
    if (this.corsHeaders) CorsPolicy.apply(this.corsHeaders, headers);
    const own = this.exchange?.responseHeaders;
    if (own) for (const [name, value] of Object.entries(own)) headers.set(name, value);
  }

  private crash(error: unknown): void {
    if (this.status === 101) this.call?.cancel();
    if (error instanceof BadRequestError) this.reply(new Reply(400, error.message));
    else this.reply(new Reply(500, 'The gateway failed to handle this request.', { failure: String(error) }));
  }
}
