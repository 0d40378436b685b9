import type { IncomingMessage, Server } from 'node:http';
import type { Duplex } from 'node:stream';
import { HeaderList, isSameName } from '../routing/index.js';
import { serializeHead } from './serialize-head.js';

/**
 * Serves a request for an upgrade other than WebSocket, such as the h2c that Java's client offers, as plain HTTP. Node
 * has let go of the socket by now, so the server gets it anew, with the request put back without its offer.
 */
export function declineUpgrade(server: Server, incoming: IncomingMessage, socket: Duplex, unparsed: Buffer): void {
  const headers = new HeaderList(incoming.rawHeaders).without((name) => isSameName(name, 'upgrade'));
  const head = serializeHead(`${incoming.method} ${incoming.url} HTTP/${incoming.httpVersion}`, headers);
  socket.unshift(Buffer.concat([head, unparsed]));
  server.emit('connection', socket);
}
