import { nonEmptyList, text } from '../definition/values.js';
import { AddressRanges, plainAddress } from '../http/addresses.js';
import type { RouteRequest } from '../http/route-request.js';
import { definePredicate, type PredicateFactory } from './predicate.js';

const addressIn = (addressOf: (request: RouteRequest) => string): PredicateFactory =>
  definePredicate({
    args: { sources: nonEmptyList(text) },
    gather: 'sources',
    create({ sources }) {
      const ranges = new AddressRanges(sources);
      return {
        test: (request) => ranges.has(addressOf(request)),
        reason: (request) => `the address ${addressOf(request)} is not in ${sources.join(' or ')}`,
      };
    },
  });

export const remoteAddr = addressIn(({ sender }) => sender.peerAddress);

/**
 * Only a trusted proxy's forwarding headers get this far. Given several lines, Spring tests the peer. But HAProxy adds a
 * line of its own to a client's, so any client could then pass for the proxy.
 */
export const xForwardedRemoteAddr = addressIn(({ headers, sender }) => {
  const last = headers.joined('x-forwarded-for').split(',').at(-1)?.trim();
  return last ? plainAddress(last) : sender.clientAddress;
});
