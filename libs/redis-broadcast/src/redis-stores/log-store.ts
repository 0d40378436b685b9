import { randomUUID } from 'node:crypto';
import { Logger } from '@nestjs/common';
import { BroadcastError } from '../common/errors.js';
import { type CommandConnection } from '../redis/command-connection.js';
import { DEFAULT_TIMING } from '../settings/options.js';
import { type Settings } from '../settings/settings.js';
import type { Draft, LogEntry, LogStore, Page } from '../stores/log-store.js';
import { type Position, sequenceOf, streamIdOf, timeOf } from '../stores/position.js';
import { claimOf } from './log-retention.js';
import { APPEND, READ, type StoredEntry } from './log-scripts.js';
import { groupsOf } from './sent-ids.js';
import type { WriteCheck } from './write-check.js';

const PAGE_SIZE = 128;

function parseEntry([, fields]: StoredEntry): LogEntry {
  const [, previous = '', , position = '', kind, text] = fields;
  return kind === 'lost' ? { previous, position, lost: text } : { previous, position, message: text };
}

/** The capped stream behind the channel, as Redis holds it. */
export class RedisLogStore implements LogStore {
  private readonly logger = new Logger('RedisBroadcast');
  private readonly streamKey: string;
  private readonly headKey: string;
  private readonly keys: string[];
  private readonly claims: { publishing: string; reading: string };
  /** The head that the last read found, and when one has something to drop even if the head stays. */
  private lastRead?: { head: Position; dueAt: number; fault?: string };

  constructor(
    private readonly settings: Settings,
    private readonly connection: CommandConnection,
    private readonly writes: WriteCheck,
  ) {
    this.claims = { publishing: claimOf(settings, true), reading: claimOf(settings, false) };
    this.streamKey = settings.channelKey('log');
    this.headKey = settings.channelKey('head');
    this.keys = [
      this.streamKey,
      this.headKey,
      ...['sent', 'sizes', 'retention'].map((name) => settings.channelKey(name)),
    ];
  }

  async append(drafts: Draft[], isRetry = false): Promise<{ head: Position; receivers: number[] }> {
    const { channel, timing, limits, processId } = this.settings;
    // The last try may start at the end of `commandMs`, and take as long again.
    const retryMs = 2 * timing.commandMs;
    const mayRepeat = isRetry || drafts.some(({ serial, before }) => serial === undefined && before !== '');
    const groups = groupsOf(drafts, processId);
    const isPublishing = drafts.some(({ before }) => before !== '');
    const claim = isPublishing ? this.claims.publishing : this.claims.reading;
    const args = [channel, newEpoch(), claim, timing.dedupeMs, limits.dedupeIds, retryMs, Number(mayRepeat)];
    args.push(JSON.stringify(groups));
    for (const { before } of drafts) args.push(before);
    try {
      const [head, byGroup] = await this.connection.run(APPEND, this.keys, args);
      const receivers: number[] = [];
      groups.forEach(([count], n) => {
        for (let left = count; left > 0; left--) receivers.push(byGroup[n] ?? 0);
      });
      return { head, receivers };
    } catch (error) {
      if (error instanceof BroadcastError && error.code === 'REDIS_REFUSED') this.writes.noteRefusal(error);
      throw error;
    }
  }

  async isIdleAt(cursor: Position): Promise<boolean> {
    if (this.lastRead?.head !== cursor || performance.now() >= this.lastRead.dueAt) return false;
    return (await this.connection.send((client) => client.get(this.headKey))) === cursor;
  }

  async read(cursor: Position = ''): Promise<Page<LogEntry> & { now: number }> {
    const { timing } = this.settings;
    // The ids are the publishers' too, so a reader that wants a short memory does not impose it.
    const dedupeMs = Math.max(timing.dedupeMs, DEFAULT_TIMING.dedupeMs);
    const next = cursor && `${timeOf(cursor)}-${sequenceOf(cursor) + 1}`;
    const args = [cursor, next, newEpoch(), PAGE_SIZE, this.claims.reading, dedupeMs];
    const [now, head, entries, dueMs, fault] = await this.connection.run(READ, this.keys, args);
    if (fault && fault !== this.lastRead?.fault)
      this.logger.warn(`The log of broadcasts could not be trimmed: ${fault}`);
    this.lastRead = { head, fault, dueAt: performance.now() + Math.min(dueMs < 0 ? Infinity : dueMs, dedupeMs) };
    return { now, head, entries: entries.map(parseEntry) };
  }

  async readBack(position: Position, most = PAGE_SIZE): Promise<LogEntry[]> {
    const entries = await this.connection.send((client) =>
      client.xrevrange(this.streamKey, streamIdOf(position), '-', 'COUNT', Math.min(most, PAGE_SIZE)),
    );
    return entries.map(parseEntry);
  }
}

// Every call to the log carries one, and a UUID comes from a pool of random bytes rather than from a call for them.
const newEpoch = (): string => randomUUID().slice(0, 8);
