import type { Duplex } from 'node:stream';
import { AddressRanges, CorsPolicy } from '../routing/index.js';
import { Balancer } from './balancer.js';
import { Connections } from './connections.js';
import { DEFAULT_TIMEOUTS, type ProxyOptions, type Timeouts } from './options.js';

/** What the requests of one proxy share. */
export class ProxyContext {
  readonly timeouts: Timeouts;
  readonly trusted: AddressRanges;
  readonly defaultCors: CorsPolicy | undefined;
  readonly connections = new Connections();
  readonly balancer = new Balancer();
  /** The client sockets that asked for a WebSocket, which Node's server no longer looks after. */
  readonly upgraded = new Set<Duplex>();
  draining = false;

  constructor(readonly options: ProxyOptions) {
    const { connectMs, responseMs, clientMs } = options.timeouts ?? {};
    this.timeouts = {
      connectMs: connectMs ?? DEFAULT_TIMEOUTS.connectMs,
      responseMs: responseMs ?? DEFAULT_TIMEOUTS.responseMs,
      clientMs: clientMs ?? DEFAULT_TIMEOUTS.clientMs,
    };
    this.trusted = new AddressRanges(options.trustedProxies);
    this.defaultCors = options.defaultCors && CorsPolicy.of(options.defaultCors);
  }
}
