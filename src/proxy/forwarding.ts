// The headers that tell an upstream which way a request came.
import type { Exchange, HeaderList, RouteRequest } from '../routing/index.js';
import { endToEnd } from './hop-by-hop.js';
import { viaEntry } from './via.js';

/** What each forwarding header says of one hop. */
export type HopHeaders = readonly { name: string; value: string }[];

export const DEFAULT_PORTS: Record<string, string> = { http: '80', https: '443' };

// To a CGI or WSGI upstream, an underscore is a hyphen.
export const isForwarding = (name: string): boolean => /^(?:forwarded$|x[-_]forwarded[-_])/i.test(name);

export function portIn(host: string): string {
  const colon = host.lastIndexOf(':');
  return colon > host.lastIndexOf(']') ? host.slice(colon + 1) : '';
}

/** The headers to send on, with this hop added. Filters come after, so no client can undo their work. */
export function forwardedHeaders(
  { sender, headers: received }: RouteRequest,
  ownHop: HopHeaders,
  httpVersion: string,
): HeaderList {
  const headers = endToEnd(received);
  headers.add('Via', viaEntry(httpVersion));
  if (!received.hasName(isForwarding)) {
    for (const { name, value } of ownHop) headers.add(name, value);
    return headers;
  }
  // A proxy before us seldom writes all five. In the others, our own hop must not pass for the client's.
  const { clientAddress, baseUrl } = sender;
  const colon = baseUrl.indexOf(':');
  const clientHop = describeHop(clientAddress, baseUrl.slice(0, colon), baseUrl.slice(colon + '://'.length));
  ownHop.forEach(({ name, value }, at) => {
    const clientValue = clientHop[at]?.value as string;
    const differsForClient = clientValue !== value;
    append(headers, name, value, differsForClient ? clientValue : '');
  });
  return headers;
}

/** Tells the upstream what the filters cut from the front of the path. */
export function addForwardedPrefix({ request, path, headers, notesPrefix }: Exchange): void {
  if (path === request.path || !notesPrefix) return;
  const before = withoutFinalSlash(request.path);
  const after = withoutFinalSlash(path);
  if (before.length <= after.length || !before.endsWith(after)) return;
  const prefix = before.slice(0, before.length - after.length);
  // A comma would start another entry, and "//host" is a URL to an upstream that builds redirects from the prefix.
  const entry = /,|\\|\/\//.test(prefix) ? prefix.replace(/[,\\]/g, encodeURIComponent).replace(/\/+/g, '/') : prefix;
  if (headers.get('x-forwarded-prefix') === undefined) headers.add('X-Forwarded-Prefix', entry);
  else append(headers, 'X-Forwarded-Prefix', entry);
}

const withoutFinalSlash = (path: string): string => (path.endsWith('/') ? path.slice(0, -1) : path);

/** Leaves one line, which ends in `value`. If the header has no value yet, `firstIfBlank` goes before it. */
function append(headers: HeaderList, name: string, value: string, firstIfBlank = ''): void {
  const written = headers.count(name) > 1 ? headers.all(name).filter(Boolean).join() : headers.get(name);
  const earlier = written || firstIfBlank;
  headers.set(name, earlier ? `${earlier},${value}` : value);
}

export function describeHop(address: string, scheme: string, host: string): HopHeaders {
  const node = address.includes(':') ? `"[${address}]"` : address;
  return [
    { name: 'X-Forwarded-For', value: address },
    { name: 'X-Forwarded-Proto', value: scheme },
    { name: 'X-Forwarded-Host', value: host },
    { name: 'X-Forwarded-Port', value: portIn(host) || (DEFAULT_PORTS[scheme] as string) },
    {
      name: 'Forwarded',
      value: `proto=${scheme};host=${host && !host.includes(':') ? host : `"${host}"`};for=${node}`,
    },
  ];
}
