import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import type { HeaderList } from '../routing/index.js';
import { TCP_KEEP_ALIVE_MS } from './connector.js';
import { attachResponse, detachResponse } from './private-apis.js';
import { hasBody } from './request-body.js';
import { serializeHead } from './serialize-head.js';

const MOST_EARLY_BYTES = 64 * 1024;
/** Emitted on a handshake's response when its socket passes to the tunnel. */
const TUNNEL_OPENED = Symbol('tunnel opened');

export const isWebSocketHandshake = (incoming: IncomingMessage): boolean =>
  incoming.method === 'GET' && incoming.headers.upgrade?.toLowerCase() === 'websocket' && !hasBody(incoming);

/** Lets a handshake be routed, filtered and refused like any other request. */
export function handshakeResponse(incoming: IncomingMessage, socket: Socket, unparsed: Buffer): ServerResponse {
  const outgoing = attachResponse(incoming, socket).once('finish', () => socket.destroySoon());

  // Only a socket that is being read notices its client leaving. What a client sends this early waits for the tunnel.
  let earlyBytes = unparsed;
  const keep = (chunk: Buffer): void => {
    earlyBytes = Buffer.concat([earlyBytes, chunk]);
    if (earlyBytes.length > MOST_EARLY_BYTES) socket.destroy();
  };
  const close = (): void => void socket.destroy();
  socket.on('data', keep).once('end', close);
  outgoing.once(TUNNEL_OPENED, () => socket.off('data', keep).off('end', close).pause().unshift(earlyBytes));
  return outgoing;
}

/** Completes the handshake, then passes bytes both ways until either side is gone. */
export function openTunnel(outgoing: ServerResponse, headers: HeaderList, upstream: Duplex, lingerMs: number): void {
  const client = outgoing.socket;
  if (!client || client.destroyed || upstream.destroyed) throw new Error('a socket closed during the handshake');
  headers.set('Connection', 'Upgrade');
  headers.set('Upgrade', 'websocket');
  client.setKeepAlive(true, TCP_KEEP_ALIVE_MS).write(serializeHead('HTTP/1.1 101 Switching Protocols', headers));
  detachResponse(outgoing, client);
  outgoing.emit(TUNNEL_OPENED);
  pipeUntilClosed(client, upstream, lingerMs);
  pipeUntilClosed(upstream, client, lingerMs);
}

/** Once `from` has ended, `to` has `lingerMs` to take what is still on its way. */
function pipeUntilClosed(from: Duplex, to: Duplex, lingerMs: number): void {
  from.pipe(to);
  from.once('end', () => {
    if (to.destroyed) return;
    const timer = setTimeout(() => to.destroy(), lingerMs);
    to.once('close', () => clearTimeout(timer));
  });
  from.once('close', () => {
    if (from.readableEnded) to.end(() => to.destroy());
    else to.destroy();
  });
}
