import type { DocumentCodec } from '../codecs/codec.js';
import { jsonCodec } from '../codecs/json.js';
import { BroadcastError, messageOf } from '../errors.js';
import type { Limits } from '../options.js';
import { sha1 } from '../redis/script.js';
import { type Schema, validate } from '../schema.js';

const utf8 = new TextDecoder('utf-8', { fatal: true });

/** Bytes that are known to be valid, and their value. */
export interface Content<Value> {
  bytes: Buffer;
  hash: string;
  value: Value;
  /** Set if the bytes are known to be as the codec writes them. */
  isCompact?: boolean;
}

/** Turns a document's bytes into its value and back, within the limits. */
export class DocumentFormat<Value, Input> {
  private readonly codec: DocumentCodec;
  private readonly schema?: Schema<Value, Input>;

  constructor(
    private readonly key: string,
    { codec = jsonCodec, schema }: { codec?: DocumentCodec; schema?: Schema<Value, Input> },
    private readonly limits: Limits,
  ) {
    this.codec = codec;
    this.schema = schema;
  }

  /** Throws `INVALID_VALUE` with the cause. */
  async read(bytes: Buffer, hash = sha1(bytes)): Promise<Content<Value>> {
    const input = this.inputOf(bytes);
    this.checkDepth(input);
    try {
      return { bytes, hash, value: this.schema ? await validate(this.schema, input) : (input as unknown as Value) };
    } catch (error) {
      throw this.invalid(error);
    }
  }

  /** Validates what will be read back, not what was given: JSON does not keep every value as it is. */
  async write(input: Input): Promise<Content<Value>> {
    let bytes: Buffer;
    try {
      if (input === undefined) throw new Error('it is undefined');
      bytes = Buffer.from(this.codec.encode(input));
    } catch (error) {
      // If it overflowed the stack, the limit is the better cause to name.
      this.checkDepth(input);
      throw this.invalid(error);
    }
    if (bytes.length > this.limits.documentBytes) throw this.tooLarge('documentBytes', `${bytes.length} bytes`);
    return { ...(await this.read(bytes)), isCompact: true };
  }

  /** A fresh copy of the schema's input. */
  inputOf(bytes: Buffer): Input {
    try {
      if (bytes.length === 0) throw new Error('it is empty');
      return this.codec.decode(utf8.decode(bytes)) as Input;
    } catch (error) {
      throw this.invalid(error);
    }
  }

  /** Whether two contents differ at most in layout, such as white space. */
  same(a: Content<Value>, b: Content<Value>): boolean {
    return a.hash === b.hash || this.compact(a).equals(this.compact(b));
  }

  invalid(cause: unknown): BroadcastError {
    return new BroadcastError('INVALID_VALUE', `The value of "${this.key}" is invalid: ${messageOf(cause)}`, { cause });
  }

  private compact({ bytes, isCompact }: Content<Value>): Buffer {
    return isCompact ? bytes : Buffer.from(this.codec.encode(this.inputOf(bytes)));
  }

  private checkDepth(input: unknown): void {
    if (isDeeperThan(input, this.limits.documentDepth)) throw this.tooLarge('documentDepth', 'nested too deeply');
  }

  private tooLarge(limit: keyof Limits, what: string): BroadcastError {
    const message = `The value of "${this.key}" is ${what}, over limits.${limit} (${this.limits[limit]}).`;
    return new BroadcastError('TOO_LARGE', message);
  }
}

function isDeeperThan(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (levels === 0) return true;
  if (Array.isArray(value)) return value.some((item) => isDeeperThan(item, levels - 1));
  for (const name in value) if (isDeeperThan(value[name as keyof object], levels - 1)) return true;
  return false;
}
