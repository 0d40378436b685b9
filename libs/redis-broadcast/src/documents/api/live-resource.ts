import { isDeepStrictEqual } from 'node:util';
import { contain } from '../../common/contain.js';
import { BroadcastError } from '../../common/errors.js';
import { isPlainObject } from '../content/json-values.js';
import type { ApplyContext } from '../replica/types.js';
import type { LiveDocument } from './live-document.js';
import type { Dependent } from './open-documents.js';

/** What a `liveProvider` is injected as. An abstract class that extends it can be that provider's token. */
export abstract class Live<Resource> {
  /** The one that fits the document's `value`. Read it for each piece of work, and do not keep it. */
  abstract get current(): Resource;
}

interface Recipe<Resource, Value, Part> {
  name: string;
  select(value: Value): Part;
  build(part: Part): Resource | Promise<Resource>;
  dispose(resource: Resource): unknown;
  graceMs: number;
}

interface Built<Resource, Part> {
  resource: Resource;
  part: Part;
  /** Calls may be under way on it. */
  wasUsed: boolean;
}

type Followed<Value> = Pick<LiveDocument<Value>, 'value' | 'stableValue' | 'changes$'>;

/** Owns all that a live provider has built. Each is in one place: `next`, then `inUse`, then `retired`. */
export class LiveResource<Resource, Value, Part> extends Live<Resource> implements Dependent<Value> {
  readonly #document: Followed<Value>;
  readonly #recipe: Recipe<Resource, Value, Part>;
  /** For the value that `apply` was given last, which may never be stored. */
  #next?: Built<Resource, Part>;
  #inUse?: Built<Resource, Part>;
  readonly #retired = new Map<Built<Resource, Part>, NodeJS.Timeout>();
  /** The builds and disposals that are under way. */
  readonly #unfinished = new Set<Promise<unknown>>();
  /** The value that `next` was last held against. */
  #compared?: Value;

  constructor(document: Followed<Value>, recipe: Recipe<Resource, Value, Part>) {
    super();
    this.#document = document;
    this.#recipe = recipe;
    document.changes$.subscribe({ next: () => this.#swapIfDue(), complete: () => this.#dropNext() });
  }

  get isBuilt(): boolean {
    return this.#inUse !== undefined;
  }

  get current(): Resource {
    // Another subscriber to `changes$` may hear of a new value first.
    if (this.#next && this.#compared !== this.#document.value) this.#swapIfDue();
    if (!this.#inUse) throw new BroadcastError('NOT_FOUND', `${this.#recipe.name} has not been built.`);
    return this.#inUse.resource;
  }

  async apply(value: Value, { signal }: ApplyContext<Value>): Promise<void> {
    const part = this.#recipe.select(value);
    if (fits(this.#next, part)) return;
    this.#dropNext();
    if (fits(this.#inUse, part)) return;
    this.#next = this.#takeBackStable(part);
    if (!this.#next) await this.#track(this.#buildNext(part, signal));
    // At boot, or after a failed way back, `value` has this part already and will not change.
    this.#swapIfDue();
  }

  async close(): Promise<void> {
    this.#dropNext();
    for (const built of [...this.#retired.keys(), this.#inUse]) if (built) this.#dispose(built);
    while (this.#unfinished.size > 0) await Promise.allSettled(this.#unfinished);
  }

  async #buildNext(part: Part, signal: AbortSignal): Promise<void> {
    const built = { resource: await this.#recipe.build(part), part, wasUsed: false };
    if (signal.aborted) this.#dispose(built);
    else this.#next = built;
  }

  /** A canary's way back must not depend on a build. Any other value has to prove itself anew. */
  #takeBackStable(part: Part): Built<Resource, Part> | undefined {
    const { value, stableValue } = this.#document;
    if (value === stableValue || !isSame(part, this.#recipe.select(stableValue))) return undefined;
    const stable = [...this.#retired.keys()].findLast((built) => fits(built, part));
    if (stable) this.#endGrace(stable);
    return stable;
  }

  #swapIfDue(): void {
    const [next, old] = [this.#next, this.#inUse];
    const value = (this.#compared = this.#document.value);
    if (!next || !fits(next, this.#recipe.select(value))) return;
    next.wasUsed = true;
    [this.#inUse, this.#next] = [next, undefined];
    if (old) this.#retire(old);
  }

  #dropNext(): void {
    if (this.#next) this.#retire(this.#next);
    this.#next = undefined;
  }

  #retire(built: Built<Resource, Part>): void {
    if (!built.wasUsed) return this.#dispose(built);
    this.#retired.set(built, setTimeout(() => this.#dispose(built), this.#recipe.graceMs).unref());
  }

  #endGrace(built: Built<Resource, Part>): void {
    clearTimeout(this.#retired.get(built));
    this.#retired.delete(built);
  }

  #dispose(built: Built<Resource, Part>): void {
    this.#endGrace(built);
    void this.#track(contain(`${this.#recipe.name}'s dispose`, () => this.#recipe.dispose(built.resource)));
  }

  #track(work: Promise<void>): Promise<void> {
    this.#unfinished.add(work);
    return work.finally(() => this.#unfinished.delete(work));
  }
}

const fits = <Part>(built: Built<unknown, Part> | undefined, part: Part): boolean =>
  built !== undefined && isSame(built.part, part);

/** A schema may make instances whose state is private, which a deep comparison would take for equal. */
function isSame(a: unknown, b: unknown): boolean {
  if (Object.is(a, b)) return true;
  if (typeof a !== 'object' || typeof b !== 'object' || !a || !b) return false;
  if (Object.getPrototypeOf(a) !== Object.getPrototypeOf(b)) return false;
  if (a instanceof URL) return a.href === (b as URL).href;
  if (a instanceof Date || a instanceof RegExp || a instanceof Set || a instanceof Uint8Array)
    return isDeepStrictEqual(a, b);
  const [first, second] = [a, b] as [Record<string, unknown>, Record<string, unknown>];
  const names = Object.keys(a);
  if (names.length === 0 && !Array.isArray(a) && !isPlainObject(a)) return false;
  return (
    names.length === Object.keys(b).length &&
    names.every((name) => Object.hasOwn(b, name) && isSame(first[name], second[name]))
  );
}
