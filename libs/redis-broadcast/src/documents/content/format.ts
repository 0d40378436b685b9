import { isDeepStrictEqual } from 'node:util';
import type { DocumentCodec } from '../../codecs/codec.js';
import { jsonCodec } from '../../codecs/json.js';
import { BroadcastError, messageOf } from '../../common/errors.js';
import { compactJson } from '../../common/json-tokens.js';
import { longIntegerUnquoter } from '../../common/long-integers.js';
import type { Limits } from '../../settings/options.js';
import type { SecretKeys } from '../../settings/secret-keys.js';
import { type Rope, ropeOf } from '../../stores/rope.js';
import type { Splice } from '../../stores/splice.js';
import { Content, NO_CONTENT } from './content.js';
import { diffJson } from './json-diff.js';
import { patchJson } from './json-patch.js';
import { isCompact } from './json-text.js';
import { Outline } from './outline.js';
import { DocumentSecrets, type SealOptions } from './secrets/document-secrets.js';
import { hasSealed } from './secrets/sealed-text.js';
import type { SecretRule } from './secrets/secrets.js';
import { mentionsSecret } from './secrets/shapes.js';
import { concealIn } from './secrets/spellings.js';
import { copyJson, deepFreeze, isDeeperThan, isSameJson, shareUnchanged } from './json-values.js';

const utf8 = new TextDecoder('utf-8', { fatal: true });

/** New content, and if they are known, the splices that lead to it from the content that it was built on. */
export interface Draft {
  content: Content;
  splices?: Splice[];
}

export interface FormatOptions {
  codec?: DocumentCodec;
  /** Default: the search alone. */
  secrets?: SecretRule;
  /** Only plain JSON is sealed. */
  keys?: SecretKeys;
  /** Which sealed secrets a reader gets in clear. With `all`, the default, one that cannot be opened makes the value invalid. */
  opens?: 'all' | 'possible' | 'none';
}

/** Turns a document's bytes into data and back, within the limits. Plain JSON costs only what changed. */
export class DocumentFormat {
  readonly secrets: DocumentSecrets;
  private readonly codec: DocumentCodec;
  private readonly opens: FormatOptions['opens'];

  constructor(
    private readonly key: string,
    private readonly limits: Limits,
    { codec = jsonCodec, secrets = { paths: [], search: true }, keys, opens = 'all' }: FormatOptions = {},
  ) {
    this.codec = codec;
    this.opens = opens;
    this.secrets = new DocumentSecrets(key, secrets, this.isJson ? keys : undefined);
  }

  get isJson(): boolean {
    return this.codec === jsonCodec;
  }

  /** `previous` is content that it probably has parts in common with. */
  contentOf(bytes: Rope, hash?: string, previous?: Content): Content {
    const content = new Content(bytes, hash);
    if (previous && this.isJson) content.earlier = previous.decoded?.data ?? previous.earlier;
    return content;
  }

  /** The decoded value as it is stored, frozen. Throws `INVALID_VALUE` or `TOO_LARGE` with the cause. */
  dataOf(content: Content): unknown {
    if (!content.decoded) {
      const fresh = this.decode(content);
      content.decoded = { data: deepFreeze(content.earlier ? shareUnchanged(content.earlier, fresh) : fresh) };
      content.earlier = undefined;
    }
    return content.decoded.data;
  }

  /** Like `dataOf`, with its secrets opened: what a schema, an edit and any other reader get. */
  inputOf(content: Content): unknown {
    const data = this.dataOf(content);
    if (this.opens === 'none' || !this.hasSealed(content)) return data;
    const { value, failure } = this.secrets.sealer.open(data);
    if (failure !== undefined && this.opens === 'all') throw this.invalid(failure);
    return value;
  }

  /** Like `inputOf`, for the caller to keep or change. */
  copyOf(content: Content): unknown {
    const input = this.inputOf(content);
    return this.isJson ? copyJson(input) : this.decode(content);
  }

