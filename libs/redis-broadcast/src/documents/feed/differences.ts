// What an event shows of a change: a few places, masked and cut short. No I/O here.
import { commonEnds, isList, isPlainObject, jsonComparer } from '../content/json-values.js';
import { memberOf, type Path } from '../content/secrets/paths.js';
import { SECRET_MASK, type Secrets } from '../content/secrets/secrets.js';
import type { DocumentEvent, EventDifference } from './types.js';

const MOST_DIFFERENCES = 20;
const LONGEST_SIDE = 300;
const LONGEST_STEP = 100;

export type Diff = Pick<DocumentEvent, 'diff' | 'isDiffCut'>;

/** A part of a value, and what is secret there. */
interface Side {
  value: unknown;
  secrets: Secrets;
}

export const cutText = (text: string, most: number): string =>
  text.length > most ? `${text.slice(0, most).replace(/[\uD800-\uDBFF]$/, '')}…` : text;

/**
 * Parts that the two values share cost nothing, and the walk ends once it has enough. Events leave Redis through webhooks,
 * so a document that is not searched for secrets gives only paths.
 */
export function* differencesOf(before: unknown, after: unknown, secrets: Secrets): Generator<EventDifference> {
  const isSame = jsonComparer();

  function* compare(old: Side, next: Side, path: Path): Generator<EventDifference> {
    const [before, after] = [old.value, next.value];
    if (isSame(before, after)) return;
    if (old.secrets.cover(before) || next.secrets.cover(after)) {
      yield differenceOfSecret(path, before, after);
    } else if (isList(before) && isList(after)) {
      const [head, tail] = commonEnds([before.length, after.length], (a, b) => isSame(before[a], after[b]));
      const item = (side: Side, n: number, { length }: unknown[]): Side =>
        n < length - tail ? within(side, n) : { ...side, value: undefined };
      for (let n = head; n < Math.max(before.length, after.length) - tail; n++) {
        yield* compare(item(old, n, before), item(next, n, after), [...path, n]);
      }
    } else if (goesByMembers(before, after, path)) {
      for (const name of unequalNames(before, after))
        yield* compare(within(old, name), within(next, name), [...path, name]);
    } else {
      yield { path: [...path], before: shown(old), after: shown(next) };
    }
  }

  for (const difference of compare({ value: before, secrets }, { value: after, secrets }, [])) {
    yield secrets.rule.search ? difference : { path: difference.path };
  }
}

/** Stands for a side that `abridged` would leave out, so that it need not be masked. */
const TOO_LARGE = Array<number>(LONGEST_SIDE).fill(0);

const shown = ({ value, secrets }: Side): unknown => (hasManyMembers(value) ? TOO_LARGE : secrets.mask(value));

/** Stops counting at more than a side has characters. */
function hasManyMembers(whole: unknown): boolean {
  let left = LONGEST_SIDE;
  const exceeds = (value: unknown): boolean => {
    if (--left < 0) return true;
    if (isList(value)) return value.some(exceeds);
    for (const name in isPlainObject(value) ? value : {}) if (exceeds(memberOf(value, name))) return true;
    return false;
  };
  return exceeds(whole);
}

const within = ({ value, secrets }: Side, step: string | number): Side => ({
  value: memberOf(value, step),
  secrets: secrets.within(step, value),
});

/** An object that is added or removed is shown whole, unless it is all of the value or is too large. */
function goesByMembers(before: unknown, after: unknown, path: Path): boolean {
  if (before !== undefined && after !== undefined) return isPlainObject(before) && isPlainObject(after);
  const only = before ?? after;
  return isPlainObject(only) && (path.length === 0 || !fits(only));
}

function* unequalNames(before: unknown, after: unknown): Generator<string> {
  for (const name in after ?? {}) if (memberOf(before, name) !== memberOf(after, name)) yield name;
  for (const name in before ?? {}) if (memberOf(after, name) === undefined) yield name;
}

/** What takes the place of a secret may be one too, such as a connection string with a mistake in it. */
function differenceOfSecret(path: Path, before: unknown, after: unknown): EventDifference {
  if (before === undefined) return { path: [...path], after: SECRET_MASK, note: 'A secret is added.' };
  if (after === undefined) return { path: [...path], before: SECRET_MASK, note: 'A secret is removed.' };
  return { path: [...path], before: SECRET_MASK, after: SECRET_MASK, note: 'The secret is replaced with another.' };
}

const fits = (side: unknown): boolean => !hasManyMembers(side) && (JSON.stringify(side) ?? '').length <= LONGEST_SIDE;

/** The first few of some masked differences, each cut short. */
export function abridged(differences: Iterable<EventDifference>): Required<Pick<Diff, 'diff'>> & Diff {
  const diff: EventDifference[] = [];
  for (const difference of differences) {
    if (diff.length === MOST_DIFFERENCES) return { diff, isDiffCut: true };
    const shown = { ...difference };
    shown.path = shown.path.map((step) => (typeof step === 'string' ? cutText(step, LONGEST_STEP) : step));
    for (const name of ['before', 'after'] as const) {
      const side = shown[name];
      if (typeof side === 'string') shown[name] = cutText(side, LONGEST_SIDE);
      else if (!fits(side)) Object.assign(shown, { [name]: undefined, note: 'A value is too large to show.' });
    }
    diff.push(shown);
  }
  return { diff };
}
