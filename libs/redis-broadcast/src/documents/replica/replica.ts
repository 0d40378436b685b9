import { Logger } from '@nestjs/common';
import { type Observable, Subject } from 'rxjs';
import { coalesce } from '../../common/coalesce.js';
import { logFailure, warnOf } from '../../common/contain.js';
import { messageOf, stackOf } from '../../common/errors.js';
import { SafeStream } from '../../common/safe-stream.js';
import { SerialTasks } from '../../common/serial-tasks.js';
import { inTrace, type TraceContext } from '../../common/tracing.js';
import type { DocumentStatus } from '../../fleet/document-status.js';
import { INITIAL_ID } from '../../stores/revision.js';
import type { Content } from '../content/content.js';
import { isSameJson } from '../content/json-values.js';
import { OwnLayers } from '../layers/own-layers.js';
import type { DocumentAccess } from '../peers/access.js';
import type { Reading } from '../record/reconciler.js';
import { Applier } from './applier.js';
import type { Usable } from './apply-runner.js';
import type { Definition } from './definition.js';
import { OwnValues } from './own-values.js';
import { clearSecretsIn, errorsWithoutValue, type Findings, statusOf } from './status.js';
import { type Target, targetOf } from './target.js';
import type { Trial, TrialResult } from './trial.js';
import type { Apply } from './types.js';

/** A rollout's value, which a canary uses while the revision that it was made from is the newest. */
export interface Candidate<Value> {
  /** It changes when an override starts or ends. */
  usable: Usable<Value>;
  parentId?: string;
  trace?: TraceContext;
}

/** What the app has in use, and how that has gone. Only the replica's loop changes it. */
interface State<Value> {
  /** What `value` gives: the stable value, a candidate, or at first `initial`, which has not been applied. */
  inUse?: Usable<Value>;
  /** What went wrong with the last candidate. */
  candidateFailure?: { of: Candidate<Value>; errors: string[] };
  status: DocumentStatus;
}

/**
 * One instance's copy of a document. Each event is a task of one loop, so the app is given one value at a time:
 * the newest revision that it can use, a canary's candidate, or for a moment a value on trial. It never writes to Redis.
 */
export class Replica<Value> {
  readonly changes$: Observable<Value>;
  readonly layers: OwnLayers;
  readonly values: OwnValues<Value>;
  readonly #state: State<Value>;
  private readonly logger = new Logger('RedisBroadcast');
  private readonly loop = new SerialTasks();
  private readonly applier: Applier<Value>;
  private readonly changes: SafeStream<Value>;
  /** The trial that has the loop. */
  private trial?: Trial<Value>;
  /** For each trial: resolves once it has left the loop, with what went wrong on the way back. */
  private readonly trialEnds = new WeakMap<Trial<Value>, Promise<string[]>>();
  private candidate?: Candidate<Value>;
  private settledOn?: Reading;
  /** Why the stable value could not be applied again. */
  private restoreFailure?: unknown;
  /** The shortfalls of the stable value, which a candidate's are held against. */
  private stableShortfalls: readonly string[] = [];
  /** What the subscribers were given last, and how they failed on it. */
  private emitted: { hash?: string; failures: string[] };
  private retryAt = Infinity;
  #isClosed = false;

  constructor(
    private readonly definition: Definition<Value>,
    private readonly access: DocumentAccess,
    private readonly onStatus: (status: DocumentStatus) => void,
  ) {
    const { key, initial, defaults, options, format } = definition;
    const { settings, app, clock } = access.services;
    const instance = { app: settings.app, id: settings.instanceId, labels: settings.labels };
    const takesOverrides = format.isJson && options.overridable !== false;
    this.layers = new OwnLayers({ format, instance, clock, defaults, takesOverrides });
    this.#state = { inUse: initial, status: { state: 'waiting', revision: 0, revisionId: INITIAL_ID, errors: [] } };
    this.emitted = { hash: initial?.content.hash, failures: [] };
    this.applier = new Applier({
      key,
      app,
      origin: settings,
      timing: settings.timing,
      conceal: (message, contents) => format.conceal(message, contents),
      onLateEnd: () => this.onLateEvent(),
    });
    if (options.apply) this.applier.add(options.apply);
    this.values = new OwnValues(definition, access, this.layers, this.applier);
    this.changes = new SafeStream(new Subject<Value>(), (error) => this.onSubscriberFailure(error));
    this.changes$ = this.changes.values$;
  }

