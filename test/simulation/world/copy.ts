import { Rope } from '../../../libs/redis-broadcast/src/stores/rope.js';

/** A deep copy that keeps classes. Bytes never change, so they are shared. */
export function copyOf<T>(value: T): T {
  if (typeof value !== 'object' || value === null || value instanceof Rope || Buffer.isBuffer(value)) return value;
  if (Array.isArray(value)) return value.map(copyOf) as T;
  if (value instanceof Map) return new Map([...value].map(copyOf)) as T;
  if (value instanceof Set) return new Set([...value].map(copyOf)) as T;
  const copy = { ...value };
  for (const name in copy) if (typeof copy[name] === 'object') copy[name] = copyOf(copy[name]);
  return value.constructor === Object ? copy : Object.setPrototypeOf(copy, Object.getPrototypeOf(value));
}
