import {
  AS_WRITTEN,
  type Draft,
  type Editable,
  ignoreMissing,
  isEquivalent,
  isRecord,
  readTyped,
} from '#admin/console';
import { toRouteLine } from '../../../admin/clients/route-line.js';
import { gateway } from '../data/api.js';
import { type RouteRow, toRows } from '../data/route-rows.js';
import { draftOf } from './subject.js';

/** Reads a route as the gateway reads a file. It may have been copied from one, with the dash of its list. */
export function parseRoute(text: string): unknown {
  const value = readTyped(text, AS_WRITTEN);
  const routes = Array.isArray(value) ? value : [value];
  if (routes.length > 1) throw new Error(`These are ${routes.length} routes. Give one here, or use "Apply file".`);
  if (!isRecord(routes[0])) throw new Error('Expected a route, with "uri:" and "predicates:".');
  return routes[0];
}

/** What has become of a route whose id is gone: the one new route that matches the same, or else took its place. */
function renamedIn(rows: RouteRow[], id: string, earlier: RouteRow[]): RouteRow | undefined {
  const old = earlier.find((row) => row.id === id);
  const known = new Set(earlier.map((row) => row.id));
  const added = rows.filter((row) => !known.has(row.id));
  const matchingSame = added.filter(({ predicates }) => isEquivalent(predicates, old?.predicates));
  if (matchingSame.length === 1) return matchingSame[0];
  return added.find(({ position, uri }) => position === old?.position && uri === old.uri);
}

/**
 * The route that had this id `among` the table's, under whatever id it has now. An edit that gives it another id renames
 * it, and no value deletes it.
 */
export const existingRoute = (id: string, among: RouteRow[]): Editable => ({
  async read() {
    const found = await gateway.route(id).catch(ignoreMissing);
    if (found) return { value: found.answer, revisionId: found.revisionId };
    const { answer, revisionId } = await gateway.routes();
    const rows = toRows(answer.routes);
    return { value: (rows.find((row) => row.id === id) ?? renamedIn(rows, id, among))?.definition, revisionId };
  },
  async draft(body, { value, revisionId }) {
    const storedId = toRouteLine(value).id;
    if (body === undefined) {
      const draft = await draftOf({ method: 'DELETE', path: ['routes', storedId ?? id] }, revisionId);
      return { ...draft, danger: {} };
    }
    const newId = toRouteLine(body).id ?? storedId ?? id;
    if (storedId === undefined) return draftOfNew(newId, body, revisionId);
    const query = { replaces: newId === storedId ? undefined : storedId };
    return draftOf({ method: 'PUT', path: ['routes', newId], body, query }, revisionId);
  },
});

async function draftOfNew(id: string, body: unknown, ifRevisionId?: string): Promise<Draft> {
  const draft = await draftOf({ method: 'PUT', path: ['routes', id], body }, ifRevisionId);
  if (draft.preview.diff.added.length === 0) throw new Error('A route with this id exists. Choose another id.');
  return draft;
}

/** A route that must not exist yet. Its id is the one that is typed, or else the one in its definition. */
export const newRoute = (typedId: string): Editable => ({
  read: () => Promise.resolve({ value: undefined, revisionId: '' }),
  async draft(body) {
    const { id = typedId } = toRouteLine(body);
    if (!id) throw new Error('Give the route an id.');
    if (typedId && id !== typedId)
      throw new Error(`The definition has the id "${id}". Remove that line, or clear the field.`);
    return draftOfNew(id, body);
  },
});
