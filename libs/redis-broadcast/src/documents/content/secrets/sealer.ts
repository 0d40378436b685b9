// Seals and opens the secrets in one document's values. No I/O here.
import { jsonCodec } from '../../../codecs/json.js';
import type { SecretKeys } from '../../../settings/secret-keys.js';
import { type Container, containerOf, originsOf } from '../json-container.js';
import { commonEnds, deepFreeze, isList, isPlainObject, jsonComparer, type Members } from '../json-values.js';
import { decrypt, encrypt, fingerprintOf } from './jwe.js';
import { isContainer, type Located, mapMembers, memberOf, type Path, spellPattern, spellStep } from './paths.js';
import { headerOf, isSealed, SEALED_TYPE } from './sealed-text.js';

/** How much sealed text is remembered with what it opens to. */
const MOST_REMEMBERED_BYTES = 32 * 1024 * 1024;

/** A value with all opened that can be. */
export interface Opened {
  value: unknown;
  /** Why the first that is still sealed could not be. */
  failure?: string;
}

type Comparer = ReturnType<typeof jsonComparer>;
type Remembered = Opened & { pattern: string };

export class Sealer {
  /** The id of the key that seals, if there are keys. */
  readonly keyId?: string;
  /** By id. */
  readonly fingerprints: Readonly<Record<string, string>>;
  private readonly openedParts = new WeakMap<object, Remembered>();
  private readonly openedTexts = new Map<string, Remembered>();
  private rememberedBytes = 0;

  constructor(
    private readonly document: string,
    private readonly keys: SecretKeys = new Map(),
  ) {
    [this.keyId] = keys.keys();
    this.fingerprints = Object.fromEntries([...keys].map(([id, key]) => [id, fingerprintOf(key)]));
  }

  /** One secret under a key, whether it is in clear or sealed. Throws if it is sealed and cannot be opened. */
  seal({ path, value }: Located, isRepeatable = false, kid = this.keyId ?? ''): Located {
    const { document: doc } = this;
    const key = this.keys.get(kid);
    const { value: clear, failure } = this.open(value, path);
    if (!key || failure) throw new Error(failure ?? 'there are no secretKeys here to seal it with');
    const header = { alg: 'dir', enc: 'A256GCM', typ: SEALED_TYPE, kid, doc, path: spellPattern(path) } as const;
    return { path, value: encrypt(jsonCodec.encode(clear), header, key, isRepeatable) };
  }

  /** `path` is where the value is in its document. A frozen part opens to the same object each time. */
  open(value: unknown, path: Path = [], spelt?: string): Opened {
    if (typeof value === 'string') {
      return this.openedTexts.has(value) || isSealed(value) ? this.openText(value, path, spelt) : { value };
    }
    if (!isList(value) && !isPlainObject(value)) return { value };
    const pattern = spelt ?? spellPattern(path);
    const known = this.openedParts.get(value);
    if (known?.pattern === pattern) return known;
    const opened: Remembered = { pattern, value };
    const prefix = path.length > 0 ? `${pattern}.` : '';
    opened.value = mapMembers(value as Members, (member, step) => {
      if (!isContainer(member) && !isSealed(member)) return member;
      const inner = this.open(member, [...path, step], prefix + spellStep(step));
      opened.failure ??= inner.failure;
      return inner.value;
    });
    if (Object.isFrozen(value)) this.openedParts.set(value, opened);
    return opened;
  }

  /** Why a sealed text cannot be used at this path. Without its key, only what its header says is known. */
  objectionTo({ path, value }: Located): string | undefined {
    const { kid = '' } = headerOf(value) ?? {};
    return this.keys.has(kid) ? this.open(value, path).failure : this.misplacement(value, path);
  }

