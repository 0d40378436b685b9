import { Logger } from '@nestjs/common';
import { type Observable, Subject } from 'rxjs';
import { coalesce } from '../../common/coalesce.js';
import { logFailure, warnOf } from '../../common/contain.js';
import { BroadcastError, messageOf, stackOf } from '../../common/errors.js';
import { SafeStream } from '../../common/safe-stream.js';
import { SerialTasks } from '../../common/serial-tasks.js';
import { inTrace, type TraceContext } from '../../common/tracing.js';
import type { DocumentStatus } from '../../fleet/document-status.js';
import { ANCESTORS, INITIAL_ID, type Revision } from '../../stores/revision.js';
import { type Content, NO_CONTENT } from '../content/content.js';
import { isSameJson } from '../content/json-values.js';
import { type Effect, type Layered, OwnLayers } from '../layers/own-layers.js';
import type { DocumentAccess } from '../peers/access.js';
import type { Version } from '../record/commit.js';
import type { Reading } from '../record/reconciler.js';
import { Applier } from './applier.js';
import type { Usable } from './apply-runner.js';
import type { Definition } from './definition.js';
import { clearSecretsIn, errorsWithoutValue, type Findings, statusOf } from './status.js';
import { type Target, targetOf } from './target.js';
import type { Trial, TrialResult } from './trial.js';
import type { Apply } from './types.js';

/** In the search for an earlier revision, each try of `apply` may leave something half done. */
const MOST_TRIES = 3;

/** A rollout's value, which a canary uses while the revision that it was made from is the newest. */
export interface Candidate<Value> {
  /** It changes when an override starts or ends. */
  usable: Usable<Value>;
  parentId?: string;
  trace?: TraceContext;
}

export type Checked<Value> = Pick<Usable<Value>, 'content' | 'value' | 'source'>;

