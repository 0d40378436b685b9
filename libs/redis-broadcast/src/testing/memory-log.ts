import { randomId } from '../common/random-id.js';
import { sha1 } from '../common/sha1.js';
import type { Retention } from '../settings/options.js';
import type { Settings } from '../settings/settings.js';
import type { Draft, LogEntry, LogStore, Page } from '../stores/log-store.js';
import { epochOf, isAfter, type Position, sequenceOf, timeOf } from '../stores/position.js';
import { type ClaimKind, claimKindOf } from '../stores/retention-claim.js';

function positionAfter(previous: Position, id: string): Position {
  const ms = Math.max(Date.now(), timeOf(previous));
  return `${ms}-${sequenceOf(previous) + 1}:${epochOf(previous)}:${sha1(previous + id).slice(0, 8)}`;
}

/** The log of one channel. */
export class StoredLog {
  readonly entries: LogEntry[] = [];
  readonly sent = new Set<string>();
  /** By app. */
  readonly claims = new Map<string, { kind: ClaimKind; retention: Retention }>();
  bytes = 0;
  head: Position = `${Date.now()}-0:${randomId().slice(0, 8)}:0`;
}

/** A log in which nothing expires. */
export class MemoryLogStore implements LogStore {
  constructor(
    private readonly settings: Settings,
    private readonly publish: (text: string) => number,
    private readonly logs: Map<string, StoredLog>,
  ) {}

  append(drafts: Draft[]): Promise<{ head: Position; receivers: number[] }> {
    const { log } = this;
    const receivers = drafts.map(({ id, before, after }) => {
      if (log.sent.has(id)) return -1;
      log.sent.add(id);
      const previous = log.head;
      const position = positionAfter(previous, id);
      const message = `${before}${previous}|${position}${after}`;
      log.entries.push(before ? { previous, position, message } : { previous, position, lost: after });
      log.bytes += Buffer.byteLength(before ? message : after);
      log.head = position;
      return before ? this.publish(message) : 0;
    });
    this.claim(drafts.some(({ before }) => before !== ''));
    this.trim();
    return Promise.resolve({ head: log.head, receivers });
  }

  isIdleAt(cursor: Position): Promise<boolean> {
    return Promise.resolve(cursor === this.log.head);
  }

  read(cursor = this.log.head): Promise<Page<LogEntry> & { now: number }> {
    this.claim(false);
    const entries = this.log.entries.filter(({ position }) => isAfter(position, cursor));
    return Promise.resolve({ now: Date.now(), head: this.log.head, entries });
  }

  readBack(upTo: Position, most?: number): Promise<LogEntry[]> {
    return Promise.resolve(
      this.log.entries
        .filter(({ position }) => !isAfter(position, upTo))
        .reverse()
        .slice(0, most),
    );
  }

  private get log(): StoredLog {
    const log = this.logs.get(this.settings.channel) ?? new StoredLog();
    this.logs.set(this.settings.channel, log);
    return log;
  }

  private claim(isPublishing: boolean): void {
    const { claims } = this.log;
    const { app, retention } = this.settings;
    const kind = claimKindOf(this.settings, isPublishing);
    if (kind === 'set' || (kind === 'default' && claims.get(app)?.kind !== 'set')) claims.set(app, { kind, retention });
  }

  private trim(): void {
    const { log } = this;
    const own = claimKindOf(this.settings, true) === 'none' && log.claims.size > 0 ? [] : [this.settings];
    const all = [...own, ...log.claims.values()].map(({ retention }) => retention);
    const messages = Math.max(...all.map((one) => one.messages));
    const bytes = Math.max(...all.map((one) => one.bytes));
    while (log.entries.length > messages || log.bytes > bytes) {
      const oldest = log.entries.shift();
      log.bytes -= Buffer.byteLength(oldest?.message ?? oldest?.lost ?? '');
    }
  }
}
