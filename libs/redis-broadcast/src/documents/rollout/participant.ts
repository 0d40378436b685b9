import { coalesce } from '../../common/coalesce.js';
import { warnOf } from '../../common/contain.js';
import { within } from '../../common/deadline.js';
import { diagnostics, emit } from '../../common/diagnostics.js';
import { messageOf } from '../../common/errors.js';
import { FORMAT } from '../../fleet/presence.js';
import { redisFailure } from '../../stores/failures.js';
import type { RolloutView } from '../../stores/rollout-store.js';
import type { DocumentAccess } from '../peers/access.js';
import type { Definition } from '../replica/definition.js';
import type { Replica } from '../replica/replica.js';
import { readCandidate } from './candidates.js';
import { RolloutDriver } from './driver.js';
import { afterLoss, endIfAbandoned, endIfOvertaken, LOST, OF_OLDER_FORMAT } from './endings.js';
import { Involvement } from './involvement.js';
import { Observations } from './observations.js';
import {
  changed,
  type Ending,
  hasEnded,
  type HolderReport,
  isOfOlderFormat,
  parseRecord,
  type RolloutRecord,
} from './record.js';
import { RolloutRecords } from './records.js';

/** How long a holder keeps the turn to decide without renewing it. */
const TURN_HEARTBEATS = 2.5;
/** How often in a heartbeat the deciding holder looks while it is waiting for the others. */
const QUICK_LOOKS = 20;
const ENDS_REMEMBERED = 20;

/** Only the holder whose turn it is to decide is given the reports. */
const hasTurn = (view: RolloutView): boolean => view.reports !== undefined;

/** A holder's side of a document's rollouts: it follows the record, reports, and decides when it has the turn. */
export class Participant<Value> {
  readonly observations: Observations;
  private readonly records: RolloutRecords;
  private readonly driver: RolloutDriver;
  private current?: Involvement<Value>;
  /** How the last rollouts ended, to write back if Redis forgets. */
  private readonly ends = new Map<string, RolloutRecord>();
  private nextLook?: NodeJS.Timeout;
  /** Gives the candidate up, unless another look succeeds first. */
  private cutOffTimer?: NodeJS.Timeout;
  private isClosed = false;

  constructor(
    private readonly definition: Definition<Value>,
    private readonly access: DocumentAccess,
    private readonly replica: Replica<Value>,
  ) {
    const isOnCandidate = (): boolean => replica.state.inUse?.candidate !== undefined;
    this.observations = new Observations(definition.options.observe, access.services.requests, isOnCandidate);
    this.records = new RolloutRecords(access.key, access.services);
    this.driver = new RolloutDriver(access, this.records, definition.options.logErrors !== false);
  }

  /** The candidate of the rollout that is under way, once it has passed this holder's checks. */
  get candidate(): Value | undefined {
    return this.current?.value;
  }

  /** Whether there is a rollout to look at, by the last reading of the key. */
  get isConcerned(): boolean {
    return this.current !== undefined || this.access.reconciler.reading.seen.rolloutId !== undefined;
  }

  /** Looks at the rollout, and goes on looking until it has ended. Never rejects. */
  readonly sync = coalesce(async (): Promise<void> => {
    if (this.isClosed) return;
    const { key, services } = this.access;
    const waitMs = await this.look().catch((error: unknown) => {
      warnOf(`Following the rollout of "${key}"`)(error);
      return services.settings.timing.heartbeatMs / 4;
    });
    clearTimeout(this.nextLook);
    this.nextLook =
      waitMs === undefined || this.isClosed ? undefined : setTimeout(() => void this.sync(), waitMs).unref();
  });

  /** After the key has been read. While it is looking anyway, only a new revision is news. */
  wakeIfConcerned(): void {
    const isOvertaken = this.current && this.current.record.parentId !== this.access.reconciler.reading.newest?.id;
    if (isOvertaken || (this.isConcerned && !this.nextLook)) void this.sync();
  }

  /** Says that this holder is going, so that a canary is replaced and not taken for dead. */
  async leave(): Promise<void> {
    if (!this.current) return;
    void this.current.withdraw('leaving');
    await within(this.access.services.settings.timing.heartbeatMs, this.sync());
  }

