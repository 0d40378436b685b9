// Puts the stored secrets back where a caller has written the mask. No I/O here.
import type { Secrets } from '#secrets';
import { refusal } from '../contract/problem.js';
import {
  canonicalJson,
  formatPath,
  isRecord,
  isEquivalent,
  memberOf,
  type Path,
  recordOf,
} from '../contract/values/json.js';
import { hasMask, MASK } from '../contract/values/secrets.js';

/** The members by which an item of a list is known, when others of its members change. */
const IDENTITIES = ['id', 'name'];

/** Refuses a mask unless it is certain which secret it stands for. With `inPlace`, no item of a list has moved. */
export function unmask(whole: unknown, allStored: unknown, allSecrets: Secrets, { inPlace = false } = {}): unknown {
  function restore(value: unknown, stored: unknown, secrets: Secrets, path: Path): unknown {
    if (!hasMask(value)) return value;
    if (isEquivalent(value, secrets.mask(stored))) return stored;
    const within = (step: string | number, from = step): unknown =>
      restore(memberOf(value, step), memberOf(stored, from), secrets.within(from, stored), [...path, step]);
    if (isRecord(value) && !secrets.cover(stored)) return recordOf(Object.keys(value), (name) => within(name));
    if (!Array.isArray(value) || !Array.isArray(stored) || secrets.cover(stored)) {
      throw uncertain(path, 'no secret is stored there');
    }
    const origins = inPlace ? [...value.keys()] : originsIn(value, secrets.mask(stored) as unknown[], path);
    return origins.map((from, at) => within(at, from));
  }

  const restored = restore(whole, allStored, allSecrets, []);
  refuseShowing(whole, allSecrets.mask(restored), []);
  return restored;
}

/** What is a secret may depend on its position, or on the name beside it. */
function refuseShowing(written: unknown, shown: unknown, path: Path): void {
  if (shown === MASK) return;
  if (written === MASK) throw uncertain(path, 'that is not certain to be a secret there, and would be shown');
  if (typeof written !== 'object' || written === null) return;
  for (const [name, member] of Object.entries(written)) refuseShowing(member, memberOf(shown, name), [...path, name]);
}

/** For each item that has a mask, the position that it had in the list as it was shown. */
function originsIn(items: unknown[], shown: unknown[], path: Path): (number | undefined)[] {
  const originOf = originFinder(items, shown);
  const origins = items.map((item, at) => (hasMask(item) ? originOf(at) : undefined));
  const claimedOnce = uniquePositions(origins);
  const doubtful = origins.findIndex(
    (from, at) => hasMask(items[at]) && (from === undefined || claimedOnce.get(from) !== at),
  );
  if (doubtful !== -1) throw uncertain([...path, doubtful], 'it is not certain which of the stored items this is');
  return origins;
}

/** Gives the function that finds the position which an item had in the list as it was shown. */
function originFinder(items: unknown[], shown: unknown[]): (at: number) => number | undefined {
  const differing = shown.filter((old, at) => !isEquivalent(old, items[at]));
  // Of items that look alike, any may be the one that has gone.
  const [edited] = differing;
  const isOneEdit =
    differing.length === 1 &&
    items.length === shown.length &&
    shown.filter((old) => isEquivalent(old, edited)).length === 1;
  const indexes = new Map<string | undefined, Map<string, number | undefined>>();

  return (at) => {
    const identity = IDENTITIES.find((name) => (memberOf(items[at], name) ?? MASK) !== MASK);
    const keyOf = (item: unknown): string => canonicalJson(identity === undefined ? item : memberOf(item, identity));
    if (!indexes.has(identity)) indexes.set(identity, uniquePositions(shown.map(keyOf)));
    const known = indexes.get(identity)?.get(keyOf(items[at]));
    if (known !== undefined) return known;

    // Otherwise its position tells, as long as nothing can have moved: no other item differs, or some were appended.
    if (differing.length === 0) return at < shown.length ? at : undefined;
    const isRenamed = identity !== undefined && keyOf(shown[at]) !== keyOf(items[at]);
    return isOneEdit && !isRenamed ? at : undefined;
  };
}

/** The position of each key. One that occurs more than once has none. */
function uniquePositions<Key>(keys: Key[]): Map<Key, number | undefined> {
  const positions = new Map<Key, number | undefined>();
  keys.forEach((key, at) => positions.set(key, positions.has(key) ? undefined : at));
  return positions;
}

const uncertain = (path: Path, cause: string): Error =>
  refusal(422, `${formatPath(path) || 'The value'} has the mask ${MASK}, but ${cause}. Write the secret itself.`);
