import { warnOf } from '../../common/contain.js';
import { currentTrace } from '../../common/tracing.js';
import { silenceMsOf } from '../../settings/options.js';
import type { HolderRecord } from '../../stores/document-store.js';
import { layeringOf } from '../../stores/revision.js';
import { sizeOfSplices, type Splice } from '../../stores/splice.js';
import type { Holder } from '../holder/holder.js';
import type { DocumentAccess } from '../peers/access.js';
import { isOlder, type Peer } from '../peers/directory.js';
import { inquire, Inquiry, type Limits } from '../peers/inquiry.js';
import { patienceMsOf } from '../peers/peers.js';
import { afterTrials, ANY_VALUE, firstsAmong, mustAsk, refusalsAmong } from '../peers/votes.js';
import type { Verdict, Vote } from '../peers/votes.js';
import { LARGEST_NOTICE_BYTES, splicesOf, type Step } from '../record/commit.js';
import type { ProposalAsk, Proposed } from '../record/notice.js';

export const NOT_ASKED = 'Not checked: it runs an older release.';
/** A proposal in Redis outlasts a schema, a `check` and an `apply`, in case its writer dies before it can drop it. */
const KEPT_HANDLERS = 4;
const MOST_ADDRESSED = 16;
const NO_SIGN: Verdict = { is: 'none', errors: ['Not checked: it gave no sign.'] };
const LEFT: Verdict = { is: 'none', errors: ['Not tried: it has left.'] };
const DIED: Verdict = { is: 'no', errors: ['It stopped answering while it tried the value: dead, hung or cut off.'] };

/** A value on its way to being stored, and what the holders say of it. */
export class Proposal {
  private readonly proposed: Proposed;
  private readonly trace = currentTrace();
  /** Those that may have the value applied. */
  private firsts: Vote[] = [];
  /** The change as it travels. Nothing if it is too large for that, and is in Redis. */
  private sending?: Promise<readonly Splice[] | undefined>;

  /** `holder` is the writer, if it holds the document. */
  constructor(
    private readonly access: DocumentAccess,
    private readonly holder: Holder<unknown> | undefined,
    private readonly step: Step,
  ) {
    const { id, number, hash, by, deleted, ancestors } = step.version.revision;
    this.proposed = { id, number, hash, by, deleted, parentId: ancestors[0], ...layeringOf(step.version.revision) };
  }

  /** The schema and `check` of each holder whose verdict the writer cannot know. */
  async check(holders: readonly HolderRecord[]): Promise<Vote[]> {
    const { holder } = this;
    const own = await this.ownVote();
    if (own?.is === 'no' && !own.isFailing) return [own];
    const others = holders.filter(({ processId }) => processId !== own?.processId);
    // After a deletion or with overrides, each holder has a value of its own.
    const isSameForAll = !this.proposed.deleted && !this.proposed.overrides && !this.step.seen.stored?.overrides;
    const isSpokenFor = (other: HolderRecord): boolean =>
      holder !== undefined && own?.is === 'yes' && isSameForAll && !mustAsk(other, holder.entry, own);
    const spokenFor = others.filter(isSpokenFor);
    const taking = spokenFor.filter(({ verdictId, applies }) => verdictId === ANY_VALUE && !applies);
    const exceptKinds = [...new Set(spokenFor.flatMap(({ kind }) => kind ?? []))];
    const votes = await this.checkOn(
      others.filter((other) => !isSpokenFor(other)),
      { exceptKinds },
    );
    return [...(own ? [own] : []), ...taking.map((other): Vote => ({ ...other, is: 'yes' })), ...votes];
  }

  /** For a dry run: the word of every holder. */
  async checkOnAll(holders: readonly HolderRecord[], timeoutMs?: number): Promise<Vote[]> {
    const own = this.holder?.entry.processId;
    const others = holders.filter(({ processId }) => processId !== own);
    const deadline = timeoutMs === undefined ? undefined : performance.now() + timeoutMs;
    const [ownVote, votes] = await Promise.all([this.ownVote(), this.checkOn(others, {}, deadline)]);
    return ownVote ? [ownVote, ...votes] : votes;
  }

  /**
   * Has one holder of each app apply the value. Gives nothing if one of them could not, because things have moved on.
   * `interrupted` are the firsts of an earlier attempt that may have been hanging on it: no other takes their place.
   */
  async try(
    votes: Vote[],
    summary: string | undefined,
    ticket: string,
    interrupted: Map<string, Vote>,
  ): Promise<Vote[] | undefined> {
    const { settings } = this.access.services;
    const isWilling = ({ processId }: Vote): boolean =>
      votes.some((vote) => vote.processId === processId && vote.is === 'yes');
    const gone = [...interrupted.values()].filter((first) => !isWilling(first));
    if (gone.length > 0) return gone.map((first) => ({ ...first, ...DIED }));
    this.firsts = firstsAmong(votes, settings.processId).map((first) => interrupted.get(first.app) ?? first);
    if (this.firsts.length === 0) return votes;
    const proposed = { ...this.proposed, summary };
    const limits = { patienceMs: silenceMsOf(settings.timing), awaitsSilent: true };
    // If Redis loses the queue, two writers may each hold their own trial open while they wait for the other's.
    const ownTicket = this.firsts.length > 1 ? ticket : undefined;
    const trials = await this.askFirsts(
      (holder) => holder.voter.try(proposed, this.step.version.content, this.trace, ownTicket),
      (others) => this.ask({ kind: 'try', proposed, ticket }, others, limits, DIED),
    );
    for (const trial of trials) {
      if (trial.wasInterrupted) interrupted.set(trial.app, trial);
      else if (trial.is !== 'none') interrupted.delete(trial.app);
    }
    this.firsts = trials.filter(({ is }) => is === 'yes');
    const all = afterTrials(votes, trials);
    return trials.some(({ is }) => is === 'none') && refusalsAmong(all).every(({ isFailing }) => isFailing)
      ? undefined
      : all;
  }