  /** `value` as frozen JSON, with the parts of `stored` wherever they mean the same, be they sealed or not. */
  keepUnchanged(value: unknown, stored: unknown, path: Path = [], isSame = jsonComparer()): unknown {
    if (value === stored) return stored;
    // An operator gives back the sealed texts that it has read, and must not have to open them all for one change.
    const isUnopened = isContainer(stored) && !this.openedParts.has(stored) && !isSealed(value);
    const known = isUnopened ? stored : this.open(stored, path).value;
    if (isSame(known, isSealed(value) ? this.open(value, path).value : value)) return stored;

    const members = containerOf(value);
    if (!members) {
      if (typeof value === 'string') return value;
      // Such as a date, an instance of a class or NaN: what counts is what JSON makes of it.
      const [data] = JSON.parse(jsonCodec.encode([value])) as unknown[];
      return isContainer(value) ? this.keepUnchanged(data, stored, path, isSame) : data;
    }
    const keepMember = (name: string, n: number): [string, unknown] => [
      name,
      this.keepUnchanged(members.valueAt(n), memberOf(stored, name), [...path, name], isSame),
    ];
    const kept = members.names
      ? Object.fromEntries(members.names.map(keepMember))
      : this.keepItems(value as unknown[], isList(stored) ? stored : [], path, isSame);
    return isSame(stored, kept) ? stored : Object.freeze(kept);
  }

  /** Items may have moved. Those at both ends that have not are only compared. */
  private keepItems(items: unknown[], stored: unknown[], path: Path, isSame: Comparer): unknown[] {
    const kept = Array.from(stored);
    const pattern = spellPattern([...path, 0]);
    const isKept = (from: number, to: number): boolean =>
      isSame(kept[from], items[to]) || isSame(this.open(kept[from], [...path, from], pattern).value, items[to]);
    const [head, tail] = commonEnds([kept.length, items.length], isKept);
    const [oldSpan, span] = [kept.slice(head, kept.length - tail), items.slice(head, items.length - tail)];
    const opened = (some: unknown[]): Container => containerOf(this.open(some, path).value) as Container;
    const [before, after] = [opened(oldSpan), opened(span)];
    const origins = originsOf(before, [...oldSpan.keys()], after, [...span.keys()]);
    const changed = Array.from(span, (item, n) => {
      const origin = origins.get(n);
      return this.keepUnchanged(
        item,
        origin === undefined ? undefined : kept[head + origin],
        [...path, head + n],
        isSame,
      );
    });
    return kept.slice(0, head).concat(changed, kept.slice(kept.length - tail));
  }

  private openText(text: string, path: Path, pattern = spellPattern(path)): Opened {
    const known = this.openedTexts.get(text);
    if (known?.pattern === pattern) return known;
    const opened = { pattern, ...this.decrypt(text, path) };
    if ((this.rememberedBytes += text.length) > MOST_REMEMBERED_BYTES) {
      this.openedTexts.clear();
      this.rememberedBytes = text.length;
    }
    this.openedTexts.set(text, opened);
    return opened;
  }

  private decrypt(text: string, path: Path): Opened {
    const { kid = '', alg, enc } = headerOf(text) ?? {};
    const key = this.keys.get(kid);
    const failing = (cause: string): Opened => ({ value: text, failure: `${subjectAt(path)} ${cause}` });
    const misplacement = this.misplacement(text, path);
    if (misplacement) return { value: text, failure: misplacement };
    if (alg !== 'dir' || enc !== 'A256GCM') return failing('is not sealed with dir and A256GCM');
    if (!key) return failing(`is sealed under the key ${JSON.stringify(kid)}, which is not among the secretKeys here`);
    try {
      return this.open(deepFreeze(jsonCodec.decode(decrypt(text, key))), path);
    } catch {
      return failing(`cannot be opened: it was altered, or ${JSON.stringify(kid)} is another key here than sealed it`);
    }
  }

  private misplacement(text: unknown, path: Path): string | undefined {
    const header = headerOf(text);
    if (!header || (header.doc === this.document && header.path === spellPattern(path))) return undefined;
    const home = `${JSON.stringify(header.path)} of ${JSON.stringify(header.doc)}`;
    return `${subjectAt(path)} was sealed for ${home}, and cannot be moved. Write the secret itself`;
  }
}

const subjectAt = (path: Path): string => (path.length > 0 ? `the secret at ${spellPattern(path)}` : 'the secret');
