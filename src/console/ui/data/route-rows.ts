import type { Searchable } from '#admin/console';
import { type RouteLine, toRouteLine } from '../../../admin/clients/route-line.js';

/** A route, made ready to list and to search. */
export interface RouteRow extends RouteLine, Searchable {
  /** Where it is in the table, from 1. */
  position: number;
  definition: unknown;
  /** Discovery has added it, so it is not stored. */
  isDiscovered?: boolean;
  isInvalid?: boolean;
}

function toRow(definition: unknown, index: number): RouteRow {
  const line = toRouteLine(definition);
  const { id, uri, predicates, filters, metadata, enabled } = line;
  const words = [id, uri, ...predicates, ...filters, metadata, enabled ? '' : 'is:disabled'].join('\n').toLowerCase();
  return { ...line, position: index + 1, words, definition };
}

/** In the order in which the gateway tries them. */
export const toRows = (routes: unknown[]): RouteRow[] => routes.map(toRow).sort((a, b) => a.order - b.order);

export const nameOf = ({ id, position }: RouteRow): string => id ?? `#${position}`;

export const toDiscoveredRows = (routes: unknown[]): RouteRow[] =>
  routes.map(toRow).map((row) => ({ ...row, isDiscovered: true, words: `${row.words}\nis:discovered` }));

/** Marks the rows that the gateway's errors name. */
export function withInvalid(rows: RouteRow[], errors: string[]): RouteRow[] {
  if (errors.length === 0) return rows;
  const names = new Set(errors.map((error) => /^route "(.*?)"[,:] /s.exec(error)?.[1]));
  return rows.map((row) =>
    names.has(nameOf(row)) ? { ...row, isInvalid: true, words: `${row.words}\nis:invalid` } : row,
  );
}
