/** A stored route, made ready to list. Another program may have written it, so nothing about it is assumed. */
export interface RouteRow {
  /** Where it is in the table, from 1. */
  position: number;
  id?: string;
  uri: string;
  order: number;
  enabled: boolean;
  predicates: string[];
  filters: string[];
  /** All that a search looks at, in lower case. */
  words: string;
  definition: unknown;
}

type Fields = Record<string, unknown>;

const fieldsOf = (value: unknown): Fields => Object(value) as Fields;
const textOf = (value: unknown): string => (typeof value === 'string' ? value : (JSON.stringify(value) ?? ''));

/** A predicate or filter in one line, as in the shortcut form. */
function stepText(step: unknown): string {
  const { name, args } = fieldsOf(step);
  if (typeof name !== 'string') return textOf(step);
  const values = Object.entries(fieldsOf(args)).map(
    ([key, value]) => (key.startsWith('_genkey_') ? '' : `${key}: `) + [value].flat().map(textOf).join(', '),
  );
  return values.length > 0 ? `${name}=${values.join(', ')}` : name;
}

function toRow(definition: unknown, index: number): RouteRow {
  const fields = fieldsOf(definition);
  const id = typeof fields.id === 'string' || typeof fields.id === 'number' ? String(fields.id) : undefined;
  const uri = textOf(fields.uri);
  const enabled = textOf(fields.enabled).toLowerCase() !== 'false';
  const predicates = [fields.predicates ?? []].flat().map(stepText);
  const filters = [fields.filters ?? []].flat().map(stepText);
  const words = [id, uri, ...predicates, ...filters, textOf(fields.metadata), enabled ? '' : 'is:disabled']
    .join('\n')
    .toLowerCase();
  const order = Number(textOf(fields.order)) || 0;
  return { position: index + 1, id, uri, order, enabled, predicates, filters, words, definition };
}

/** In the order in which the gateway tries them. */
export const toRows = (routes: unknown[]): RouteRow[] => routes.map(toRow).sort((a, b) => a.order - b.order);

/** The rows that have every word of the query. One whose id is the query comes first. */
export function search(rows: RouteRow[], query: string): RouteRow[] {
  const terms = query.toLowerCase().split(/\s+/);
  const found = rows.filter(({ words }) => terms.every((term) => words.includes(term)));
  return [...found.filter(({ id }) => id === query), ...found.filter(({ id }) => id !== query)];
}
