import type { Page } from '../log/cursor.js';
import type { Draft, Log, LogEntry } from '../log/log.js';
import { isAfter, type Position, sequenceOf, timeOf } from '../log/position.js';
import type { StandIn } from './memory-connection.js';

const positionAt = (ms: number, sequence: number): Position => `${ms}-${sequence}:memory:0`;

/** A log that keeps everything. */
export class MemoryLog implements StandIn<Log> {
  readonly streamKey = 'log';
  private readonly entries: LogEntry[] = [];
  private readonly sent = new Set<string>();
  private head = positionAt(0, 0);

  constructor(private readonly publish: (text: string) => number) {}

  append(drafts: Draft[]): Promise<{ head: Position; receivers: number[] }> {
    const receivers = drafts.map(({ id, before, after }) => {
      if (this.sent.has(id)) return -1;
      this.sent.add(id);
      const previous = this.head;
      const position = positionAt(Math.max(Date.now(), timeOf(previous)), sequenceOf(previous) + 1);
      const message = `${before}${previous}|${position}${after}`;
      this.entries.push({ previous, position, message });
      this.head = position;
      return this.publish(message);
    });
    return Promise.resolve({ head: this.head, receivers });
  }

  read(cursor = this.head): Promise<Page<LogEntry> & { now: number }> {
    const entries = this.entries.filter(({ position }) => isAfter(position, cursor));
    return Promise.resolve({ now: Date.now(), head: this.head, entries });
  }

  readBack(upTo: Position): Promise<LogEntry[]> {
    return Promise.resolve(this.entries.filter(({ position }) => !isAfter(position, upTo)).reverse());
  }
}
