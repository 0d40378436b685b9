import { connect, isIP, type Socket } from 'node:net';
import { connect as connectTls, type ConnectionOptions } from 'node:tls';
import { LRUCache } from 'lru-cache';
import type { buildConnector } from 'undici';
import { readThroughSharedBuffer } from './private-apis.js';

export const TCP_KEEP_ALIVE_MS = 60_000;
const HIGH_WATER_MARK = 64 * 1024;
const MOST_TLS_SESSIONS = 100;

interface SocketEvents {
  /** The socket has connected or failed to. Not called if it is destroyed first. */
  settled: buildConnector.Callback;
  /** Sees each chunk before whoever reads the socket does, and may change it in place. */
  received: (chunk: Buffer) => void;
}

/** Opens sockets to upstreams. With undici's own connector, one could be neither cancelled while it connects nor watched. */
export class Connector {
  private readonly tlsSessions = new LRUCache<string, Buffer>({ max: MOST_TLS_SESSIONS });

  open({ protocol, hostname, port }: buildConnector.Options, { settled, received }: SocketEvents): Socket {
    const isSecure = protocol === 'https:';
    const options = {
      host: hostname,
      port: Number(port || (isSecure ? 443 : 80)),
      highWaterMark: HIGH_WATER_MARK,
      onread: readThroughSharedBuffer(() => socket, received),
    };
    const socket: Socket = isSecure ? this.openSecure(options) : connect(options);

    const fail = (error: Error): void => settled(error, null);
    socket.setNoDelay().setKeepAlive(true, TCP_KEEP_ALIVE_MS).once('error', fail);
    // undici stops listening to a socket that becomes a WebSocket, and an error with no listener would end the process.
    socket.on('error', () => {});
    return socket.once(isSecure ? 'secureConnect' : 'connect', () => settled(null, socket.off('error', fail)));
  }

  /** The certificate must be the upstream's own, whatever Host a request carries. */
  private openSecure(options: ConnectionOptions & { host: string }): Socket {
    const { host, port } = options;
    const address = `${host}:${port}`;
    const servername = isIP(host) ? undefined : host;
    const session = this.tlsSessions.get(address);
    const socket = connectTls({ ...options, servername, session, ALPNProtocols: ['http/1.1'] });
    // Some servers hang up on a session that they cannot resume.
    const forgetSession = (): void => void this.tlsSessions.delete(address);
    socket.once('error', forgetSession).once('secureConnect', () => socket.off('error', forgetSession));
    return socket.on('session', (next: Buffer) => this.tlsSessions.set(address, next));
  }
}
