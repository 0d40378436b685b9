import type { HeaderList } from './header-list.js';
import { BadRequestError } from './reply.js';
import { decode, type Parameter, parseQuery, refuseDotSegments, splitPath, withoutMatrix } from './url-text.js';

/** Who sent a request, as far as trusted proxies tell. */
export interface Sender {
  /** The other end of the socket. */
  readonly peerAddress: string;
  readonly clientAddress: string;
  /** `scheme://host[:port]` as the client wrote it. */
  readonly baseUrl: string;
}

const FINAL_DOT = /\.(?=(?::[\d*]*)?$)/;

/** `shop.test.` is the same host as `shop.test`, with or without a port. */
export const withoutFinalDot = (host: string): string =>
  host.endsWith('.') || host.includes('.:') ? host.replace(FINAL_DOT, '') : host;

/** A request as it arrived. What costs something to parse is parsed when first asked for. */
export class RouteRequest {
  /** As sent, escapes and all. */
  readonly path: string;
  /** As sent, without the `?`. */
  readonly query: string | undefined;
  /** The path's segments, decoded and without their `;matrix` parts. */
  readonly segments: string[];
  private loweredHost: string | undefined;
  private parsedLabels: string[] | undefined;
  private parsedParameters: Parameter[] | undefined;

  constructor(
    readonly method: string,
    target: string,
    readonly host: string,
    readonly headers: HeaderList,
    readonly sender: Sender,
  ) {
    if (target[0] !== '/' || target.includes('#')) {
      throw new BadRequestError('The request target must start with "/" and have no fragment.');
    }
    const mark = target.indexOf('?');
    this.path = mark < 0 ? target : target.slice(0, mark);
    this.query = mark < 0 ? undefined : target.slice(mark + 1);
    refuseDotSegments(this.path);
    const segments = splitPath(this.path);
    this.segments = /[%;\x80-\xff]/.test(this.path) ? segments.map((raw) => decode(withoutMatrix(raw))) : segments;
  }

  get lowerHost(): string {
    return (this.loweredHost ??= withoutFinalDot(this.host).toLowerCase());
  }

  /** The host's labels in lower case. The last one includes the port. */
  get labels(): string[] {
    return (this.parsedLabels ??= this.lowerHost.split('.'));
  }

  get parameters(): Parameter[] {
    return (this.parsedParameters ??= parseQuery(this.query));
  }
}
