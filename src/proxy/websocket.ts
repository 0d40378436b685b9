import { type IncomingMessage, type Server, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { HeaderList } from '../routing/index.js';

const TCP_KEEP_ALIVE_MS = 60_000;
const MOST_EARLY_BYTES = 64 * 1024;

export const hasBody = ({ headers }: IncomingMessage): boolean =>
  headers['transfer-encoding'] !== undefined || Number(headers['content-length']) > 0;

export const isWebSocketHandshake = (incoming: IncomingMessage): boolean =>
  incoming.method === 'GET' && incoming.headers.upgrade?.toLowerCase() === 'websocket' && !hasBody(incoming);

const serialize = (firstLine: string, headers: HeaderList): Buffer =>
  Buffer.from(
    [firstLine, ...headers.lines().map(([name, value]) => `${name}: ${value}`), '', ''].join('\r\n'),
    'latin1',
  );

/**
 * Serves a request for any other upgrade, such as the h2c that Java's client offers, as plain HTTP. Node has let go of
 * the socket by now, so the server gets it anew, with the request put back without its offer.
 */
export function declineUpgrade(server: Server, incoming: IncomingMessage, socket: Duplex, rest: Buffer): void {
  const headers = new HeaderList(incoming.rawHeaders).without((name) => name === 'upgrade');
  const head = serialize(`${incoming.method} ${incoming.url} HTTP/${incoming.httpVersion}`, headers);
  socket.unshift(Buffer.concat([head, rest]));
  server.emit('connection', socket);
}

/** Lets a handshake be routed, filtered and refused like any other request. */
export function handshakeResponse(incoming: IncomingMessage, socket: Socket, rest: Buffer): ServerResponse {
  const outgoing = new ServerResponse(incoming);
  outgoing.shouldKeepAlive = false;
  outgoing.assignSocket(socket);
  outgoing.once('finish', () => socket.destroySoon());
  socket.on('drain', () => outgoing.emit('drain'));

  // Only a socket that is being read notices its client leaving. What a client sends this early waits for the tunnel.
  let early = rest;
  const keep = (chunk: Buffer): void => {
    early = Buffer.concat([early, chunk]);
    if (early.length > MOST_EARLY_BYTES) socket.destroy();
  };
  const leave = (): void => void socket.destroy();
  socket.on('data', keep).once('end', leave);
  outgoing.once('tunnel', () => socket.off('data', keep).off('end', leave).pause().unshift(early));
  return outgoing;
}

/** Completes the handshake, then passes bytes both ways until either side is gone. */
export function openTunnel(outgoing: ServerResponse, headers: HeaderList, upstream: Duplex, lingerMs: number): void {
  const client = outgoing.socket;
  if (!client || client.destroyed || upstream.destroyed) throw new Error('a socket closed during the handshake');
  headers.set('Connection', 'Upgrade');
  headers.set('Upgrade', 'websocket');
  client.setKeepAlive(true, TCP_KEEP_ALIVE_MS).write(serialize('HTTP/1.1 101 Switching Protocols', headers));
  outgoing.detachSocket(client);
  outgoing.emit('tunnel');

  const join = (from: Duplex, to: Duplex): void => {
    from.pipe(to);
    // The other side gets what is still on its way, but is not waited for for ever.
    const windDown = (): void => {
      if (to.destroyed) return;
      const limit = setTimeout(() => to.destroy(), lingerMs);
      to.once('close', () => clearTimeout(limit));
    };
    from.once('end', windDown).once('close', () => {
      if (from.readableEnded) to.end(() => to.destroy());
      else to.destroy();
    });
  };
  join(client, upstream);
  join(upstream, client);
}
