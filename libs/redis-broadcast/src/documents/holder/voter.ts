import { warnOf } from '../../common/contain.js';
import { within } from '../../common/deadline.js';
import { BroadcastError, messageOf } from '../../common/errors.js';
import type { TraceContext } from '../../common/tracing.js';
import { abridge } from '../../fleet/report.js';
import { turnMsOf } from '../../settings/options.js';
import { type Content, NO_CONTENT } from '../content/content.js';
import type { Layered } from '../layers/own-layers.js';
import type { DocumentAccess } from '../peers/access.js';
import type { Verdict } from '../peers/votes.js';
import type { Notice, ProposalAsk, Proposed } from '../record/notice.js';
import type { Definition } from '../replica/definition.js';
import type { Replica } from '../replica/replica.js';
import { Trial } from '../replica/trial.js';
import { objectionToDelete } from './entry.js';
import { addedIn, refuseIntoDefaults, unreadPaths } from './new-override.js';

const DRAINING: Verdict = { is: 'none', errors: ['Not checked: it is shutting down.'] };
const MOVED_ON: Verdict = { is: 'none', errors: ['Not checked: it is on another revision.'] };
const NOT_CHECKED: Verdict = { is: 'none', errors: ['Not tried: it has not checked the value.'] };
const CHECKS_REMEMBERED = 64;

/** A holder's part in a change: it checks the proposed value, and may be the first to try it. */
export class Voter<Value> {
  private readonly trials = new Map<string, { trial: Trial<Value>; ticket?: string }>();
  /** The proposal of another instance that was heard of last. */
  private last?: { id: string; content: Content };
  private checkedIds: string[] = [];
  private isClosed = false;

  constructor(
    private readonly definition: Definition<Value>,
    private readonly access: DocumentAccess,
    private readonly replica: Replica<Value>,
  ) {}

  get isLeaving(): boolean {
    return this.access.services.app.draining || this.isClosed;
  }

  /** For this instance's own write, which its schema has to accept even if it is forced. */
  async validate(version: Layered): Promise<void> {
    await this.definition.validator.valueOf(this.replica.values.contentOf(version)).catch((error: BroadcastError) => {
      const line = { id: this.access.services.settings.instanceId, status: 'failed' as const, errors: [error.message] };
      throw new BroadcastError(error.code, error.message, { cause: error.cause, instances: [line] });
    });
  }

  async summaryOf(version: Layered): Promise<string | undefined> {
    const content = this.replica.values.contentOf(version);
    return this.replica.values.summaryOf({ content, value: await this.definition.validator.valueOf(content) });
  }

  /** Runs the schema and `check`. An instance that is shutting down checks only its own writes, and tries none. */
  async check(proposed: Proposed, content: Content, { isOwn = false } = {}): Promise<Verdict> {
    const { deleted } = proposed;
    const { replica, definition } = this;
    const isExcused = (): boolean => this.isLeaving && !isOwn;
    if (isExcused()) return DRAINING;
    try {
      const objection = deleted && objectionToDelete(definition);
      if (objection) throw new Error(`It ${objection}.`);
      const version = this.versionOf(proposed, content);
      const added = addedIn(replica, version, this.access.reconciler.reading.newest);
      if (added) refuseIntoDefaults(definition, version, added);
      const checked = await replica.values.check(version, true);
      const { isFailing, isBehind } = replica;
      const isLayered = checked.content !== version.content || proposed.overrides !== undefined;
      const isUnchanged = isLayered && !isBehind && replica.hasAlready(checked.content);
      const isCanary = replica.state.status.candidate !== undefined;
      return {
        is: 'yes',
        summary: deleted || isUnchanged ? undefined : replica.values.summaryOf(checked),
        applies: replica.applies && !isUnchanged && !this.isLeaving,
        unread: added && (await unreadPaths(definition, replica, version, added)),
        isFailing,
        isCanary,
        isBehind,
      };
    } catch (error) {
      return isExcused() ? DRAINING : { is: 'no', errors: abridge([messageOf(error)]), isFailing: replica.isFailing };
    }
  }

