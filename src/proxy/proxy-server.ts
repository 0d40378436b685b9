import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo, Socket } from 'node:net';
import { ProxyContext } from './context.js';
import type { ProxyOptions } from './options.js';
import { Passage } from './passage.js';
import { declineUpgrade, handshakeResponse, isWebSocketHandshake } from './websocket.js';

// Longer than the 60 s for which common load balancers reuse a connection, so that they close it first.
const KEEP_ALIVE_MS = 75_000;
const DRAIN_SWEEP_MS = 20;

/** The HTTP server for proxied traffic. */
export class ProxyServer {
  private readonly context: ProxyContext;
  private readonly server: Server;

  constructor(options: ProxyOptions) {
    this.context = new ProxyContext(options);
    const { clientMs } = this.context.timeouts;
    this.server = createServer({
      headersTimeout: clientMs,
      // An upload may take any time, as long as it keeps moving.
      requestTimeout: 0,
      connectionsCheckingInterval: Math.ceil(clientMs / 4),
      keepAliveTimeout: KEEP_ALIVE_MS,
    })
      .on('request', (incoming, outgoing) => this.serve(incoming, outgoing, 'plain'))
      .on('checkContinue', (incoming, outgoing) => this.serve(incoming, outgoing, 'continue'))
      .on('upgrade', (incoming, socket, rest) => this.upgrade(incoming, socket as Socket, rest));
    // By default Node drops the headers past a count in silence. Their total size stays limited.
    this.server.maxHeadersCount = 0;
  }

  /** The port that it listens on. */
  get port(): number {
    return (this.server.address() as AddressInfo).port;
  }

  async listen(port: number, host: string): Promise<void> {
    await once(this.server.listen(port, host), 'listening');
  }

  /** Stops accepting, gives open requests and WebSockets `drainMs` to finish, and then ends them. */
  async close(drainMs: number): Promise<void> {
    this.context.draining = true;
    const sweep = setInterval(() => this.server.closeIdleConnections(), DRAIN_SWEEP_MS);
    const deadline = setTimeout(() => {
      this.server.closeAllConnections();
      for (const socket of this.context.upgraded) socket.destroy();
    }, drainMs);
    await new Promise((closed) => this.server.close(closed));
    clearInterval(sweep);
    clearTimeout(deadline);
    this.context.connections.close();
  }

  private serve(incoming: IncomingMessage, outgoing: ServerResponse, kind: 'plain' | 'continue' | 'websocket'): void {
    // A pipelined request waits for its turn: until then Node would not tell its response that the client has left.
    if (!outgoing.socket) {
      outgoing.once('socket', () => process.nextTick(() => this.serve(incoming, outgoing, kind)));
      return;
    }
    if (outgoing.socket.destroyed) return;
    const passage = new Passage(this.context, incoming, outgoing, kind);
    outgoing.on('close', () => passage.close());
    passage.start();
  }

  private upgrade(incoming: IncomingMessage, socket: Socket, rest: Buffer): void {
    // An upgrade that is pipelined behind an unanswered request would write into that one's response.
    if ((socket as { _httpMessage?: unknown })._httpMessage) return void socket.destroy();
    if (!isWebSocketHandshake(incoming)) return declineUpgrade(this.server, incoming, socket, rest);
    const { upgraded } = this.context;
    upgraded.add(socket);
    // An error closes the socket, and the rest follows from that.
    socket.on('error', () => {}).once('close', () => upgraded.delete(socket));
    this.serve(incoming, handshakeResponse(incoming, socket, rest), 'websocket');
  }
}
