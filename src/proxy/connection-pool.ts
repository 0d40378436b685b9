import { Connector } from './connector.js';
import { UpstreamConnection } from './upstream-connection.js';

/**
 * Idle connections by origin. Unlike undici's Pool, it tells a used connection from a new one, which decides whether a
 * request may be sent again. An origin is forgotten with its last connection, so routes need no cleaning up after.
 */
export class ConnectionPool {
  private readonly idle = new Map<string, UpstreamConnection[]>();
  private readonly connector = new Connector();

  /** The connection that was used last, being the least likely to have been closed, or else a new one. */
  take(origin: string): UpstreamConnection {
    return this.idle.get(origin)?.pop() ?? this.open(origin);
  }

  open(origin: string): UpstreamConnection {
    return new UpstreamConnection(origin, this.connector, (closed) => this.forget(closed));
  }

  release(connection: UpstreamConnection): void {
    connection.isReused = true;
    const idle = this.idle.get(connection.origin);
    if (idle) idle.push(connection);
    else this.idle.set(connection.origin, [connection]);
  }

  close(): void {
    for (const connection of [...this.idle.values()].flat()) connection.destroy();
    this.idle.clear();
  }

  private forget(connection: UpstreamConnection): void {
    const idle = this.idle.get(connection.origin) ?? [];
    const at = idle.indexOf(connection);
    if (at >= 0) idle.splice(at, 1);
    if (idle.length === 0) this.idle.delete(connection.origin);
  }
}
