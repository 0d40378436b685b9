import { remoteAddr, xForwardedRemoteAddr } from './address.js';
import { host, path } from './path-and-host.js';
import type { PredicateFactory } from './predicate.js';
import { cookie, header, method, query } from './request-values.js';
import { after, before, between } from './time.js';
import { weight } from './weight.js';

export const PREDICATES: Record<string, PredicateFactory> = {
  Path: path,
  Host: host,
  Method: method,
  Header: header,
  Query: query,
  Cookie: cookie,
  After: after,
  Before: before,
  Between: between,
  RemoteAddr: remoteAddr,
  XForwardedRemoteAddr: xForwardedRemoteAddr,
  Weight: weight,
};