  hasSealed(content: Content): boolean {
    return (content.hasSealed ??= this.decodes(content) && hasSealed(this.dataOf(content)));
  }

  /** False spares a search that could find nothing. */
  mayHaveSecrets(content: Content | undefined): boolean {
    return content !== undefined && (this.secrets.places.areExpected || this.hasSealed(content));
  }

  /** The data of a content that may be missing or invalid. */
  dataIfAny(content: Content | undefined): unknown {
    return content && this.decodes(content) ? this.dataOf(content) : undefined;
  }

  /**
   * Encodes a value that is to follow `base`, with its secrets sealed. Whatever it leaves unchanged keeps its spelling.
   * `stored` is the content that it replaces, if that is not `base`.
   */
  encode(
    value: unknown,
    base?: Content,
    { stored = base, ...sealing }: SealOptions & { stored?: Content } = {},
  ): Draft {
    try {
      if (value === undefined) throw new Error('it is undefined');
      const isSealable = this.secrets.hasKeys && typeof value !== 'function' && typeof value !== 'symbol';
      const data = isSealable ? this.secrets.seal(value, this.dataIfAny(stored), sealing) : value;
      const draft = base && this.isJson && this.decodes(base) ? this.edit(base, data) : this.write(data);
      const { length } = draft.content.bytes;
      if (length > this.limits.documentBytes) throw this.tooLarge('documentBytes', `${length} bytes`);
      return draft;
    } catch (error) {
      if (error instanceof BroadcastError) throw error;
      // If it overflowed the stack, the limit is the better cause to name.
      this.checkDepth(value);
      throw this.invalid(error);
    }
  }

  /** The same value, encoded to follow `base`. */
  rebase(content: Content, base?: Content, sealing?: SealOptions): Draft {
    if (!this.isJson || !base) return { content: this.resealed(content, undefined, sealing) };
    return this.encode(this.dataOf(content), base, sealing);
  }

  /** The same text, but for the secrets that have to be sealed if it is to replace `stored`. */
  resealed(content: Content, stored: Content | undefined, sealing?: SealOptions): Content {
    if (!this.secrets.hasKeys) return content;
    return this.encode(this.dataOf(content), content, { ...sealing, stored: stored ?? NO_CONTENT }).content;
  }

  /** `initial` as it may leave this process. Other holders may have named more secrets since it was encoded. */
  sealedInitial(initial: Content): Content {
    return this.resealed(initial, initial, { isRepeatable: true });
  }

  /** The content that splices lead to. Only the new members are parsed, if the splices say where they belong. */
  follow(base: Content, splices: readonly Splice[], hash?: string): Content {
    const content = this.contentOf(base.bytes.spliced(splices), hash, base);
    if (!this.isJson || !base.decoded || splices.some(({ place }) => !place)) return content;
    let data = this.dataOf(base);
    let mayHaveSealed = base.hasSealed !== false;
    try {
      for (const { place, bytes } of splices) {
        if (!place) continue;
        data = patchJson(data, place, bytes.toString(), (added) => {
          this.checkDepth(added, place.path.length);
          mayHaveSealed ||= hasSealed(added);
        });
      }
    } catch {
      // Decoding the whole text will name the cause.
      return content;
    }
    content.decoded = { data };
    if (!mayHaveSealed) content.hasSealed = false;
    content.earlier = undefined;
    content.isCompact = true;
    content.outline = base.outline?.after(splices, content.bytes);
    return content;
  }

  decodes(content: Content): boolean {
    try {
      this.dataOf(content);
      return true;
    } catch {
      return false;
    }
  }

  /** Whether two contents differ at most in layout, such as white space. */
  isSame(a: Content, b: Content): boolean {
    if (a.hash === b.hash) return true;
    if (!this.decodes(a) || !this.decodes(b)) return false;
    if (this.isJson) return isSameJson(this.dataOf(a), this.dataOf(b));
    return this.codec.encode(this.dataOf(a)) === this.codec.encode(this.dataOf(b));
  }

