// What is a secret in a value. The command line has this as `#secrets`, without the rest of the library.
import { commonEnds, isList } from '../json-values.js';
import { labelHintOf } from './labels.js';
import { type Hint, hintOf, isSecretByName } from './names.js';
import { isContainer, type Located, memberOf, parsePattern, type Path, type Pattern } from './paths.js';
import { mapMembers, spellPattern, stepsIn } from './paths.js';
import { isSealed } from './sealed-text.js';
import { mentionsSecret, secretsInside } from './shapes.js';

/** What stands in place of a secret. */
export const SECRET_MASK = '********';

/** Which parts of a document are secrets, besides those that are sealed. */
export interface SecretRule {
  /** Dotted paths, where `*` is any one member and `\.` a dot. */
  paths: readonly string[];
  /** Whether likely secrets count too. */
  search: boolean;
  /** The value is the text of a codec that is not at hand, so if it has a secret, all of it is one. */
  isText?: boolean;
}

/** Bits for the kinds of secrets in a value. */
const [CLEAR, SEALED] = [1, 2];

type PlacesByHint = Partial<Record<Hint, Secrets>>;

/** A rule as it stands at one place in a value: at its top, or after some steps of `within`. */
export class Secrets {
  /** Only what is sealed. */
  static readonly NONE = Secrets.of({ paths: [], search: false });

  private readonly isNamed: boolean;
  private readonly namedMembers = new Map<string, PlacesByHint>();
  private readonly otherMembers: PlacesByHint = {};
  /** A frozen part that a change leaves alone keeps its identity, and is not searched again. */
  private readonly kinds = new WeakMap<object, number>();

  private constructor(
    readonly rule: SecretRule,
    private readonly patterns: readonly Pattern[],
    private readonly hint: Hint,
    /** Places that are alike share one object, and so what it remembers. */
    private readonly places: Map<string, Secrets>,
  ) {
    this.isNamed = patterns.some((pattern) => pattern.length === 0);
    for (const [first] of patterns) if (typeof first === 'string') this.namedMembers.set(first, {});
  }

  static of(rule: SecretRule): Secrets {
    const patterns = rule.paths.map((path) => (rule.isText ? [] : parsePattern(path)));
    return new Secrets(rule, patterns, 'plain', new Map());
  }

  /** Whether a value can have secrets that are not sealed. */
  get areExpected(): boolean {
    return this.rule.search || this.rule.paths.length > 0;
  }

  /** The place of one member of `container`. */
  within(step: string | number, container: unknown): Secrets {
    const hint = this.rule.search ? this.hintWithin(step, container) : 'plain';
    // A wide value has far more members than there are places, so each place is worked out once.
    const named = this.namedMembers.size > 0 ? this.namedMembers.get(String(step)) : undefined;
    return ((named ?? this.otherMembers)[hint] ??= this.placeOf(hint, named && String(step)));
  }

  /** Whether all of this value is one secret. */
  cover(value: unknown): boolean {
    if (value === undefined) return false;
    if (this.isNamed || isSecretByName(this.hint, value)) return true;
    if (typeof value !== 'string') return false;
    const { search, isText } = this.rule;
    return isSealed(value) || (search && (isText ? mentionsSecret(value) : secretsInside(value).length > 0));
  }

  areIn(value: unknown): boolean {
    return this.kindsIn(value) !== 0;
  }

  find(value: unknown): Located[] {
    return this.collect(value, CLEAR | SEALED, [], []);
  }

  /** Those that are not sealed. */
  findClear(value: unknown): Located[] {
    return this.collect(value, CLEAR, [], []);
  }

  mask(value: unknown): unknown {
    if (this.cover(value)) return SECRET_MASK;
    if (!isContainer(value) || this.kinds.get(value) === 0) return value;
    return mapMembers(value, (member, step) => this.within(step, value).mask(member));
  }

  /** Masks the sides of a difference, for what has been named a secret since it was made. */
  maskSides<Sides extends { path: Path; before?: unknown; after?: unknown }>(difference: Sides): Sides {
    const { path, before, after } = difference;
    const place = path.reduce<Secrets>((above, step) => (above.isNamed ? above : above.within(step, undefined)), this);
    const sides = Object.entries({ before, after }).filter(([, side]) => side !== undefined);
    return { ...difference, ...Object.fromEntries(sides.map(([name, side]) => [name, place.mask(side)])) };
  }

