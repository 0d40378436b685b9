import { BehaviorSubject, type Observable } from 'rxjs';
import { logFailure } from '../common/contain.js';
import { within } from '../common/deadline.js';
import { BroadcastError } from '../common/errors.js';
import { SafeStream } from '../common/safe-stream.js';
import type { InstanceReport } from '../fleet/report.js';
import type { Timing } from '../settings/options.js';
import type { Connection } from '../stores/connection.js';
import { endIfAbandoned, foundPromoted } from './endings.js';
import { changed, type Ending, hasEnded, type RolloutRecord, statusOf } from './record.js';
import type { RolloutRecords } from './records.js';
import type { Rollout, RolloutResult, RolloutStatus } from './types.js';

const LOOKS_PER_HEARTBEAT = 4;
const LONGEST_REASON = 1000;

export interface HandleParts {
  timing: Timing;
  connection: Connection;
  records: RolloutRecords;
  isClosed(): boolean;
  /** Whether the document has the rollout's revision. */
  isPromoted(id: string): Promise<boolean>;
  /** The end of a rollout whose record is gone, once that can be told. */
  findEnd(record: RolloutRecord, goneMs: number): Promise<Ending | undefined>;
  /** Waits for the holders to act on the end, and gives the lines for the result. */
  conclude(record: RolloutRecord): Promise<InstanceReport[]>;
}

/** Watches a rollout's record. The holders carry the rollout on, so it does not depend on whoever holds this. */
export class RolloutHandle implements Rollout {
  readonly id: string;
  readonly done: Promise<RolloutResult>;
  readonly status$: Observable<RolloutStatus>;
  private readonly statuses: BehaviorSubject<RolloutStatus>;
  private readonly stream: SafeStream<RolloutStatus>;
  private readonly createdAt = performance.now();
  private wakeUp?: () => void;

  constructor(
    record: RolloutRecord,
    private readonly parts: HandleParts,
  ) {
    this.id = record.id;
    this.statuses = new BehaviorSubject(statusOf(record));
    this.stream = new SafeStream(this.statuses, (error) => logFailure(`A subscriber to rollout ${this.id}`, error));
    this.status$ = this.stream.values$;
    this.done = this.watch(record).finally(() => this.statuses.complete());
    // Nobody has to wait for the end.
    this.done.catch(() => undefined);
  }

  get status(): RolloutStatus {
    return this.statuses.value;
  }

  async promote(): Promise<RolloutResult> {
    await this.parts.records.amend(this.id, ({ now, record }) => ({ promoteAskedAt: record?.promoteAskedAt ?? now }));
    return this.done;
  }

  async abort(reason = 'It was aborted by hand.'): Promise<RolloutResult> {
    await this.parts.records.abort(this.id, String(reason).slice(0, LONGEST_REASON));
    this.wake();
    return this.done;
  }

  /** Looks at the record now. */
  wake(): void {
    this.wakeUp?.();
  }

  private async watch(start: RolloutRecord): Promise<RolloutResult> {
    const { parts } = this;
    let [record, foundAt] = [start, performance.now()];
    while (!hasEnded(record)) {
      const nextLook = this.planNextLook();
      this.refuseIfClosed();
      const reading = await parts.records.read().catch(() => undefined);
      if (!reading || reading.record?.id === this.id) foundAt = performance.now();
      if (reading?.record?.id === this.id) {
        record = reading.record;
        if (hasEnded(record)) break;
        this.emit(statusOf(record, reading.progress));
        const end = endIfAbandoned(record, reading, parts.timing.presenceMs);
        if (end) await parts.records.save(reading.stamp, changed(record, end)).catch(() => undefined);
      } else if (reading) {
        const end = await parts.findEnd(record, performance.now() - foundAt).catch(() => undefined);
        if (end) record = changed(record, { samples: this.status.samples, ...end });
      }
      if (!hasEnded(record)) await nextLook();
    }
    const isInDoubt = record.state === 'aborted' && this.msSincePossibleLoss(record, foundAt) < Infinity;
    if (isInDoubt) record = await this.unlessPromoted(record, foundAt);
    const result = { ...statusOf(record), instances: await parts.conclude(record) } as RolloutResult;
    this.emit(result);
    return result;
  }

  /** If Redis may have lost a promotion before the abort, the holders get the time to write its revision back. */
  private async unlessPromoted(aborted: RolloutRecord, foundAt: number): Promise<RolloutRecord> {
    const { parts } = this;
    for (;;) {
      const nextLook = this.planNextLook();
      const isLastLook = this.msSincePossibleLoss(aborted, foundAt) >= parts.timing.absenceMs;
      const isPromoted = await parts.isPromoted(this.id).catch(() => undefined);
      if (isPromoted) return changed(aborted, foundPromoted(aborted));
      if (isLastLook && isPromoted === false) return aborted;
      this.refuseIfClosed();
      await nextLook();
    }
  }

  /** Gives the wait for the next look. A `wake` from now on ends it, so one that comes during this look is not missed. */
  private planNextLook(): () => Promise<void> {
    const woken = new Promise<void>((resolve) => (this.wakeUp = resolve));
    return () => within(this.parts.timing.heartbeatMs / LOOKS_PER_HEARTBEAT, woken);
  }

  /** Infinity if there is no sign of one. */
  private msSincePossibleLoss({ isAfterLoss }: RolloutRecord, foundAt: number): number {
    const [now, { connectedMs }] = [performance.now(), this.parts.connection];
    const hasReconnected = connectedMs < now - this.createdAt;
    return Math.min(hasReconnected ? connectedMs : Infinity, isAfterLoss ? now - foundAt : Infinity);
  }

  private refuseIfClosed(): void {
    if (!this.parts.isClosed()) return;
    const message = `This instance has closed. Rollout ${this.id} goes on without it.`;
    throw new BroadcastError('REDIS_UNAVAILABLE', message, { inDoubt: true });
  }

  private emit(status: RolloutStatus): void {
    if (JSON.stringify(status) !== JSON.stringify(this.status)) this.stream.emit(status);
  }
}
