// Every use of something that Node does not document. test/proxy/private-apis.spec.ts fails if one changes.
import { type IncomingMessage, ServerResponse } from 'node:http';
import { type OnReadOpts, Socket } from 'node:net';

type WriteError = NodeJS.ErrnoException;
type WriteCallback = (error?: WriteError | null) => void;

const READ_BUFFER = Buffer.allocUnsafeSlow(64 * 1024);

/** Whether a response, be it one of Node's own, is using a client's socket. */
export const isAnswering = (socket: Socket): boolean => Boolean((socket as { _httpMessage?: unknown })._httpMessage);

/** A response on a socket that Node's server has let go of. The socket must not be answering. */
export function attachResponse(incoming: IncomingMessage, socket: Socket): ServerResponse {
  const outgoing = new ServerResponse(incoming);
  outgoing.assignSocket(socket);
  socket.on('drain', () => outgoing.emit('drain'));
  return outgoing;
}

export const detachResponse = (outgoing: ServerResponse, socket: Socket): void => outgoing.detachSocket(socket);

/** Adds to Node's count of the bytes that a connection's queued responses hold. Past the high-water mark it stops reading. */
export function countQueuedBytes(outgoing: ServerResponse, bytes: number): void {
  (outgoing as ServerResponse & { _onPendingData(bytes: number): void })._onPendingData(bytes);
}

/**
 * Node closes a connection that is not kept alive as soon as the response is written. If the client is still sending,
 * that resets it, and the response is lost. With this, only the sending half closes then (RFC 9112, section 9.6).
 */
export function closeOnlyOnceRead(incoming: IncomingMessage): void {
  const { socket } = incoming;
  const close = (): void => Socket.prototype.destroySoon.call(socket);
  socket.destroySoon = () => {
    if (incoming.complete) return close();
    socket.end();
    incoming.once('end', close);
  };
}

/** Node destroys a socket whose write fails, with whatever it has not read. A write whose error is ignored stays pending. */
export function ignoreWriteErrors(socket: Socket, isIgnored: (error: WriteError) => boolean): void {
  const unlessIgnored =
    (done: WriteCallback): WriteCallback =>
    (error) => {
      if (!error || !isIgnored(error)) done(error);
    };
  const [write, writev] = [socket._write.bind(socket), socket._writev?.bind(socket)];
  socket._write = (chunk, encoding, done) => write(chunk, encoding, unlessIgnored(done));
  socket._writev = writev && ((chunks, done) => writev(chunks, unlessIgnored(done)));
}

/**
 * A socket's `onread` option, with which it still works as a stream. Left to itself, Node allocates 64 KB for every read,
 * however little that brings. All sockets can share one buffer, because each read is copied out at once.
 */
export function readThroughSharedBuffer(socket: () => Socket, received: (chunk: Buffer) => void): OnReadOpts {
  return {
    buffer: READ_BUFFER,
    callback(bytes) {
      const chunk = Buffer.allocUnsafe(bytes);
      READ_BUFFER.copy(chunk, 0, 0, bytes);
      received(chunk);
      return socket().push(chunk);
    },
  };
}
