// One app's form for a stored value: what each field shows, and what an edit of it stores. No DOM here.
import type { HolderDefinition } from 'nestjs-redis-broadcast';
import { diffValues } from '../../../contract/values/diff.js';
import { isEquivalent, isRecord, layOver, memberOf, type Path } from '../../../contract/values/json.js';
import { recordOf, valueAt, withMember } from '../../../contract/values/json.js';
import { MASK } from '../../../contract/values/secrets.js';
import { type JsonType, Shape, typeOf } from './shape.js';

/** `text` is never read as anything else. `scalar` is a text too, unless it spells a number or a boolean that is allowed. */
export type Control = 'group' | 'choice' | 'switch' | 'text' | 'number' | 'scalar' | 'yaml';

export interface Field {
  path: string[];
  shape: Shape;
  control: Control;
  /** What the app uses, but for the defaults of the schema's inner parts. */
  value: unknown;
  /** What the app uses while this is not stored. */
  fallback: unknown;
  isStored: boolean;
  /** The app can do without a stored value here. */
  isRemovable: boolean;
  /** Of a group. */
  members: Field[];
}

/** A field's place in each layer. */
interface Layers {
  stored: unknown;
  /** The holder's defaults, or a part of the schema's default for an object around it. */
  below: unknown;
}

const shownIn = ({ stored, below }: Layers, shape: Shape): unknown =>
  stored === undefined && below === undefined ? shape.default : layOver(below, stored);

const isEmptyObject = (value: unknown): boolean => isRecord(value) && Object.keys(value).length === 0;

/** The control that can show each of these values as it is. */
function controlFor({ types, choices, names }: Shape, values: unknown[]): Control {
  const shown = values.filter((value) => value !== undefined && value !== null && value !== MASK);
  const isMasked = values.includes(MASK);
  if (choices && !isMasked) return 'choice';
  // Whatever the schema allows, one who replaces a text mostly means a text.
  const isText = (isMasked || shown.length > 0) && shown.every((value) => typeof value === 'string');
  const kinds: JsonType[] = types?.filter((type) => type !== 'null') ?? (isText ? ['string'] : []);
  // A text area would drop a carriage return, and hide other control characters.
  const isPlain = (value: unknown): boolean => typeof value !== 'string' || !/[^\P{Cc}\n\t]/u.test(value);
  if (!shown.every((value) => kinds.includes(typeOf(value)) && isPlain(value))) return 'yaml';

  const [only] = kinds.length === 1 ? kinds : [];
  if (only === 'object') return names.length > 0 && !isMasked ? 'group' : 'yaml';
  if (only === 'boolean') return isMasked ? 'yaml' : 'switch';
  if (only === 'number') return 'number';
  if (only === 'string') return 'text';
  return kinds.includes('string') && !kinds.includes('object') && !kinds.includes('array') ? 'scalar' : 'yaml';
}

/** `above` ends with the group's own shape. The members of a group that the app does not have show no defaults. */
function membersOf(above: Shape[], path: string[], now: Layers, atStart: Layers, exists: boolean): Field[] {
  const group = above.at(-1) as Shape;
  const within = ({ stored, below }: Layers, name: string): Layers => ({
    stored: memberOf(stored, name),
    below: memberOf(isRecord(stored) ? below : shownIn({ stored, below }, group), name),
  });
  return group.names.map((name) => {
    const [shape, here, first] = [group.member(name), within(now, name), within(atStart, name)];
    const value = exists ? shownIn(here, shape) : undefined;
    const fallback = exists ? shownIn({ ...here, stored: undefined }, shape) : undefined;
    const fitting = controlFor(shape, [shownIn(first, shape), value]);
    // A schema that refers to itself would give groups without end.
    const control = fitting === 'group' && above.includes(shape) ? 'yaml' : fitting;
    const members =
      control === 'group' ? membersOf([...above, shape], [...path, name], here, first, isRecord(value)) : [];
    const [isStored, isRemovable] = [here.stored !== undefined, fallback !== undefined || !group.requires(name)];
    return { path: [...path, name], shape, control, value, fallback, isStored, isRemovable, members };
  });
}

