import type { Server } from 'node:http';
import { Server as TcpServer, type Socket } from 'node:net';
import type { AddressRanges } from '../routing/index.js';
import { Peer } from './peer.js';
import { isAnswering } from './private-apis.js';

/** A busy client's next request is on its way well within this. */
const QUIET_MS = 1000;

/** The open connections of a server, WebSockets included, which Node's server no longer looks after. */
export class ClientSockets {
  private readonly open = new Map<Socket, Peer>();

  constructor(
    private readonly server: Server,
    trusted: AddressRanges,
  ) {
    server.on('connection', (socket: Socket) => {
      // After a declined upgrade, a socket is announced again.
      if (this.open.has(socket)) return;
      this.open.set(socket, new Peer(socket.remoteAddress ?? '', trusted));
      socket.once('close', () => this.open.delete(socket));
    });
  }

  /** The socket must be open. */
  peerOf(socket: Socket): Peer {
    return this.open.get(socket) as Peer;
  }

  /**
   * Stops accepting, and resolves once all are closed, by force after `drainMs`. Node's own `close` ends every connection
   * that is between two requests, which resets a request that is on its way. Here it has to be quiet for a while first.
   */
  async drain(drainMs: number): Promise<void> {
    const { server } = this;
    server.keepAliveTimeout = QUIET_MS;
    server.on('timeout', (socket: Socket) => {
      if (!isAnswering(socket)) socket.destroy();
    });
    for (const socket of this.open.keys()) socket.setTimeout(QUIET_MS);
    const deadline = setTimeout(() => this.open.forEach((_peer, socket) => socket.destroy()), drainMs);
    await new Promise((closed) => TcpServer.prototype.close.call(server, closed));
    clearTimeout(deadline);
    // Stops the HTTP server's own timer.
    server.close();
  }
}
