import { Injectable } from '@nestjs/common';
import type { DocumentReport, HistoryEntry, RolloutStatus } from 'nestjs-redis-broadcast';
import {
  CallerOperations,
  type Changeable,
  type ChangeResult,
  type DocumentOperations,
  type FiledRequest,
  hasEnded,
  type HttpRequest,
  ignoreMissing,
  isRollout,
  notListed,
  type Preview,
  refusal,
  type Revised,
  type ServerChange,
  type ServerOptions,
  type Steered,
} from '#admin';
import { DOCUMENT_NAMES, type DocumentName, type GatewayRollout } from '../rollouts/document-names.js';
import { diffTables, type RouteDiff } from '../route-store/route-diff.js';
import { RouteStore } from '../route-store/route-store.js';
import { routesIn, settingsIn } from '../route-store/table-shape.js';
import { isDiscoveryOn, type WrittenSettings } from '../routing/index.js';
import { GatewayDocuments } from './gateway-documents.js';
import { RouteRules } from './route-rules.js';

/** The answer to a change: the fleet's report, the rollout that has begun, or the request that waits. */
export type Changed = DocumentReport | { rollout: GatewayRollout } | FiledRequest;

/** The answer to a dry run. `loaded` is false if this instance has no table yet. */
export interface RoutePreview extends Omit<Preview, 'diff'> {
  loaded: boolean;
  diff: RouteDiff;
  /** How many routes the table would list, and whether discovery would be on. */
  after: { routes: number; discovery: boolean };
}

/** One revision. It has no `routes` if only its diff is asked for, and no `diff` if the revision before it is no longer kept. */
export type RevisionDetail = HistoryEntry & WrittenSettings & { routes?: unknown[]; diff?: RouteDiff };

const named = (document: DocumentName, result: ChangeResult): Changed =>
  isRollout(result) ? { rollout: { ...result.rollout, document } } : result;

/** The admin's operations under the gateway's names: a diff goes by route, and a rollout says whose it is. */
@Injectable()
export class NamedDocuments {
  constructor(
    private readonly operations: CallerOperations,
    private readonly documents: GatewayDocuments,
    private readonly store: RouteStore,
    private readonly rules: RouteRules,
  ) {}

  /** For a call that is answered from what this instance holds. Refuses a caller who may not see that document. */
  checkSeen(name: DocumentName, request: HttpRequest): void {
    const key = this.documents.keys[name];
    if (!this.operations.of(request).listsDocument(key)) throw notListed(key);
  }

  /** `fileWarnings` are about the file that a change comes from. */
  routes(request: HttpRequest, fileWarnings: string[] = []): Revised {
    this.checkSeen('routes', request);
    const document = this.open('routes', request);
    return {
      checkWritable: () => {
        const { readOnlyReason } = this.store.profile;
        if (readOnlyReason !== undefined) throw refusal(409, readOnlyReason);
      },
      revisions: () => document.revisions(),
      refresh: (options) => document.refresh(options),
      change: async (change, options) => named('routes', await document.change(change, options)),
      preview: (change, options) => this.preview(document, change, options, fileWarnings),
      async revision(revision, { diffOnly }): Promise<RevisionDetail> {
        const { entry, value, parent } = await document.past(revision);
        const diff = parent && diffTables(parent.value, value);
        return diffOnly ? { ...entry, diff } : { ...settingsIn(value), ...entry, routes: routesIn(value), diff };
      },
    };
  }

  services(request: HttpRequest): Changeable {
    const document = this.open('services', request);
    return {
      change: async (change, options) => named('services', await document.change(change, options)),
      preview: (change, options) => document.preview(change, options),
    };
  }

  /** Of one document, or of whichever has a rollout. */
  rollouts(request: HttpRequest, only?: DocumentName): Steered {
    /** Those that are under way come first, and then the latest. */
    const statuses = async (): Promise<GatewayRollout[]> => {
      const reads = (only ? [only] : DOCUMENT_NAMES).map(async (document) => {
        const status = await this.open(document, request).rollout().catch(ignoreMissing);
        return status ? [{ ...status, document }] : [];
      });
      const all = (await Promise.all(reads)).flat();
      return all.sort((a, b) => Number(hasEnded(a)) - Number(hasEnded(b)) || b.at.localeCompare(a.at));
    };
    const steer = async (act: (document: DocumentOperations) => Promise<RolloutStatus>): Promise<GatewayRollout> => {
      const [first, other] = (await statuses()).filter((status) => !hasEnded(status));
      if (other) throw refusal(409, 'Both the routes and the services have a rollout. Name the document.');
      const document = first?.document ?? only ?? 'routes';
      return { ...(await act(this.open(document, request))), document };
    };
    return {
      async rollout() {
        const [status] = await statuses();
        if (!status) throw refusal(404, 'There has been no rollout.');
        return status;
      },
      promote: (query) => steer((document) => document.promote(query)),
      abort: (query) => steer((document) => document.abort(query)),
    };
  }

  private async preview(
    document: DocumentOperations,
    change: ServerChange,
    options: ServerOptions,
    fileWarnings: string[],
  ): Promise<RoutePreview> {
    const rehearsal = await document.rehearse(change, options);
    const { revision, revisionId, before, after, instances, needsApproval } = rehearsal;
    const diff = diffTables(this.rules.baseOf(before), after, this.store.services, this.store.context.vocabulary);
    const loaded = this.store.table !== undefined;
    const left = { routes: routesIn(after).length, discovery: isDiscoveryOn(settingsIn(after).discovery) };
    const warnings = [...fileWarnings, ...rehearsal.warnings];
    return { revision, revisionId, loaded, diff, after: left, instances, warnings, needsApproval };
  }

  private open(name: DocumentName, request: HttpRequest): DocumentOperations {
    return this.operations.of(request).document(this.documents.keys[name]);
  }
}
