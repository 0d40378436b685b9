import { connect, isIP, type OnReadOpts, type Socket } from 'node:net';
import { connect as connectTls, type ConnectionOptions } from 'node:tls';
import { LRUCache } from 'lru-cache';
import type { buildConnector } from 'undici';

const TCP_KEEP_ALIVE_MS = 60_000;
const MOST_TLS_SESSIONS = 100;
/** Left to itself, Node allocates this much for every read, however little it brings. */
const READ_BUFFER = Buffer.allocUnsafeSlow(64 * 1024);

interface SocketEvents {
  /** Called once, unless the socket is destroyed first. */
  settled: buildConnector.Callback;
  /** Sees each chunk before whoever reads the socket does, and may change it in place. */
  received(chunk: Buffer): void;
}

/** Opens sockets to upstreams. Unlike undici's connector, it gives out a socket that is still connecting, and shows its bytes. */
export class Connector {
  private readonly tlsSessions = new LRUCache<string, Buffer>({ max: MOST_TLS_SESSIONS });

  open({ protocol, hostname, port }: buildConnector.Options, events: SocketEvents): Socket {
    const onread: OnReadOpts = {
      buffer: READ_BUFFER,
      callback(bytes) {
        const chunk = Buffer.allocUnsafe(bytes);
        READ_BUFFER.copy(chunk, 0, 0, bytes);
        events.received(chunk);
        return socket.push(chunk);
      },
    };
    const isSecure = protocol === 'https:';
    const options = {
      host: hostname,
      port: Number(port || (isSecure ? 443 : 80)),
      onread,
      highWaterMark: READ_BUFFER.length,
    };
    const socket: Socket = isSecure ? this.openSecure(options) : connect(options);

    const fail = (error: Error): void => events.settled(error, null);
    socket.setNoDelay().setKeepAlive(true, TCP_KEEP_ALIVE_MS).once('error', fail);
    // undici takes its listeners off a socket that it hands over, and an error with none would end the process.
    socket.on('error', () => {});
    return socket.once(isSecure ? 'secureConnect' : 'connect', () => events.settled(null, socket.off('error', fail)));
  }

  /** The certificate must be the upstream's own, whatever Host a request carries. */
  private openSecure(options: ConnectionOptions & { host: string }): Socket {
    const { host, port } = options;
    const address = `${host}:${port}`;
    const servername = isIP(host) ? undefined : host;
    const session = this.tlsSessions.get(address);
    return connectTls({ ...options, servername, session, ALPNProtocols: ['http/1.1'] }).on('session', (next: Buffer) =>
      this.tlsSessions.set(address, next),
    );
  }
}