  /** Like `isSame`, whatever the order of members. */
  isEquivalent(a: Content, b: Content): boolean {
    return this.decodes(a) && this.decodes(b) && isDeepStrictEqual(this.dataOf(a), this.dataOf(b));
  }

  /** The hash that the content would have if this module had written it. */
  compactHashOf(content: Content): string {
    return this.isJson && this.decodes(content) ? this.compact(content).hash : content.hash;
  }

  /** Masks the secrets of these contents in a message of the app's. */
  conceal(message: string, contents: (Content | undefined)[]): string {
    return concealIn(message, this.secretTextsOf(contents));
  }

  /** `about`: the contents that `cause` may quote from. */
  invalid(cause: unknown, about: (Content | undefined)[] = []): BroadcastError {
    const secrets = this.secretTextsOf(about);
    const message = `The value of "${this.key}" is invalid: ${concealIn(messageOf(cause), secrets)}`;
    const mayQuoteSecrets = secrets.length > 0 || this.secrets.places.rule.paths.length > 0;
    return new BroadcastError('INVALID_VALUE', message, { cause: mayQuoteSecrets ? undefined : cause });
  }

  private secretTextsOf(contents: (Content | undefined)[]): string[] {
    const searched = contents.filter((content) => this.mayHaveSecrets(content));
    return this.secrets.textsOf(
      searched.map((content) => this.dataIfAny(content)),
      searched.map((content) => content?.output),
    );
  }

  private write(value: unknown): Draft {
    return { content: this.contentOf(ropeOf(this.codec.encode(value))) };
  }

  private edit(base: Content, value: unknown): Draft {
    const compact = this.compact(base);
    const unquote = longIntegerUnquoter(() => compact.bytes.toString());
    const encode = (part: unknown): string => unquote(jsonCodec.encode(part));
    const outline = (compact.outline ??= new Outline(compact.bytes));
    const splices = diffJson(outline, this.dataOf(base), value, encode);
    if (!splices) return { content: this.contentOf(ropeOf(encode(value)), undefined, base) };
    if (splices.length === 0) return { content: base, splices };
    return { content: this.follow(compact, splices), splices: compact === base ? splices : undefined };
  }

  private compact(content: Content): Content {
    if (content.isCompact) return content;
    const bytes = content.bytes.toBuffer();
    const compact = isCompact(bytes) ? content : this.contentOf(ropeOf(compactJson(utf8.decode(bytes))));
    compact.decoded = { data: this.dataOf(content) };
    compact.isCompact = true;
    return compact;
  }

  private decode({ bytes }: Content): unknown {
    let data: unknown;
    try {
      if (bytes.length === 0) throw new Error('it is empty');
      data = this.codec.decode(utf8.decode(bytes.toBuffer()));
    } catch (error) {
      // Another codec's message may quote the text, and without the data there is no telling which part is secret.
      const { paths, search } = this.secrets.places.rule;
      const mayQuoteSecrets = paths.length > 0 || (search && mentionsSecret(bytes.toString()));
      if (!mayQuoteSecrets) throw this.invalid(error);
      throw this.invalid(this.isJson ? messageOf(error) : 'its codec cannot decode it');
    }
    this.checkDepth(data);
    return data;
  }

  private checkDepth(data: unknown, levelsAbove = 0): void {
    if (isDeeperThan(data, this.limits.documentDepth - levelsAbove)) {
      throw this.tooLarge('documentDepth', 'nested too deeply');
    }
  }

  private tooLarge(limit: keyof Limits, what: string): BroadcastError {
    const message = `The value of "${this.key}" is ${what}, over limits.${limit} (${this.limits[limit]}).`;
    return new BroadcastError('TOO_LARGE', message);
  }
}
