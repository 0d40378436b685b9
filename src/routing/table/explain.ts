import { distance } from 'fastest-levenshtein';
import { messageOf } from '../definition/problem.js';
import { plainAddress } from '../http/addresses.js';
import { Exchange } from '../http/exchange.js';
import { HeaderList } from '../http/header-list.js';
import { RouteRequest } from '../http/route-request.js';
import { encodeUnprintable } from '../http/url-text.js';
import { isRun } from '../patterns/parts.js';
import type { Predicate } from '../predicates/predicate.js';
import type { Route } from './route.js';
import type { RouteTable } from './route-table.js';
import type { Draws } from './weight-groups.js';

/** A request to try against a table. Its forwarding headers are believed. */
export interface TrialRequest {
  method?: string;
  /** With the query, if any. */
  path: string;
  headers?: Record<string, string | readonly string[] | undefined>;
  remoteAddress?: string;
}

/** Where a request would go, and why not elsewhere. */
export interface Explanation {
  routeId: string | null;
  /** The URL after the path and query filters. Absent if the route calls no upstream. */
  target?: string;
  variables: Record<string, string>;
  /** The routes that came nearest to taking the request, nearest first. */
  rejected: { routeId: string; predicate: string; reason: string }[];
  /** Why the gateway would answer this request with an error of its own. */
  error?: string;
}

const MOST_REJECTED = 10;

function toRequest({ method = 'GET', path, headers = {}, remoteAddress = '127.0.0.1' }: TrialRequest): RouteRequest {
  const lines = new HeaderList();
  for (const [name, values = []] of Object.entries(headers))
    for (const value of [values].flat()) lines.add(name, value);
  const host = lines.get('host') ?? '';
  const address = plainAddress(remoteAddress);
  const sender = { peerAddress: address, clientAddress: address, baseUrl: `http://${host}` };
  return new RouteRequest(method.toUpperCase(), encodeUnprintable(path), host, lines, sender);
}

/** How far a request is from passing a predicate that it failed. A wrong path or host is further than all else. */
function gap({ index, patterns }: Predicate, request: RouteRequest): number {
  if (!patterns) return 1;
  const segments = index === 'host' ? request.labels : request.segments;
  const gaps = patterns.map(({ parts }) =>
    parts.reduce(
      (sum: number, part, at) =>
        sum + (typeof part === 'string' ? distance(part, (segments[at] ?? '').slice(0, 100)) / (part.length || 1) : 0),
      parts.some(isRun) ? 0 : Math.abs(parts.length - segments.length) / 2,
    ),
  );
  return 10 + gaps.reduce((least, one) => Math.min(least, one), 1000);
}

/** The predicates that keep a request from a route. Other regular expressions run only where traffic would run them. */
function failedPredicates(route: Route, request: RouteRequest, lostDraw: boolean): Predicate[] {
  const elsewhere = route.predicates.filter((one) => one.patterns && !one.test(request));
  if (elsewhere.length > 0) return elsewhere;
  const failed = route.predicates.filter((one) => !one.patterns && !one.test(request));
  return lostDraw ? [...failed, ...route.predicates.filter(({ share }) => share)] : failed;
}

/** A scan of the whole table: near misses are the very routes that the index leaves out. */
function rejections(table: RouteTable, request: RouteRequest, draws: Draws, winner?: Route): Explanation['rejected'] {
  const disabled = new Set([...table.entries.values()].flatMap((entry) => entry.disabled ?? []));
  const lostDraw = (route: Route): boolean =>
    route.share !== undefined &&
    !disabled.has(route) &&
    draws.has(route.share.group) &&
    draws.get(route.share.group) !== route;

  function describe(route: Route, cause: Predicate | undefined): { predicate: string; reason: string } {
    if (cause)
      return {
        predicate: route.predicateNames[route.predicates.indexOf(cause)] as string,
        reason: cause.reason(request),
      };
    if (disabled.has(route)) return { predicate: 'enabled', reason: 'it matches, but is disabled' };
    return { predicate: 'order', reason: `it matches too, but "${winner?.id}" comes first` };
  }

  return [...disabled, ...table.routes]
    .filter((route) => route !== winner)
    .map((route) => {
      const failed = failedPredicates(route, request, lostDraw(route));
      return { route, cause: failed[0], gap: failed.reduce((sum, predicate) => sum + gap(predicate, request), 0) };
    })
    .sort((a, b) => a.gap - b.gap)
    .slice(0, MOST_REJECTED)
    .map(({ route, cause }) => ({ routeId: route.id, ...describe(route, cause) }));
}

export function explain(table: RouteTable, trial: TrialRequest): Explanation {
  const explanation: Explanation = { routeId: null, variables: {}, rejected: [] };
  try {
    const request = toRequest(trial);
    const draws: Draws = new Map();
    const route = table.match(request, draws);
    explanation.routeId = route?.id ?? null;
    explanation.rejected = rejections(table, request, draws, route);
    if (!route) return explanation;
    if (table.entries.get(route.id)?.good !== route) throw new Error('The route is invalid, so it answers 503.');

    const exchange = new Exchange(route, request, request.headers);
    explanation.variables = Object.fromEntries([...exchange.variables].map(([name, { text }]) => [name, text]));
    route.rewrite(exchange);
    const { destination } = route;
    if (destination.kind === 'origin') explanation.target = destination.origin + exchange.target;
    if (destination.kind === 'service') explanation.target = `lb://${destination.name}${exchange.target}`;
  } catch (error) {
    explanation.error = messageOf(error);
  }
  return explanation;
}
