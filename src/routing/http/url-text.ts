import { unescape } from 'node:querystring';
import { BadRequestError } from './reply.js';

// Upstreams differ in what they take for a separator, so every spelling counts.
const DOT_SEGMENT = /(?:[/\\]|%2f|%5c)(?:\.|%2e){1,2}(?:$|[/\\;]|%2f|%5c|%3b)/i;

export function refuseDotSegments(path: string): void {
  if (DOT_SEGMENT.test(path)) throw new BadRequestError('The path has a "." or ".." segment.');
}

/** What stands after each slash. For a short text, `split` takes several times as long. */
export function splitPath(path: string): string[] {
  const segments: string[] = [];
  let start = 1;
  for (let slash; (slash = path.indexOf('/', start)) >= 0; start = slash + 1) segments.push(path.slice(start, slash));
  segments.push(path.slice(start));
  return segments;
}

const escapeBytes = (text: string): string => Buffer.from(text).toString('hex').toUpperCase().replace(/../g, '%$&');

/** Makes a function that percent-encodes, as UTF-8, whatever `unsafe` matches. */
export const encoder =
  (unsafe: RegExp) =>
  (text: string): string =>
    text.replace(unsafe, escapeBytes);

/** For data that must stay within one path segment. */
export const encodeSegment = encoder(/[^\w.~!$&'()*+,=:@-]+/g);

/** For data that must stay within one query name or value. */
export const encodeComponent = encoder(/[^\w.~-]+/g);

/** For a path as a route's author wrote it: its separators and escapes stay. */
export const encodePath = encoder(/[^\w.~!$&'()*+,=:@;/%-]+|%(?![\da-f]{2})/gi);

/** Puts two pieces of a path together without doubling the slash between them. */
export const joinPath = (start: string, rest: string): string =>
  start.endsWith('/') && rest.startsWith('/') ? start + rest.slice(1) : start + rest;

/** For a URL as a person typed it: only what cannot be sent at all. */
export const encodeUnprintable = encoder(/[^\x21-\x7e]+/g);

/** Percent-decodes once. A malformed escape stays as it is. */
export function decode(raw: string): string {
  if (!/[%\x80-\xff]/.test(raw)) return raw;
  return unescape(raw.replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16)}`));
}

/** One spelling for all that differ in letter case. Going through upper case also joins `ſ` and `s`, as Java does. */
export function foldCase(text: string): string {
  if (!/[^ -~]/.test(text)) return text.toLowerCase();
  return text.normalize().replaceAll('İ', 'i').toUpperCase().toLowerCase().replaceAll('ς', 'σ');
}

export function withoutMatrix(segment: string): string {
  const semicolon = segment.indexOf(';');
  return semicolon < 0 ? segment : segment.slice(0, semicolon);
}

export interface Parameter {
  name: string;
  /** Absent for `?name`, empty for `?name=`. */
  value?: string;
}

const decodeForm = (text: string): string => (/[+%\x80-\xff]/.test(text) ? decode(text.replaceAll('+', ' ')) : text);

export function parseQuery(query: string | undefined): Parameter[] {
  if (!query) return [];
  return query.split('&').map((raw) => {
    const equals = raw.indexOf('=');
    if (equals < 0) return { name: decodeForm(raw), value: undefined };
    return { name: decodeForm(raw.slice(0, equals)), value: decodeForm(raw.slice(equals + 1)) };
  });
}
