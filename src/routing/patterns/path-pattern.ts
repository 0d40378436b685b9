import { splitOutsideBrackets } from '../definition/values.js';
import type { RouteRequest } from '../http/route-request.js';
import { withoutMatrix } from '../http/url-text.js';
import { coversParts, globValues, isRun, matchParts, namesIn, type Part, parsePart } from './parts.js';
import type { Variables } from './template.js';

/** Spring's PathPattern. */
export class PathPattern {
  readonly parts: readonly Part[];

  constructor(
    readonly source: string,
    private readonly matchTrailingSlash: boolean,
  ) {
    const parts = splitOutsideBrackets(source, '/')
      .slice(1)
      .map((part) => parsePart(part, false));
    if (parts.slice(1, -1).some(isRun) || parts.filter(isRun).length > 1) {
      throw new Error(`"${source}" may have one ** or {*name}, at its start or its end`);
    }
    const names = namesIn(parts);
    if (new Set(names).size < names.length) throw new Error(`"${source}" captures the same name twice`);
    // No path is without segments, so a pattern that lacks its leading slash matches none, as in Spring.
    this.parts = source.startsWith('/') ? parts : [];
  }

  get matchesAll(): boolean {
    return this.parts.length === 1 && isRun(this.parts[0]);
  }

  /** Whether this one surely matches every path that `other` does. */
  covers(other: PathPattern): boolean {
    const missesSlash = other.matchTrailingSlash && !this.matchTrailingSlash && !isRun(this.parts.at(-1));
    return other.parts.length > 0 && !missesSlash && coversParts(this.parts, other.parts);
  }

  matches(request: RouteRequest): boolean {
    return this.matchedCount(request.segments) > 0;
  }

  capture({ segments, path }: RouteRequest, variables: Variables): void {
    const starts: number[] = [];
    const count = this.matchedCount(segments, starts);
    const isSentAsDecoded = !/[%;\x80-\xff]/.test(path);
    const raw = isSentAsDecoded ? segments : path.slice(1).split('/').map(withoutMatrix);
    this.parts.forEach((part, at) => {
      if (typeof part === 'string') return;
      const start = starts[at] as number;
      if (part.kind === 'run') {
        const end = at === this.parts.length - 1 ? count : starts[at + 1];
        const join = (all: string[]): string => ['', ...all.slice(start, end)].join('/');
        for (const name of part.names) variables.set(name, { text: join(segments), raw: join(raw) });
        return;
      }
      const values = globValues(part, segments[start] as string);
      part.names.forEach((name, nth) => {
        const text = values[nth] as string;
        variables.set(name, { text, raw: text === segments[start] ? raw[start] : undefined });
      });
    });
  }

  /** How many segments match: all, all but a trailing slash, or none. */
  private matchedCount(segments: readonly string[], starts?: number[]): number {
    const count = segments.length;
    if (matchParts(this.parts, segments, count, starts)) return count;
    const hasTrailingSlash = segments[count - 1] === '' && Boolean(segments[count - 2]);
    if (!this.matchTrailingSlash || !hasTrailingSlash) return 0;
    return matchParts(this.parts, segments, count - 1, starts) ? count - 1 : 0;
  }
}
