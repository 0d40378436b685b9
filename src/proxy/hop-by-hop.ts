import { type HeaderList, isNameAmong, isSameName } from '../routing/index.js';

const isHopByHop = isNameAmong([
  'connection',
  'keep-alive',
  'proxy-authenticate',
  'proxy-authorization',
  'proxy-connection',
  'te',
  'trailer',
  'transfer-encoding',
  'upgrade',
  'x-application-context',
  // The gateway meets a client's expectation itself.
  'expect',
]);

/** A copy without the headers that concern only one connection (RFC 9110, section 7.6.1). */
export function endToEnd(headers: HeaderList): HeaderList {
  const connection = headers.joined('connection');
  if (connection === '' || isSameName(connection, 'keep-alive')) return headers.without(isHopByHop);
  const named = new Set(connection.split(',').map((name) => name.trim().toLowerCase()));
  named.delete('host');
  return headers.without((name) => isHopByHop(name) || named.has(name.toLowerCase()));
}

/** Such a body cannot be passed on: the header that says how it is coded does not travel. */
export const hasUnknownCoding = (headers: HeaderList): boolean =>
  headers.all('transfer-encoding').some((coding) => coding.toLowerCase() !== 'chunked');
