// Changes to a part of the table. Each makes the new table from the old one, and leaves the rest alone.
import { refusal, type ServerChange } from '#admin';
import { refusalOf } from '../route-files/problems.js';
import { isTable, routesIn, type StoredTable, withSettingsOf } from '../route-store/table-shape.js';
import { idOf, isRecord } from '../routing/index.js';

export const noSuchRoute = (id: string): Error => refusal(404, `There is no route "${id}".`);

/** Adds a route last, or puts it in the place of the one that it `replaces`. */
export function putRoute(id: string, body: unknown, replaces = id): ServerChange {
  if (!isRecord(body)) throw refusal(422, 'Expected one route, as an object.');
  const route = { id, ...body };
  if (idOf(route) !== id) throw refusalOf([{ routeId: id, field: 'id', message: 'differs from the id in the URL' }]);
  return ofRoutes((old) => {
    const has = (wanted: string): boolean => old.some((other) => idOf(other) === wanted);
    if (replaces !== id && !has(replaces)) throw noSuchRoute(replaces);
    if (replaces !== id && has(id)) throw refusal(409, `A route with the id "${id}" exists.`);
    return withRoute(old, replaces, route);
  });
}

export const removeRoute = (id: string): ServerChange =>
  ofRoutes((old) => {
    const rest = withRoute(old, id);
    if (rest.length === old.length) throw noSuchRoute(id);
    return rest;
  });

export function putSettings(body: unknown): ServerChange {
  if (!isRecord(body) || 'routes' in body) throw refusal(422, 'Expected the settings, as an object with no "routes".');
  return ofTable((old) => withSettingsOf({ ...body, routes: [] }, routesIn(old)));
}

const ofRoutes = (change: (routes: readonly unknown[]) => unknown[]): ServerChange =>
  ofTable((old) => withSettingsOf(old, change(routesIn(old))));

const ofTable = (change: (table: StoredTable) => StoredTable): ServerChange => ({
  kind: 'edit',
  edit(old) {
    if (!isTable(old)) throw refusal(422, 'What is stored is not a list of routes. Replace the whole table.');
    return change(old);
  },
});

/** The routes with `route`, or nothing, in place of all that have this id. A new one comes last. */
function withRoute(routes: readonly unknown[], id: string, route?: unknown): unknown[] {
  const edited = [...routes];
  let place = edited.length;
  for (let at = edited.length - 1; at >= 0; at--) if (idOf(edited[at]) === id) edited.splice((place = at), 1);
  if (route) edited.splice(place, 0, route);
  return edited;
}