  /** Runs `apply`. If it takes the value, the app keeps that until it is stored or withdrawn, or `ticket` loses its turn. */
  async try(proposed: Proposed, content: Content, trace?: TraceContext, ticket?: string): Promise<Verdict> {
    const { key, validator } = this.definition;
    const { id, parentId, number, by, summary, deleted } = proposed;
    if (this.isLeaving) return DRAINING;
    const own = this.replica.values.contentOf(this.versionOf(proposed, content));
    const context = deleted ? { revision: 0 } : { revision: number, by, summary };
    const trial = new Trial(key, { content: own, value: await validator.valueOf(own), ...context }, parentId, trace);
    // If the withdrawal of a write's last attempt was lost, that trial would hold this one up for as long as the write has the turn.
    for (const [earlierId, earlier] of this.trials) {
      if (ticket && earlier.ticket === ticket) void this.withdraw(earlierId, 'its writer has started again');
    }
    this.trials.set(id, { trial, ticket });
    void trial.over.then(() => this.trials.get(id)?.trial === trial && this.trials.delete(id));
    if (ticket !== undefined) void this.watchWriter(id, ticket);
    const result = await this.replica.try(trial);
    if (result.is !== 'applied') trial.end();
    if (result.is === 'refused') return { is: 'no', errors: abridge(result.errors), isFailing: result.wasFailing };
    return result.is === 'applied' ? { is: 'yes' } : { ...MOVED_ON, wasInterrupted: result.is === 'interrupted' };
  }

  /** Goes back from a value on trial. `no` if that fails. With a cause, an `apply` that is still running is aborted. */
  async withdraw(id: string, cause?: string): Promise<Verdict> {
    const { trial } = this.trials.get(id) ?? {};
    const errors = trial ? await this.replica.withdraw(trial, cause) : [];
    return errors.length > 0 ? { is: 'no', errors: abridge(errors) } : { is: 'yes' };
  }

  /** Answers another instance. Rejects if Redis fails, and the writer then asks again. */
  async answer({ kind, proposed, ticket = '' }: ProposalAsk, notice: Notice): Promise<Verdict> {
    const { reconciler } = this.access;
    if (kind === 'withdraw') return this.withdraw(proposed.id, 'its writer has given it up');
    await reconciler.idle();
    const isOnParent = (): boolean => reconciler.reading.newest?.id === proposed.parentId;
    if (!isOnParent()) await reconciler.read();
    if (!isOnParent()) return MOVED_ON;
    const content = await this.contentOf(proposed, notice);
    if (kind === 'check') {
      this.checkedIds = [...this.checkedIds.slice(1 - CHECKS_REMEMBERED), proposed.id];
      return this.check(proposed, content);
    }
    // If the document was closed and opened since the check, the writer may take this instance for gone, and try another too.
    return this.checkedIds.includes(proposed.id) ? this.try(proposed, content, notice.trace, ticket) : NOT_CHECKED;
  }

  /** Takes the app back from any value on trial, and tries no more. */
  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.all([...this.trials.keys()].map((id) => this.withdraw(id)));
  }

  /** After a deletion, each holder has its own `initial`. */
  private versionOf(revision: Proposed, content: Content): Layered {
    return { revision, content: (revision.deleted && this.definition.initial?.content) || content };
  }

  private async contentOf({ id, hash, deleted }: Proposed, { splices, trace }: Notice): Promise<Content> {
    const { key, format, reconciler, services } = this.access;
    if (deleted) return NO_CONTENT;
    if (this.last?.id === id) return this.last.content;
    const { content: base = NO_CONTENT } = reconciler.reading;
    if (base.hash === hash) return base;
    const bytes = splices ? undefined : await services.documents.proposal(key, id);
    const content = splices ? format.follow(base, splices, hash) : bytes && format.contentOf(bytes, hash, base);
    if (!content) throw new Error('Redis has lost the proposed value.');
    this.last = { id, content };
    // If it is stored, it need not be fetched or parsed again.
    reconciler.expect(content, trace);
    return content;
  }

  /** A trial lasts as long as its writer has the turn, so the app goes back by itself if the writer dies. */
  private async watchWriter(id: string, ticket: string): Promise<void> {
    const { key, reconciler, services } = this.access;
    const turnMs = turnMsOf(services.settings.timing);
    let confirmedAt = performance.now();
    let isGone = false;
    while (!isGone) {
      await services.connection.pause(turnMs / 6);
      if (!this.trials.has(id) || services.connection.closed) return;
      // Neither a stalled link nor an outage may keep the app on the value.
      const looking = services.documents.queue(key, '', 0).then((turn) => turn === ticket, warnOf(`Trying "${key}"`));
      const hasTurn = await within(turnMs / 6, looking, undefined, { ref: false });
      if (hasTurn) confirmedAt = performance.now();
      isGone = hasTurn === false || performance.now() - confirmedAt > turnMs;
    }
    // It may have stored the value first.
    await within(turnMs / 6, reconciler.read().catch(warnOf(`Reading "${key}"`)), undefined, { ref: false });
    await this.withdraw(id, 'its writer has lost its turn');
  }
}
