import { setImmediate as nextTurn } from 'node:timers/promises';
import { warnOf } from '../../common/contain.js';
import { within } from '../../common/deadline.js';
import { BroadcastError } from '../../common/errors.js';
import { type HistoryLimits, type HolderRecord, PLAIN_KIND } from '../../stores/document-store.js';
import { type Authorship, nextRevision } from '../../stores/revision.js';
import type { Content } from '../content/content.js';
import type { Holder } from '../holder/holder.js';
import { withEndsFixed } from '../layers/overrides.js';
import type { DocumentAccess } from '../peers/access.js';
import { isOlder, type Peer } from '../peers/directory.js';
import type { Inquiry } from '../peers/inquiry.js';
import { asReportOfChange } from '../peers/standing.js';
import { refusalsAmong, type Vote } from '../peers/votes.js';
import type { Step } from '../record/commit.js';
import type { Reading } from '../record/reconciler.js';
import { resolvePolicy, strictestOf } from '../rollout/policy.js';
import { startRollout } from '../rollout/start.js';
import type { Rollout, RolloutPolicy } from '../rollout/types.js';
import type { DocumentReport, WriteOptions } from '../types.js';
import { refuseToUndo, requireFormat, requireRevision, requireWritable } from './conditions.js';
import { type Basis, type ContentEdit, draftOf, valueIn } from './edits.js';
import { NOT_ASKED, Proposal } from './proposal.js';
import { NOTHING_STORED, refusal, requireConsent, requireReaders } from './refusal.js';
import { ifInDoubt, isUnchanged, store, type Stored } from './store.js';
import { changedMembers, changedOverrides } from './summary.js';
import { Turn } from './turn.js';

export interface ChangeRequest extends WriteOptions {
  edit: ContentEdit;
  /** Set if the caller asks for a rollout: its settings, over those of the policy. */
  rollout?: RolloutPolicy;
}

/** The end of a change's way, but for its report. */
export type Made = Stored | { rollout: Rollout };

/**
 * One write, from any writer. They all take one way, which is `carryOut`:
 *
 *     edit -> check on the holders -> try on the first -> (bake, in a rollout) -> store -> report
 *
 * Nothing is stored and then taken back. If another write comes first, the way starts again on that one's value.
 */
export class Change {
  private readonly by: string;
  /** Only a write that cannot go alone queues up. */
  private turn?: Turn;
  /** Rides on the commit, and gathers the report. */
  private readonly inquiry: Inquiry;
  /** The newest revision at the time of the call, once that is known. */
  private atCall?: { revisionId?: string };
  private holders: readonly HolderRecord[] = [];
  private passedOver: Vote[] = [];
  /** By app. */
  private readonly interrupted = new Map<string, Vote>();
  private hasMetOthers = false;
  private hasLostReply = false;
  /** The last value that the edit has made. */
  private drafted?: { base?: Content; content: Content };

  /** `holder` is the writer, if it holds the document. */
  constructor(
    private readonly access: DocumentAccess,
    private readonly holder: Holder<unknown> | undefined,
    private readonly request: ChangeRequest,
  ) {
    this.by = request.by ?? access.services.settings.address;
    // A holder that misses the commit's question has missed its change too, so a repeat has it look.
    this.inquiry = access.peers.inquiry('look');
    if (holder?.isInStep) this.atCall = { revisionId: access.reconciler.reading.newest?.id };
  }

  /** An attempt may have been stored, although Redis does not show it. */
  get isInDoubt(): boolean {
    return this.hasLostReply;
  }

  get wasContended(): boolean {
    return this.hasMetOthers;
  }

