import { isUtf8 } from 'node:buffer';
import { isCluster } from '../redis/clients.js';
import type { CommandConnection } from '../redis/command-connection.js';
import type { Argument } from '../redis/connection.js';
import { LUA_NOW, RedisScript } from '../redis/script.js';
import type { Servers } from '../redis/servers.js';
import type { Settings } from '../settings/settings.js';
import type {
  Commit,
  DocumentStore,
  Expectation,
  HistoryLimits,
  HolderMark,
  HolderRecord,
  Observation,
  Stored,
} from '../stores/document-store.js';
import { entryOf, type Revision, type RevisionEntry } from '../stores/revision.js';
import { type Rope, ropeOf } from '../stores/rope.js';
import { pack, unpack } from '../stores/splice.js';
import { DocumentKeys } from './document-keys.js';
import { COMMIT, INSPECT, SWEEP } from './document-scripts.js';
import { ARCHIVE, PURGE, TRIM, UNDO_CHAIN } from './history-scripts.js';
import { ADD_HOLDER, QUEUE_UP, READ_HOLDERS, REMOVE_HOLDERS } from './holder-scripts.js';
import { TAKE_TURN } from './read-turns.js';

const RECORD_SUFFIX = ':revision';
const SCAN_COUNT = 5000;
const TIME = new RedisScript<number>(`${LUA_NOW}\nreturn now`);

export class RedisDocumentStore implements DocumentStore {
  private lastKeys?: DocumentKeys;

  constructor(
    private readonly settings: Settings,
    private readonly connection: CommandConnection,
    private readonly servers: Servers,
  ) {}

  async inspect(key: string, known?: Observation, expected?: { hash: string; bytes: Rope }): Promise<Observation> {
    const { documentBytes } = this.settings.limits;
    const { all, turns } = this.keys(key);
    const args = [...compared(known ?? {}), documentBytes, expected?.hash ?? ''];
    let reply = await this.connection.run(INSPECT, [...all, turns], args);
    while (typeof reply === 'number') {
      await this.connection.pause(reply);
      reply = await this.connection.run(INSPECT, [...all, turns], [...args, 'in turn']);
    }
    const [fingerprint, rolloutId] = [reply[0].toString() || undefined, reply[1].toString() || undefined];
    const record = reply[2];
    const sent = reply[3] ? ropeOf(reply[3]) : undefined;
    const bytes = fingerprint === expected?.hash ? expected?.bytes : sent;
    const isSameKey = fingerprint === known?.fingerprint;
    if (known && !record && isSameKey && rolloutId === known.rolloutId) return known;

    const stored = record ? revisionOf(record.toString()) : known?.stored;
    const unreadable = obstacleIn(fingerprint, documentBytes);
    return { stored, fingerprint, bytes: isSameKey ? known?.bytes : bytes, unreadable, rolloutId };
  }

  async doubtfulAmong(documents: readonly Expectation[]): Promise<number[]> {
    const all = [...documents.keys()];
    // No command reaches the keys of several slots.
    if (isCluster(this.connection.client)) return all;
    const keys = documents.map(({ key }) => this.keys(key));
    const names = [...keys.map(({ value }) => value), ...keys.map((each) => each.side('revision'))];
    const [existing, joined] = await this.connection.run(SWEEP, names);
    const fingerprints = joined.split(',');
    const expected = documents.filter(({ hasRecord }) => hasRecord).length + fingerprints.filter(Boolean).length;
    return existing === expected ? all.filter((n) => (documents[n]?.fingerprint ?? '') !== fingerprints[n]) : all;
  }

  async commit(key: string, commit: Commit): Promise<string[] | undefined> {
    const { expected, revision, undo, notice, promotion, ticket = '-', onlyKind = '', noteId = revision.id } = commit;
    const keys = this.keys(key);
    const args = [
      ...[...compared(expected), this.settings.limits.documentBytes],
      ...[revision.id, JSON.stringify(revision), JSON.stringify(entryOf(revision)), keys.channel, asText(notice)],
      ...[revision.ancestors[0] ?? '', undo ? pack({ from: revision.id }, undo) : ''],
      ...(promotion ? [promotion.expectedStamp, promotion.rollout.stamp, promotion.rollout.text] : ['', '', '']),
      ...[ticket, onlyKind, noteId, ...actionOf(commit)],
    ];
    return (await this.connection.run(COMMIT, keys.ofCommit, args)) ?? undefined;
  }

