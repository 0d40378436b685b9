// Path and Host patterns are both a row of parts, matched against a row of segments or labels.
import { foldCase } from '../http/url-text.js';
import { JavaRegex, quote } from '../regex/java-regex.js';

/** `**` or `{*name}`: any number of segments. */
export interface Run {
  kind: 'run';
  names: string[];
}

/** One segment with `*`, `?` or `{name}` in it. */
export interface Glob {
  kind: 'glob';
  names: string[];
  /** The literal text at either end, by which the index finds the glob. */
  prefix: string;
  suffix: string;
  /** Absent if any text will do. */
  regex?: JavaRegex;
}

export type Part = string | Glob | Run;

export const ANY_RUN: Run = { kind: 'run', names: [] };
export const isRun = (part: Part | undefined): part is Run => typeof part === 'object' && part.kind === 'run';
export const namesIn = (parts: readonly Part[]): string[] =>
  parts.flatMap((part) => (typeof part === 'string' ? [] : part.names));

const NAME = String.raw`[\p{L}_$][\p{L}\d_$-]*`;
const NAMED_RUN = new RegExp(String.raw`^\{\*(${NAME})\}$`, 'u');
const WILDCARD = new RegExp(String.raw`\*+|\?|\{(${NAME})(?::((?:\\.|[^\\{}]|\{[^{}]*\})+))?\}`, 'gu');

export function parsePart(source: string, ignoreCase: boolean): Part {
  if (source === '**') return ANY_RUN;
  if (!/[*?{}]/.test(source)) return ignoreCase ? foldCase(source) : source;
  const runName = NAMED_RUN.exec(source)?.[1];
  if (runName) return { kind: 'run', names: [runName] };

  const literal = (start: number, end?: number): string => {
    const text = source.slice(start, end);
    if (/[{}]/.test(text))
      throw new Error(`"${source}" has a malformed capture; write {name}, {name:regex} or {*name}`);
    return ignoreCase ? foldCase(text) : text;
  };
  const wildcards = [...source.matchAll(WILDCARD)];
  const [first] = wildcards;
  if (!first) return literal(0);

  let expression = ignoreCase ? '(?is)' : '(?s)';
  let end = 0;
  for (const { 0: wildcard, 1: name, 2: constraint = '.*', index } of wildcards) {
    expression += quote(literal(end, index)) + (name ? `(${constraint})` : wildcard === '?' ? '.' : '.*');
    end = index + wildcard.length;
  }
  const names = wildcards.flatMap(([, name]) => name ?? []);
  const glob: Glob = { kind: 'glob', names, prefix: literal(0, first.index), suffix: literal(end) };
  const [wildcard, , constraint] = first;
  const matchesAnyText = wildcard === source && wildcard !== '?' && !constraint;
  if (matchesAnyText) return glob;

  const regex = JavaRegex.of(expression + quote(glob.suffix), 'whole');
  if (regex.groupCount > names.length) throw new Error(`"${source}" has a capturing group; write (?:...) instead`);
  return { ...glob, regex };
}

function matchesOne(part: string | Glob, segment: string, isLast: boolean): boolean {
  if (typeof part === 'string') return part === segment;
  // Only a final `*` matches an empty segment, as `/a/*` matches `/a/`.
  if (segment === '' && (part.names.length > 0 || !isLast)) return false;
  return part.regex?.matches(segment) ?? true;
}

/**
 * Matches the first `count` segments, and notes in `starts` where each part begins. Only the latest run is ever
 * lengthened, so the work is at most parts times segments.
 */
export function matchParts(
  parts: readonly Part[],
  segments: readonly string[],
  count: number,
  starts?: number[],
): boolean {
  let run = -1;
  let runEnd = 0;
  for (let at = 0, next = 0; at < parts.length || next < count;) {
    const part = parts[at];
    if (starts) starts[at] = next;
    if (isRun(part)) {
      if (at === parts.length - 1) return true;
      run = at++;
      runEnd = next;
    } else if (
      part !== undefined &&
      next < count &&
      matchesOne(part, segments[next] as string, at === parts.length - 1)
    ) {
      at++;
      next++;
    } else if (run >= 0 && runEnd < count) {
      at = run + 1;
      next = ++runEnd;
    } else return false;
  }
  return true;
}

function coversOne(wide: string | Glob, narrow: Part, isLast: boolean): boolean {
  if (typeof narrow === 'string') return matchesOne(wide, narrow, isLast);
  if (typeof wide === 'string' || isRun(narrow)) return false;
  const missesEmpty = wide.names.length > 0 && narrow.names.length === 0 && !narrow.regex;
  return wide.regex ? wide.regex === narrow.regex : !missesEmpty;
}

/** Whether `wide` surely matches all that `narrow` does. */
export function coversParts(wide: readonly Part[], narrow: readonly Part[]): boolean {
  // How many parts of `narrow` may be behind, after each part of `wide`.
  let reached = [0];
  for (const [at, part] of wide.entries()) {
    const [least] = reached;
    if (least === undefined) return false;
    reached = isRun(part)
      ? Array.from({ length: narrow.length - least + 1 }, (_, n) => least + n)
      : reached
          .filter((next) => next < narrow.length && coversOne(part, narrow[next] as Part, at === wide.length - 1))
          .map((next) => next + 1);
  }
  return reached.includes(narrow.length);
}

/** The text of each of a glob's names, in a segment that it matches. */
export const globValues = (glob: Glob, segment: string): string[] => glob.regex?.groups(segment) ?? [segment];
