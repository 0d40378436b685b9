import type { HeaderList } from './header-list.js';
import type { Reply } from './reply.js';

/** The status and headers of a response. */
export interface ResponseHead {
  status: number;
  readonly headers: HeaderList;
}

/** How a call to the upstream ended: with its response, whose body has not been passed on yet, or with the gateway's own. */
export type Outcome = ResponseHead | Reply;

/** The rest of the way to the upstream. */
export interface Upstream {
  /** Sends the request, dropping any earlier response. Never rejects. */
  send(): Promise<Outcome>;
  /** False once the client has left, or more of the body has gone by than was kept. */
  canResend(): boolean;
}