  get state(): Readonly<State<Value>> {
    return this.#state;
  }

  get isClosed(): boolean {
    return this.#isClosed;
  }

  /** Whether the app has an `apply`. */
  get applies(): boolean {
    return !this.applier.isEmpty;
  }

  /** Whether the app has failed on the newest revision. */
  get isFailing(): boolean {
    return this.values.hasFailedOn(this.access.reconciler.reading.newest) || this.restoreFailure !== undefined;
  }

  /** Whether it has yet to deal with the newest revision. */
  get isBehind(): boolean {
    return this.settledOn?.newest?.id !== this.access.reconciler.reading.newest?.id;
  }

  get isRetryDue(): boolean {
    return this.retryAt !== Infinity && performance.now() >= this.retryAt;
  }

  /** Whether the app has this content as its value of the newest revision, so that it has nothing to try. */
  hasAlready({ hash }: Content): boolean {
    return hash === this.values.stable?.usable.content.hash && !this.isFailing;
  }

  /** Makes the next `settle` try again what has failed. */
  retry(): void {
    this.retryAt = -Infinity;
  }

  /** Brings the app to the reconciler's reading. Rejects only if Redis fails. */
  settle(): Promise<void> {
    const { trial } = this;
    const { newest } = this.access.reconciler.reading;
    if (trial?.isApplying && newest?.forced && newest.id !== trial.parentId)
      this.applier.interrupt('a forced write has come');
    if (!trial || trial.isOver) return this.settleInLoop();
    // A trial settles before it begins and when it ends, and a new revision ends it.
    return newest?.id === trial.parentId ? Promise.resolve() : this.withdraw(trial).then(() => undefined);
  }

