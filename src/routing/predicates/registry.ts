import { host, path } from './path-and-host.js';
import type { PredicateFactory } from './predicate.js';

export const PREDICATES: Record<string, PredicateFactory> = {
  Path: path,
  Host: host,
};
