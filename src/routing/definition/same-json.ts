import { isRecord } from './values.js';

/** Key order counts, because it gives positional arguments their meaning. */
export function isSameJson(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a)) {
    return Array.isArray(b) && a.length === b.length && a.every((item, at) => isSameJson(item, b[at]));
  }
  if (!isRecord(a) || !isRecord(b)) return false;
  const keys = Object.keys(b);
  let at = 0;
  for (const key in a) if (key !== keys[at++] || !isSameJson(a[key], b[key])) return false;
  return at === keys.length;
}
