// How one layer lies over another: objects merge by key, and anything else is replaced whole. No I/O here.
import { BroadcastError } from '../../common/errors.js';
import { isList, isPlainObject, isSameJson, jsonComparer, type Members } from '../content/json-values.js';
import { mapMembers, memberOf, spellPath } from '../content/secrets/paths.js';

/** The names that lead to a place in nested objects. */
export type Field = readonly string[];

const membersOf = (value: unknown): [string, unknown][] => (isPlainObject(value) ? Object.entries(value) : []);

export const valueAt = (value: unknown, field: Field): unknown =>
  field.reduce((part, name) => (isPlainObject(part) ? memberOf(part, name) : undefined), value);

/** What only one of the two has keeps its identity. */
export function merge(lower: unknown, upper: unknown): unknown {
  if (!isPlainObject(lower) || !isPlainObject(upper)) return upper;
  const merged = { ...lower, ...upper };
  for (const name in lower) if (Object.hasOwn(upper, name)) merged[name] = merge(lower[name], upper[name]);
  return Object.freeze(merged);
}

/** `fresh`, with the parts of `old` in place of those that equal them. */
export function keepingSame(old: unknown, fresh: unknown, isSame = jsonComparer()): unknown {
  if (isSame(old, fresh)) return old;
  if (!isPlainObject(old) || !isPlainObject(fresh)) return fresh;
  return mapMembers(fresh, (member, name) => keepingSame(memberOf(old, name), member, isSame));
}

/** What to store of an edit of `merge(defaults, stored)`: what was stored, in its order, and what has changed. */
export function withoutDefaults(edited: unknown, defaults: unknown, stored: unknown): unknown {
  if (!isPlainObject(edited) || !isPlainObject(defaults)) return edited;
  const before = isPlainObject(stored) ? stored : {};
  const kept = { ...before, ...edited };
  for (const name in before) if (!Object.hasOwn(edited, name)) delete kept[name];
  for (const [name, usual] of Object.entries(defaults)) {
    if (!Object.hasOwn(edited, name)) continue;
    const own = (kept[name] = withoutDefaults(edited[name], usual, memberOf(before, name)));
    const isUsual = isPlainObject(usual) && isPlainObject(own) ? isEmpty(own) : isSameJson(usual, own);
    if (isUsual && !Object.hasOwn(before, name)) delete kept[name];
  }
  return kept;
}

export const isEmpty = (value: object): boolean => Object.keys(value).length === 0;

/** The places of all in a value that is not an object with members. */
export function fieldsOf(value: unknown, above: Field = []): Field[] {
  const members = membersOf(value);
  return members.length === 0 ? [above] : members.flatMap(([name, member]) => fieldsOf(member, [...above, name]));
}

/** The fields in which two values differ. Parts that they share are not searched. */
export function changedFields(before: unknown, after: unknown, above: Field = []): Field[] {
  if (before === after) return [];
  const [was, is] = [before, after].map((value) => (isPlainObject(value) ? value : {})) as [Members, Members];
  const names = [...Object.keys(was), ...Object.keys(is).filter((name) => !Object.hasOwn(was, name))];
  if (names.length === 0) return isSameJson(before, after) ? [] : [above];
  return names
    .filter((name) => was[name] !== is[name])
    .flatMap((name) => changedFields(memberOf(was, name), memberOf(is, name), [...above, name]));
}

/** Whether a layer decides this field, by setting it or by replacing something on the way to it. */
export function covers(layer: unknown, [name, ...rest]: Field): boolean {
  if (layer === undefined) return false;
  return name === undefined || !isPlainObject(layer) || covers(memberOf(layer, name), rest);
}

/** The value without one field. */
export function without(value: unknown, [name, ...rest]: Field): unknown {
  if (!isPlainObject(value) || name === undefined || !Object.hasOwn(value, name)) return value;
  const { [name]: member, ...others } = value;
  return rest.length === 0 ? others : { ...value, [name]: without(member, rest) };
}

/** What is left of a layer once `newer` has taken its fields. Nothing if it has taken them all. */
export function remainderOf(layer: unknown, newer: unknown): unknown {
  if (newer === undefined) return layer;
  if (!isPlainObject(layer) || !isPlainObject(newer)) return undefined;
  const left = membersOf(layer)
    .map(([name, member]) => [name, remainderOf(member, memberOf(newer, name))] as const)
    .filter(([, member]) => member !== undefined);
  return left.length > 0 ? Object.fromEntries(left) : undefined;
}

/** A list is replaced whole, so no field may lead into one of `value`'s. */
export function refuseIntoList(key: string, value: unknown, fields: Field[]): void {
  for (const field of fields) {
    const depth = field.findIndex((_, n) => isList(valueAt(value, field.slice(0, n))));
    if (depth < 0) continue;
    const [path, list] = [spellPath(field), spellPath(field.slice(0, depth))];
    throw new BroadcastError('INVALID_VALUE', `${path} of "${key}" leads into a list. Give the whole of ${list}.`);
  }
}
