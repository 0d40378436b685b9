// JSON values. `undefined` stands for a member, or a whole value, that does not exist.

export type Path = (string | number)[];
export type Members = Record<string, unknown>;

export const isRecord = (value: unknown): value is Members =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** Never what an object inherits, such as `constructor`. */
export const memberOf = (value: unknown, name: string | number): unknown =>
  typeof value === 'object' && value !== null && Object.hasOwn(value, name) ? (value as Members)[name] : undefined;

export const valueAt = (value: unknown, path: Path): unknown => path.reduce(memberOf, value);

export const namesIn = (...records: Members[]): string[] => [...new Set(records.flatMap(Object.keys))];

/** An object of the members that exist. */
export const recordOf = (names: string[], valueOf: (name: string) => unknown): Members =>
  Object.fromEntries(
    names.map((name): [string, unknown] => [name, valueOf(name)]).filter(([, value]) => value !== undefined),
  );

/** Whether two values differ at most in the order of an object's members. */
export function isEquivalent(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a))
    return Array.isArray(b) && a.length === b.length && a.every((item, at) => isEquivalent(item, b[at]));
  if (!isRecord(a) || !isRecord(b)) return false;
  for (const name in a) if (!isEquivalent(a[name], memberOf(b, name))) return false;
  for (const name in b) if (b[name] !== undefined && !Object.hasOwn(a, name)) return false;
  return true;
}

/** The same text for values that are equivalent. */
export const canonicalJson = (value: unknown): string =>
  JSON.stringify(value, (_, part: unknown) =>
    isRecord(part) ? recordOf(Object.keys(part).sort(), (name) => part[name]) : part,
  );

/** A copy with `member` at `path`, and with objects and lists made on the way. `undefined` removes a member. */
export function withMember(value: unknown, [name, ...rest]: Path, member: unknown): unknown {
  if (name === undefined) return member;
  const next = withMember(memberOf(value, name), rest, member);
  if (Array.isArray(value)) return value.toSpliced(Number(name), 1, ...(next === undefined ? [] : [next]));
  if (typeof name === 'number' && !isRecord(value)) return next === undefined ? [] : [next];
  const record = isRecord(value) ? value : {};
  const names = [...new Set([...Object.keys(record), String(name)])];
  return recordOf(names, (other) => (other === String(name) ? next : record[other]));
}

/** One layer of a value over another: objects merge by name, and `null` is a value like any other. */
export function layOver(lower: unknown, upper: unknown): unknown {
  if (!isRecord(lower) || !isRecord(upper)) return upper === undefined ? lower : upper;
  return recordOf(namesIn(lower, upper), (name) => layOver(memberOf(lower, name), memberOf(upper, name)));
}

/** JSON Merge Patch, RFC 7396. */
export function mergePatch(value: unknown, patch: unknown): unknown {
  if (!isRecord(patch)) return patch;
  const record = isRecord(value) ? value : {};
  return recordOf(namesIn(record, patch), (name) => {
    const [old, change] = [memberOf(record, name), memberOf(patch, name)];
    if (change === undefined) return old;
    return change === null ? undefined : mergePatch(old, change);
  });
}

/** As `set` takes it: with dots between the names, and `\.` for a dot in one. */
export const formatPath = (path: Path): string => path.map((name) => String(name).replaceAll('.', '\\.')).join('.');

/** What a JSON Schema's `$ref` points at. Nothing if that is in another file. */
export function referredTo(reference: string, root: unknown): unknown {
  const names = reference.split('/').map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
  return names[0] === '#' ? names.slice(1).reduce(memberOf, root) : undefined;
}
