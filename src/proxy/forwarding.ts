import type { IncomingMessage } from 'node:http';
import { isIP } from 'node:net';
import {
  type AddressRanges,
  BadRequestError,
  type Exchange,
  HeaderList,
  plainAddress,
  RouteRequest,
} from '../routing/index.js';
import { endToEnd } from './hop-by-hop.js';

const HOST = /^(?:[\w.~%-]*|\[[\da-f:.]+\])(?::\d*)?$/i;
const ABSOLUTE_TARGET = /^https?:\/\/([^/?#]*)\/?(.*)$/i;

const isForwarding = (name: string): boolean => name === 'forwarded' || name.startsWith('x-forwarded-');

function hasForwarding({ headers }: IncomingMessage): boolean {
  for (const name in headers) if (isForwarding(name)) return true;
  return false;
}

/** What each proxy on the way noted, the first proxy first: from `X-Forwarded-<name>`, or else from `Forwarded`. */
function noted(headers: HeaderList, name: 'for' | 'host' | 'proto'): string[] {
  const listed = headers
    .all(`x-forwarded-${name}`)
    .join()
    .match(/[^\s,]+/g);
  if (listed) return listed;
  const pairs = headers
    .all('forwarded')
    .join()
    .matchAll(/(?:^|[;, ])(for|host|proto)="?([^\s";,]+)/gi);
  return [...pairs].filter((pair) => pair[1]?.toLowerCase() === name).map((pair) => pair[2] as string);
}

/** Walks back from the peer through trusted proxies. What lies further back, the client could have written. */
function believedSender(
  peerAddress: string,
  host: string,
  headers: HeaderList,
  trusted: AddressRanges,
): RouteRequest['sender'] {
  let clientAddress = peerAddress;
  for (const hop of noted(headers, 'for').map(plainAddress).reverse()) {
    if (!isIP(hop) || !trusted.has(clientAddress)) break;
    clientAddress = hop;
  }
  const scheme = /^(https|wss)$/i.test(noted(headers, 'proto')[0] ?? '') ? 'https' : 'http';
  const [firstHost] = noted(headers, 'host');
  return { peerAddress, clientAddress, baseUrl: `${scheme}://${firstHost && HOST.test(firstHost) ? firstHost : host}` };
}

/** The request as routes see it. Forwarding headers from anyone but a trusted proxy are gone by then. */
export function readRequest(incoming: IncomingMessage, peerAddress: string, trusted: AddressRanges): RouteRequest {
  let headers = new HeaderList(incoming.rawHeaders);
  let target = incoming.url ?? '';
  const absolute = target[0] === '/' ? null : ABSOLUTE_TARGET.exec(target);
  if (absolute) {
    headers.set('Host', absolute[1] as string);
    target = `/${absolute[2]}`;
  }
  const hosts = headers.all('host');
  const host = hosts[0] ?? '';
  if (hosts.length > 1 || !HOST.test(host)) throw new BadRequestError('The request must have one valid Host header.');

  let sender = { peerAddress, clientAddress: peerAddress, baseUrl: `http://${host}` };
  if (hasForwarding(incoming)) {
    if (trusted.has(peerAddress)) sender = believedSender(peerAddress, host, headers, trusted);
    else headers = headers.without(isForwarding);
  }
  return new RouteRequest(incoming.method ?? 'GET', target, host, headers, sender);
}

function append(headers: HeaderList, name: string, value: string): void {
  headers.update(name, (earlier) => [[...earlier.filter(Boolean), value].join()]);
}

/** The headers to send on, with this hop noted. Filters come after, so no client can undo their work. */
export function forwardedHeaders(request: RouteRequest, incoming: IncomingMessage): HeaderList {
  const {
    host,
    sender: { peerAddress },
  } = request;
  const headers = endToEnd(request.headers);
  const colon = host.lastIndexOf(':');
  const port = (colon > host.lastIndexOf(']') && host.slice(colon + 1)) || '80';
  const node = peerAddress.includes(':') ? `"[${peerAddress}]"` : peerAddress;
  const hop = [
    ['X-Forwarded-For', peerAddress],
    ['X-Forwarded-Proto', 'http'],
    ['X-Forwarded-Host', host],
    ['X-Forwarded-Port', port],
    ['Forwarded', `proto=http;host=${colon < 0 && host ? host : `"${host}"`};for=${node}`],
  ] as const;
  const isFirstHop = !hasForwarding(incoming);
  for (const [name, value] of hop) {
    if (isFirstHop) headers.add(name, value);
    else append(headers, name, value);
  }
  return headers;
}

/** Tells the upstream what the filters cut from the front of the path. */
export function noteStrippedPrefix({ request, path, headers }: Exchange): void {
  if (path === request.path) return;
  const before = request.path.endsWith('/') ? request.path.slice(0, -1) : request.path;
  const after = path.endsWith('/') ? path.slice(0, -1) : path;
  if (before.length <= after.length || !before.endsWith(after)) return;
  const prefix = before.slice(0, before.length - after.length);
  // A comma would start another entry, and "//host" is a URL to an upstream that builds redirects from the prefix.
  const entry = /,|\\|\/\//.test(prefix) ? prefix.replace(/[,\\]/g, encodeURIComponent).replace(/\/+/g, '/') : prefix;
  if (headers.get('x-forwarded-prefix') === undefined) headers.add('X-Forwarded-Prefix', entry);
  else append(headers, 'X-Forwarded-Prefix', entry);
}
