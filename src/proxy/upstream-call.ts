import { type Exchange, Reply } from '../routing/index.js';
import { Attempt, type AttemptOwner, type AttemptFailure } from './attempt.js';
import type { PooledInstance, ServicePool } from './balancer.js';
import type { ProxyContext } from './context.js';
import type { ServiceInstance } from './options.js';
import type { RequestBody } from './request-body.js';
import { originFor, type UpstreamConnection } from './upstream-connection.js';

const IDEMPOTENT = new Set(['GET', 'HEAD', 'OPTIONS', 'TRACE', 'PUT', 'DELETE']);
/** Stands in for a response that nobody waits for any more. Its status is nginx's for a client that left. */
export const CANCELLED = new Reply(499);
/** The outcome of a `no://op` route. */
export const NOTHING_CALLED = new Reply(200);
const NONE_TRIED: readonly PooledInstance[] = [];

export const noInstance = (service: string, cause = 'has no instance'): Reply =>
  new Reply(503, 'The service has no instance.', { failure: `service "${service}" ${cause}` });

// Closing frees the client's descriptor too.
const overloaded = (origin: string): Reply =>
  new Reply(503, 'Too many requests are waiting for the upstream.', {
    headers: { 'Retry-After': '1', Connection: 'close' },
    failure: `${origin}: too many requests are waiting for it`,
  });

/** Gets one request to an upstream. It makes a further attempt only where that cannot repeat the request's effect. */
export class UpstreamCall implements AttemptOwner {
  readonly connectMs: number;
  readonly responseMs: number;
  private attempt: Attempt | undefined;
  /** The origin of the attempt, as the route or the service lists it. */
  private origin = '';
  /** Whether the request counts among those that wait for `origin`. */
  private isWaiting = false;
  private pool: ServicePool | undefined;
  private instance: PooledInstance | undefined;
  private sentAt = 0;
  private tried = NONE_TRIED;

  constructor(
    private readonly context: ProxyContext,
    private readonly exchange: Exchange,
    private readonly body: RequestBody | undefined,
    private readonly isWebSocket: boolean,
    /** Called exactly once. */
    private done: ((outcome: Attempt | Reply) => void) | undefined,
  ) {
    this.connectMs = exchange.route.options.connectMs ?? context.timeouts.connectMs;
    this.responseMs = exchange.route.options.responseMs ?? context.timeouts.responseMs;
  }

  get awaitsClient(): boolean {
    return this.body?.awaitsClient ?? false;
  }

  start(): void {
    const { destination } = this.exchange.route;
    if (destination.kind === 'nowhere') return this.settle(NOTHING_CALLED);
    if (destination.kind === 'origin') {
      const { origin } = destination;
      return this.startWaitingFor(origin) ? this.send() : this.settle(overloaded(origin));
    }
    const { name } = destination;
    const found = this.context.options.services.resolve(name);
    if (!('then' in found)) return this.balance(name, found);
    found
      .then((instances) => this.balance(name, instances))
      .catch((error) => this.settle(noInstance(name, `cannot be looked up: ${String(error)}`)));
  }

  cancel(): void {
    this.attempt?.cancel();
    this.settle(CANCELLED);
  }

  connected(): void {
    this.instance?.health.connected();
  }

  responded(attempt: Attempt): void {
    this.instance?.health.answered(attempt.originalStatus, this.sentAt, performance.now());
    this.settle(attempt);
  }

  failed({ kind, timedOut, message }: AttemptFailure): void {
    const isSafeToRepeat = !this.body && IDEMPOTENT.has(this.exchange.request.method);
    if (kind === 'stale' && !timedOut && isSafeToRepeat) return this.send('on a new connection');
    if (kind === 'unsent' && this.instance) {
      this.instance.health.unreachable(performance.now());
      this.tried = [...this.tried, this.instance];
      if (this.body?.canResend !== false && this.sendToNextInstance()) return;
    } else this.instance?.health.failed();
    const failure = `${this.origin}: ${message}`;
    if (timedOut) return this.settle(new Reply(504, 'The upstream did not answer in time.', { failure }));
    this.settle(new Reply(502, 'The upstream could not be reached, or gave no valid answer.', { failure }));
  }

  private balance(service: string, instances: readonly ServiceInstance[]): void {
    this.pool = this.context.balancer.poolOf(service, instances);
    if (!this.done || this.sendToNextInstance()) return;
    // Nothing has been sent yet, so an instance counts as tried only if it had no room.
    const [full] = this.tried;
    this.settle(full ? overloaded(full.origin) : noInstance(service));
  }

  private sendToNextInstance(): boolean {
    const now = performance.now();
    let instance = this.pool?.pick(this.tried, now);
    while (instance && !this.startWaitingFor(instance.origin)) {
      this.tried = [...this.tried, instance];
      instance = this.pool?.pick(this.tried, now);
    }
    if (!instance) return false;
    this.instance = instance;
    this.sentAt = now;
    instance.health.sent(now, this.connectMs);
    this.send();
    return true;
  }

  private startWaitingFor(origin: string): boolean {
    this.stopWaiting();
    if (!this.context.waiting.enter(origin)) return false;
    this.origin = origin;
    return (this.isWaiting = true);
  }

  private stopWaiting(): void {
    if (this.isWaiting) this.context.waiting.leave(this.origin);
    this.isWaiting = false;
  }

  private send(how?: 'on a new connection'): void {
    const { exchange } = this;
    const { connections } = this.context;
    const origin = originFor(exchange.route.destination, this.origin);
    let connection: UpstreamConnection;
    try {
      connection = how === 'on a new connection' ? connections.open(origin) : connections.take(origin);
    } catch (error) {
      return this.failed({ kind: 'unsent', timedOut: false, message: String(error) });
    }
    const request = {
      method: exchange.request.method,
      path: exchange.target,
      headers: exchange.headers.raw,
      body: this.body?.open(),
      upgrade: this.isWebSocket ? 'websocket' : undefined,
      // Spares undici a look for the next request on the connection, of which there is never one.
      blocking: false,
      // Never sent. Without a fixed name, undici would reconnect whenever the Host header changes.
      servername: 'upstream',
    };
    this.attempt = new Attempt(this, connection, connections);
    this.attempt.start(request);
  }

  private settle(outcome: Attempt | Reply): void {
    this.stopWaiting();
    const { done } = this;
    this.done = undefined;
    done?.(outcome);
  }
}
