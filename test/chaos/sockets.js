// Sees all that an instance sends, and breaks its links to Redis. No relay can do that for Sentinel or a Cluster, which
// give their clients the servers' own addresses.
import { Socket } from 'node:net';
import { SECRET_MARK } from './secrets.js';

/** Tells of each secret that leaves in clear, for Redis, the webhook or a caller. Gives the commands for the faults. */
export function tapSockets(tell) {
  /** For each link to Redis, whether it subscribes. */
  const links = new Map();
  let [refusing, doomedText] = [];
  const isHit = (socket, which) => which === 'all' || (which === 'subscriber' && links.get(socket));

  const { write } = Socket.prototype;
  Socket.prototype.write = function (bytes, ...rest) {
    const text = typeof bytes === 'string' ? bytes : Buffer.from(bytes).toString('latin1');
    const at = text.indexOf(SECRET_MARK);
    if (at >= 0) tell({ leak: `to port ${this.remotePort}: ${text.slice(Math.max(at - 80, 0), at + 40)}` });

    if (!links.has(this) && /^\*\d+\r\n\$/.test(text))
      links.set(
        this.once('close', () => links.delete(this)),
        false,
      );
    if (!links.has(this)) return write.call(this, bytes, ...rest);
    if (text.includes('subscribe\r\n')) links.set(this, true);
    if (isHit(this, refusing)) this.destroy();
    if (doomedText && text.includes(doomedText)) {
      doomedText = undefined;
      this.removeAllListeners('data').once('data', () => this.destroy());
    }
    return write.call(this, bytes, ...rest);
  };

  function killLinks(which) {
    for (const socket of links.keys()) if (isHit(socket, which)) socket.destroy();
  }
  return {
    killLinks,
    /** New links are closed too, until it is called with nothing. */
    cutLinks: (which) => killLinks((refusing = which)),
    /** The next command that contains `text` reaches Redis, but its link closes in place of the next reply. */
    loseReplyTo: (text) => void (doomedText = text),
  };
}
