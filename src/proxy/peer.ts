import { type AddressRanges, plainAddress, type RouteRequest } from '../routing/index.js';
import { describeHop, type HopHeaders } from './forwarding.js';
import { badHost, isValidHost } from './host-header.js';

/** The step from a peer to the gateway. */
interface Hop {
  host: string;
  /** The peer itself as a request's sender. */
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

  /** Throws if `host` is not valid. */
  hopTo(host: string): Hop {
    if (this.lastHop?.host === host) return this.lastHop;
    if (!isValidHost(host)) throw badHost();
    const { address } = this;
    const sender = { peerAddress: address, clientAddress: address, baseUrl: `http://${host}` };
    return (this.lastHop = { host, sender, headers: describeHop(address, 'http', host) });
  }
}