  async close(): Promise<void> {
    const { isConcerned } = this;
    await this.leave();
    this.isClosed = true;
    this.observations.end();
    this.access.services.handles.joined.delete(this.access.key);
    clearTimeout(this.nextLook);
    clearTimeout(this.cutOffTimer);
    if (isConcerned) await this.replica.useCandidate().catch(warnOf(`Closing "${this.access.key}"`));
  }

  /** Gives the ms until the next look, or nothing if there is no rollout to look at. */
  private async look(): Promise<number | undefined> {
    const { current } = this;
    const { key, services } = this.access;
    const { timing, processId } = services.settings;
    if (!current) return this.join(await services.rollouts.read(key));
    const known = current.record;
    const view = await this.report(current);
    const record = view.stamp === current.stamp ? known : parseRecord(view.text);
    if (record?.id !== known.id || hasEnded(record)) return this.finish(current, record, view);
    if (record !== known && record.version <= known.version) {
      return this.end(view, known, afterLoss('Redis went back to an older state of the rollout.'));
    }
    if (record !== known) services.handles.wake(key);
    if (record.state !== known.state || record.stage !== known.stage) this.emit(record);
    current.follow(record, view.stamp);
    services.handles.joined.set(key, record);

    const ending = (await this.findOvertaking(record)) ?? endIfAbandoned(record, view, timing.presenceMs);
    if (ending) return this.end(view, record, ending);
    if (current.needsContent) return this.fetchCandidate(current, view);
    const isCanary = record.canaries.some((canary) => canary.processId === processId);
    if (isCanary) this.useCandidate(current);
    if (hasTurn(view) && current.content)
      await this.driver.step(record, view, current.content, this.isRecovering(current));
    return this.waitMs(record, view, isCanary);
  }

  /** The last reading of the key may be older than the rollout, so only a fresh one can end it. */
  private async findOvertaking(record: RolloutRecord): Promise<Ending | undefined> {
    const { reconciler } = this.access;
    return endIfOvertaken(record, reconciler.reading) && endIfOvertaken(record, await reconciler.read());
  }

  private async report(current: Involvement<Value>): Promise<RolloutView> {
    const { key, services } = this.access;
    const { rollouts, settings } = services;
    const { record, stamp, content, standing } = current;
    // A promotion writes the key.
    const mayDecide = !this.definition.options.readOnly && content && standing.state !== 'leaving';
    const turnMs = mayDecide ? TURN_HEARTBEATS * settings.timing.heartbeatMs : 0;
    try {
      return await rollouts.report(key, record.id, stamp, this.reportOf(current), turnMs);
    } catch (error) {
      if (redisFailure(error).code !== 'REDIS_REFUSED') throw error;
      // A full Redis takes no reports, so nobody can decide. It still takes an abort.
      if (standing.state === 'failed' || standing.state === 'refused') {
        const reason = `${settings.address}: ${standing.errors?.join(' ')} ${messageOf(error)}`;
        await this.records.abort(record.id, reason, { quotesError: true });
      }
      const view = await rollouts.read(key);
      if (view.stamp === stamp) throw error;
      return view;
    }
  }

  private async join(view: RolloutView): Promise<number | undefined> {
    const { key, reconciler, services } = this.access;
    const record = parseRecord(view.text);
    services.handles.wake(key);
    if (!record || hasEnded(record)) {
      if (record) this.remember(record);
      if (this.isConcerned) await reconciler.read();
      return undefined;
    }
    const end = this.ends.get(record.id);
    if (end) return this.records.save(view.stamp, end).then(() => 0);
    if (isOfOlderFormat(record)) return this.end(view, record, OF_OLDER_FORMAT);
    this.emit(record);
    this.current = new Involvement(record, view, this.replica);
    services.handles.joined.set(key, record);
    this.observations.begin();
    if (services.app.draining) void this.current.withdraw('leaving');
    return 0;
  }

  private async fetchCandidate(current: Involvement<Value>, view: RolloutView): Promise<number> {
    const { reconciler, services } = this.access;
    const { record } = current;
    const content = await readCandidate(this.access, record.id);
    if (!content) return this.end(view, record, afterLoss('Redis has lost the candidate.'));
    reconciler.expect(content, record.trace);
    // This holder goes on reporting meanwhile.
    void current.check(content).then(this.sync);
    return services.settings.timing.heartbeatMs;
  }

