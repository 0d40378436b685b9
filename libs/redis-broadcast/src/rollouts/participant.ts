import type { AppPhase } from '../common/app-phase.js';
import { coalesce } from '../common/coalesce.js';
import { within } from '../common/deadline.js';
import { diagnostics, emit } from '../common/diagnostics.js';
import { messageOf } from '../common/errors.js';
import type { Content } from '../content/content.js';
import type { DocumentFormat } from '../content/format.js';
import type { Holder } from '../holders/holder.js';
import type { Settings } from '../settings/settings.js';
import type { Connection } from '../stores/connection.js';
import { redisFailure } from '../stores/failures.js';
import type { RolloutView } from '../stores/rollout-store.js';
import { type DriverParts, RolloutDriver } from './driver.js';
import { afterLoss, endIfAbandoned, endIfOvertaken, LOST } from './endings.js';
import type { Observations } from './observations.js';
import { changed, type Ending, hasEnded, type HolderReport, parseRecord, type RolloutRecord } from './record.js';
import { Trial } from './trial.js';

/** How long a holder keeps the turn to decide without renewing it. */
const TURN_HEARTBEATS = 2.5;
/** How often in a heartbeat the deciding holder looks while it is waiting for the others. */
const QUICK_LOOKS = 20;
const ENDS_REMEMBERED = 20;

export interface ParticipantParts<Value> extends DriverParts {
  settings: Settings;
  connection: Connection;
  app: AppPhase;
  format: DocumentFormat;
  holder: Holder<Value>;
  observations: Observations;
  /** False for a holder that may not write the key, which a promotion does. */
  mayDecide: boolean;
  /** The rollout's record may have changed. */
  onChange(): void;
}

/** What this holder knows of the rollout that is under way. */
interface Involvement<Value> {
  trial: Trial<Value>;
  /** Of the record that `trial` has. */
  stamp: string;
  candidate?: Content;
  /** When this holder saw the rollout begin. Nothing if it joined half way. */
  beganAt?: number;
}

/** Only the holder whose turn it is to decide is given the reports. */
const hasTurn = (view: RolloutView): boolean => view.reports !== undefined;

/** A holder's side of a document's rollouts: it follows the record, reports, and decides when it has the turn. */
export class RolloutParticipant<Value> {
  private readonly driver: RolloutDriver;
  private current?: Involvement<Value>;
  /** How the last rollouts ended, to write back if Redis forgets. */
  private readonly ends = new Map<string, RolloutRecord>();
  private nextLook?: NodeJS.Timeout;
  /** Gives the candidate up, unless another look succeeds first. */
  private cutOffTimer?: NodeJS.Timeout;
  private isClosed = false;

  constructor(private readonly parts: ParticipantParts<Value>) {
    this.driver = new RolloutDriver(parts);
  }

  /** The candidate of the rollout that is under way, once it has passed this holder's checks. */
  get candidate(): Value | undefined {
    return this.current?.trial.usable?.value;
  }

  /** Whether there is a rollout to look at, by the last reading of the key. */
  get isConcerned(): boolean {
    return this.current !== undefined || this.parts.reconciler.reading.seen.rolloutId !== undefined;
  }

  /** Looks at the rollout, and goes on looking until it has ended. Never rejects. */
  readonly sync = coalesce(async (): Promise<void> => {
    if (this.isClosed) return;
    const { heartbeatMs } = this.parts.timing;
    const waitMs = await this.look().catch(() => heartbeatMs / 4);
    clearTimeout(this.nextLook);
    if (waitMs !== undefined && !this.isClosed) this.nextLook = setTimeout(() => void this.sync(), waitMs).unref();
  });

  /** Says that this holder is going, so that a canary is replaced and not taken for dead. */
  async leave(): Promise<void> {
    if (!this.current) return;
    this.current.trial.withdraw('leaving');
    await within(this.parts.timing.heartbeatMs, this.sync());
  }

