import type { AdminClient, Call, ChangeOptions, Holder, RevisionOptions, RevisionsApi } from '#admin';
import type { Explanation, TrialRequest } from '../../proxy/index.js';
import type { GatewayRollout } from '../../rollouts/document-names.js';
import type { RouteDiff } from '../../route-store/route-diff.js';
import type { WrittenSettings } from '../../routing/index.js';
import type { GatewayStatus } from '../fleet.controller.js';
import type { Changed, RevisionDetail, RoutePreview } from '../named-documents.js';
import type { FileToRead, ReadFile } from '../route-file.controller.js';
import type { RouteList } from '../routes.controller.js';
import type { Discovered } from '../settings.controller.js';

/** A change to the route table, which can be previewed and then made. */
export interface RouteChange extends Pick<Call, 'body' | 'query'> {
  method: 'PUT' | 'DELETE' | 'POST';
  /** The segments of the URL, not yet encoded. */
  path: string[];
}

export const rollbackTo = (revision: string): RouteChange => ({
  method: 'POST',
  path: ['revisions', revision, 'rollback'],
});

export const isEmptyDiff = ({ added, changed, removed, reordered, settings }: RouteDiff): boolean =>
  added.length + changed.length + removed.length === 0 && !reordered && !settings;

/** The table as a file that can be applied again. */
export function fileOf({
  routes,
  defaultFilters,
  cors,
  timeouts,
  discovery,
}: RouteList): { routes: unknown[] } & WrittenSettings {
  const settings = Object.entries({ defaultFilters, cors, timeouts, discovery });
  return { routes, ...Object.fromEntries(settings.filter(([, value]) => value !== undefined)) };
}

export const formatOfFile = (name: string): 'properties' | 'yaml' =>
  /\.properties$/i.test(name) ? 'properties' : 'yaml';

/** The calls that the gateway adds to those of the admin API. The command line and the console both use it. */
export class GatewayClient {
  private readonly connection: AdminClient['connection'];

  /** `admin` has the calls that any admin API has. */
  constructor(readonly admin: AdminClient) {
    this.connection = admin.connection;
  }

  /** The history of the routes, and the rollouts of one document or of whichever has one. */
  revisions(document?: string): RevisionsApi<GatewayRollout> {
    return this.admin.revisionsAtRoot<GatewayRollout>({ document });
  }

  status(call?: Call): Promise<GatewayStatus> {
    return this.connection.call('GET', ['status'], call);
  }

  async instances(call?: Call): Promise<Holder[]> {
    return (await this.connection.call<{ instances: Holder[] }>('GET', ['instances'], call)).instances;
  }

  routes(): Promise<{ answer: RouteList; revisionId: string }> {
    return this.connection.callForRevision('GET', ['routes']);
  }

  route(id: string): Promise<{ answer: unknown; revisionId: string }> {
    return this.connection.callForRevision('GET', ['routes', id]);
  }

  settings(): Promise<{ answer: WrittenSettings; revisionId: string }> {
    return this.connection.callForRevision('GET', ['settings']);
  }

  discovery(): Promise<Discovered> {
    return this.connection.call('GET', ['discovery']);
  }

  readFile(body: FileToRead): Promise<ReadFile> {
    return this.connection.call('POST', ['read-file'], { body });
  }

  revision(revision: string, options?: RevisionOptions): Promise<RevisionDetail> {
    return this.connection.call('GET', ['revisions', revision], options);
  }

  match(body: TrialRequest): Promise<Explanation> {
    return this.connection.call('POST', ['match'], { body });
  }

  preview({ method, path, ...call }: RouteChange, options?: ChangeOptions): Promise<RoutePreview> {
    return this.connection.call(method, path, { ...call, ...options, dryRun: true });
  }

  change({ method, path, ...call }: RouteChange, options: ChangeOptions): Promise<Changed> {
    return this.connection.call(method, path, { ...call, ...options });
  }
}
