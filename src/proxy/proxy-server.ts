import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo, Socket } from 'node:net';
import { ClientSockets } from './client-sockets.js';
import { ProxyContext } from './context.js';
import { declineUpgrade } from './declined-upgrade.js';
import { explain, type Explanation, type TrialRequest } from './explain.js';
import type { ProxyOptions } from './options.js';
import { afterEarlierResponses } from './pipelining.js';
import { isAnswering } from './private-apis.js';
import { Probes } from './probes.js';
import { ProxyRequest, type RequestKind } from './proxy-request.js';
import { handshakeResponse, isWebSocketHandshake } from './websocket.js';

// Longer than the 60 s for which common load balancers reuse a connection, so that they close it first.
const KEEP_ALIVE_MS = 75_000;

/** The HTTP server for proxied traffic. */
export class ProxyServer {
  private readonly context: ProxyContext;
  private readonly server: Server;
  private readonly sockets: ClientSockets;
  private readonly probes: Probes | undefined;

  constructor(options: ProxyOptions) {
    this.context = new ProxyContext(options);
    const { clientMs } = this.context.timeouts;
    const serverOptions = {
      headersTimeout: clientMs,
      // An upload may take any time, as long as it keeps moving.
      requestTimeout: 0,
      connectionsCheckingInterval: Math.ceil(clientMs / 4),
      keepAliveTimeout: KEEP_ALIVE_MS,
      // Node knows this from 22.21 and 24.9 on. Before that, `upgrade` has to decline other offers.
      shouldUpgradeCallback: isWebSocketHandshake,
    };
    this.server = createServer(serverOptions)
      .on('request', (incoming, outgoing) => this.serve(incoming, outgoing, 'plain'))
      .on('checkContinue', (incoming, outgoing) => this.serve(incoming, outgoing, 'continue'))
      .on('upgrade', (incoming, socket, unparsed) => this.upgrade(incoming, socket as Socket, unparsed));
    // By default Node drops the headers past a count in silence. Their total size stays limited.
    this.server.maxHeadersCount = 0;
    this.sockets = new ClientSockets(this.server, this.context.trusted);
    this.probes = options.probes && new Probes(this.context, options.probes);
  }

  /** The port that it listens on. */
  get port(): number {
    return (this.server.address() as AddressInfo).port;
  }

  async listen(port: number, host: string): Promise<void> {
    await once(this.server.listen(port, host), 'listening');
    void this.probes?.run();
  }

  /** Says what would become of a request, without sending it or changing any state. */
  explain(trial: TrialRequest): Promise<Explanation> {
    return explain(this.context, trial);
  }

  /** Stops accepting, tells clients to close, and ends the requests and WebSockets that are open after `drainMs`. */
  async close(drainMs: number): Promise<void> {
    this.context.draining = true;
    await Promise.all([this.sockets.drain(drainMs), this.probes?.stop()]);
    this.context.connections.close();
  }

  private serve(incoming: IncomingMessage, outgoing: ServerResponse, kind: RequestKind): void {
    if (!outgoing.socket) return afterEarlierResponses(outgoing, () => this.serve(incoming, outgoing, kind));
    if (outgoing.socket.destroyed) return;
    const request = new ProxyRequest(this.context, this.sockets.peerOf(incoming.socket), incoming, outgoing, kind);
    outgoing.on('close', () => request.close());
    request.start();
  }

  private upgrade(incoming: IncomingMessage, socket: Socket, unparsed: Buffer): void {
    // An upgrade that is pipelined behind an unanswered request would write into that one's response.
    if (isAnswering(socket)) return void socket.destroy();
    if (!isWebSocketHandshake(incoming)) return declineUpgrade(this.server, incoming, socket, unparsed);
    // An error also closes the socket, which ends the request or the tunnel.
    socket.on('error', () => {});
    this.serve(incoming, handshakeResponse(incoming, socket, unparsed), 'websocket');
  }
}
