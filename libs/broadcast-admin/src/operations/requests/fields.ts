// A change as the fields that it alters, so that it can be made later, on a value that has changed elsewhere. No I/O here.
import type { Secrets } from '#secrets';
import { refusal } from '../../contract/problem.js';
import { formatPath, isEquivalent, isRecord, memberOf } from '../../contract/values/json.js';
import { someOf } from '../../contract/words.js';
import { digestOf } from '../last-apply.js';

const MOST_NAMED = 20;

type Id = string | number;

/** The change of one field. A secret is one field, and so is a list, unless each of its items has an `id` of its own. */
interface Replacement {
  /** The digest of what was there. Nothing if the field is added. */
  was?: string;
  /** Nothing if it is removed. */
  value?: unknown;
}

interface ItemChange extends Replacement {
  id: Id;
  /** For an item that is added, the one that follows it. Nothing at the end of the list. */
  next?: Id;
}

export type FieldChanges = Replacement | { members: [string, FieldChanges][] } | { items: ItemChange[] };

const idOf = (item: unknown): Id => memberOf(item, 'id') as Id;

/** Nothing unless it is a list whose items can be told apart by their ids. */
function itemsById(list: unknown): Map<Id, unknown> | undefined {
  if (!Array.isArray(list) || !list.every((item) => ['string', 'number'].includes(typeof idOf(item)))) return undefined;
  const items = new Map(list.map((item: unknown) => [idOf(item), item]));
  return items.size === list.length ? items : undefined;
}

/** Nothing if the values differ at most in the order of an object's members. */
export function fieldChanges(before: unknown, after: unknown, secrets: Secrets): FieldChanges | undefined {
  if (isEquivalent(before, after)) return undefined;
  const isSecret = secrets.cover(before) || secrets.cover(after);
  if (!isSecret && isRecord(before) && isRecord(after)) {
    const members: [string, FieldChanges][] = [];
    const compare = (name: string): void => {
      const [old, next] = [memberOf(before, name), memberOf(after, name)];
      const changes = old === next ? undefined : fieldChanges(old, next, secrets.within(name, after));
      if (changes) members.push([name, changes]);
    };
    for (const name in after) compare(name);
    for (const name in before) if (!Object.hasOwn(after, name)) compare(name);
    return { members };
  }
  const items = isSecret ? undefined : itemChanges(before, after, secrets);
  return items ? { items } : { was: digestOf(before), value: after };
}

/** Nothing if the lists cannot go by ids, or some item has moved. */
function itemChanges(before: unknown, after: unknown, secrets: Secrets): ItemChange[] | undefined {
  const [old, next] = [itemsById(before), itemsById(after)];
  if (!old || !next) return undefined;
  const [oldIds, ids] = [[...old.keys()], [...next.keys()]];
  const keepsOrder = isEquivalent(
    oldIds.filter((id) => next.has(id)),
    ids.filter((id) => old.has(id)),
  );
  const removed = oldIds.filter((id) => !next.has(id)).map((id) => ({ id, was: digestOf(old.get(id)) }));
  const written = ids.flatMap((id, at): ItemChange[] => {
    const [was, value] = [old.get(id), next.get(id)];
    if (was === undefined) return [{ id, value, next: ids[at + 1] }];
    return isEquivalent(was, value) ? [] : [{ id, was: digestOf(was), value }];
  });
  const changes = [...removed, ...written];
  // A conflict names the id.
  const hasSecretId = changes.some(({ id }) => secrets.within(0, after).within('id', undefined).cover(id));
  return keepsOrder && !hasSecretId ? changes : undefined;
}

/** Gives `stored` with the changes. Refuses if any of their fields is no longer as it was. */
export function withFieldChanges(stored: unknown, allChanges: FieldChanges): unknown {
  const conflicts: Id[][] = [];
  const conflict = (path: Id[]): void => void conflicts.push(path);

  function change(value: unknown, changes: FieldChanges, path: Id[]): unknown {
    if ('items' in changes) return changeItems(value, changes.items, path);
    if (!('members' in changes)) return changes.was === digestOf(value) ? changes.value : conflict(path);
    if (!isRecord(value)) return conflict(path);
    const members = new Map(Object.entries(value));
    for (const [name, inner] of changes.members) {
      const member = change(members.get(name), inner, [...path, name]);
      if (member === undefined) members.delete(name);
      else members.set(name, member);
    }
    return Object.fromEntries(members);
  }

  function changeItems(list: unknown, changes: ItemChange[], path: Id[]): unknown {
    const items = itemsById(list);
    if (!items) return conflict(path);
    const changed = new Map(changes.map((item) => [item.id, change(items.get(item.id), item, [...path, item.id])]));
    const addedBefore = new Map(changes.filter(({ was }) => !was).map(({ id, next }) => [next, id]));
    for (const next of addedBefore.keys()) {
      // The order of a list has meaning, and the place of the new item is gone.
      if (next !== undefined && !items.has(next) && !changed.has(next)) conflict([...path, next]);
    }
    const lastFirst: unknown[] = [];
    for (const id of [undefined, ...[...items.keys()].reverse()]) {
      if (id !== undefined) lastFirst.push(changed.has(id) ? changed.get(id) : items.get(id));
      for (let added = addedBefore.get(id); added !== undefined; added = addedBefore.get(added)) {
        lastFirst.push(changed.get(added));
      }
    }
    return lastFirst.filter((item) => item !== undefined).reverse();
  }

  const result = change(stored, allChanges, []);
  if (conflicts.length === 0) return result;
  const paths = conflicts.map((path) => formatPath(path) || 'the value');
  throw overtaken(`Someone has changed ${someOf(paths, MOST_NAMED)}`);
}

/** The places that the changes concern and what was there, without the new values. */
export function placesOf(changes: FieldChanges): unknown {
  if ('members' in changes) return Object.fromEntries(changes.members.map(([name, inner]) => [name, placesOf(inner)]));
  return 'items' in changes ? changes.items.map(({ id, was, next }) => [id, was, next]) : (changes.was ?? '');
}

export const overtaken = (cause: string): Error =>
  refusal(409, `${cause} since the request was filed. Reject it, and ask again.`);