  async notes(key: string): Promise<Map<string, string>> {
    return new Map(
      Object.entries(await this.connection.send((client) => client.hgetall(this.keys(key).side('outbox')))),
    );
  }

  async dropNotes(key: string, ids: readonly string[]): Promise<void> {
    await this.connection.send((client) => client.hdel(this.keys(key).side('outbox'), ...ids));
  }

  async trim(key: string, { historyRevisions, historyBytes }: HistoryLimits = this.settings.limits): Promise<void> {
    await this.connection.run(TRIM, this.keys(key).all, [historyRevisions, historyBytes]);
  }

  async purge(key: string): Promise<void> {
    const keys = this.keys(key);
    // Nothing lists a proposal that its writer could not drop. One that is made after the scan is left alone.
    const proposals = await this.scan(`${keys.proposal('').replace(/[\\*?[\]]/g, '\\$&')}*`);
    const rolloutId = await this.connection.run(PURGE, keys.all);
    const isOwn = (name: string): boolean => /^\w+$/.test(name.slice(keys.proposal('').length));
    const past = proposals.filter((name) => isOwn(name) && name !== keys.proposal(rolloutId ?? ''));
    if (past.length > 0) await this.connection.send((client) => client.del(past));
  }

  async archive(key: string, { revision, bytes }: Stored): Promise<void> {
    const args = [revision.id, JSON.stringify(entryOf(revision)), ...(revision.deleted ? [] : [bytes.toBuffer()])];
    await this.connection.run(ARCHIVE, this.keys(key).all, args);
  }

  async current(key: string): Promise<Revision | undefined> {
    return revisionOf(await this.connection.send((client) => client.hget(this.keys(key).side('revision'), 'revision')));
  }

  async history(key: string): Promise<{ entries: RevisionEntry[]; current?: Revision }> {
    const [entries, current] = await Promise.all([
      this.connection.send((client) => client.lrange(this.keys(key).side('history'), 0, -1)),
      this.current(key),
    ]);
    // A history that release 0.1.0 wrote to may list a revision twice.
    const parsed = entries.map((entry) => JSON.parse(entry) as RevisionEntry);
    return { entries: [...new Map(parsed.map((entry) => [entry.id, entry])).values()], current };
  }

  async bytesOf(key: string, id: string): Promise<Rope | undefined> {
    const keys = this.keys(key);
    // A revision is about as large as the key.
    await this.waitTurnToRead(keys, keys.value);
    // A script would copy a large value twice more.
    const whole = await this.connection.send((client) => client.hgetBuffer(keys.side('values'), id));
    if (whole) return ropeOf(whole);
    const changes = await this.connection.run(UNDO_CHAIN, keys.all, [id]);
    const start = changes.pop();
    return start && changes.reduceRight((text, change) => text.spliced(unpack(change).splices ?? []), ropeOf(start));
  }

  /** Scans, because a list of documents kept beside them could be lost or evicted by itself. */
  async list(): Promise<Map<string, Revision>> {
    const records = await this.scan(`*{*}*${RECORD_SUFFIX}`);
    const keys = new Set(records.flatMap((record) => this.keyOfRecord(record) ?? []));
    const read = async (key: string): Promise<[string, Revision][]> => {
      const record = this.keys(key).side('revision');
      const text = await this.connection.send(async (client) =>
        (await client.type(record)) === 'hash' ? client.hget(record, 'revision') : null,
      );
      const revision = revisionOf(text);
      return revision ? [[key, revision]] : [];
    };
    return new Map((await Promise.all([...keys].map(read))).flat());
  }

  time(key: string): Promise<number> {
    return this.connection.run(TIME, [this.keys(key).value], []);
  }

  channelOf(key: string): string {
    return this.keys(key).channel;
  }

  async notify(key: string, notice: Buffer): Promise<void> {
    await this.connection.send((client) => client.publish(this.channelOf(key), notice));
  }

  async holders(key: string): Promise<HolderRecord[]> {
    const records = await this.connection.run(READ_HOLDERS, this.keys(key).holders);
    return records.map((record) => JSON.parse(record) as HolderRecord);
  }

  async hasHolder(key: string, processId: string): Promise<boolean> {
    return (await this.connection.send((client) => client.hexists(this.keys(key).side('holders'), processId))) === 1;
  }

  async addHolder(key: string, holder: HolderRecord, notice: Buffer): Promise<boolean> {
    const { holders, channel } = this.keys(key);
    const args = [holder.processId, JSON.stringify(holder), holder.kind ?? '', channel, notice];
    return (await this.connection.run(ADD_HOLDER, holders, args)) === 1;
  }