  /** Takes the change as far as being stored, or into its bake. With `expectsOthers` it queues up at once. */
  async make({ expectsOthers }: { expectsOthers: boolean }): Promise<Made> {
    const { handlerMs } = this.access.services.settings.timing;
    try {
      let made = expectsOthers ? undefined : await this.attemptAlone();
      let deadline: number | undefined;
      while (!made) {
        const basis = await this.lookAround();
        const step = await this.edit(basis).catch((error: unknown) => this.rethrowUnlessCreated(error, basis));
        made = step && (await this.carryOut(step, basis));
        // Only a forced write or another program comes before one that has the turn.
        if (!made && performance.now() > (deadline ??= performance.now() + handlerMs)) {
          throw new BroadcastError(
            'CONFLICT',
            `"${this.access.key}" kept changing for ${handlerMs} ms. ${NOTHING_STORED}`,
          );
        }
      }
      return made;
    } finally {
      void this.turn?.leave();
    }
  }

  /** The value is stored by now. Whatever fails here, the fleet finds the change by itself. */
  async report({ revision, holderIds, step, abortedRollout }: Stored): Promise<DocumentReport> {
    const { key, peers, services } = this.access;
    const { timeoutMs, force } = this.request;
    const noteOn = (peer: Peer): string | undefined => {
      const vote = this.passedOver.find(({ processId }) => processId === peer.processId);
      return vote?.errors?.join(' ') ?? (isOlder(peer) && holderIds && !force ? NOT_ASKED : undefined);
    };
    const applying = this.holder?.useOwnWrite(revision.id);
    // The change is on its way to the holders, and what follows would compete with it.
    await nextTurn();
    const collecting = holderIds?.length
      ? peers.collect(this.inquiry, revision.id, { timeoutMs, noteOn, listedIds: holderIds })
      : peers.report('retry', revision.id, { timeoutMs, noteOn });
    const [answers = peers.unanswered()] = await Promise.all([
      collecting.catch(warnOf(`Asking the holders of "${key}"`)),
      // The caller reads its own write, even if it does not wait for its own answer.
      applying && within(services.settings.timing.commandMs, applying),
      peers.announce(revision.id),
      holderIds && services.documents.trim(key, this.historyLimits).catch(warnOf(`Trimming the history of "${key}"`)),
    ]);
    const report = asReportOfChange(answers);
    const { initial, defaults } = this.holder?.definition ?? {};
    if (step) this.access.outbox.fileRevision(step, { report }, defaults ? undefined : initial?.content);
    return { revision: revision.number, revisionId: revision.id, ...report, ...(abortedRollout && { abortedRollout }) };
  }

  noteRefusal({ message: cause }: BroadcastError): void {
    this.access.outbox.fileRefusal({ ...this.authorship, cause }, this.drafted);
  }

  close(): void {
    this.inquiry.close();
  }

  /**
   * A healthy holder whose peers are all like itself checks and tries the value here, so its first command is the commit.
   * That fails if the reading was stale, another writer has the turn, or some holder had to be asked after all.
   */
  private async attemptAlone(): Promise<Made | undefined> {
    const { holder, request } = this;
    const { key, reconciler, gate, services } = this.access;
    const { reading } = reconciler;
    const onlyKind = services.directory.onlyKind(key);
    const isSameForAll = !request.edit.notes?.deleted && !request.edit.changesLayers && !reading.newest?.overrides;
    const isPlainWrite = !request.force && !request.rollout && isSameForAll && !this.isUnderPolicy;
    const isWell = holder?.isInStep && !holder.replica.isFailing && !holder.participant.isConcerned;
    const canBuildOn = gate.isOpen && reading.key.is === 'current' && valueIn(reading) !== undefined;
    if (onlyKind === undefined || !isPlainWrite || !isWell || !canBuildOn || holder.voter.isLeaving) return undefined;

    // No commit would show that an edit which fails, or changes nothing, was made on a stale reading.
    const isStale = async (): Promise<boolean> => (await gate.readForWrite()) !== reading;
    const step = await this.edit({ reading }).catch(async (error: unknown) => {
      if (!(await isStale())) throw error;
    });
    if (!step || (isUnchanged(step, reading) && (await isStale()))) return undefined;
    return this.carryOut({ ...step, onlyKind }, { reading });
  }

