import type { Socket } from 'node:net';
import { type buildConnector, Client, type Dispatcher } from 'undici';
import type { Route } from '../routing/index.js';
import type { Connector } from './connector.js';
import { HeaderDecoder } from './header-decoder.js';
import { ignoreWriteErrors } from './private-apis.js';

const IDLE_MS = 4000;
const MOST_RESPONSE_HEADER_BYTES = 64 * 1024;
const STATUS_AT = 'HTTP/1.1 '.length;
const DIGIT_ONE = 0x31;

/** `lb:https://` and `lb:wss://` use TLS, whatever scheme the instance is listed with. */
export const originFor = (destination: Route['destination'], listed: string): string =>
  destination.kind === 'service' && destination.secure ? listed.replace(/^http:/, 'https:') : listed;

/** Some servers say 100 Continue unasked, on which undici hangs up. It passes over a 102, so that is what it sees. */
function hideContinue(firstChunk: Buffer): void {
  if (firstChunk[STATUS_AT] !== DIGIT_ONE) return;
  if (firstChunk.toString('latin1', 0, STATUS_AT + 3) === 'HTTP/1.1 100') firstChunk.write('102', STATUS_AT);
}

/** One connection to an upstream, carrying one request at a time. */
export class UpstreamConnection {
  /** Whether an earlier response has come over the socket that is open now. */
  isReused = false;
  /** Whether a request has gone out, and not a byte has come back. */
  awaitsFirstByte = false;
  readonly headerDecoder = new HeaderDecoder();
  private readonly client: Client;
  private socket: Socket | undefined;
  private hasRequestBody = false;
  private resetDuringUpload: Error | undefined;

  constructor(
    readonly origin: string,
    private readonly connector: Connector,
    onClosed: (connection: UpstreamConnection) => void,
  ) {
    this.client = new Client(origin, {
      connect: (options, settled) => this.connect(options, settled),
      // undici's timers can be a second late, so each attempt keeps its own.
      headersTimeout: 0,
      bodyTimeout: 0,
      keepAliveTimeout: IDLE_MS,
      keepAliveMaxTimeout: IDLE_MS,
      maxHeaderSize: MOST_RESPONSE_HEADER_BYTES,
    }).on('disconnect', () => {
      this.isReused = false;
      onClosed(this);
    });
  }

  /** What broke the socket, if anything has. */
  get error(): Error | undefined {
    return this.socket?.errored ?? this.resetDuringUpload;
  }

  send(request: Dispatcher.DispatchOptions, handler: Dispatcher.DispatchHandler): void {
    this.hasRequestBody = request.body !== undefined;
    this.client.dispatch(request, handler);
  }

  destroy(): void {
    this.client.destroy(null, () => {});
    // undici would let a socket that is still connecting run its course.
    if (!this.isReused) this.socket?.destroy();
  }

  private connect(options: buildConnector.Options, settled: buildConnector.Callback): void {
    const received = (chunk: Buffer): void => {
      if (this.awaitsFirstByte) hideContinue(chunk);
      this.awaitsFirstByte = false;
    };
    this.socket = this.connector.open(options, { settled, received });
    this.resetDuringUpload = undefined;
    ignoreWriteErrors(this.socket, (error) => this.mayHaveAnsweredEarly(error));
  }

  /**
   * An upstream that refuses an upload may answer and close without reading it. The next write then fails, with the answer
   * still unread. So it is left to the reading side to end the attempt.
   */
  private mayHaveAnsweredEarly(writeError: NodeJS.ErrnoException): boolean {
    if (!this.hasRequestBody) return false;
    // EPIPE comes after an orderly close, which cuts no response short.
    if (writeError.code === 'ECONNRESET') this.resetDuringUpload = writeError;
    return writeError.code === 'ECONNRESET' || writeError.code === 'EPIPE';
  }
}
