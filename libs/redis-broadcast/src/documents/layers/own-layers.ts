import { sha1 } from '../../common/sha1.js';
import type { Layering, Override } from '../../stores/revision.js';
import { Content, NO_CONTENT } from '../content/content.js';
import type { DocumentFormat } from '../content/format.js';
import { deepFreeze, isPlainObject } from '../content/json-values.js';
import { spellPath } from '../content/secrets/paths.js';
import { hasSealed } from '../content/secrets/sealed-text.js';
import type { RedisClock } from './clock.js';
import type { Layer, Stack } from './explain.js';
import { changedFields, covers, type Field, fieldsOf, keepingSame, valueAt } from './merge.js';
import { type Addressee, inForce, layered, matches, NO_OVERRIDES, turnsOf } from './overrides.js';

/** A timer is set again this often, so none has to be longer than Node allows. */
const LONGEST_WAIT_MS = 3600_000;
const MOST_NAMED = 100;

/** A stored or proposed value, with the overrides that go with it. */
export interface Layered {
  revision: Layering;
  content: Content;
}

/** What a change has done on one instance, besides the obvious. */
export interface Effect {
  /** The changed paths that an override hides here. */
  hidden?: string[];
  /** The removed paths for which this instance has a default. */
  uncovered?: string[];
  /** Set, where there are overrides, if its value is as it was. */
  isUnchanged?: boolean;
}

/** The value of one instance, which no key holds: it has data, and no bytes. */
class OwnContent extends Content {
  constructor(data: unknown, hash: string, hasSealed: boolean) {
    super(NO_CONTENT.bytes, hash);
    this.decoded = { data };
    this.hasSealed = hasSealed;
  }
}

interface Setup {
  format: DocumentFormat;
  instance: Addressee;
  clock: RedisClock;
  defaults?: Content;
  takesOverrides: boolean;
}

/** Works out one instance's value: its defaults, then the stored value, then the overrides that match it just now. */
export class OwnLayers {
  #passedTurn = -Infinity;
  private nextTurn = Infinity;
  /** One value is checked, tried and used, and its schema should run once. */
  private last?: Content;
  private timer?: NodeJS.Timeout;
  private stopListening?: () => void;

  constructor(private readonly setup: Setup) {}

  /** The last start or end that it has seen pass. If the clock is put back, it stays passed. */
  get passedTurn(): number {
    return this.#passedTurn;
  }

  /** Whether a start or an end has come since the last `follow`. */
  get isTurnDue(): boolean {
    return this.nextTurn <= this.now;
  }