/** What to store of an object that is edited whole: what was stored, and what differs from the holder's defaults. */
function withoutDefaults(edited: unknown, defaults: unknown, stored: unknown): unknown {
  if (!isRecord(edited) || !isRecord(defaults)) return edited;
  return recordOf(Object.keys(edited), (name) => {
    const [member, usual, before] = [edited, defaults, stored].map((each) => memberOf(each, name));
    return before === undefined && isEquivalent(member, usual) ? undefined : withoutDefaults(member, usual, before);
  });
}

export class FormModel {
  private readonly shape: Shape;
  private readonly defaults: unknown;

  constructor({ schema, defaults }: Pick<HolderDefinition, 'schema' | 'defaults'>) {
    this.shape = schema ? Shape.of(schema) : Shape.like(defaults ?? null);
    this.defaults = defaults;
  }

  fits(stored: unknown): boolean {
    return this.shape.names.length > 0 && isRecord(stored);
  }

  /** The app's value, with the holder's defaults and the schema's. */
  used(stored: unknown, path: Path = []): unknown {
    return valueAt(this.shape.withDefaults(layOver(this.defaults, stored)), path);
  }

  /** `start` is the value on which the form was opened. A field keeps the control that it got for that. */
  fields(stored: unknown, start: unknown): Field[] {
    const layersOf = (value: unknown): Layers => ({ stored: value, below: this.defaults });
    return membersOf([this.shape], [], layersOf(stored), layersOf(start), true);
  }

  /** The stored value with `member` in one field, or with none. An edit that is taken back leaves no trace. */
  edit(stored: unknown, path: string[], member: unknown, start: unknown): unknown {
    const own = withoutDefaults(member, valueAt(this.defaults, path), valueAt(start, path));
    const edited = this.tidied(this.put(stored, path, own), path, start, member === undefined);
    const before = valueAt(this.opened(start, path), path);
    const restored = this.tidied(this.put(stored, path, before), path, start, true);
    const isAsBefore =
      member === undefined
        ? this.used(restored, path) === undefined && valueAt(start, path) === undefined
        : isEquivalent(this.used(edited), this.used(restored));
    return isAsBefore ? restored : edited;
  }

  /** The fields that are stored neither before a change nor after it, and that it changes for the app all the same. */
  sideEffects(before: unknown, after: unknown): Path[] {
    const isUnstored = (path: Path): boolean => [before, after].every((value) => valueAt(value, path) === undefined);
    const isInList = (path: Path): boolean => path.some((step) => typeof step === 'number');
    const paths = diffValues(this.used(before), this.used(after)).map(({ path }) => path);
    return paths.filter((path) => !isInList(path) && isUnstored(path));
  }

  private shapeAt(path: string[]): Shape {
    return path.reduce((shape, name) => shape.member(name), this.shape);
  }

  /** To store one member of an object turns off the schema's default for that object, so the default is stored with it. */
  private opened(stored: unknown, path: string[]): unknown {
    let whole = stored;
    for (let depth = 1; depth < path.length; depth++) {
      const above = path.slice(0, depth);
      const usual = this.shapeAt(above).default;
      const present = valueAt(layOver(this.defaults, whole), above);
      if (!isRecord(present)) whole = withMember(whole, above, present === undefined && isRecord(usual) ? usual : {});
    }
    return whole;
  }

  private put(stored: unknown, path: string[], member: unknown): unknown {
    const whole = this.opened(stored, path);
    return member === undefined && valueAt(whole, path) === undefined ? stored : withMember(whole, path, member);
  }

  /** Removes the objects around a field that were made only for it, and an optional one that its erasure has left empty. */
  private tidied(stored: unknown, path: string[], start: unknown, isErased: boolean): unknown {
    const above = path.slice(0, -1);
    if (above.length === 0) return stored;
    const [object, before] = [valueAt(stored, above), valueAt(this.opened(start, above), above)];
    const without = withMember(stored, above, isRecord(before) ? undefined : before);
    const [used, usedWithout] = [this.used(stored, above), this.used(without, above)];
    const isUnneeded = isRecord(before)
      ? !isEmptyObject(before) && isEmptyObject(used) && usedWithout === undefined && this.isOptional(above)
      : isEquivalent(used, usedWithout) || (isErased && isEmptyObject(object) && !isRecord(usedWithout));
    return this.tidied(object !== undefined && isUnneeded ? without : stored, above, start, isErased);
  }

  private isOptional(path: string[]): boolean {
    return !this.shapeAt(path.slice(0, -1)).requires(path.at(-1) as string);
  }
}
