// From what Node's server has read to the request that routes see.
import type { IncomingMessage } from 'node:http';
import { isIP } from 'node:net';
import { type AddressRanges, HeaderList, plainAddress, RouteRequest } from '../routing/index.js';
import { DEFAULT_PORTS, isForwarding, portIn } from './forwarding.js';
import { badHost, isValidHost } from './host-header.js';
import type { Peer } from './peer.js';

/** A request's line and headers, as Node's server has read them. */
export type RequestHead = Pick<IncomingMessage, 'method' | 'url' | 'httpVersion' | 'rawHeaders' | 'headers'>;

const X_FORWARDED = { for: 'x-forwarded-for', host: 'x-forwarded-host', proto: 'x-forwarded-proto' };
const ABSOLUTE_TARGET = /^https?:\/\/([^/?#]*)\/?(.*)$/i;

/** Forwarding headers from anyone but a trusted proxy are dropped. */
export function readRequest(head: RequestHead, peer: Peer, trusted: AddressRanges): RouteRequest {
  let headers = new HeaderList(head.rawHeaders);
  let target = head.url ?? '';
  const absolute = target[0] === '/' ? null : ABSOLUTE_TARGET.exec(target);
  if (absolute) {
    headers.set('Host', absolute[1] as string);
    target = `/${absolute[2]}`;
  }
  if (headers.count('host') > 1) throw badHost();
  const host = headers.get('host') ?? '';

  let { sender } = peer.hopTo(host);
  if (headers.hasName(isForwarding)) {
    if (peer.isTrusted) sender = senderBehindProxies(peer.address, host, headers, trusted);
    else headers = headers.without(isForwarding);
  }
  return new RouteRequest(head.method ?? 'GET', target, host, headers, sender);
}

/** Walks back from a trusted peer through trusted proxies. What lies further back, the client could have written. */
function senderBehindProxies(
  peerAddress: string,
  host: string,
  headers: HeaderList,
  trusted: AddressRanges,
): RouteRequest['sender'] {
  let clientAddress = peerAddress;
  for (const hop of forwardedValues(headers, 'for').map(plainAddress).reverse()) {
    // The peer has been looked up already.
    const isTrusted = clientAddress === peerAddress || trusted.has(clientAddress);
    if (!isTrusted || !isIP(hop)) break;
    clientAddress = hop;
  }
  const scheme = /^(https|wss)$/i.test(forwardedValues(headers, 'proto')[0] ?? '') ? 'https' : 'http';
  const [firstHost] = forwardedValues(headers, 'host');
  const clientHost = firstHost && isValidHost(firstHost) ? firstHost : host;
  const port = /^\d+(?=\s*,|$)/.exec(headers.get('x-forwarded-port') ?? '')?.[0];
  const lacksPort = port !== undefined && port !== DEFAULT_PORTS[scheme] && !portIn(clientHost);
  return { peerAddress, clientAddress, baseUrl: `${scheme}://${clientHost}${lacksPort ? `:${port}` : ''}` };
}

/** What each proxy on the way wrote, the first proxy first: from `X-Forwarded-<name>`, or else from `Forwarded`. */
function forwardedValues(headers: HeaderList, name: keyof typeof X_FORWARDED): string[] {
  const listed = headers.joined(X_FORWARDED[name]).match(/[^\s,]+/g);
  if (listed) return listed;
  const forwarded = headers.joined('forwarded');
  if (!forwarded) return [];
  const pairs = forwarded.matchAll(/(?:^|[;, ])(for|host|proto)="?([^\s";,]+)/gi);
  return [...pairs].filter((pair) => pair[1]?.toLowerCase() === name).map((pair) => pair[2] as string);
}