  async removeHolders(key: string, holders: HolderMark[]): Promise<void> {
    const args = holders.flatMap(({ processId, serial = 0 }) => [processId, serial]);
    await this.connection.run(REMOVE_HOLDERS, this.keys(key).holders, args);
  }

  async queue(key: string, ticket: string, leaseMs: number): Promise<string | undefined> {
    return (await this.connection.run(QUEUE_UP, this.keys(key).queue, [ticket, Math.ceil(leaseMs)])) ?? undefined;
  }

  async addSecrets(key: string, paths: readonly string[]): Promise<boolean> {
    return (await this.connection.send((client) => client.sadd(this.keys(key).side('secrets'), ...paths))) > 0;
  }

  secrets(key: string): Promise<string[]> {
    return this.connection.send((client) => client.smembers(this.keys(key).side('secrets')));
  }

  async saveProposal(key: string, id: string, bytes: Rope, keptMs: number): Promise<void> {
    const value = bytes.toBuffer();
    await this.connection.send((client) => client.set(this.keys(key).proposal(id), value, 'PX', Math.ceil(keptMs)));
  }

  async proposal(key: string, id: string): Promise<Rope | undefined> {
    const keys = this.keys(key);
    await this.waitTurnToRead(keys, keys.proposal(id));
    const value = await this.connection.send((client) => client.getBuffer(keys.proposal(id)));
    return value ? ropeOf(value) : undefined;
  }

  async dropProposal(key: string, id: string): Promise<void> {
    await this.connection.send((client) => client.del(this.keys(key).proposal(id)));
  }

  private async scan(pattern: string): Promise<string[]> {
    const names: string[] = [];
    for (const server of await this.servers.list('master')) {
      let cursor = '0';
      do {
        const [next, found] = await this.connection.send(() =>
          server.scan(cursor, 'MATCH', pattern, 'COUNT', SCAN_COUNT),
        );
        names.push(...found);
        cursor = next;
      } while (cursor !== '0');
    }
    return names;
  }

  private async waitTurnToRead({ turns }: DocumentKeys, name: string): Promise<void> {
    const waitMs = await this.connection.run(TAKE_TURN, [name, turns], [this.settings.limits.documentBytes]);
    if (waitMs > 0) await this.connection.pause(waitMs);
  }

  private keys(key: string): DocumentKeys {
    if (this.lastKeys?.key !== key) this.lastKeys = new DocumentKeys(this.settings, key);
    return this.lastKeys;
  }

  /** The document that a record belongs to; nothing if it is of another namespace. */
  private keyOfRecord(record: string): string | undefined {
    const { prefix } = this.settings;
    if (!record.startsWith(prefix)) return undefined;
    const owner = record.slice(prefix.length, -RECORD_SUFFIX.length);
    const wrapped = /^\{([^{}]+)\}$/.exec(owner)?.[1];
    if (wrapped?.startsWith(prefix)) return wrapped.slice(prefix.length);
    const isOfInnerNamespace = /^(.+:)\{\1[^{}]*\}$/.test(record.slice(0, -RECORD_SUFFIX.length));
    return isOfInnerNamespace || !/^[^{]*\{[^}]+\}/.test(prefix + owner) ? undefined : owner;
  }
}

/** ioredis sends a command of only texts in a fraction of the time, unless they are large. */
const asText = (bytes: Buffer): Argument => (bytes.length < 16_384 && isUtf8(bytes) ? bytes.toString() : bytes);

const compared = ({ stored, fingerprint }: Observation): string[] => [stored?.id ?? '', fingerprint ?? ''];

const revisionOf = (record: string | null): Revision | undefined =>
  record ? (JSON.parse(record) as Revision) : undefined;

function obstacleIn(fingerprint: string | undefined, limit: number): string | undefined {
  const [kind, detail] = fingerprint?.split(':') ?? [];
  if (kind === 'type') return `it holds a ${detail}, not a string`;
  return kind === 'size' ? `it is ${detail} bytes, over limits.documentBytes (${limit})` : undefined;
}

function actionOf({ key, expected, revision, bytes }: Commit): Argument[] {
  if (typeof key !== 'string') return ['splice', ...key.flatMap((splice) => [splice.at, splice.length, splice.bytes])];
  const needsBytes = key === 'write' || (key === 'keep' && expected.fingerprint !== revision.hash);
  return needsBytes ? [key, asText(bytes.toBuffer())] : [key];
}
