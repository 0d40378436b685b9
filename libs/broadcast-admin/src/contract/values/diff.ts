import { diffArrays } from 'diff';
import type { EventDifference } from 'nestjs-redis-broadcast';
import type { Secrets } from '#secrets';
import { formatPath, isEquivalent, isRecord, memberOf, type Path } from './json.js';
import { MASK } from './secrets.js';

const MOST_LIST_EDITS = 500;
const LONGEST_ALIGNMENT_MS = 1000;

/** One place where two values differ. A side that has nothing there is left out. */
export type Difference = EventDifference;

/** One side of a difference as it is shown: under its path, unless it is the whole value. */
export const underPath = (path: Path, side: unknown): unknown =>
  side === undefined || path.length === 0 ? side : { [formatPath(path)]: side };

/** A part of a value, and what is secret there. */
interface Side {
  value: unknown;
  secrets?: Secrets;
}

const sideAt = ({ value, secrets }: Side, step?: string | number): Side =>
  step === undefined ? { value: undefined } : { value: memberOf(value, step), secrets: secrets?.within(step, value) };

const isSecret = ({ value, secrets }: Side): boolean =>
  secrets !== undefined && (secrets.cover(value) || (value === MASK && secrets.areExpected));

const shown = ({ value, secrets }: Side): unknown => (secrets ? secrets.mask(value) : value);

/** What takes the place of a secret may be one too, such as a connection string with a mistake in it. */
function differenceOfSecret(path: Path, { value: before }: Side, { value: after }: Side): Difference {
  if (before === undefined) return { path, before, after: MASK, note: 'A secret is added.' };
  if (after === undefined) return { path, before: MASK, after, note: 'A secret is removed.' };
  return { path, before: MASK, after: MASK, note: 'The secret is replaced with another.' };
}

/** The smallest parts that differ. A secret that changes is listed, with the mask on both sides. */
export function diffValues(before: unknown, after: unknown, secrets?: Secrets): Difference[] {
  const differences: Difference[] = [];

  function compare(old: Side, next: Side, path: Path): void {
    const [before, after] = [old.value, next.value];
    if (isSecret(old) || isSecret(next)) {
      if (!isEquivalent(before, after)) differences.push(differenceOfSecret(path, old, next));
    } else if (isRecord(before) && isRecord(after)) {
      const within = (name: string): void => compare(sideAt(old, name), sideAt(next, name), [...path, name]);
      for (const name in after) if (memberOf(before, name) !== after[name]) within(name);
      for (const name in before) if (!Object.hasOwn(after, name)) within(name);
    } else if (Array.isArray(before) && Array.isArray(after)) {
      for (const { from, to } of unequalItems(before, after)) {
        compare(sideAt(old, from), sideAt(next, to), [...path, to ?? from ?? 0]);
      }
    } else if (!isEquivalent(before, after)) {
      differences.push({ path, before: shown(old), after: shown(next) });
    }
  }

  compare({ value: before, secrets }, { value: after, secrets }, []);
  return differences;
}

/** The positions of the items that were removed, added, or replaced by another. */
function unequalItems(before: unknown[], after: unknown[]): { from?: number; to?: number }[] {
  if (isEquivalent(before, after)) return [];
  const pairs: { from?: number; to?: number }[] = [];
  let [from, to, unpaired] = [0, 0, 0];
  for (const { count, removed, added } of align(before, after)) {
    if (removed) for (let n = 0; n < count; n++) pairs.push({ from: from++ });
    else if (added) for (let n = 0; n < count; n++) (pairs[unpaired++] ??= {}).to = to++;
    else [from, to, unpaired] = [from + count, to + count, pairs.length];
  }
  return pairs;
}

/** Runs of kept, removed and added items. Lists that differ too much for that are compared position by position. */
function align(before: unknown[], after: unknown[]): { count: number; removed: boolean; added: boolean }[] {
  // The search costs the square of the number of edits, so this keeps it in proportion to the length.
  const affordable = Math.abs(after.length - before.length) + Math.ceil(8 * Math.sqrt(before.length));
  const limits = { maxEditLength: Math.min(affordable, MOST_LIST_EDITS), timeout: LONGEST_ALIGNMENT_MS };
  return (
    diffArrays(before, after, { comparator: isEquivalent, ...limits }) ?? [
      { count: before.length, removed: true, added: false },
      { count: after.length, removed: false, added: true },
    ]
  );
}
