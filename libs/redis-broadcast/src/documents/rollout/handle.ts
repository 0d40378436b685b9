import { BehaviorSubject, type Observable } from 'rxjs';
import { logFailure, warnOf } from '../../common/contain.js';
import { within } from '../../common/deadline.js';
import { BroadcastError } from '../../common/errors.js';
import { SafeStream } from '../../common/safe-stream.js';
import type { DocumentAccess } from '../peers/access.js';
import { conclude } from './conclusion.js';
import { endIfAbandoned, foundPromoted, LOST } from './endings.js';
import { changed, type Ending, hasEnded, type RolloutRecord, statusOf } from './record.js';
import { RolloutRecords } from './records.js';
import type { Rollout, RolloutResult, RolloutStatus } from './types.js';

const LOOKS_PER_HEARTBEAT = 4;
const LONGEST_REASON = 1000;

/** Watches a rollout's record, from its first use on. The holders carry the rollout on, whoever has this. */
export class RolloutHandle implements Rollout {
  readonly id: string;
  private readonly records: RolloutRecords;
  private readonly statuses: BehaviorSubject<RolloutStatus>;
  private readonly stream: SafeStream<RolloutStatus>;
  private readonly createdAt = performance.now();
  private readonly warn: (error: unknown) => undefined;
  private watching?: Promise<RolloutResult>;
  private wakeUp?: () => void;

  constructor(
    private record: RolloutRecord,
    private readonly access: Pick<DocumentAccess, 'key' | 'services' | 'peers'>,
  ) {
    this.id = record.id;
    this.records = new RolloutRecords(access.key, access.services);
    this.statuses = new BehaviorSubject(statusOf(record));
    this.stream = new SafeStream(this.statuses, (error) => logFailure(`A subscriber to rollout ${this.id}`, error));
    this.warn = warnOf(`Watching rollout ${this.id}`);
  }

  get done(): Promise<RolloutResult> {
    if (this.watching) return this.watching;
    this.watching = this.watch().finally(() => this.statuses.complete());
    // Nobody has to wait for the end.
    this.watching.catch(this.warn);
    return this.watching;
  }

  get status(): RolloutStatus {
    void this.done;
    return this.statuses.value;
  }

  get status$(): Observable<RolloutStatus> {
    void this.done;
    return this.stream.values$;
  }

  async promote({
    by = this.access.services.settings.address,
    reason,
  }: { by?: string; reason?: string } = {}): Promise<RolloutResult> {
    await this.records.amend(this.id, ({ now, record }) => ({
      promoteAskedAt: record?.promoteAskedAt ?? now,
      promoteAskedBy: record?.promoteAskedBy ?? by,
      promoteReason: record?.promoteAskedBy ? record.promoteReason : reason?.slice(0, LONGEST_REASON),
    }));
    return this.done;
  }

  async abort(
    reason = 'It was aborted by hand.',
    { by = this.access.services.settings.address } = {},
  ): Promise<RolloutResult> {
    await this.records.abort(this.id, String(reason).slice(0, LONGEST_REASON), { endedBy: by });
    this.wake();
    return this.done;
  }

  /** Takes in a record that was just read. False if this has seen the rollout end, and Redis has gone back since. */
  takeIn(record: RolloutRecord): boolean {
    if (hasEnded(this.record)) return false;
    if (record.version > this.record.version && !this.watching) this.statuses.next(statusOf((this.record = record)));
    return true;
  }

  /** Looks at the record now. */
  wake(): void {
    this.wakeUp?.();
  }

  private async watch(): Promise<RolloutResult> {
    const { timing } = this.access.services.settings;
    let foundAt = performance.now();
    while (!hasEnded(this.record)) {
      const nextLook = this.planNextLook();
      const reading = await this.records.read().catch(this.warn);
      if (!reading || reading.record?.id === this.id) foundAt = performance.now();
      if (reading?.record?.id === this.id) {
        this.record = reading.record;
        if (hasEnded(this.record)) break;
        this.emit(statusOf(this.record, reading.progress));
        const end = endIfAbandoned(this.record, reading, timing.presenceMs);
        if (end) await this.records.save(reading.stamp, changed(this.record, end)).catch(this.warn);
      } else if (reading) {
        const end = await this.findEnd(performance.now() - foundAt).catch(this.warn);
        const { samples, evidence } = this.statuses.value;
        if (end) this.record = changed(this.record, { samples, evidence, ...end });
      }
      if (!hasEnded(this.record)) await nextLook();
    }
    if (this.record.state === 'aborted') await this.awaitLostPromotion(foundAt);
    const result = { ...statusOf(this.record), instances: await conclude(this.access, this.record) } as RolloutResult;
    this.emit(result);
    return result;
  }

  /** The end of a rollout whose record is gone, once that can be told. */
  private async findEnd(goneMs: number): Promise<Ending | undefined> {
    const [isPromoted, aborted] = await Promise.all([this.records.isPromoted(this.id), this.records.aborted()]);
    if (isPromoted) return foundPromoted(this.record);
    const isLost = goneMs > this.access.services.settings.timing.absenceMs;
    return aborted.find(({ id }) => id === this.id) ?? (isLost ? LOST : undefined);
  }

  /** If Redis may have lost a promotion before the abort, the holders get the time to write its revision back. */
  private async awaitLostPromotion(foundAt: number): Promise<void> {
    const { continuity, settings } = this.access.services;
    const { isAfterLoss } = this.record;
    if (!isAfterLoss && continuity.isUnbrokenSince(this.createdAt)) return;
    for (;;) {
      const nextLook = this.planNextLook();
      const waitedMs = Math.min(continuity.unbrokenMs, isAfterLoss ? performance.now() - foundAt : Infinity);
      const isPromoted = await this.records.isPromoted(this.id).catch(this.warn);
      if (isPromoted) this.record = changed(this.record, foundPromoted(this.record));
      if (isPromoted || (isPromoted === false && waitedMs >= settings.timing.absenceMs)) return;
      await nextLook();
    }
  }

  /** Gives the wait for the next look. A `wake` from now on ends it, so one that comes during this look is not missed. */
  private planNextLook(): () => Promise<void> {
    const { connection, settings } = this.access.services;
    if (connection.closed) {
      const message = `This instance has closed. Rollout ${this.id} goes on without it.`;
      throw new BroadcastError('REDIS_UNAVAILABLE', message, { inDoubt: true });
    }
    const woken = new Promise<void>((resolve) => (this.wakeUp = resolve));
    return () => within(settings.timing.heartbeatMs / LOOKS_PER_HEARTBEAT, woken);
  }

  private emit(status: RolloutStatus): void {
    if (JSON.stringify(status) !== JSON.stringify(this.statuses.value)) this.stream.emit(status);
  }
}
