// Where things are in a YAML text that parses.
import { EVENT_ID, getScalarValue, parseEvents, SCALAR_STYLE } from 'js-yaml';
import type { Path } from '../values/json.js';
import { lineAt } from './slips.js';

/** Deeper than any limit, and not so deep as to overflow the stack. */
export const PARSER_OPTIONS = { maxDepth: 1024 };

/** What is valid YAML, but seldom meant. */
export function warningsAboutYaml(text: string): string[] {
  if (!/\n[ \t]+- /.test(text)) return [];
  return parseEvents(text, PARSER_OPTIONS).flatMap((event) => {
    if (event.type !== EVENT_ID.SCALAR || event.style !== SCALAR_STYLE.PLAIN) return [];
    const at = text.slice(event.valueStart, event.valueEnd).search(/(?<=\n)[ \t]*- /);
    if (at < 0) return [];
    const line = lineAt(text, event.valueStart + at);
    return `Line ${line} is indented too far to be an item of a list, so it continues the text above it.`;
  });
}

/** As in `Order #1 ships free`. One who means a comment mostly puts a space after its sign. */
export function warningsAboutComments(text: string): string[] {
  if (!/\S[ \t]+#\S/.test(text)) return [];
  const comment = /[ \t]+#\S/y;
  return parseEvents(text, PARSER_OPTIONS).flatMap((event) => {
    if (event.type !== EVENT_ID.SCALAR || event.style !== SCALAR_STYLE.PLAIN || event.valueEnd < 0) return [];
    comment.lastIndex = event.valueEnd;
    if (!comment.test(text)) return [];
    const line = lineAt(text, event.valueEnd);
    return `In line ${line}, all from the # on is a comment. If it is part of the text, put that in quotes.`;
  });
}

/** The offset of each member and item, by its path with dots. */
function offsetsIn(text: string): Map<string, number> {
  const offsets = new Map<string, number>();
  const open: { path: string[]; isList: boolean; nodes: number; name: string }[] = [];
  for (const event of parseEvents(text, PARSER_OPTIONS)) {
    if (event.type === EVENT_ID.DOCUMENT) continue;
    if (event.type === EVENT_ID.POP) {
      open.pop();
      continue;
    }
    const parent = open.at(-1);
    // In a mapping, names and values take turns.
    const startsMember = parent !== undefined && (parent.isList || parent.nodes % 2 === 0);
    if (startsMember)
      parent.name =
        parent.isList || event.type !== EVENT_ID.SCALAR ? String(parent.nodes) : getScalarValue(text, event);
    const path = parent ? [...parent.path, parent.name] : [];
    if (parent) parent.nodes++;
    if (startsMember)
      offsets.set(
        path.join('.'),
        'start' in event ? event.start : 'valueStart' in event ? event.valueStart : event.anchorStart,
      );
    if ('start' in event) open.push({ path, isList: event.type === EVENT_ID.SEQUENCE, nodes: 0, name: '' });
  }
  return offsets;
}

export function lineOfPath(text: string, path: Path): number | undefined {
  const offset = offsetsIn(text).get(path.join('.')) ?? -1;
  return offset < 0 ? undefined : lineAt(text, offset);
}

/** Adds the line to each path that a message names, as in `limits.pool: too small` or `filters[0]: unknown`. */
export function withLines(message: string, text: string): string {
  const offsets = offsetsIn(text);
  return message.replace(/(?<=^|[:;] )((?:(?![:;] ).)+)(?=: )/g, (path) => {
    const offset = offsets.get(path) ?? offsets.get(path.replace(/\[(\d+)\]/g, '.$1'));
    return offset === undefined || offset < 0 ? path : `${path} (line ${lineAt(text, offset)})`;
  });
}
