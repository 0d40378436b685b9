import type { RedisConnection } from '../redis/connection.js';
import { sideKey } from '../redis/keys.js';
import { sha1 } from '../redis/script.js';
import type { Settings } from '../settings.js';
import type { Revision } from './revision.js';
import { ARCHIVE, COMMIT, INSPECT } from './scripts.js';

/** What one look at Redis found. */
export interface Observation {
  stored?: Revision;
  /** Stands for what the key holds: the SHA-1 of a readable value. Nothing if there is no key. */
  fingerprint?: string;
  /** The key's value, unless there is none or it is `unreadable`. */
  bytes?: Buffer;
  unreadable?: string;
}

/** A revision and its bytes. */
export interface Stored {
  revision: Revision;
  bytes: Buffer;
}

export type Entry = Omit<Revision, 'ancestors' | 'hash'> & { parentId?: string };

/** A document's key and side keys in Redis. Each call is one attempt, and is safe to repeat. */
export class DocumentStorage {
  private readonly keys: [value: string, record: string, history: string, values: string];

  constructor(
    key: string,
    private readonly settings: Settings,
    private readonly connection: RedisConnection,
  ) {
    const value = connection.key(key);
    const side = (name: string): string => sideKey(settings.prefix, value, name);
    this.keys = [value, side('revision'), side('history'), side('values')];
  }

  /** Gives `known` back if nothing has changed. Unless `thorough`, a foreign write may show only after two heartbeats. */
  async inspect(known: Observation | undefined, thorough: boolean): Promise<Observation> {
    const { timing, limits } = this.settings;
    const auditMs = thorough ? 0 : 2 * timing.heartbeatMs;
    const args = [...(known ? compared(known) : ['unknown', '']), auditMs, limits.documentBytes];
    const [record, obstacle, bytes] = await this.connection.run(INSPECT, this.keys, args);
    if (!record) return known ?? {};

    const stored = record.length > 0 ? (JSON.parse(record.toString()) as Revision) : undefined;
    if (bytes) return { stored, bytes, fingerprint: sha1(bytes) };
    if (!obstacle?.length) return { stored };
    const [kind, detail] = obstacle.toString().split(':');
    const unreadable =
      kind === 'type'
        ? `it holds a ${detail}, not a string`
        : `it is ${detail} bytes, over limits.documentBytes (${limits.documentBytes})`;
    return { stored, fingerprint: obstacle.toString(), unreadable };
  }

  /** Makes a revision current, unless Redis has changed since `seen`. Gives what Redis then holds. */
  async commit(seen: Observation, { revision, bytes }: Stored, writeKey: boolean): Promise<Observation | undefined> {
    const { documentBytes, historyRevisions, historyBytes } = this.settings.limits;
    const args = [
      ...[...compared(seen), documentBytes, historyRevisions, historyBytes, Number(writeKey)],
      ...[revision.id, revision.hash, JSON.stringify(revision), entryOf(revision), bytes],
    ];
    if (!(await this.connection.run(COMMIT, this.keys, args))) return undefined;
    return writeKey ? { stored: revision, fingerprint: revision.hash, bytes } : { ...seen, stored: revision };
  }

  async archive({ revision, bytes }: Stored): Promise<void> {
    await this.connection.run(ARCHIVE, this.keys, [revision.id, entryOf(revision), bytes]);
  }

  /** The history, newest first, and the revision that is current. */
  async history(): Promise<{ entries: Entry[]; current?: Revision }> {
    const [, record, history] = this.keys;
    const [entries, current] = await this.connection.send((client) =>
      Promise.all([client.lrange(history, 0, -1), client.hget(record, 'revision')]),
    );
    return {
      entries: entries.map((entry) => JSON.parse(entry) as Entry),
      current: current ? (JSON.parse(current) as Revision) : undefined,
    };
  }

  /** The bytes of a revision, while the history has them. */
  async bytesOf(id: string): Promise<Buffer | undefined> {
    return (await this.connection.send((client) => client.hgetBuffer(this.keys[3], id))) ?? undefined;
  }
}

const compared = ({ stored, fingerprint }: Observation): string[] => [stored?.id ?? '', fingerprint ?? ''];

const entryOf = ({ id, number, ancestors, at, by, summary }: Revision): string =>
  JSON.stringify({ id, number, parentId: ancestors[0], at, by, summary });
