import { flag, list, nonEmptyList, parsed, text } from '../definition/values.js';
import type { RouteRequest } from '../http/route-request.js';
import { HostPattern } from '../patterns/host-pattern.js';
import { PathPattern } from '../patterns/path-pattern.js';
import type { Variables } from '../patterns/template.js';
import { definePredicate, type Predicate } from './predicate.js';

/** A class, because nearly every route has one and methods take no memory of their own. */
class AnyPattern implements Predicate {
  constructor(
    readonly index: 'path' | 'host',
    readonly patterns: readonly (PathPattern | HostPattern)[],
  ) {}

  test(request: RouteRequest): boolean {
    for (const pattern of this.patterns) if (pattern.matches(request)) return true;
    return false;
  }

  reason(request: RouteRequest): string {
    const sources = this.patterns
      .map(({ source, parts }) => (parts.length > 0 ? source : `${source} (which lacks its leading slash)`))
      .join(' or ');
    return `the ${this.index} "${request[this.index]}" does not match ${sources || 'an empty list of patterns'}`;
  }

  capture(request: RouteRequest, variables: Variables): void {
    this.patterns.find((pattern) => pattern.matches(request))?.capture(request, variables);
  }
}

export const path = definePredicate({
  args: { patterns: list(text), matchTrailingSlash: flag.default(true) },
  gather: 'patterns',
  flag: 'matchTrailingSlash',
  create: ({ patterns, matchTrailingSlash }) =>
    new AnyPattern(
      'path',
      patterns.map((source) => new PathPattern(source, matchTrailingSlash)),
    ),
});

export const host = definePredicate({
  args: { patterns: nonEmptyList(parsed((source) => new HostPattern(source))) },
  gather: 'patterns',
  create: ({ patterns }) => new AnyPattern('host', patterns),
});
