import { type AddressRanges, BadRequestError, plainAddress, type RouteRequest } from '../routing/index.js';
import { describeHop, type HopHeaders } from './forwarding.js';

const HOST = /^(?:[\w.~%-]*|\[[\da-f:.]+\])(?::\d*)?$/i;

export const isHost = (text: string): boolean => HOST.test(text);

export const badHost = (): Error => new BadRequestError('The request must have one valid Host header.');

/** The step from a peer to the gateway. */
interface Hop {
  host: string;
  /** Unless trusted forwarding headers name another. */
  sender: RouteRequest['sender'];
  headers: HopHeaders;
}

/** The other end of a client's connection. It keeps what is the same for all the requests on it. */
export class Peer {
  readonly address: string;
  /** Whether its forwarding headers count. */
  readonly isTrusted: boolean;
  private lastHop: Hop | undefined;

  constructor(remoteAddress: string, trusted: AddressRanges) {
    this.address = plainAddress(remoteAddress);
    this.isTrusted = trusted.has(this.address);
  }

  /** Throws if `host` is none. */
  hopTo(host: string): Hop {
    if (this.lastHop?.host === host) return this.lastHop;
    if (!isHost(host)) throw badHost();
    const { address } = this;
    const sender = { peerAddress: address, clientAddress: address, baseUrl: `http://${host}` };
    return (this.lastHop = { host, sender, headers: describeHop(address, 'http', host) });
  }
}
