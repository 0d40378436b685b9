import type { Expectation } from '../../stores/document-store.js';
import type { DocumentServices } from '../services.js';

/** With no more documents than this, none rests. */
const FEW_DOCUMENTS = 32;
const SWEEP_HEARTBEATS = 3;
/** Redis hashes each value of a batch in one script, which holds up its other clients. */
const BATCH = 256;
export const LARGEST_SWEPT_BYTES = 16 * 1024;
/** A write would wait behind all the batches, and a distant Redis would take too long for them one by one. */
const BATCHES_AT_ONCE = 8;

/** How a document stands that has nothing to do until something happens. */
export interface Rest extends Expectation {
  isAudited: boolean;
}

export interface Kept {
  /** Gives nothing if there is no work. */
  onHeartbeat(): Promise<unknown> | undefined;
  rest(): Rest | undefined;
  auditSoon(): void;
}

/**
 * Gives each document its heartbeats. Among many, one that is at rest gets none, and costs no command of its own: a sweep looks at
 * all their keys at once.
 */
export class Upkeep {
  /** Each is either awake, with the function that stops its heartbeats, or resting. */
  private readonly documents = new Map<string, { kept: Kept; stop?: () => void }>();
  private readonly resting = new Map<string, Rest>();
  private heartbeats = 0;

  constructor(private readonly services: DocumentServices) {
    services.connection.everyHeartbeat('sweep', () =>
      ++this.heartbeats % SWEEP_HEARTBEATS === 0 && this.resting.size > 0 ? this.sweep() : undefined,
    );
  }

  add(key: string, kept: Kept): void {
    this.documents.set(key, { kept });
    this.wake(key);
  }

  delete(key: string): void {
    this.documents.get(key)?.stop?.();
    this.documents.delete(key);
    this.resting.delete(key);
  }

  wake(key: string): void {
    const document = this.documents.get(key);
    if (!document || document.stop) return;
    this.resting.delete(key);
    document.stop = this.services.connection.everyHeartbeat(`document:${key}`, () => {
      const work = document.kept.onHeartbeat();
      const rest = !work && this.documents.size > FEW_DOCUMENTS && document.kept.rest();
      if (!rest) return work;
      this.resting.set(key, rest);
      document.stop = void document.stop?.();
      return undefined;
    });
  }

  private audit({ key }: Rest): void {
    this.documents.get(key)?.kept.auditSoon();
    this.wake(key);
  }

  private async sweep(): Promise<void> {
    const { directory } = this.services;
    const own: Rest[] = [];
    let inTurn = Math.min(FEW_DOCUMENTS, this.resting.size / FEW_DOCUMENTS);
    for (const rest of this.resting.values()) {
      // Those that have rested longest get an audit, which sees more: such as a list of holders that Redis has evicted.
      if (inTurn-- > 0) this.audit(rest);
      else if (!directory.isAuditor(rest.key)) continue;
      else if (rest.isAudited) own.push(rest);
      else this.audit(rest);
    }
    const lane = async (): Promise<void> => {
      while (own.length > 0) await this.look(own.splice(-BATCH));
    };
    await Promise.all(Array.from({ length: BATCHES_AT_ONCE }, lane));
  }

  private async look(batch: Rest[]): Promise<void> {
    // If Redis fails, the audits report it.
    const doubtful = await this.services.documents.doubtfulAmong(batch).catch(() => [...batch.keys()]);
    for (const n of doubtful) this.audit(batch[n] as Rest);
  }
}