  /** Waits for this write's turn, and finds what is stored and who holds it. */
  private async lookAround(): Promise<Basis> {
    const { key, gate, peers, services } = this.access;
    const { force } = this.request;
    const look = (): Promise<[Reading, HolderRecord[]]> => {
      const reading = gate.readForWrite({ isUrgent: force });
      // After a break, the holders list themselves again as the gate calls them.
      return Promise.all([reading, gate.isOpen ? peers.running() : reading.then(() => peers.running())]);
    };
    const first = look().then((found) => ((this.atCall ??= { revisionId: found[0].newest?.id }), found));
    const [hasWaited] = await Promise.all([!force && (this.turn ??= new Turn(key, services)).take(), first]);
    const [reading, holders] = await (hasWaited ? look() : first);
    this.hasMetOthers ||= hasWaited;
    this.holders = holders;
    this.access.format.secrets.bind(holders.flatMap(({ secrets }) => secrets ?? []));
    return { reading, holders };
  }

  /** Holders give their `initial` only while nothing is stored, and a forced write has no turn to keep it so. */
  private async rethrowUnlessCreated(error: unknown, { reading }: Basis): Promise<undefined> {
    const wasAbsent = error instanceof BroadcastError && error.code === 'NOT_FOUND' && !valueIn(reading);
    if (!wasAbsent || !valueIn(await this.access.gate.read())) throw error;
    return undefined;
  }

  /** Makes the new revision, which the writer's own schema has to accept. An unchanged value keeps the old one. */
  private async edit(basis: Basis): Promise<Step> {
    const { key, format } = this.access;
    const { edit, force, ifRevisionId } = this.request;
    const { newest, content: base, seen } = basis.reading;
    if (!this.holder) requireWritable(key, this.holders);
    requireRevision(key, newest, ifRevisionId);
    if (edit.fixed && !force && this.atCall) refuseToUndo(key, newest, this.atCall.revisionId);

    const { content, splices, layering, isSameLayering } = await draftOf(this.access, edit, basis);
    const deleted = edit.notes?.deleted === true;
    this.drafted = { base, content };
    if (!deleted) await this.holder?.voter.validate({ revision: layering, content });
    const wasDeleted = newest?.deleted === true;
    const isSame = deleted === wasDeleted && (deleted || (base !== undefined && format.isSame(base, content)));
    if (newest && base && isSame && isSameLayering) return { seen, version: { revision: newest, content: base } };

    const skipsPolicy = this.policy !== undefined && !this.isUnderPolicy;
    const notes = {
      ...this.authorship,
      ...edit.notes,
      ...layering,
      ...(force && { forced: true }),
      ...(skipsPolicy && { immediate: true }),
    };
    return { seen, version: { revision: nextRevision(newest, content.hash, notes), content }, base, splices };
  }

  /** Gives nothing if another write has come first. */
  private async carryOut(step: Step, { reading }: Basis): Promise<Made | undefined> {
    if (this.request.rollout || this.isUnderPolicy) return this.rollOut(step, reading);
    if (isUnchanged(step, reading)) return this.store(step, reading);
    // Plain holders take any value, and have nothing to try.
    if (this.request.force || step.onlyKind === PLAIN_KIND) return this.store(await this.summarized(step), reading);

    const proposal = new Proposal(this.access, this.holder, step);
    let stored: Stored | undefined;
    try {
      const checked = await this.check(proposal, reading);
      // A writer that has begun to shut down cannot try the value alone after all.
      if (!checked || (step.onlyKind !== undefined && this.holder?.voter.isLeaving)) return undefined;
      const summarized = await this.summarized(step, checked);
      const tried = await proposal.try(checked, summarized.version.revision.summary, this.ticket, this.interrupted);
      if (!tried) return undefined;
      const refusals = refusalsAmong(tried);
      if (refusals.length > 0) throw refusal(this.access.key, refusals, await proposal.withdraw());
      return (stored = await this.store(summarized, reading));
    } finally {
      if (!stored) await proposal.withdraw();
      void proposal.close();
    }
  }

