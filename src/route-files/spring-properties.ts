// Spring reads a YAML document as flat properties, so `a: {b: 1}`, `a.b: 1` and `a[b]: 1` all say the same.
import { refusal } from '#admin';
import { isRecord, relaxed } from '../routing/index.js';

export interface Property {
  /** As written, for messages. */
  name: string;
  /** Its parts, as written. */
  path: string[];
  /** The one spelling of all that Spring binds alike, such as `spring.cloud.gateway.defaultfilters`. */
  key: string;
  /** A single value, a list or an empty map. */
  value: unknown;
}

export type PathValue = [path: string[], value: unknown];

/** Dotted argument names are the routing's business, and metadata other than `cors` is the user's. */
const VERBATIM = /\.args$|\.metadata\.(?!cors\b)/;

/** What stands in brackets is one part, dots and all. */
const partsOf = (name: string): string[] => name.match(/(?<=\[)[^[\]]+(?=\])|[^.[\]]+/g) ?? [name];

export function propertiesOf(document: Record<string, unknown>): Property[] {
  const properties: Property[] = [];
  const visit = (name: string, path: string[], value: unknown): void => {
    const members = isRecord(value) ? Object.entries(value) : [];
    if (members.length === 0) properties.push({ name, path, key: relaxed(path.join('.')), value });
    for (const [inner, member] of members) visit(`${name}.${inner}`, [...path, ...partsOf(inner)], member);
  };
  for (const name of Object.keys(document)) visit(name, partsOf(name), document[name]);
  return properties;
}

export const isAtOrBelow = (property: Property, key: string): boolean =>
  property.key === key || property.key.startsWith(`${key}.`);

/** A property at or below a key, with a key and path that start there. */
export const relativeTo = (key: string, { name, path, key: whole, value }: Property): Property => ({
  name,
  path: path.slice(key.split('.').length),
  key: whole.slice(key.length + 1),
  value,
});

/** Builds the value that entries describe. Numbered members make a list. `where` names it in messages. */
export function nest(entries: PathValue[], where: string, keepsCase = false): unknown {
  const whole = entries.find(([path]) => path.length === 0);
  if (whole && entries.length > 1) throw refusal(422, `${where} is set twice. Keep one.`);
  if (whole) return VERBATIM.test(where) ? whole[1] : expand(whole[1], where);

  const groups = new Map<string, PathValue[]>();
  const isCaseSensitive = keepsCase || /\.(?:args|metadata)\b/.test(where);
  for (const [path, value] of entries) {
    const head = path[0] ?? '';
    const name = isCaseSensitive ? head : head.toLowerCase();
    const group = groups.get(name) ?? [];
    group.push([path.slice(1), value]);
    groups.set(name, group);
  }
  const members = [...groups];
  if (!members.every(([name]) => /^\d+$/.test(name))) {
    return Object.fromEntries(members.map(([name, group]) => [name, nest(group, `${where}.${name}`)]));
  }
  return members.sort(([a], [b]) => +a - +b).map(([at, group]) => nest(group, `${where}[${at}]`));
}

function expand(value: unknown, where: string): unknown {
  if (typeof value !== 'object') return value;
  if (Array.isArray(value)) return value.map((item, at) => expand(item, `${where}[${at}]`));
  const entries = Object.entries(isRecord(value) ? value : {}).map(([name, member]): PathValue => [
    partsOf(name),
    member,
  ]);
  return entries.length > 0 ? nest(entries, where) : value;
}