  async close(): Promise<void> {
    await this.leave();
    this.isClosed = true;
    clearTimeout(this.nextLook);
    clearTimeout(this.cutOffTimer);
  }

  /** Gives the ms until the next look, or nothing if there is no rollout to look at. */
  private async look(): Promise<number | undefined> {
    const { current, parts } = this;
    if (!current) return this.join(await parts.store.read(parts.key));
    const { trial } = current;
    const view = await this.report(current);
    const record = view.stamp === current.stamp ? trial.record : parseRecord(view.text);
    if (record?.id !== trial.record.id || hasEnded(record)) return this.finish(trial, record, view);
    if (record !== trial.record && record.version <= trial.record.version) {
      return this.end(view, trial.record, afterLoss('Redis went back to an older state of the rollout.'));
    }
    if (record !== trial.record) parts.onChange();
    if (record.state !== trial.record.state || record.stage !== trial.record.stage) this.emit(record);
    [trial.record, current.stamp] = [record, view.stamp];

    const ending = (await this.findOvertaking(record)) ?? endIfAbandoned(record, view, parts.timing.presenceMs);
    if (ending) return this.end(view, record, ending);
    if (trial.needsCandidate) return this.fetchCandidate(current, view);
    const isCanary = record.canaries.some(({ processId }) => processId === parts.settings.processId);
    if (isCanary) this.tryCandidate(trial);
    if (hasTurn(view) && current.candidate) {
      await this.driver.step(record, view, current.candidate, this.isRecovering(current));
    }
    return this.waitMs(record, view, isCanary);
  }

  /** The last reading of the key may be older than the rollout, so only a fresh one can end it. */
  private async findOvertaking(record: RolloutRecord): Promise<Ending | undefined> {
    const { reconciler } = this.parts;
    return endIfOvertaken(record, reconciler.reading) && endIfOvertaken(record, await reconciler.read());
  }

  private async report({ trial, stamp, candidate }: Involvement<Value>): Promise<RolloutView> {
    const { key, store, records, timing, settings, mayDecide } = this.parts;
    const { state, errors = [] } = trial.standing;
    const turnMs = mayDecide && candidate && state !== 'leaving' ? TURN_HEARTBEATS * timing.heartbeatMs : 0;
    try {
      return await store.report(key, trial.record.id, stamp, this.reportOf(trial), turnMs);
    } catch (error) {
      if (redisFailure(error).code !== 'REDIS_REFUSED') throw error;
      // A full Redis takes no reports, so nobody can decide. It still takes an abort.
      const hasFailed = state === 'failed' || state === 'refused';
      if (hasFailed)
        await records.abort(trial.record.id, `${settings.address}: ${errors.join(' ')} ${messageOf(error)}`);
      const view = await store.read(key);
      if (view.stamp === stamp) throw error;
      return view;
    }
  }

  private async join(view: RolloutView): Promise<number | undefined> {
    const { holder, observations, app, records, reconciler } = this.parts;
    const record = parseRecord(view.text);
    this.parts.onChange();
    if (!record || hasEnded(record)) {
      if (record) this.remember(record);
      if (this.isConcerned) await reconciler.read();
      return undefined;
    }
    const end = this.ends.get(record.id);
    if (end) return records.save(view.stamp, end).then(() => 0);
    this.emit(record);
    const trial = new Trial(record, holder, () => void this.sync());
    this.current = { trial, stamp: view.stamp, beganAt: record.stage === 0 ? performance.now() : undefined };
    observations.begin();
    if (app.draining) trial.withdraw('leaving');
    return 0;
  }

  private async fetchCandidate(current: Involvement<Value>, view: RolloutView): Promise<number> {
    const { key, documents, format, reconciler, timing } = this.parts;
    const { record } = current.trial;
    const bytes = await documents.proposal(key, record.id);
    if (!bytes) return this.end(view, record, afterLoss('Redis has lost the candidate.'));
    current.candidate = format.contentOf(bytes, record.hash, reconciler.reading.content);
    reconciler.expect(current.candidate);
    // This holder may find the promoted revision before its notice comes.
    reconciler.traces.note(record.id, record.trace);
    current.trial.check(current.candidate);
    return timing.heartbeatMs;
  }

