import type { DocumentCodec } from 'nestjs-redis-broadcast';
import { isRow, routesOfRows } from './rows.js';

/** Gives the route definitions for JeecgBoot's rows, or for JSON text that holds them. Throws for anything else. */
export function readStoredRoutes(stored: unknown): unknown[] {
  const rows = typeof stored === 'string' ? (JSON.parse(stored) as unknown) : stored;
  // A list of something else is not a table whose rows all happen to be bad, and must not replace a good one.
  if (!Array.isArray(rows) || (rows.length > 0 && !rows.some(isRow))) {
    throw new Error('expected a list of JeecgBoot route rows, each with a "routerId"');
  }
  return routesOfRows(rows);
}

/** The routes key: fastjson turns the rows into text, and Jackson stores that text as a JSON string. */
export const storedRoutesCodec: DocumentCodec = {
  // Java owns the key, so all that is ever encoded is the empty table that stands in until Java has written.
  encode: (rows) => JSON.stringify(JSON.stringify(rows)),
  decode: (text) => readStoredRoutes(JSON.parse(text)),
};