  /** A canary that cannot hear of an abort must not keep the candidate. */
  private useCandidate(current: Involvement<Value>): void {
    const { presenceMs, heartbeatMs } = this.access.services.settings.timing;
    void current.becomeCanary()?.then(this.sync);
    clearTimeout(this.cutOffTimer);
    const giveUp = (): void =>
      void current.withdraw('failed', ['It lost touch with Redis, and went back to the stable value.']).then(this.sync);
    this.cutOffTimer = setTimeout(giveUp, presenceMs - heartbeatMs / 2).unref();
  }

  private async end(view: RolloutView, record: RolloutRecord, ending: Ending): Promise<number> {
    await this.records.save(view.stamp, changed(record, ending));
    return 0;
  }

  /** The rollout has ended, or `found` has taken the place of its record. */
  private async finish(
    current: Involvement<Value>,
    found: RolloutRecord | undefined,
    view: RolloutView,
  ): Promise<number> {
    const { record } = current;
    // With a promoted revision in hand first, a canary does not pass through the old value on its way there.
    const reading = await this.access.reconciler.read();
    const end = found?.id === record.id ? found : changed(record, endIfOvertaken(record, reading) ?? LOST);
    this.remember(end);
    this.current = undefined;
    clearTimeout(this.cutOffTimer);
    this.observations.end({ wasCanary: current.wasCanary && end.state === 'aborted' });
    this.access.services.handles.joined.delete(this.access.key);
    void current.withdraw('leaving');
    const hasRedisGoneBack = !found || (hasEnded(found) && found.changedAt < record.changedAt);
    if (end !== found && hasRedisGoneBack) await this.records.save(view.stamp, end);
    return 0;
  }

  private remember(end: RolloutRecord): void {
    if (!this.ends.has(end.id)) this.emit(end);
    this.ends.set(end.id, end);
    for (const id of [...this.ends.keys()].slice(0, -ENDS_REMEMBERED)) this.ends.delete(id);
  }

  private emit({ id, state, stage, ownerId }: RolloutRecord): void {
    const { key, services } = this.access;
    const { settings } = services;
    emit(diagnostics.rollout, settings, { key, id, state, stage, isOwner: ownerId === settings.processId });
  }

  /** After a break during the rollout, the others get their time to return, and to write back what Redis has lost. */
  private isRecovering({ beganAt }: Involvement<Value>): boolean {
    const { continuity, settings } = this.access.services;
    return !continuity.isUnbrokenSince(Math.max(beganAt, performance.now() - settings.timing.absenceMs));
  }

  private waitMs({ state, bakeEndsAt, promoteAskedAt }: RolloutRecord, view: RolloutView, isCanary: boolean): number {
    const { heartbeatMs } = this.access.services.settings.timing;
    const quickMs = heartbeatMs / QUICK_LOOKS;
    if (state === 'held' && promoteAskedAt === undefined) return heartbeatMs;
    const leftMs = promoteAskedAt === undefined ? (bakeEndsAt ?? 0) - view.now : 0;
    if (leftMs > 0 && (isCanary || hasTurn(view))) return Math.min(leftMs + 1, heartbeatMs);
    if (hasTurn(view)) return quickMs;
    return isCanary && promoteAskedAt !== undefined ? quickMs : heartbeatMs;
  }

  private reportOf({ standing, record, joinedAt }: Involvement<Value>): string {
    const { settings, handles } = this.access.services;
    const { processId, app, instanceId: id } = settings;
    const { isFailing, values } = this.replica;
    const others = [...handles.joined.values()].filter((other) => other.id !== record.id);
    const isAhead = ({ stage, beganAt, id }: RolloutRecord): boolean =>
      stage === 0 && (beganAt < record.beganAt || (beganAt === record.beganAt && id < record.id));
    const report: Omit<HolderReport, 'at'> = {
      ...{ processId, app, id, format: FORMAT, joinedAt, isFailing, hasNoValue: !values.stable },
      ...standing,
      ...this.observations.report,
      canaryElsewhere: others.filter(({ canaries }) => canaries.some((canary) => canary.processId === processId))
        .length,
      rolloutsAhead: others.filter(isAhead).length,
    };
    return JSON.stringify(report);
  }
}