  /**
   * The secrets that only one of two values has. One that has moved within its list is in neither. Outside lists, `removed` has only
   * those in whose place there is something else, so that a few fields can be held against a large value.
   */
  changes(before: unknown, after: unknown): { added: Located[]; removed: Located[] } {
    const [added, removed] = [this.unshared(after, before, [], []), this.unshared(before, after, [], [], true)];
    if (added.length === 0 || removed.length === 0) return { added, removed };
    const idOf = ({ path, value }: Located): string => JSON.stringify([spellPattern(path), value]);
    const without = (some: Located[], others: Located[]): Located[] => {
      const ids = new Set(others.map(idOf));
      return some.filter((secret) => !ids.has(idOf(secret)));
    };
    return { added: without(added, removed), removed: without(removed, added) };
  }

  /** The place of the member `name`, or of any that no pattern names. */
  private placeOf(hint: Hint, name?: string): Secrets {
    const leading = this.patterns.filter(([first]) => first === null || (name !== undefined && first === name));
    const patterns = leading.map(([, ...rest]) => rest);
    const id = hint + JSON.stringify(patterns);
    const place = this.places.get(id) ?? new Secrets(this.rule, patterns, hint, this.places);
    this.places.set(id, place);
    return place;
  }

  private hintWithin(step: string | number, container: unknown): Hint {
    if (typeof step === 'number') return this.hint === 'plain' ? 'item' : this.hint;
    const labelled = step === 'value' ? labelHintOf(container) : 'plain';
    return labelled === 'plain' ? hintOf(step, this.hint) : labelled;
  }

  private kindsIn(value: unknown): number {
    if (this.cover(value)) return isSealed(value) ? SEALED : CLEAR;
    if (!isContainer(value)) return 0;
    let kinds = this.kinds.get(value);
    if (kinds !== undefined) return kinds;
    kinds = 0;
    for (const step of stepsIn(value)) kinds |= this.within(step, value).kindsIn(value[step]);
    if (Object.isFrozen(value)) this.kinds.set(value, kinds);
    return kinds;
  }

  private collect(value: unknown, kinds: number, path: Path, found: Located[]): Located[] {
    if (this.cover(value)) {
      if (this.kindsIn(value) & kinds) found.push({ path, value });
    } else if (isContainer(value) && this.kindsIn(value) & kinds) {
      for (const step of stepsIn(value)) this.within(step, value).collect(value[step], kinds, [...path, step], found);
    }
    return found;
  }

  /** The secrets in those parts of `value` that are not also parts of `other`. */
  private unshared(value: unknown, other: unknown, path: Path, found: Located[], onlyReplaced = false): Located[] {
    if (value === other) return found;
    if (this.cover(value)) found.push({ path, value });
    else if (isContainer(value)) {
      const skipsGone = onlyReplaced && !isList(value);
      for (const step of stepsThatMayDiffer(value, other)) {
        const [member, counterpart] = [value[step], memberOf(other, step)];
        if (member === counterpart || (skipsGone && counterpart === undefined)) continue;
        this.within(step, value).unshared(member, counterpart, [...path, step], found, skipsGone);
      }
    }
    return found;
  }
}

function stepsThatMayDiffer(value: object, other: unknown): Iterable<string | number> {
  if (!isList(value) || !isList(other)) return stepsIn(value);
  const [head, tail] = commonEnds([value.length, other.length], (a, b) => value[a] === other[b]);
  return Array.from({ length: value.length - head - tail }, (_, n) => head + n);
}

/** The secrets in a value: what is at these paths, and what is sealed. With `search`, the likely ones too. */
export const findSecrets = (value: unknown, paths: readonly string[], { search = false } = {}): Located[] =>
  Secrets.of({ paths, search }).find(value);

/** Each text and number in a secret, and what those have inside. */
export function textsIn(secret: unknown): string[] {
  if (typeof secret === 'string') return [secret, ...secretsInside(secret)];
  if (typeof secret === 'number') return [String(secret)];
  return isContainer(secret) ? Object.values(secret).flatMap(textsIn) : [];
}