  private async check(proposal: Proposal, { newest }: Reading): Promise<Vote[] | undefined> {
    const votes = await proposal.check(this.holders);
    this.passedOver = votes.filter(({ is }) => is === 'none');
    // A holder is also passed over if it is on a later revision already.
    if (this.passedOver.length > 0 && (await this.access.gate.read()).newest?.id !== newest?.id) return undefined;
    requireConsent(this.access.key, votes);
    if (this.request.edit.requiresReaders) requireReaders(this.access.key, votes);
    return votes;
  }

  /** The holders check a rollout's value as they join it, so that a refusal is its result. An operator asks them first. */
  private async rollOut(step: Step, reading: Reading): Promise<Made | undefined> {
    const { key, services } = this.access;
    const { rollout: settings, timeoutMs = services.settings.timing.reportMs } = this.request;
    requireFormat(key, this.holders, 'a rollout');
    const policy = resolvePolicy(this.policy, settings);
    let summarized = step;
    if (isUnchanged(step, reading)) {
      // The key may hold something unusable, with the stable value to go over it.
      if (!reading.seen.rolloutId && !(await this.store(step, reading))) return undefined;
    } else if (this.holder && !this.request.edit.requiresReaders) {
      summarized = await this.summarized(step);
    } else {
      const proposal = new Proposal(this.access, this.holder, step);
      const checked = await this.check(proposal, reading).finally(() => proposal.close());
      if (!checked) return undefined;
      summarized = await this.summarized(step, checked);
    }
    const starting = startRollout(this.access, { step: summarized, reading, policy, timeoutMs, ...this.authorship });
    return { rollout: await starting.catch(ifInDoubt) };
  }

  private async store(step: Step, reading: Reading): Promise<Stored | undefined> {
    const ticket = this.request.force ? undefined : this.ticket;
    const ask = { kind: 'report' as const, ...this.inquiry.start() };
    const version = {
      ...step.version,
      revision: withEndsFixed(step.version.revision, this.access.services.clock.now()),
    };
    const onDoubt = (): void => void (this.hasLostReply = true);
    const stored = await store(this.access, { ...step, version, ticket, ask }, reading, { by: this.by, onDoubt });
    this.hasMetOthers ||= !stored;
    return stored;
  }

  private async summarized(step: Step, votes?: Vote[]): Promise<Step> {
    const { revision, content } = step.version;
    if (revision.deleted) return step;
    const given = votes
      ? votes.find(({ summary }) => summary)?.summary
      : await this.holder?.voter.summaryOf(step.version);
    const summary =
      changedOverrides(step) ??
      given ??
      (this.holder ? undefined : changedMembers(this.access.format, step.base, content));
    return summary === undefined ? step : { ...step, version: { revision: { ...revision, summary }, content } };
  }

  /** Without a turn it has none, and gives way to any writer that has. */
  private get ticket(): string {
    return this.turn?.ticket ?? '';
  }

  private get authorship(): Authorship {
    const { reason, approvedBy } = this.request;
    return { by: this.by, ...(reason && { reason }), ...(approvedBy && { approvedBy }) };
  }

  /** It belongs to the document, so every writer follows the strictest. */
  private get policy(): RolloutPolicy | undefined {
    return strictestOf([this.holder?.entry.policy, ...this.holders.map(({ policy }) => policy)], this.holders.length);
  }

  /** A rollback and a deletion are never rolled out. */
  private get isUnderPolicy(): boolean {
    const { force, immediate, edit } = this.request;
    return !force && !immediate && !edit.notes && this.policy !== undefined;
  }

  /** An operator must not cut a history that the holders would keep. If none of them says, it cuts nothing. */
  private get historyLimits(): HistoryLimits | undefined {
    const most = (name: keyof HistoryLimits): number =>
      Math.max(0, ...this.holders.map(({ history }) => history?.[name] ?? 0)) || Number.MAX_SAFE_INTEGER;
    return this.holder ? undefined : { historyRevisions: most('historyRevisions'), historyBytes: most('historyBytes') };
  }
}
