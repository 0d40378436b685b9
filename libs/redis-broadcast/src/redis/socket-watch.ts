import type { Socket } from 'node:net';
import type { Redis } from 'ioredis';
import type { Timing } from '../settings/options.js';
import { blockMsOf } from '../stores/job-store.js';

/**
 * What the system and any proxy have buffered drains out of our sight. So a large command gets one more `stallMs` for
 * each of these, up to what such buffers hold.
 */
const BYTES_PER_STALL = 512 * 1024;
const MOST_BUFFERED_BYTES = 8 * 1024 * 1024;

/** Waiting is counted in ticks of a timer and not by the clock, so that a pause of our own counts as one tick. */
export const tickMsOf = ({ stallMs, commandMs }: Timing): number => Math.ceil(Math.min(stallMs, commandMs) / 8);

interface WatchOptions {
  /** Whether somebody may be waiting for this client's replies, in which case the process must not end before them. */
  isAwaited: () => boolean;
  /** Bytes have moved, and a reply is still owed. */
  onProgress?: () => void;
}

/** Puts each socket that `client` opens under a `SocketWatch`. */
export function watchSockets(client: Redis, timing: Timing, options: WatchOptions): void {
  const send = client.sendCommand.bind(client);
  let watch: SocketWatch | undefined;
  client.sendCommand = (command, pipeline) => {
    if (client.status === 'ready' || client.status === 'connect') {
      if (watch?.socket !== client.stream) watch = new SocketWatch(client, timing, options);
      watch.beforeSend(command.name);
    }
    // A Cluster client drops the promise of its own ASKING, whose failure would then end the process.
    if (command.name === 'asking') command.promise.catch(() => undefined);
    return send(command, pipeline);
  };
  // ioredis has the socket a moment after it says so.
  client.on('connecting', () => setImmediate(() => options.isAwaited() || setReferenced(client.stream, false)));
}

/** A client keeps its closed socket for a while, and on that each `ref` or `unref` would leave a listener. */
function setReferenced(socket: Socket | undefined, isReferenced: boolean): void {
  if (!socket || socket.destroyed) return;
  if (isReferenced) socket.ref();
  else socket.unref();
}

const isBlocking = (command?: string): boolean => command === 'blmove';

/**
 * Looks after one socket. It joins the commands of a turn into one write, lets the socket keep the process alive only
 * while a reply is awaited, and destroys it if a reply is owed and nothing moves.
 */
class SocketWatch {
  readonly socket: Socket;
  private readonly tickMs: number;
  private timer?: NodeJS.Timeout;
  private quietMs = 0;
  private unsentBytes = 0;

  constructor(
    private readonly client: Redis,
    private readonly timing: Timing,
    private readonly options: WatchOptions,
  ) {
    this.tickMs = tickMsOf(timing);
    this.socket = client.stream;
    setReferenced(this.socket, false);
    this.socket.on('data', () => this.onData());
    this.socket.prependOnceListener('close', () => this.onClose());
  }

  beforeSend(command: string): void {
    const { socket } = this;
    if (socket.writableCorked > 0) return;
    socket.cork();
    process.nextTick(() => socket.uncork());
    if (!isBlocking(command) && this.options.isAwaited()) setReferenced(socket, true);
    this.timer ??= setInterval(() => this.tick(), this.tickMs).unref();
  }

  private onData(): void {
    this.quietMs = 0;
    if (this.client.commandQueue.length > 0) this.options.onProgress?.();
    else setReferenced(this.socket, false);
  }

  /** A Cluster client would send again what fails with ioredis's own error, although Redis may have run it. */
  private onClose(): void {
    this.stopTicking();
    if (this.client.status !== 'ready') return;
    for (let sent; (sent = this.client.commandQueue.shift());) {
      sent.command.reject(this.socket.errored ?? new Error('the connection closed'));
    }
  }

  private tick(): void {
    const { socket, timing } = this;
    const owed = this.client.commandQueue.peekFront()?.command;
    if (!owed || socket.destroyed) return this.stopTicking();

    const unsentBytes = unsentBytesOf(socket);
    const isUploading = this.unsentBytes > 0 && unsentBytes !== this.unsentBytes;
    this.unsentBytes = unsentBytes;
    this.quietMs = isUploading ? 0 : this.quietMs + this.tickMs;

    const bytes = owed.args.reduce<number>((sum, arg) => sum + Buffer.byteLength(arg as string | Buffer), 0);
    const drainMs = (timing.stallMs * Math.min(bytes, MOST_BUFFERED_BYTES)) / BYTES_PER_STALL;
    if (this.quietMs <= drainMs) return this.options.onProgress?.();
    const patienceMs = drainMs + timing.stallMs + (isBlocking(owed.name) ? blockMsOf(timing) : 0);
    if (this.quietMs > patienceMs + this.tickMs) socket.destroy(new Error(`nothing moved for ${timing.stallMs} ms`));
  }

  private stopTicking(): void {
    clearInterval(this.timer);
    this.timer = undefined;
  }
}

interface Handle {
  writeQueueSize?: number;
  /** Under TLS, the TCP handle. */
  _parent?: Handle;
}

/** Node reports a write only once it is whole. Its own `socket.setTimeout` reads this counter to see one advance. */
function unsentBytesOf(socket: Socket): number {
  const { _handle: handle } = socket as { _handle?: Handle };
  return (handle?._parent ?? handle)?.writeQueueSize ?? 0;
}