  /** Takes the firsts back to the value that they had. Gives those that could not go back. Never rejects. */
  async withdraw(): Promise<Vote[]> {
    const { key, services } = this.access;
    const { proposed } = this;
    const limits = { patienceMs: patienceMsOf(services.settings.timing) };
    const lost: Verdict = { is: 'no', errors: ['It applied the value, and has not said that it has gone back.'] };
    // One that is not reached goes back by itself when the turn ends.
    const votes = await this.askFirsts(
      (holder) => holder.voter.withdraw(proposed.id),
      (others) =>
        services.connection.connected
          ? this.ask({ kind: 'withdraw', proposed }, others, limits, lost)
          : Promise.resolve([]),
    ).catch(warnOf(`Withdrawing a value of "${key}"`));
    this.firsts = [];
    return votes?.filter(({ is }) => is === 'no') ?? [];
  }

  /** It expires anyway. */
  async close(): Promise<void> {
    const { key, services } = this.access;
    const isInRedis = this.sending && (await this.sending.catch(() => [])) === undefined;
    if (isInRedis) await services.documents.dropProposal(key, this.proposed.id).catch(warnOf(`Tidying up "${key}"`));
  }

  private async ownVote(): Promise<Vote | undefined> {
    const { holder, proposed, step } = this;
    return (
      holder && { ...holder.entry, ...(await holder.voter.check(proposed, step.version.content, { isOwn: true })) }
    );
  }

  private async checkOn(
    holders: HolderRecord[],
    ask: Pick<ProposalAsk, 'exceptKinds'>,
    deadline?: number,
  ): Promise<Vote[]> {
    const limits = { deadline, patienceMs: patienceMsOf(this.access.services.settings.timing) };
    const asked = holders.filter((holder) => !isOlder(holder));
    const votes = await this.ask({ ...ask, kind: 'check', proposed: this.proposed }, asked, limits, NO_SIGN);
    return [...votes, ...holders.filter(isOlder).map((older): Vote => ({ ...older, is: 'none', errors: [NOT_ASKED] }))];
  }

  private async askFirsts(
    own: (holder: Holder<unknown>) => Promise<Verdict>,
    others: (firsts: Vote[]) => Promise<Vote[]>,
  ): Promise<Vote[]> {
    const { holder, firsts } = this;
    const self = firsts.find(({ processId }) => processId === holder?.entry.processId);
    const owning = holder && self ? own(holder).then((verdict) => [voteOf(self, verdict)]) : [];
    return (await Promise.all([owning, others(firsts.filter((first) => first !== self))])).flat();
  }

  /** `silence` is the verdict of one that gives no answer. One that has left without the value has not refused. */
  private async ask(
    ask: Omit<ProposalAsk, 'id' | 'replyTo'>,
    holders: Peer[],
    limits: Limits,
    silence: Verdict,
  ): Promise<Vote[]> {
    if (holders.length === 0) return [];
    const { key, services } = this.access;
    const splices = ask.kind === 'withdraw' ? undefined : await (this.sending ??= this.send());
    const inquiry = new Inquiry(key, services, (address) => ({
      proposal: { ...ask, ...address },
      splices,
      trace: this.trace,
    }));
    const lines = await inquire(inquiry, async () => {
      // To name a whole fleet to each of its members would cost the square of its size.
      const isToFew = ask.kind !== 'check' || holders.length <= MOST_ADDRESSED;
      await inquiry.ask(isToFew ? holders.map(({ processId }) => processId) : undefined);
      return inquiry.gather(holders, limits);
    });
    return holders.flatMap((holder) => {
      const line = lines.get(holder.processId);
      // The value may have been hanging a first that had begun, so no other instance takes its place.
      const hasBegun = ask.kind === 'try' && inquiry.hasBegun(holder.processId);
      if (!line) return ask.kind === 'try' ? voteOf(holder, hasBegun ? DIED : LEFT) : [];
      const verdict = (line.result as Verdict | undefined) ?? silence;
      return {
        ...voteOf(holder, verdict),
        ms: line.ms,
        ...(hasBegun && verdict.is === 'none' && { wasInterrupted: true }),
      };
    });
  }

  private async send(): Promise<readonly Splice[] | undefined> {
    const { key, services } = this.access;
    const { handlerMs } = services.settings.timing;
    const { bytes } = this.step.version.content;
    if (this.proposed.deleted) return [];
    const splices = splicesOf(this.step) ?? [{ at: 0, length: 0, bytes: bytes.toBuffer() }];
    const hasBase = this.step.base !== undefined || this.proposed.parentId === undefined;
    if (hasBase && sizeOfSplices(splices) <= LARGEST_NOTICE_BYTES) return splices;
    await services.connection.retry(() =>
      services.documents.saveProposal(key, this.proposed.id, bytes, KEPT_HANDLERS * handlerMs),
    );
    return undefined;
  }
}

const voteOf = ({ processId, app, id, format }: Peer, verdict: Verdict): Vote => ({
  processId,
  app,
  id,
  format,
  ...verdict,
});
