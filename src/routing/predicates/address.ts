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

/** Only a trusted proxy's X-Forwarded-For gets this far. */
export const xForwardedRemoteAddr = addressIn(({ headers, sender }) => {
  const lines = headers.all('x-forwarded-for');
  const last = lines.length === 1 ? lines[0]?.split(',').at(-1)?.trim() : undefined;
  return last ? plainAddress(last) : sender.peerAddress;
});
