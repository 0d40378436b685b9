import { BroadcastError, messageOf } from '../../common/errors.js';
import { SerialTasks } from '../../common/serial-tasks.js';
import { fleetReport } from '../../fleet/report.js';
import { unavailable, withFate } from '../../stores/failures.js';
import { INITIAL_ID, nextRevision } from '../../stores/revision.js';
import type { Holder } from '../holder/holder.js';
import type { DocumentAccess } from '../peers/access.js';
import { asReportOfChange } from '../peers/standing.js';
import type { Vote } from '../peers/votes.js';
import { Trial } from '../replica/trial.js';
import type { Rollout } from '../rollout/types.js';
import type { DocumentReport } from '../types.js';
import { Change, type ChangeRequest, type Made } from './change.js';
import { checkAuthorship } from './conditions.js';
import { type ContentEdit, draftOf } from './edits.js';
import { Proposal } from './proposal.js';
import { NOTHING_STORED } from './refusal.js';
import { InDoubt } from './store.js';

/** Makes one instance's changes to a document, in the order of the calls. */
export class Writer {
  private readonly queue = new SerialTasks();
  private outage?: { at: number; error: BroadcastError };
  /** The last change met another writer. To try the next one without a turn would mostly be in vain. */
  private expectsOthers = false;

  /** `holder` is this instance, if it holds the document. */
  constructor(
    private readonly access: DocumentAccess,
    private readonly holder?: Holder<unknown>,
  ) {}

  /** Resolves with the fleet's report. Under a policy that is at the end of the rollout. */
  write(request: ChangeRequest): Promise<DocumentReport> {
    return this.run(request, (made, change) => ('rollout' in made ? this.reportOf(made.rollout) : change.report(made)));
  }

  /** Resolves once the rollout has begun. */
  rollOut(request: ChangeRequest & Required<Pick<ChangeRequest, 'rollout'>>): Promise<Rollout> {
    return this.run(request, (made) => Promise.resolve((made as { rollout: Rollout }).rollout));
  }

  /** The way of a change as far as the check, in which every holder has its say. */
  async dryRun(edit: ContentEdit, timeoutMs?: number): Promise<Vote[]> {
    const { gate, peers, services } = this.access;
    const [reading, holders] = await Promise.all([gate.read(), peers.running()]);
    const { content, splices, layering } = await draftOf(this.access, edit, { reading, holders });
    const revision = nextRevision(reading.newest, content.hash, {
      by: services.settings.address,
      ...edit.notes,
      ...layering,
    });
    const step = { seen: reading.seen, version: { revision, content }, base: reading.content, splices };
    const proposal = new Proposal(this.access, this.holder, step);
    return proposal.checkOnAll(holders, timeoutMs).finally(() => proposal.close());
  }

  private async run<T>(request: ChangeRequest, conclude: (made: Made, change: Change) => Promise<T>): Promise<T> {
    const { key } = this.access;
    if (Trial.isWithin(key)) {
      const message = `"${key}" cannot be written by its own apply while that tries a value. Write from changes$ instead.`;
      throw new BroadcastError('CONFLICT', message);
    }
    checkAuthorship(request);
    const { fixed } = request.edit;
    const change = new Change(this.access, this.holder, request);
    // A bad value is refused at once, without waiting for its turn or for Redis.
    const { newest } = this.access.reconciler.reading;
    // What a holder with defaults or overrides makes of it depends on the revision that it follows.
    const isOwnValue = !this.holder?.definition.defaults && !newest?.overrides && !request.edit.changesLayers;
    const validating = fixed && isOwnValue ? this.holder?.voter.validate({ revision: {}, content: fixed }) : undefined;
    const queuedAt = performance.now();
    const make = (): Promise<Made> => Promise.resolve(validating).then(() => this.make(change, queuedAt));
    try {
      const [made] = await Promise.all([request.force ? make() : this.queue.run(make), validating]);
      return await conclude(made, change);
    } catch (error) {
      if (error instanceof BroadcastError && error.code === 'INVALID_VALUE') change.noteRefusal(error);
      throw error;
    } finally {
      change.close();
    }
  }

  private async make(change: Change, queuedAt: number): Promise<Made> {
    const { outage, expectsOthers } = this;
    // The writes that queued behind one that Redis never took would each wait in vain, one after the other.
    if (outage && outage.at > queuedAt) throw this.withFate(outage.error, false);
    try {
      return await change.make({ expectsOthers });
    } catch (error) {
      if (!(error instanceof BroadcastError) || !error.code.startsWith('REDIS_')) {
        if (!change.isInDoubt) throw error;
        // A refusal holds for the repeat only.
        const cause = messageOf(error).replace(` ${NOTHING_STORED}`, '');
        throw this.withFate(unavailable(`a reply was lost, and the repeat failed. ${cause}`), true);
      }
      if (error.code === 'REDIS_UNAVAILABLE') this.outage = { at: performance.now(), error };
      throw this.withFate(error, error instanceof InDoubt || change.isInDoubt);
    } finally {
      this.expectsOthers = change.wasContended;
    }
  }

  private withFate({ code, message }: BroadcastError, inDoubt: boolean): BroadcastError {
    return withFate(new BroadcastError(code, message, { inDoubt }), `The write to "${this.access.key}"`);
  }

  private async reportOf({ done }: Rollout): Promise<DocumentReport> {
    const { key, reconciler, services } = this.access;
    const rollout = await done;
    const { number: revision = 0, id: revisionId = INITIAL_ID } = reconciler.reading.newest ?? {};
    const report = { ...asReportOfChange(fleetReport(rollout.instances, services.directory.lost(key))), rollout };
    if (rollout.state === 'aborted') return { revision, revisionId, ...report, converged: false };
    return rollout.stage > 0
      ? { revision: rollout.revision, revisionId: rollout.id, ...report }
      : { revision, revisionId, ...report };
  }
}