  get now(): number {
    return Math.max(this.setup.clock.now(), this.#passedTurn);
  }

  /** Those that are for this instance, whatever their time. */
  overridesIn({ revision: { overrides }, content }: Layered): readonly Override[] {
    const { format, instance, takesOverrides } = this.setup;
    if (!overrides || !takesOverrides || !isPlainObject(format.dataIfAny(content))) return NO_OVERRIDES;
    return deepFreeze(overrides.filter((override) => matches(override, instance)));
  }

  /** The stored content itself, if it is the only layer. Gives `like` if the value is that one's, and else shares its parts. */
  contentOf(version: Layered, like?: Content, at?: number): Content {
    const { format } = this.setup;
    const { content } = version;
    const [defaults, overrides] = [this.defaultsOf(version), this.inForceIn(version, at)];
    const isOnlyLayer = !defaults && overrides.length === 0;
    if ((isOnlyLayer && !(like instanceof OwnContent)) || !format.decodes(content)) return content;

    const hash = sha1(JSON.stringify([content.hash, defaults?.hash, overrides.map(({ values }) => values)]));
    if (like?.hash === hash) return like;
    const before = format.dataIfAny(like);
    const data = keepingSame(before, layered(format.dataIfAny(defaults), format.dataOf(content), overrides));
    if (like && data === before) return like;
    if (this.last?.hash === hash) return this.last;
    const isSealed = [content, defaults].some((each) => each && format.hasSealed(each)) || hasSealed(overrides);
    return (this.last = isOnlyLayer ? content : new OwnContent(data, hash, isSealed));
  }

  /** The times at which this instance's value may yet change by itself. */
  turnsAhead(version: Layered): number[] {
    const { now } = this;
    return turnsOf(this.overridesIn(version)).filter((turn) => turn > now);
  }

  /** Notes the starts and ends that have passed, and calls `wake` at the next. It replaces the call before it. */
  follow(versions: (Layered | undefined)[], wake: () => void): void {
    if (!this.stopListening && !versions.some((version) => version?.revision.overrides)) return;
    const { clock } = this.setup;
    const { now } = this;
    const turns = turnsOf(versions.flatMap((version) => (version ? this.overridesIn(version) : [])));
    // The wall clock may be wrong, and Redis's has the last word.
    if (clock.isSynced) this.#passedTurn = Math.max(this.#passedTurn, ...turns.filter((turn) => turn <= now));
    this.nextTurn = turns.find((turn) => turn > now) ?? Infinity;
    this.close();
    if (turns.length === 0) return;
    this.stopListening = clock.onCorrection(wake);
    this.awaitTurn(wake);
  }

  close(): void {
    clearTimeout(this.timer);
    this.stopListening?.();
  }

  /** `before` is the parent, if there is one. */
  effectOf(before: Layered | undefined, after: Layered): Effect {
    const { format } = this.setup;
    const [defaults, overrides] = [this.defaultsOf(after), this.inForceIn(after)];
    if (!defaults && overrides.length === 0) return {};
    const [was, is] = [format.dataIfAny(before?.content) ?? {}, format.dataOf(after.content)];
    const changed = changedFields(was, is);
    const coveredFrom = (rank: number, fields: Field[]): Field[] =>
      fields.filter((field) => overrides.slice(rank).some(({ values }) => covers(values, field)));
    const outranked = overrides.flatMap(({ id, values }, rank) =>
      before?.revision.overrides?.some((old) => old.id === id) ? [] : coveredFrom(rank + 1, fieldsOf(values)),
    );
    const hasDefault = (field: Field): boolean => valueAt(format.dataIfAny(defaults), field) !== undefined;
    const uncovered = changed.filter((field) => !covers(is, field) && hasDefault(field));
    return { ...named('hidden', [...coveredFrom(0, changed), ...outranked]), ...named('uncovered', uncovered) };
  }

  /** Each layer of a value, as `show` gives it. Nothing stands for `initial`. */
  stackOf(version: Layered | undefined, own: Content, show: (data: unknown) => unknown): Stack {
    const { format, defaults } = this.setup;
    const layerOf = (layer: Layer['layer'], content?: Content): Layer[] =>
      content ? [{ layer, value: show(format.dataOf(content)) }] : [];
    const value = show(format.dataOf(own));
    if (!version) return { value, layers: layerOf(defaults ? 'defaults' : 'initial', own) };
    const overrides = this.inForceIn(version).map(({ values, ...override }): Layer => {
      return { layer: 'override', value: show(values), override };
    });
    const below = [...layerOf('defaults', this.defaultsOf(version)), ...layerOf('stored', version.content)];
    return { value, layers: [...below, ...overrides] };
  }

  private inForceIn(version: Layered, at?: number): readonly Override[] {
    return version.revision.overrides ? inForce(this.overridesIn(version), at ?? this.now) : NO_OVERRIDES;
  }

  private awaitTurn(wake: () => void): void {
    const waitMs = Math.min(Math.ceil(this.nextTurn - this.setup.clock.now()), LONGEST_WAIT_MS);
    this.timer = setTimeout(() => (this.isTurnDue ? wake() : this.awaitTurn(wake)), Math.max(waitMs, 1)).unref();
  }

  private defaultsOf({ revision }: Layered): Content | undefined {
    return revision.takesDefaults ? this.setup.defaults : undefined;
  }
}

const named = (name: 'hidden' | 'uncovered', fields: Field[]): Effect =>
  fields.length > 0 ? { [name]: fields.slice(0, MOST_NAMED).map(spellPath) } : {};