  /** A canary that cannot hear of an abort must not keep the candidate. */
  private tryCandidate(trial: Trial<Value>): void {
    const { presenceMs, heartbeatMs } = this.parts.timing;
    trial.apply();
    clearTimeout(this.cutOffTimer);
    const giveUp = (): void =>
      trial.withdraw('failed', ['It lost touch with Redis, and went back to the stable value.']);
    this.cutOffTimer = setTimeout(giveUp, presenceMs - heartbeatMs / 2).unref();
  }

  private async end(view: RolloutView, record: RolloutRecord, ending: Ending): Promise<number> {
    await this.parts.records.save(view.stamp, changed(record, ending));
    return 0;
  }

  /** The rollout has ended, or `found` has taken the place of its record. */
  private async finish(trial: Trial<Value>, found: RolloutRecord | undefined, view: RolloutView): Promise<number> {
    const { reconciler, records, observations } = this.parts;
    // With a promoted revision in hand first, a canary does not pass through the old value on its way there.
    const reading = await reconciler.read();
    const end =
      found?.id === trial.record.id ? found : changed(trial.record, endIfOvertaken(trial.record, reading) ?? LOST);
    this.remember(end);
    this.current = undefined;
    clearTimeout(this.cutOffTimer);
    observations.end();
    trial.end();
    const hasRedisGoneBack = !found || (hasEnded(found) && found.changedAt < trial.record.changedAt);
    if (end !== found && hasRedisGoneBack) await records.save(view.stamp, end);
    return 0;
  }

  private remember(end: RolloutRecord): void {
    if (!this.ends.has(end.id)) this.emit(end);
    this.ends.set(end.id, end);
    for (const id of [...this.ends.keys()].slice(0, -ENDS_REMEMBERED)) this.ends.delete(id);
  }

  private emit({ id, state, stage, ownerId }: RolloutRecord): void {
    const { key, settings } = this.parts;
    emit(diagnostics.rollout, settings, { key, id, state, stage, isOwner: ownerId === settings.processId });
  }

  /** A connection that is newer than the rollout may lead to a Redis that has gone back. */
  private isRecovering({ beganAt = -Infinity }: Involvement<Value>): boolean {
    const { connection, timing } = this.parts;
    return connection.connectedMs < Math.min(performance.now() - beganAt, timing.absenceMs);
  }

  private waitMs({ state, bakeEndsAt, promoteAskedAt }: RolloutRecord, view: RolloutView, isCanary: boolean): number {
    const { heartbeatMs } = this.parts.timing;
    const quickMs = heartbeatMs / QUICK_LOOKS;
    if (state === 'held' && promoteAskedAt === undefined) return heartbeatMs;
    const leftMs = promoteAskedAt === undefined ? (bakeEndsAt ?? 0) - view.now : 0;
    if (leftMs > 0 && (isCanary || hasTurn(view))) return Math.min(leftMs + 1, heartbeatMs);
    if (hasTurn(view)) return quickMs;
    return isCanary && promoteAskedAt !== undefined ? quickMs : heartbeatMs;
  }

  private reportOf(trial: Trial<Value>): string {
    const { settings, observations, holder } = this.parts;
    const { processId, app, instanceId: id } = settings;
    const { baseline, counts } = observations;
    const isFailing = holder.status.state === 'failed';
    const hasNoValue = !holder.stable.current;
    const report: Omit<HolderReport, 'at'> = {
      processId,
      app,
      id,
      ...trial.standing,
      ...counts,
      baseline,
      isFailing,
      hasNoValue,
    };
    return JSON.stringify(report);
  }
}
