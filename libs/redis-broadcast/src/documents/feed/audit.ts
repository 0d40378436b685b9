import { isTimed } from '../layers/overrides.js';
import type { Reading } from '../record/reconciler.js';
import type { Timing } from '../../settings/options.js';
import type { Outbox } from './outbox.js';

/** How long a writer may take from its commit to filing the event. */
export const filingMsOf = ({ reportMs, heartbeatMs }: Timing): number => reportMs + heartbeatMs;

/** What a document's auditor files: the notes of writers that have died, and the events that have no writer. */
export class EventAudit {
  /** When each note in the outbox was first seen. */
  private seenAt = new Map<string, number>();
  private hasNews = true;
  private audited?: Reading;
  private readonly filedTurns = new Set<string>();

  constructor(
    private readonly outbox: Outbox,
    private readonly timing: Timing,
  ) {}

  get isIdle(): boolean {
    return !this.hasNews && this.seenAt.size === 0;
  }

  /** Something may have been stored. While nothing is, the audit sends nothing. */
  noteNews(): void {
    this.hasNews = true;
  }

  async run(reading: Reading): Promise<void> {
    const { key, seen, newest } = reading;
    if (reading !== this.audited) {
      this.audited = reading;
      this.hasNews = true;
      if (!newest?.overrides) this.filedTurns.clear();
      if (key.is === 'unusable') {
        const id = `${newest?.id ?? 0}-${seen.fingerprint?.slice(0, 16)}-refused`;
        this.outbox.fileRefusal({ id, by: 'external', how: ['outside'], cause: key.cause });
      }
    }
    if (newest?.overrides?.some(isTimed)) await this.outbox.fileTurns(newest.overrides, this.filedTurns);
    if (this.hasNews || this.seenAt.size > 0) await this.recover();
  }

  private async recover(): Promise<void> {
    const now = performance.now();
    const firstSeen = (id: string): number => this.seenAt.get(id) ?? now;
    this.hasNews = false;
    try {
      const left = await this.outbox.recover((id) => now - firstSeen(id) >= filingMsOf(this.timing));
      this.seenAt = new Map(left.map((id) => [id, firstSeen(id)]));
    } catch (error) {
      this.hasNews = true;
      throw error;
    }
  }
}