/** All that an instance knows of its own copy of a document. Only the replica's loop changes it. */
interface State<Value> {
  /** The newest stored value that the app could apply. `initial` has no revision, or that of the deletion. */
  stable?: { usable: Usable<Value>; revision?: Revision; effect?: Effect };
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
  /** Why each revision that was tried could not be used, by id. */
  private readonly failures = new Map<string, unknown>();
  /** Why the stable value could not be applied again. */
  private restoreFailure?: unknown;
  /** The revision whose ancestors have been tried. */
  private searchedFrom?: string;
  /** A good version that stands in for a history that Redis has lost. */
  private fallback?: Version;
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
    return this.failures.has(this.access.reconciler.reading.newest?.id ?? '') || this.restoreFailure !== undefined;
  }

  /** Whether it has yet to deal with the newest revision. */
  get isBehind(): boolean {
    return this.settledOn?.newest?.id !== this.access.reconciler.reading.newest?.id;
  }

  /** The revision of the stable value, with its stored content. */
  get stableVersion(): Version | undefined {
    const { usable, revision } = this.#state.stable ?? {};
    return usable && revision && { revision, content: usable.source?.content ?? NO_CONTENT };
  }

  get isRetryDue(): boolean {
    return this.retryAt !== Infinity && performance.now() >= this.retryAt;
  }

  /** This instance's own content for a version, now or at another time. */
  contentOf(version: Layered, at?: number): Content {
    return this.layers.contentOf(version, this.#state.stable?.usable.content, at);
  }

  /** Whether the app has this content as its value of the newest revision, so that it has nothing to try. */
  hasAlready({ hash }: Content): boolean {
    return hash === this.#state.stable?.usable.content.hash && !this.isFailing;
  }

  /** Runs the schema and `check` on this instance's value. For a proposal, also on each that it would come to have. */
  async check(source: Layered, proposed: boolean, content = this.contentOf(source)): Promise<Checked<Value>> {
    const previous = this.#state.stable?.usable;
    const context = { proposed, previous: previous?.value, draining: this.access.services.app.draining };
    const check = (each: Content): Promise<Value> =>
      this.definition.validator.checked(each, context, previous?.content);
    const value = await check(content);
    for (const turn of proposed ? this.layers.turnsAhead(source) : []) {
      await check(this.contentOf(source, turn)).catch((error: BroadcastError) => {
        throw new BroadcastError(error.code, `From ${new Date(turn).toISOString()} on: ${error.message}`);
      });
    }
    return { content, value, source };
  }

  summaryOf(checked: Checked<Value>): string | undefined {
    const { validator, initial } = this.definition;
    return validator.summaryOf(this.#state.stable?.usable ?? initial, checked);
  }

  /** The last good version on disk. */
  startFrom(snapshot: Version): void {
    this.fallback = snapshot;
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
      this.fallback = this.stableVersion ?? this.fallback;
      this.#state.stable = this.searchedFrom = undefined;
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
    this.#isClosed = true;
    this.applier.close();
    this.layers.close();
    this.trial?.end();
    this.changes.complete();
  }

  private readonly settleInLoop = coalesce(() => this.loop.run(() => this.settleNow()));

  private async runTrial(trial: Trial<Value>, conclude: (result: TrialResult) => void): Promise<string[]> {
    const { initial, key } = this.definition;
    const { reconciler } = this.access;
    const settle = (): Promise<void> => this.settleNow().catch(warnOf(`Applying "${key}"`));
    if (this.settledOn !== reconciler.reading) await settle();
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
    if (!this.#state.stable && initial) this.restoreFailure = await this.applier.apply(initial, { isGoingBack: true });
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
    const state = this.#state;
    this.followOverrides(reading);
    if (this.isRetryDue) {
      this.retryAt = Infinity;
      this.restoreFailure = undefined;
      for (const revision of [newest, state.stable?.revision]) this.failures.delete(revision?.id ?? '');
    }
    const believesAbsent = this.access.gate.believesAbsent(reading);
    const target = targetOf({ key, newest, believesAbsent, hasInitial: !!initial, readOnly: !!options.readOnly });

    const before = state.stable;
    const newestFailure = target.use === 'newest' && newest ? await this.useNewest(newest, reading) : undefined;
    if (target.use === 'initial' && initial && (!before || before.revision !== newest)) {
      state.stable = { usable: this.withKnownValue(initial), revision: newest };
    }
    const turnFailure = await this.renewStable();
    const failure = newestFailure ?? turnFailure;
    if (state.stable !== before) this.restoreFailure = undefined;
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
      this.stableVersion,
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
    const isOnFormerCandidate = this.#state.inUse?.candidate !== undefined && !this.candidate;
    if ((this.layers.isTurnDue || isOnFormerCandidate) && !this.trial?.isApplying) this.trial?.end();
  }

  private onTurn(): void {
    this.endTrialInTheWay();
    this.settleInLoop().catch(warnOf(`Applying "${this.definition.key}"`));
  }

  /** Follows the starts and ends of the stable revision's overrides. Gives the reason why it cannot, if it cannot. */
  private async renewStable(): Promise<unknown> {
    const version = this.stableVersion;
    if (!version?.revision.overrides || this.hasOwnValueOf(version)) return undefined;
    // A canary must not pass through the stable value. It is applied if the canary goes back to it.
    const isApplied = this.#state.inUse?.candidate === undefined;
    if (!this.failures.has(version.revision.id)) await this.use(version, { count: 0 }, isApplied);
    return this.failures.get(version.revision.id);
  }

  private hasOwnValueOf(version: Version): boolean {
    return this.contentOf(version).hash === this.#state.stable?.usable.content.hash;
  }

  /** Gives the reason why the newest revision is not in use, if it is not. */
  private async useNewest(newest: Revision, { content, key }: Reading): Promise<unknown> {
    if (this.#state.stable?.revision?.id === newest.id) return undefined;
    const tries = { count: 0 };
    if (content && !this.failures.has(newest.id) && (await this.use({ revision: newest, content }, tries))) {
      this.failures.clear();
      return (this.fallback = undefined);
    }
    if (this.searchedFrom !== newest.id && key.is !== 'unread') {
      await this.useAncestor(newest, tries);
      this.searchedFrom = newest.id;
    }
    return this.failures.get(newest.id) ?? new BroadcastError('NOT_FOUND', `Redis has lost revision ${newest.number}.`);
  }

  private async useAncestor(newest: Revision, tries: { count: number }): Promise<void> {
    const { initial } = this.definition;
    const stable = this.stableVersion;
    const usable = this.#state.stable?.usable;
    const inMemory = [stable, this.fallback].filter((version) => version !== undefined);
    for await (const version of this.access.history.ancestorsOf(newest, inMemory, (id) => this.failures.has(id))) {
      // A value from before a deletion must not stay, even if nothing after the deletion is usable.
      if (version.revision.deleted && usable && initial)
        this.#state.stable = { usable: initial, revision: version.revision };
      if (version.revision.deleted || version === stable) return;
      if ((await this.use(version, tries)) || tries.count === MOST_TRIES) return;
    }
  }

  /** Says whether the version has become the stable value. */
  private async use(version: Version, tries: { count: number }, isApplied = true): Promise<boolean> {
    const { revision } = version;
    const { number, by, summary } = revision;
    const state = this.#state;
    try {
      const usable = this.withKnownValue({ ...(await this.check(version, false)), revision: number, by, summary });
      tries.count++;
      const failure = isApplied ? await this.applier.apply(usable) : undefined;
      if (failure !== undefined) throw failure as Error;
      state.stable = { usable, revision, effect: this.effectOf(version, usable) };
      return true;
    } catch (error) {
      this.failures.set(revision.id, error);
      for (const id of [...this.failures.keys()].slice(0, -ANCESTORS)) this.failures.delete(id);
      // The failed `apply` may have changed things that the next one does not touch, so undo it first.
      if (state.stable) await this.applier.apply(state.stable.usable, { isGoingBack: true });
      return false;
    }
  }

  /** Known only for a step from the revision's parent. */
  private effectOf(version: Version, { content }: Usable<Value>): Effect | undefined {
    const { stable } = this.#state;
    const { id, ancestors, overrides } = version.revision;
    if (stable?.revision?.id === id) return stable.effect;
    if (!stable || stable.revision?.id !== ancestors[0]) return undefined;
    const isUnchanged = overrides && content.hash === stable.usable.content.hash;
    return { ...this.layers.effectOf(stable.usable.source, version), ...(isUnchanged && { isUnchanged }) };
  }

  /** Says whether a candidate is in use. */
  private async applyCandidate({ newest }: Reading): Promise<boolean> {
    const { candidate, applier } = this;
    const state = this.#state;
    if (!candidate || !state.stable || candidate.parentId !== newest?.id) return false;
    if (state.candidateFailure?.of === candidate) return false;
    if (state.inUse !== candidate.usable) this.stableShortfalls = applier.shortfalls;
    const failure =
      (await this.renewCandidate(candidate)) ??
      (await applier.apply(candidate.usable, { isNew: state.inUse !== candidate.usable }));
    const added = applier.shortfalls.filter((shortfall) => !this.stableShortfalls.includes(shortfall));
    const errors = failure === undefined ? added : [messageOf(failure)];
    if (errors.length === 0) state.inUse = candidate.usable;
    else [state.candidateFailure, this.restoreFailure] = [{ of: candidate, errors }, undefined];
    return errors.length === 0;
  }

  /** Like `renewStable`. */
  private async renewCandidate(candidate: Candidate<Value>): Promise<unknown> {
    const { source, content } = candidate.usable;
    const own = source?.revision.overrides && this.layers.contentOf(source, content);
    if (!own || own.hash === content.hash) return undefined;
    return this.check(source, false, own).then(
      (checked) => void (candidate.usable = { ...candidate.usable, ...checked }),
      (error: unknown) => error,
    );
  }

  /** After a failed `apply`, a late one, a trial or a candidate, the stable value is applied again. */
  private async applyStable(): Promise<void> {
    const state = this.#state;
    const usable = state.stable?.usable;
    if (!usable) return;
    const isNew = usable.content.hash !== state.inUse?.content.hash;
    const hasFailedAlready = this.restoreFailure !== undefined && !isNew && !this.applier.has(usable.content);
    if (!hasFailedAlready) this.restoreFailure = await this.applier.apply(usable, { isGoingBack: true, isNew });
    state.inUse = usable;
  }

  /** The same content keeps the same `value`: the very object that `apply` and the subscribers were given. */
  private withKnownValue(usable: Usable<Value>): Usable<Value> {
    const known = [this.#state.inUse, this.trial?.usable].find((each) => each?.content.hash === usable.content.hash);
    return known && known.value !== usable.value ? { ...usable, value: known.value } : usable;
  }

  private report(target: Target, reading: Reading, failure: unknown): void {
    const { key, options } = this.definition;
    const { stable, inUse, status: before } = this.#state;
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
