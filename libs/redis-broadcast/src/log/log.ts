import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { RedisConnection } from '../redis/connection.js';
import { Settings } from '../settings.js';
import type { Page } from './cursor.js';
import { type Chained, type Position, streamIdOf } from './position.js';
import { APPEND, READ, type StoredEntry } from './scripts.js';

const PAGE_SIZE = 128;

/** An entry to append. Redis writes `<previous>|<position>` between the two parts of its text. */
export interface Draft {
  id: string;
  before: string;
  after: string;
}

/** A message, or a notice that the log once held the position `lost` and no longer does. */
export type LogEntry = Chained & { message?: string; lost?: Position };

export const lossNotice = (lost: Position): Draft => ({ id: `lost:${lost}`, before: '', after: lost });

function parseEntry([, fields]: StoredEntry): LogEntry {
  const [, previous = '', , position = '', kind, text] = fields;
  return kind === 'lost' ? { previous, position, lost: text } : { previous, position, message: text };
}

/** The capped stream behind the channel, as Redis holds it. */
@Injectable()
export class Log {
  readonly streamKey: string;
  private readonly headKey: string;
  private readonly sentKey: string;

  constructor(
    private readonly settings: Settings,
    private readonly connection: RedisConnection,
  ) {
    this.streamKey = settings.channelKey('log');
    this.headKey = settings.channelKey('head');
    this.sentKey = settings.channelKey('sent');
  }

  /** Safe to repeat. A draft whose id was sent before is not appended, and counts -1 receivers. */
  async append(drafts: Draft[]): Promise<{ head: Position; receivers: number[] }> {
    const { channel, retention, timing, limits } = this.settings;
    // The last try may start at the end of `commandMs`, and take as long again.
    const retryMs = 2 * timing.commandMs;
    const args = [channel, newEpoch(), retention.messages, retention.ms, timing.dedupeMs, limits.dedupeIds, retryMs];
    for (const { id, before, after } of drafts) args.push(id, before, after);
    const [head, receivers] = await this.connection.run(APPEND, [this.streamKey, this.headKey, this.sentKey], args);
    return { head, receivers };
  }

  /** Without a cursor, reads only the head. `now` is Redis's time. */
  async read(cursor: Position = ''): Promise<Page<LogEntry> & { now: number }> {
    const args = [cursor, newEpoch(), PAGE_SIZE];
    const [now, head, entries] = await this.connection.run(READ, [this.streamKey, this.headKey], args);
    return { now, head, entries: entries.map(parseEntry) };
  }

  /** A page of the entries up to `position`, newest first. */
  async readBack(position: Position): Promise<LogEntry[]> {
    const entries = await this.connection.send((client) =>
      client.xrevrange(this.streamKey, streamIdOf(position), '-', 'COUNT', PAGE_SIZE),
    );
    return entries.map(parseEntry);
  }
}

// Every call to the log carries one, and a UUID comes from a pool of random bytes rather than from a call for them.
const newEpoch = (): string => randomUUID().slice(0, 8);
