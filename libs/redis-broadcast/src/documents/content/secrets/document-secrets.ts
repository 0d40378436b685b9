import type { SecretKeys } from '../../../settings/secret-keys.js';
import type { HolderRecord } from '../../../stores/document-store.js';
import { deepFreeze, isSameJson } from '../json-values.js';
import { type Located, memberOf, withReplaced } from './paths.js';
import { dataIn, valuesIn, withDefaultsMasked } from './schema-values.js';
import { headerOf, isSealed } from './sealed-text.js';
import { Sealer } from './sealer.js';
import { type SecretRule, Secrets, textsIn } from './secrets.js';

export interface SealOptions {
  /** The running holders, if the writer knows them. */
  holders?: readonly HolderRecord[];
  /** Also seals again what is under another key than the first. */
  renews?: boolean;
  /** Gives the same text on every instance, so that their `initial` values can be compared. */
  isRepeatable?: boolean;
}

/** One document's secrets as this process knows them. Each method takes any JSON tree that starts at the document's top. */
export class DocumentSecrets {
  readonly sealer: Sealer;
  #places: Secrets;
  /** What the app's code may quote whatever is stored, such as the defaults of its schema. */
  private readonly constants: unknown[] = [];

  constructor(key: string, rule: SecretRule, keys?: SecretKeys) {
    this.#places = Secrets.of(rule);
    this.sealer = new Sealer(key, keys);
  }

  get places(): Secrets {
    return this.#places;
  }

  get hasKeys(): boolean {
    return this.sealer.keyId !== undefined;
  }

  /** Adds the paths that other holders name. */
  bind(paths: readonly string[]): void {
    const { rule } = this.places;
    if (paths.every((path) => rule.paths.includes(path))) return;
    this.#places = Secrets.of({ ...rule, paths: [...new Set([...rule.paths, ...paths])] });
  }

  /** From now on, the secrets of these values are masked in every message. */
  alwaysConceal(values: readonly unknown[]): void {
    for (const value of values) this.constants.push(deepFreeze(dataIn(value)));
  }

  mask(value: unknown): unknown {
    return this.places.mask(value);
  }

  /** The value with its secrets in clear. Throws with the cause if one cannot be opened. */
  open(value: unknown): unknown {
    const { value: opened, failure } = this.sealer.open(value);
    if (failure !== undefined) throw new Error(failure);
    return opened;
  }

  /** The value as it is stored after `stored`. An unchanged secret keeps its text. Without keys, nothing is sealed. */
  seal(value: unknown, stored?: unknown, { holders = [], renews, isRepeatable }: SealOptions = {}): unknown {
    const { sealer, places } = this;
    if (!this.hasKeys) return value;
    const data = sealer.keepUnchanged(value, stored);
    // While the key is on its way to the fleet, what was in clear stays so, or nothing else could be changed.
    const clear = this.isKeyOnAll(holders) ? places.findClear(data) : [];
    const candidates = [...this.newIn(data, stored), ...(renews ? places.find(data) : clear)];
    const isDue = ({ value: secret }: Located): boolean => {
      const { kid } = headerOf(secret) ?? {};
      // One under a key that is not here can only be passed on.
      return (
        kid === undefined || (kid !== sealer.keyId && (renews === true || Object.hasOwn(sealer.fingerprints, kid)))
      );
    };
    const due = new Map(candidates.filter(isDue).map((secret) => [JSON.stringify(secret.path), secret]));
    return withReplaced(
      data,
      Array.from(due.values(), (secret) => sealer.seal(secret, isRepeatable)),
    );
  }

  /** A sealed `initial` as a holder has it, for each key that one may be sealing with. */
  underEachKey(initial: unknown): unknown[] {
    const { sealer } = this;
    const secrets = this.places
      .find(initial)
      .filter(({ value, path }) => isSealed(value) && !sealer.open(value, path).failure);
    const under = (kid: string): Located[] => secrets.map((secret) => sealer.seal(secret, true, kid));
    return Object.keys(sealer.fingerprints).map((kid) => withReplaced(initial, under(kid)));
  }

  /** The secrets that `stored` lacks. Outside lists, a text that takes the place of a sealed one is a secret too. */
  newIn(value: unknown, stored: unknown, { added, removed } = this.places.changes(stored, value)): Located[] {
    const unsealed = removed.filter(
      ({ path, value: old }) => isSealed(old) && path.every((step) => typeof step === 'string'),
    );
    if (unsealed.length === 0) return added;
    const known = new Set(added.map(({ path }) => JSON.stringify(path)));
    const successors = unsealed
      .map(({ path }) => ({ path, value: path.reduce(memberOf, value) }))
      .filter(({ path, value: next }) => typeof next === 'string' && next !== '' && !known.has(JSON.stringify(path)));
    return [...added, ...successors];
  }

  /** Where a value would store asterisks in the place of a secret, as when a mask has been copied or damaged. */
  masksIn(value: unknown, stored: unknown, { added, removed } = this.places.changes(stored, value)): Located[] {
    const isMask = (text: unknown): boolean => typeof text === 'string' && /^\*+$/.test(text.trim());
    const hasMask = (secret: Located): boolean => this.textsInside(secret).some(isMask);
    // To seal what is stored already is not to store it.
    const masks = added
      .filter(hasMask)
      .filter(
        ({ path, value: secret }) => !isSameJson(path.reduce(memberOf, stored), this.sealer.open(secret, path).value),
      );
    // A connection string is a secret only by its shape, which a mask does not have.
    return masks.length > 0 ? masks : removed.filter(({ path }) => isMask(path.reduce(memberOf, value)));
  }

  /** Whether a holder has this key. If this process has one of that id, it must be the same. */
  hasKey({ secretKeys = {} }: HolderRecord, id = ''): boolean {
    const [own, theirs] = [this.sealer.fingerprints, secretKeys].map((fingerprints) => memberOf(fingerprints, id));
    return theirs !== undefined && (own ?? theirs) === theirs;
  }

  /** Whether they all have the key that seals. */
  isKeyOnAll(holders: readonly HolderRecord[]): boolean {
    return holders.every((holder) => this.hasKey(holder, this.sealer.keyId));
  }

  /** The texts to keep out of messages. `values` are as stored, and `outputs` what a schema has made of them. */
  textsOf(values: readonly unknown[], outputs: readonly unknown[] = []): string[] {
    const secrets = [...values, ...this.constants, ...outputs.map((output) => dataIn(output))].flatMap((value) =>
      this.places.find(value),
    );
    return secrets.flatMap((secret) => this.textsInside(secret));
  }

  /** A JSON Schema that may be shown. */
  showable(schema: object | undefined): object | undefined {
    const { places } = this;
    const mayHaveSecrets = places.rule.paths.length > 0 || valuesIn(schema).some((value) => places.areIn(value));
    return mayHaveSecrets ? (withDefaultsMasked(schema, places) as object | undefined) : schema;
  }

  private textsInside({ path, value }: Located): string[] {
    return textsIn(this.sealer.open(value, path).value);
  }
}