  /** Chooses the revision afresh, as at boot, since these may refuse the one in use. */
  addApplies(applies: Apply<Value>[]): Promise<void> {
    return this.loop.run(async () => {
      const { initial, key } = this.definition;
      const runners = applies.map((apply) => this.applier.add(apply));
      this.values.forgetChoice();
      await this.settleNow();
      if (this.#state.status.state !== 'waiting' || !initial) return;
      // While the key may only be lost, `value` is `initial`. They get that too, or they would have nothing.
      for (const runner of runners) {
        await runner
          .run(initial)
          .catch((error: unknown) => logFailure(`Applying the initial value of "${key}"`, error));
      }
    });
  }

  /** Makes this instance a canary, or with nothing takes it back to the stable value. */
  useCandidate(candidate?: Candidate<Value>): Promise<void> {
    this.candidate = candidate;
    this.endTrialInTheWay();
    return this.settleInLoop();
  }

  /** Gives the app a value that is not stored. If it takes it, the loop waits for the trial's end, and `value` stays. */
  try(trial: Trial<Value>): Promise<TrialResult> {
    return new Promise((resolve) => {
      const ending = this.loop.run(() => this.runTrial(trial, resolve));
      this.trialEnds.set(trial, ending);
    });
  }

  /** Ends a trial whose value is not stored. Gives what went wrong on the way back. With a cause, `apply` is aborted. */
  async withdraw(trial: Trial<Value>, cause?: string): Promise<string[]> {
    trial.end();
    if (cause !== undefined && trial.isApplying) this.applier.interrupt(cause);
    return (await this.trialEnds.get(trial)) ?? [];
  }

  close(): void {
    const state = this.#state;
    const { stable } = this.values;
    // A slow `apply` may still be on its way back from a candidate, which may never be stored.
    if (state.inUse?.candidate && stable) {
      state.inUse = stable.usable;
      state.status = { ...state.status, candidate: undefined };
    }
    this.#isClosed = true;
    this.applier.close();
    this.layers.close();
    this.trial?.end();
    this.changes.complete();
  }

  private readonly settleInLoop = coalesce(() => this.loop.run(() => this.settleNow()));

  private get isOnFormerCandidate(): boolean {
    return this.#state.inUse?.candidate !== undefined && !this.candidate;
  }

  private async runTrial(trial: Trial<Value>, conclude: (result: TrialResult) => void): Promise<string[]> {
    const { initial, key } = this.definition;
    const { reconciler } = this.access;
    const settle = (): Promise<void> => this.settleNow().catch(warnOf(`Applying "${key}"`));
    if (this.settledOn !== reconciler.reading || this.isOnFormerCandidate) await settle();
    if (trial.isOver || this.#isClosed || reconciler.reading.newest?.id !== trial.parentId) {
      conclude({ is: 'stale' });
      return [];
    }

    const wasFailing = this.isFailing;
    this.trial = trial;
    const failure = await inTrace(trial.trace, () => trial.during(() => this.applier.apply(trial.usable)));
    const isRefused = failure !== undefined && !trial.isOver;
    if (failure === undefined) conclude({ is: trial.isOver ? 'stale' : 'applied' });
    else if (!isRefused) conclude({ is: 'interrupted' });
    if (isRefused) trial.end();
    this.endTrialInTheWay();
    await trial.over;

    this.restoreFailure = undefined;
    await settle();
    this.trial = undefined;
    if (!this.values.stable && initial) this.restoreFailure = await this.applier.apply(initial, { isGoingBack: true });
    const causes = this.restoreFailure === undefined ? [] : [messageOf(this.restoreFailure)];
    const errors = causes.map((cause) => `It could not go back to its last value. ${cause}`);
    if (isRefused) conclude({ is: 'refused', errors: [messageOf(failure), ...errors], wasFailing });
    return errors;
  }

  private settleNow(): Promise<void> {
    const { reading } = this.access.reconciler;
    return inTrace(reading.trace ?? this.candidate?.trace, () => this.settleOn(reading));
  }

  private async settleOn(reading: Reading): Promise<void> {
    if (this.#isClosed) return;
    const { initial, options } = this.definition;
    const { key, newest } = reading;
    const { values } = this;
    this.followOverrides(reading);
    if (this.isRetryDue) {
      this.retryAt = Infinity;
      this.restoreFailure = undefined;
      values.forgetFailures(newest);
    }
    const believesAbsent = this.access.gate.believesAbsent(reading);
    const target = targetOf({ key, newest, believesAbsent, hasInitial: !!initial, readOnly: !!options.readOnly });

    const before = values.stable;
    const failure = await values.choose(target, reading, { inUse: this.#state.inUse, onTrial: this.trial?.usable });
    if (values.stable !== before) this.restoreFailure = undefined;
    if (!(await this.applyCandidate(reading))) await this.applyStable();

    this.settledOn = reading;
    if (failure !== undefined || this.restoreFailure !== undefined || key.is === 'unusable') {
      this.retryAt = Math.min(this.retryAt, performance.now() + this.access.services.settings.timing.absenceMs);
    }
    this.report(target, reading, failure);
    // Subscribers see the new status, and a failure of theirs is part of the next.
    if (this.emit()) this.report(target, reading, failure);
  }

  /** A start or an end gives a revision another value, which has not failed yet. */
  private followOverrides({ newest, content }: Reading): void {
    const { layers } = this;
    const { passedTurn } = layers;
    const versions = [
      newest && content && { revision: newest, content },
      this.values.stableVersion,
      this.candidate?.usable.source,
    ];
    layers.follow(versions, () => this.onTurn());
    if (layers.passedTurn !== passedTurn) this.retry();
  }

  /**
   * A trial that has given its verdict must not hold up an override's start or end, nor keep a candidate that was given up in
   * use. Its value is applied again if it is stored.
   */
  private endTrialInTheWay(): void {
    if ((this.layers.isTurnDue || this.isOnFormerCandidate) && !this.trial?.isApplying) this.trial?.end();
  }

  private onTurn(): void {
    this.endTrialInTheWay();
    this.settleInLoop().catch(warnOf(`Applying "${this.definition.key}"`));
  }

  /** Says whether a candidate is in use. */
  private async applyCandidate({ newest }: Reading): Promise<boolean> {
    const { candidate, applier } = this;
    const state = this.#state;
    if (!candidate || !this.values.stable || candidate.parentId !== newest?.id) return false;
    if (state.candidateFailure?.of === candidate) return false;
    if (state.inUse !== candidate.usable) this.stableShortfalls = applier.shortfalls;
    const failure =
      (await this.renewCandidate(candidate)) ??
      (await applier.apply(candidate.usable, { isNew: state.inUse !== candidate.usable }));
    const added = applier.shortfalls.filter((shortfall) => !this.stableShortfalls.includes(shortfall));
    const errors = failure === undefined ? added : [messageOf(failure)];
    if (errors.length === 0) this.use(candidate.usable);
    else [state.candidateFailure, this.restoreFailure] = [{ of: candidate, errors }, undefined];
    return errors.length === 0;
  }

  /** Follows the starts and ends of a candidate's overrides. Gives the reason why it cannot, if it cannot. */
  private async renewCandidate(candidate: Candidate<Value>): Promise<unknown> {
    const { source, content } = candidate.usable;
    const own = source?.revision.overrides && this.layers.contentOf(source, content);
    if (!own || own.hash === content.hash) return undefined;
    return this.values.check(source, false, own).then(
      (checked) => void (candidate.usable = { ...candidate.usable, ...checked }),
      (error: unknown) => error,
    );
  }

  /** After a failed `apply`, a late one, a trial or a candidate, the stable value is applied again. */
  private async applyStable(): Promise<void> {
    const state = this.#state;
    const usable = this.values.stable?.usable;
    if (!usable) return;
    const isNew = usable.content.hash !== state.inUse?.content.hash;
    const hasFailedAlready = this.restoreFailure !== undefined && !isNew && !this.applier.has(usable.content);
    if (!hasFailedAlready) this.restoreFailure = await this.applier.apply(usable, { isGoingBack: true, isNew });
    this.use(usable);
  }

  private use(usable: Usable<Value>): void {
    if (!this.#isClosed) this.#state.inUse = usable;
  }

  private report(target: Target, reading: Reading, failure: unknown): void {
    const { key, options } = this.definition;
    const { stable } = this.values;
    const { inUse, status: before } = this.#state;
    const isWhole = !stable || !inUse || this.applier.has(inUse.content);
    const lateApply = isWhole ? undefined : 'An apply that ran out of time has ended since.';
    const subscriberFailures = inUse?.content.hash === this.emitted.hash ? this.emitted.failures : [];
    const findings: Findings = {
      target,
      reading,
      revision: stable?.revision,
      candidate: inUse?.candidate,
      failures: [failure, this.restoreFailure ?? lateApply].filter((each) => each !== undefined).map(messageOf),
      shortfalls: [...this.applier.shortfalls, ...subscriberFailures],
      warnings: clearSecretsIn(reading, this.definition),
    };
    const status = statusOf(findings);
    if (this.#isClosed || (status.revisionId === before.revisionId && isSameJson(before, status))) return;

    this.#state.status = status;
    this.onStatus(status);
    if (status.errors.length === 0) return;
    const errors = options.logErrors === false ? errorsWithoutValue(findings) : status.errors;
    this.logger.warn(`Document "${key}" is ${status.state}, at revision ${status.revision}. ${errors.join(' ')}`);
  }

  /** Gives the value in use to the subscribers, unless they have it. Says whether any of them failed. */
  private emit(): boolean {
    const { inUse } = this.#state;
    if (!inUse || inUse.content.hash === this.emitted.hash) return false;
    this.emitted = { hash: inUse.content.hash, failures: [] };
    this.changes.emit(inUse.value);
    return this.emitted.failures.length > 0;
  }

  private onSubscriberFailure(error: unknown): void {
    const { key, format } = this.definition;
    const conceal = (text: string): string => format.conceal(text, [this.#state.inUse?.content]);
    const [message, stack] = [conceal(messageOf(error)), stackOf(error)];
    logFailure(`A subscriber to the changes of "${key}"`, { message, stack: stack && conceal(stack) });
    this.emitted.failures.push(`A subscriber to changes$ failed: ${message}`);
    this.onLateEvent();
  }

  private onLateEvent(): void {
    const settling = this.loop.run(() => ((this.restoreFailure = undefined), this.settleNow()));
    settling.catch(warnOf(`Applying "${this.definition.key}"`));
  }
}
