import { jsonCodec } from '../codecs/json.js';
import { ConfigStore } from '../documents/config-store.js';
import type { LiveDocument } from '../documents/live-document.js';
import type { Revision } from '../documents/revision.js';
import type { DocumentStorage, Entry, Observation, Stored } from '../documents/storage.js';
import type { DocumentOptions } from '../documents/types.js';
import { BroadcastError } from '../errors.js';
import { sha1 } from '../redis/script.js';
import type { StandIn } from './memory-connection.js';

/** One document's key and history. */
class MemoryStorage implements StandIn<DocumentStorage> {
  private now: Observation = {};
  private readonly past = new Map<string, Stored>();

  /** As another program would. */
  set(text: string): void {
    this.now = { stored: this.now.stored, fingerprint: sha1(text), bytes: Buffer.from(text) };
  }

  inspect(): Promise<Observation> {
    return Promise.resolve(this.now);
  }

  async commit(seen: Observation, version: Stored, writeKey: boolean): Promise<Observation | undefined> {
    if (seen !== this.now) return undefined;
    const { revision: stored, bytes } = version;
    const now = (this.now = writeKey ? { stored, fingerprint: stored.hash, bytes } : { ...seen, stored });
    await this.archive(version);
    return now;
  }

  archive({ revision, bytes }: Stored): Promise<void> {
    return Promise.resolve(void this.past.set(revision.id, { revision, bytes }));
  }

  history(): Promise<{ entries: Entry[]; current?: Revision }> {
    const revisions = [...this.past.values()].map(({ revision }) => revision).reverse();
    const entries = revisions.map(({ id, number, at, by, summary }) => ({ id, number, at, by, summary }));
    return Promise.resolve({ entries, current: this.now.stored });
  }

  bytesOf(id: string): Promise<Buffer | undefined> {
    return Promise.resolve(this.past.get(id)?.bytes);
  }
}

/** Opens real documents on keys in memory. */
export class MemoryConfigStore extends ConfigStore {
  /** What each key holds when it is first opened. */
  seeds: Record<string, unknown> = {};
  private readonly storages = new Map<string, MemoryStorage>();
  private readonly optionsByKey = new Map<string, unknown>();

  override open<Value, Input = Value>(
    key: string,
    options: DocumentOptions<Value, Input>,
  ): Promise<LiveDocument<Value, Input>> {
    if (!this.optionsByKey.has(key)) {
      this.optionsByKey.set(key, options);
      if (Object.hasOwn(this.seeds, key)) this.write(key, this.seeds[key]);
    }
    return super.open(key, options);
  }

  /** Writes a key as another program would, and gives its document. */
  overwrite(key: string, value: unknown): Promise<LiveDocument<unknown>> {
    return super.open(key, this.write(key, value));
  }

  protected override storageOf(key: string): DocumentStorage {
    return this.memoryOf(key) as StandIn<DocumentStorage> as DocumentStorage;
  }

  private write(key: string, value: unknown): DocumentOptions<unknown> {
    const options = this.optionsByKey.get(key) as DocumentOptions<unknown> | undefined;
    if (!options) throw new BroadcastError('NOT_FOUND', `The app has not opened a document "${key}".`);
    this.memoryOf(key).set((options.codec ?? jsonCodec).encode(value));
    return options;
  }

  private memoryOf(key: string): MemoryStorage {
    const storage = this.storages.get(key) ?? new MemoryStorage();
    this.storages.set(key, storage);
    return storage;
  }
}
