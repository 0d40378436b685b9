// Patterns tell `/a//b` from `/a/b`, but StripPrefix, Tomcat and nginx do not. So an empty segment could lead a request
// past a route that guards or blocks a path, and still to what lies behind it.
import { BadRequestError } from '../http/reply.js';
import { RouteRequest } from '../http/route-request.js';
import type { RouteTable } from './route-table.js';
import type { Draws } from './weight-groups.js';

/** The last one does not count: that is a trailing slash. */
function hasEmptySegment({ segments }: RouteRequest): boolean {
  for (let at = 0; at < segments.length - 1; at++) if (segments[at]?.length === 0) return true;
  return false;
}

function withoutEmptySegments({ method, path, query, segments, host, headers, sender }: RouteRequest): RouteRequest {
  const kept = path
    .slice(1)
    .split('/')
    .filter((_, at) => segments[at] !== '' || at === segments.length - 1);
  return new RouteRequest(method, `/${kept.join('/')}${query === undefined ? '' : `?${query}`}`, host, headers, sender);
}

/** Throws if only an empty segment keeps the request from a route before the one at `rank`. */
export function refuseDetour(table: RouteTable, request: RouteRequest, rank: number, draws?: Draws): void {
  if (!hasEmptySegment(request)) return;
  const route = table.match(withoutEmptySegments(request), draws);
  if (route && table.routes.indexOf(route) < rank) {
    throw new BadRequestError('The path has an empty segment, as in "//", and without it would take another route.');
  }
}
