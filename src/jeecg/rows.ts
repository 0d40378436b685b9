// Turns the rows of JeecgBoot's sys_gateway_route table into Spring route definitions. No I/O here.
import type { z } from 'zod';
import type { RouteDefinition } from '../routing/index.js';
import { filterEntry, poolPredicates, predicateEntry, type Step } from './steps.js';
import { isBlank, isRecord } from './values.js';

type Row = Record<string, unknown>;

export const isRow = (value: unknown): value is Row => isRecord(value) && 'routerId' in value;

const textOf = (value: unknown): string | undefined =>
  (typeof value === 'string' || typeof value === 'number') && !isBlank(value) ? String(value).trim() : undefined;

/** Without a status a row is on, as JeecgBoot saves it. The old editor sends a boolean. */
const statusOf = ({ status }: Row): number => (isBlank(status) ? 1 : typeof status === 'object' ? NaN : Number(status));

/** Reads the entries of a column that can be read, and adds to `faults` for the rest. */
function readColumn(row: Row, column: string, entry: z.ZodType<Step>, faults: string[]): Step[] {
  let entries = isBlank(row[column]) ? null : row[column];
  try {
    if (typeof entries === 'string') entries = JSON.parse(entries);
  } catch (error) {
    faults.push(`${column} is not valid JSON (${(error as Error).message})`);
    return [];
  }
  if (!Array.isArray(entries)) {
    if (entries !== null) faults.push(`${column} must be a list`);
    return [];
  }
  return entries.flatMap((written, at) => {
    const { data, error } = entry.safeParse(written);
    if (error) faults.push(`${column}[${at}] ${error.issues.map(({ message }) => message).join(' and ')}`);
    return data ? [data] : [];
  });
}

function routeOf(row: Row): Partial<RouteDefinition> {
  const faults: string[] = [];
  const [id, name] = [textOf(row.routerId), textOf(row.name)];
  if (id === undefined) faults.push(`row "${name ?? textOf(row.id) ?? ''}" has no routerId`);
  if (Number.isNaN(statusOf(row))) faults.push('status must be 0 or 1');
  const route = {
    id,
    uri: isBlank(row.uri) ? name && `lb://${name}` : textOf(row.uri),
    predicates: poolPredicates(readColumn(row, 'predicates', predicateEntry, faults)),
    filters: readColumn(row, 'filters', filterEntry, faults),
  };
  return faults.length === 0 ? route : { ...route, metadata: { unreadable: faults.join('; ') } };
}

/**
 * Never throws: a row that cannot be read gives a definition that is refused with the cause. Of two enabled rows with
 * one routerId the later wins and takes the place of the earlier, as in the Java gateway's map.
 */
export function routesOfRows(rows: readonly unknown[]): unknown[] {
  const routes = new Map<unknown, unknown>();
  rows.forEach((row, at) => {
    if (!isRecord(row)) return routes.set(at, null);
    if (statusOf(row) === 0) return;
    const route = routeOf(row);
    routes.set(route.id ?? at, route);
  });
  return [...routes.values()];
}
