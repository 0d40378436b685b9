import { Injectable } from '@nestjs/common';
import type { DocumentReport, Rollout, RolloutStatus, StoredDocument } from 'nestjs-redis-broadcast';
import { distinctUntilChanged } from 'rxjs';
import { type ChangeOptions, hasEnded, isRollout, type RevisionsApi } from '#admin/contract/api.js';
import { carryOut, type Write } from '#admin/operations/changes.js';
import { RevisionOperations } from '#admin/operations/revision-operations.js';
import { EventLog } from '../logging/event-log.js';
import { Refusal } from '../route-files/refusal.js';
import { RouteStore } from '../route-store/route-store.js';
import { ServiceDirectory } from '../services/service-directory.js';
import { InjectSettings, type Settings } from '../settings/settings.js';

export const DOCUMENT_NAMES = ['routes', 'services'] as const;
export type DocumentName = (typeof DOCUMENT_NAMES)[number];

export type GatewayRollout = RolloutStatus & { document: DocumentName };

/** How a change is to be made, and by whom. */
export type StagingOptions = ChangeOptions & { by?: string };

/** The answer to a change: the fleet's report, or the rollout that has begun. */
export type Changed = DocumentReport | { rollout: GatewayRollout };

const isUnderWay = (status: RolloutStatus): boolean => !hasEnded(status);

const describe = (document: DocumentName, status: RolloutStatus): GatewayRollout => ({ ...status, document });

/** Starts, finds and steers the rollouts of the gateway's two documents. */
@Injectable()
export class Rollouts {
  private readonly documents: Record<DocumentName, StoredDocument<unknown>>;

  constructor(
    routes: RouteStore,
    services: ServiceDirectory,
    @InjectSettings() private readonly settings: Settings,
    private readonly log: EventLog,
  ) {
    this.documents = { routes: routes.document, services: services.document };
  }

  /** Stores a value or an edit at once, or begins its rollout if the options or the policy call for one. */
  async change(name: DocumentName, write: Write<unknown>, options: StagingOptions): Promise<Changed> {
    const result = await carryOut(this.documents[name], write, options, {
      hasPolicy: this.settings.rollout !== undefined,
      onRollout: (rollout) => this.watch(name, rollout),
    });
    return isRollout(result) ? { rollout: describe(name, result.rollout) } : result;
  }

  /** The one that is under way, or else the last. */
  async status(name?: DocumentName): Promise<GatewayRollout> {
    const all = (await this.statuses(name)).sort((a, b) => b.at.localeCompare(a.at));
    const status = all.find(isUnderWay) ?? all[0];
    if (!status) throw new Refusal('not-found', 'There has been no rollout.');
    return status;
  }

  /** Promotes or aborts the one that is under way, and gives its end. */
  async steer(
    name: DocumentName | undefined,
    by: string,
    act: (api: RevisionsApi) => Promise<RolloutStatus>,
  ): Promise<GatewayRollout> {
    const [status, other] = (await this.statuses(name)).filter(isUnderWay);
    if (other) throw new Refusal('conflict', 'Both the routes and the services have a rollout. Name the document.');
    if (!status) throw new Refusal('conflict', 'No rollout is under way.');
    return describe(status.document, await act(new RevisionOperations(() => this.documents[status.document], by)));
  }

  /** Logs each step of a rollout that this instance has begun. */
  watch(name: DocumentName, rollout: Rollout): void {
    rollout.status$
      .pipe(distinctUntilChanged((a, b) => a.state === b.state && a.stage === b.stage))
      .subscribe((status) => this.note(describe(name, status)));
  }

  private note(status: GatewayRollout): void {
    const { id: rollout, document, state, stage, by, summary: change, canaries, samples, instances } = status;
    // The reason quotes the instances' errors, and those may quote a secret in a route.
    const failed = instances
      .filter(({ status: result, errors }) => result !== 'silent' && errors?.length)
      .map(({ id }) => id);
    const reason =
      status.reason && failed.length > 0 ? `It failed on ${failed.join(', ')}. GET /rollout says why.` : status.reason;
    const fields = { rollout, document, stage, by, change, canaries, samples, reason };
    this.log[state === 'aborted' ? 'warn' : 'info'](fields, `Rollout ${state}`);
  }

  private async statuses(only?: DocumentName): Promise<GatewayRollout[]> {
    const reads = (only ? [only] : DOCUMENT_NAMES).map(async (name) => {
      const status = await this.documents[name].rolloutStatus();
      return status ? [describe(name, status)] : [];
    });
    return (await Promise.all(reads)).flat();
  }
}
