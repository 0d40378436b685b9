import { type Exchange, Reply } from '../routing/index.js';
import { Attempt, type AttemptOwner, type Failure } from './attempt.js';
import type { Connection } from './connections.js';
import type { ProxyContext } from './context.js';
import type { ServiceInstance } from './options.js';
import type { RequestBody } from './request-body.js';

const IDEMPOTENT = new Set(['GET', 'HEAD', 'OPTIONS', 'TRACE', 'PUT', 'DELETE']);
const CANCELLED = new Reply(499);
/** The outcome of a `no://op` route. */
export const NOTHING_CALLED = new Reply(200);
const NONE_TRIED: readonly string[] = [];

const noInstance = (failure: string): Reply => new Reply(503, 'The service has no instance.', { failure });

/** Gets one request to an upstream. It makes a further attempt only where that cannot repeat the request's effect. */
export class UpstreamCall implements AttemptOwner {
  readonly connectMs: number;
  readonly responseMs: number;
  private attempt: Attempt | undefined;
  /** The origin of the attempt, as the route or the service lists it. */
  private origin = '';
  private instances: readonly ServiceInstance[] | undefined;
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
    if (destination.kind === 'origin') return this.send(destination.origin);
    const { name } = destination;
    const begin = (instances: readonly ServiceInstance[]): void => {
      this.instances = instances;
      if (this.done && !this.sendToNextInstance()) this.settle(noInstance(`service "${name}" has no instance`));
    };
    const found = this.context.options.services.resolve(name);
    if (!('then' in found)) return begin(found);
    found.then(begin).catch((error) => this.settle(noInstance(`cannot look up service "${name}": ${String(error)}`)));
  }

  cancel(): void {
    this.attempt?.cancel();
    this.settle(CANCELLED);
  }

  connected(): void {
    if (this.instances) this.context.balancer.reached(this.origin);
  }

  responded(attempt: Attempt): void {
    this.settle(attempt);
  }

  failed({ kind, timedOut, message }: Failure): void {
    if (kind === 'stale' && !timedOut && !this.body && IDEMPOTENT.has(this.exchange.request.method)) {
      return this.send(this.origin, 'open');
    }
    if (kind === 'unsent' && this.instances) {
      this.context.balancer.unreachable(this.origin);
      this.tried = [...this.tried, this.origin];
      if (this.body?.canResend !== false && this.sendToNextInstance()) return;
    }
    const failure = `${this.origin}: ${message}`;
    if (timedOut) return this.settle(new Reply(504, 'The upstream did not answer in time.', { failure }));
    this.settle(new Reply(502, 'The upstream could not be reached, or gave no valid answer.', { failure }));
  }

  private sendToNextInstance(): boolean {
    const origin = this.context.balancer.pick(this.instances ?? [], this.tried, this.connectMs);
    if (origin !== undefined) this.send(origin);
    return origin !== undefined;
  }

  private send(origin: string, obtain: 'take' | 'open' = 'take'): void {
    const {
      exchange,
      context: { connections },
    } = this;
    const { destination } = exchange.route;
    const secure = destination.kind === 'service' && destination.secure;
    this.origin = origin;
    let connection: Connection;
    try {
      connection = connections[obtain](secure ? origin.replace(/^http:/, 'https:') : origin);
    } catch (error) {
      return this.failed({ kind: 'unsent', timedOut: false, message: String(error) });
    }
    const request = {
      method: exchange.request.method,
      path: exchange.target,
      headers: exchange.headers.raw,
      body: this.body?.open(exchange),
      upgrade: this.isWebSocket ? 'websocket' : undefined,
      // Left out, it follows the Host header, and each change of it costs a new connection.
      servername: 'upstream',
    };
    this.attempt = new Attempt(this, connection, connections);
    this.attempt.start(request);
  }

  private settle(outcome: Attempt | Reply): void {
    const { done } = this;
    this.done = undefined;
    done?.(outcome);
  }
}
