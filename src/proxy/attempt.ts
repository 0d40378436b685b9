import { type Duplex, Readable } from 'node:stream';
import type { Dispatcher } from 'undici';
import { HeaderList, type ResponseHead } from '../routing/index.js';
import type { ConnectionPool } from './connection-pool.js';
import { endToEnd, hasUnknownCoding } from './hop-by-hop.js';
import type { UpstreamConnection } from './upstream-connection.js';

type Controller = Dispatcher.DispatchController;

/** Why an attempt got no response. */
export interface AttemptFailure {
  /** `unsent`: nothing left the gateway. `stale`: a kept-alive connection closed without a byte of response. */
  kind: 'unsent' | 'stale' | 'sent';
  timedOut: boolean;
  message: string;
}

export interface AttemptOwner {
  readonly connectMs: number;
  readonly responseMs: number;
  /** Whether the upstream is waiting for more of the client's body, and so cannot be late. */
  readonly awaitsClient: boolean;
  connected(): void;
  responded(attempt: Attempt): void;
  failed(failure: AttemptFailure): void;
}

/** Where a response's body goes. */
export interface BodySink {
  /** Returns false to pause the upstream until `resume`. */
  write(chunk: Buffer): boolean;
  end(trailers: HeaderList | undefined): void;
  abort(reason: string): void;
}

const NO_HEADERS = new HeaderList();

/** One request on one connection, and then its response. */
export class Attempt implements Dispatcher.DispatchHandler, ResponseHead {
  status = 0;
  /** The status as the upstream sent it, whatever filters make of `status`. */
  originalStatus = 0;
  headers = NO_HEADERS;
  /** The upstream's end of an accepted WebSocket. */
  socket: Duplex | undefined;
  private phase: 'connecting' | 'awaiting response' | 'reading body' | 'over' = 'connecting';
  private controller: Controller | undefined;
  private requestStream: Readable | undefined;
  private isOnReusedSocket = false;
  private endsWithConnection = false;
  private timer: NodeJS.Timeout | undefined;
  private sink: BodySink | undefined;
  /** What arrived while filters were still deciding about the response. */
  private backlog: ((sink: BodySink) => unknown)[] | undefined;

  constructor(
    private readonly owner: AttemptOwner,
    private readonly connection: UpstreamConnection,
    private readonly pool: ConnectionPool,
  ) {}

  start(request: Dispatcher.DispatchOptions): void {
    if (request.body instanceof Readable) this.requestStream = request.body;
    this.setTimeLimit(this.connection.isReused ? this.owner.responseMs : this.owner.connectMs);
    this.connection.send(request, this);
  }

  pipeTo(sink: BodySink): void {
    this.sink = sink;
    if (!this.backlog) return;
    for (const deliver of this.backlog) deliver(sink);
    this.backlog = undefined;
    this.resume();
  }

  resume(): void {
    this.timer?.refresh();
    this.controller?.resume();
  }

  cancel(): void {
    this.socket?.destroy();
    if (this.phase === 'over') return;
    this.finish();
    this.connection.destroy();
  }

  onRequestStart(controller: Controller): void {
    if (this.phase === 'over') return;
    this.phase = 'awaiting response';
    this.controller = controller;
    this.connection.awaitsFirstByte = true;
    this.isOnReusedSocket = this.connection.isReused;
    if (!this.isOnReusedSocket) this.setTimeLimit(this.owner.responseMs);
    // The upstream's time counts from the last piece of the body that it took.
    this.requestStream?.on('data', () => this.timer?.refresh());
    this.owner.connected();
  }

  onRequestUpgrade(controller: Controller, status: number, _parsed: unknown, socket: Duplex): void {
    this.socket = socket;
    if (this.phase === 'over') return this.cancel();
    this.finish();
    this.respond(status, this.decode(controller.rawHeaders));
  }

  onResponseStart(controller: Controller, status: number): void {
    if (status < 200 || this.phase === 'over') return;
    const headers = this.decode(controller.rawHeaders);
    if (hasUnknownCoding(headers)) return this.fail('its transfer coding is not "chunked"');
    this.phase = 'reading body';
    if (headers.get('content-length') !== undefined) this.timer?.refresh();
    else {
      // A body without a length may be a stream of events, which can be silent for any time.
      this.clearTimeLimit();
      this.endsWithConnection = headers.get('transfer-encoding') === undefined;
    }
    this.respond(status, headers);
  }

  onResponseData(controller: Controller, chunk: Buffer): void {
    if (this.phase === 'over') return;
    this.timer?.refresh();
    if (this.sink?.write(chunk)) return;
    if (!this.sink) this.deliver((sink) => sink.write(chunk));
    controller.pause();
  }

  onResponseEnd(controller: Controller): void {
    if (this.phase === 'over') return;
    // For a body that ends with its connection, undici takes a reset for that end.
    if (this.endsWithConnection && this.connection.error) return this.fail(this.connection.error.message);
    this.finish();
    this.pool.release(this.connection);
    const trailers = controller.rawTrailers?.length ? this.decode(controller.rawTrailers) : undefined;
    this.deliver((sink) => sink.end(trailers));
  }

  onResponseError(_controller: unknown, error: NodeJS.ErrnoException): void {
    // Node reports a name whose addresses all refuse as an AggregateError with a code and no message.
    this.fail(error.message || String(error.code));
  }

  /** Over HTTP/1.1, undici's raw headers are a list of buffers. Its parsed ones have lost their spelling and order. */
  private decode(raw: Controller['rawHeaders']): HeaderList {
    return this.connection.headerDecoder.decode(raw as Buffer[]);
  }

  private respond(status: number, headers: HeaderList): void {
    this.status = this.originalStatus = status;
    this.headers = endToEnd(headers);
    this.owner.responded(this);
  }

  private fail(message: string, timedOut = false): void {
    const { phase } = this;
    if (phase === 'over') return;
    this.cancel();
    if (phase === 'connecting') return this.owner.failed({ kind: 'unsent', timedOut, message });
    if (phase === 'awaiting response') {
      const isStale = this.isOnReusedSocket && this.connection.awaitsFirstByte;
      return this.owner.failed({ kind: isStale ? 'stale' : 'sent', timedOut, message });
    }
    // undici takes the Content-Length of a 304 for a body that is missing.
    this.deliver((sink) => (this.originalStatus === 304 ? sink.end(undefined) : sink.abort(message)));
  }

  private deliver(step: (sink: BodySink) => unknown): void {
    if (this.sink) step(this.sink);
    else (this.backlog ??= []).push(step);
  }

  private finish(): void {
    this.phase = 'over';
    // The connection may go on to another request, which this one must not resume.
    this.controller = undefined;
    this.clearTimeLimit();
  }

  /** Zero or less means no limit. */
  private setTimeLimit(ms: number): void {
    this.clearTimeLimit();
    if (ms > 0) this.timer = setTimeout(() => this.expire(ms), ms);
  }

  private clearTimeLimit(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
  }

  private expire(ms: number): void {
    const isHeldUpByUs = this.controller?.paused || this.owner.awaitsClient;
    if (this.phase === 'connecting') this.fail(`no connection within ${ms} ms`, true);
    else if (isHeldUpByUs) this.timer?.refresh();
    else if (this.phase === 'reading body') this.fail(`the response stalled for ${ms} ms`, true);
    else this.fail(`no response within ${ms} ms`, true);
  }
}
