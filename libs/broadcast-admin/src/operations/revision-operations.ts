import type { DocumentReport, HistoryEntry, Rollout, RolloutStatus, StoredDocument } from 'nestjs-redis-broadcast';
import type { RevisionsApi, WaitOptions } from '../contract/api.js';
import { refusal } from '../contract/problem.js';
import { withProblems } from './problems.js';

/** The history and the rollouts of one document. */
export class RevisionOperations<
  Document extends Pick<StoredDocument<unknown>, 'history' | 'refresh' | 'rolloutStatus' | 'currentRollout'>,
> implements RevisionsApi {
  constructor(
    private readonly open: () => Document | Promise<Document>,
    /** The caller, as the history names them. */
    protected readonly by?: string,
  ) {}

  revisions(): Promise<HistoryEntry[]> {
    return this.withDocument((document) => document.history());
  }

  refresh({ timeoutMs }: WaitOptions = {}): Promise<DocumentReport> {
    return this.withDocument((document) => document.refresh({ timeoutMs }));
  }

  rollout(): Promise<RolloutStatus> {
    return this.withDocument(async (document) => {
      const status = await document.rolloutStatus();
      if (!status) throw refusal(404, 'There has been no rollout.');
      return status;
    });
  }

  promote({ id }: { id?: string } = {}): Promise<RolloutStatus> {
    return this.steer(id, (rollout) => rollout.promote());
  }

  abort({ id, reason }: { id?: string; reason?: string } = {}): Promise<RolloutStatus> {
    const who = this.by === undefined ? 'Aborted by hand' : `Aborted by ${this.by}`;
    return this.steer(id, (rollout) => rollout.abort(reason ? `${who}: ${reason}` : `${who}.`));
  }

  protected withDocument<Result>(work: (document: Document) => Promise<Result>): Promise<Result> {
    return withProblems(async () => work(await this.open()));
  }

  private steer(id: string | undefined, act: (rollout: Rollout) => Promise<RolloutStatus>): Promise<RolloutStatus> {
    return this.withDocument(async (document) => {
      const rollout = await document.currentRollout();
      if (!rollout) throw refusal(409, 'No rollout is under way.');
      if (id !== undefined && id !== rollout.id) throw refusal(409, `Rollout ${id} has ended, and another has begun.`);
      return act(rollout);
    });
  }
}
