// The one client of the admin API. It runs wherever a `Transport` does: in Node and in the browser.
import type { DocumentReport, FleetReport, HistoryEntry, InstanceValue } from 'nestjs-redis-broadcast';
import type { RolloutStatus, Stage } from 'nestjs-redis-broadcast';
import type * as Api from './api.js';
import { AdminError, type Problem } from './problem.js';

/** A header on every answer, by which a client tells the admin API from whatever else may be at an address. */
export const ADMIN_MARK = 'x-gateway-admin';

/** How long a server may take to answer, on top of the time that it waits for the fleet. */
const RESPONSE_MS = 30_000;
/** A change also waits for other writers, and for a holder of each app to try it. */
const CHANGE_MS = 120_000;

export interface TransportRequest {
  method: string;
  /** Encoded, with its query, and relative to the API's root. */
  path: string;
  headers: Record<string, string>;
  body?: string | Blob;
  timeoutMs: number;
}

/** Adds the credentials and sends. Rejects, with words for a person, unless it is the admin API that answers. */
export type Transport = (request: TransportRequest) => Promise<{ status: number; etag?: string; text: string }>;

export interface Call extends Api.ChangeOptions, Api.RevisionOptions {
  /** Sent as JSON; a `Blob` is sent as it is, for the server to read as YAML. */
  body?: unknown;
  dryRun?: boolean;
  /** Further members of the query. */
  query?: Record<string, string | number | boolean | undefined>;
  /** It may change a document, although it names no revision. */
  mayChange?: boolean;
  /** How long to wait for the answer, where that should be short. */
  responseMs?: number;
}

/** Makes calls, and turns their problems into errors. */
export class Connection {
  constructor(
    private readonly transport: Transport,
    private readonly changedBy?: string,
  ) {}

  async call<Answer>(method: string, path: string[], call?: Call): Promise<Answer> {
    return (await this.callForRevision<Answer>(method, path, call)).answer;
  }

  /** Also gives the id in the answer's `ETag`. */
  async callForRevision<Answer>(
    method: string,
    path: string[],
    {
      body,
      ifRevisionId,
      query,
      mayChange = false,
      responseMs = method === 'GET' ? RESPONSE_MS : CHANGE_MS,
      ...options
    }: Call = {},
  ): Promise<{ answer: Answer; revisionId: string }> {
    const isFile = body instanceof Blob;
    const { status, etag, text } = await this.transport({
      method,
      path: path.map(encodeURIComponent).join('/') + queryStringOf({ ...options, ...query }),
      headers: {
        ...(this.changedBy && { 'x-changed-by': encodeURIComponent(this.changedBy) }),
        ...(body !== undefined && { 'content-type': isFile ? 'application/yaml' : 'application/json' }),
        ...(ifRevisionId !== undefined && { 'if-match': `"${ifRevisionId}"` }),
      },
      body: isFile ? body : JSON.stringify(body),
      // The holders are waited for twice: to check, and to apply.
      timeoutMs: responseMs + 2 * (options.timeoutMs ?? 0),
    }).catch((error: Error) => {
      if (error instanceof AdminError) throw error;
      const inDoubt = (mayChange || ifRevisionId !== undefined) && !options.dryRun;
      throw new AdminError({ status: 0, detail: error.message, inDoubt });
    });
    const answer: unknown = text ? JSON.parse(text) : undefined;
    if (status >= 400) throw new AdminError({ detail: `HTTP ${status}`, ...(answer as Partial<Problem>), status });
    return { answer: answer as Answer, revisionId: /"(.*)"/.exec(etag ?? '')?.[1] ?? '' };
  }
}

function queryStringOf(options: Record<string, string | number | boolean | readonly Stage[] | undefined>): string {
  const given = Object.entries(options).filter(([, value]) => value !== undefined);
  const query = new URLSearchParams(given.map(([name, value]): [string, string] => [name, String(value)]));
  return given.length > 0 ? `?${query.toString()}` : '';
}

/** The history and the rollouts of whatever is at `base`. */
class RevisionsClient<Rollout = RolloutStatus> implements Api.RevisionsApi<Rollout> {
  constructor(
    private readonly connection: Connection,
    private readonly base: string[],
    /** Added to each call about a rollout. */
    private readonly rolloutQuery: Call['query'] = {},
  ) {}

  async revisions(): Promise<HistoryEntry[]> {
    return (await this.call<{ revisions: HistoryEntry[] }>('GET', ['revisions'])).revisions;
  }

  refresh(options?: Api.WaitOptions): Promise<DocumentReport> {
    return this.call('POST', ['refresh'], options);
  }

  rollout(): Promise<Rollout> {
    return this.call('GET', ['rollout'], { query: this.rolloutQuery });
  }

  promote(request = {}): Promise<Rollout> {
    return this.call('POST', ['rollout', 'promote'], { query: { ...this.rolloutQuery, ...request }, mayChange: true });
  }

  abort(request = {}): Promise<Rollout> {
    return this.call('POST', ['rollout', 'abort'], { query: { ...this.rolloutQuery, ...request }, mayChange: true });
  }

  protected call<Answer>(method: string, path: string[], call?: Call): Promise<Answer> {
    return this.connection.call(method, [...this.base, ...path], call);
  }
}

class DocumentClient extends RevisionsClient implements Api.DocumentApi {
  read(): Promise<Api.DocumentValue> {
    return this.call('GET', []);
  }

  valueOn(as: string, { explain }: { explain?: string } = {}): Promise<InstanceValue> {
    return this.call('GET', [], { query: { as, explain } });
  }

  overrides(): Promise<Api.DocumentOverrides> {
    return this.call('GET', ['overrides']);
  }

  describe(): Promise<Api.DocumentDescription> {
    return this.call('GET', ['description']);
  }

  standing(): Promise<Api.DocumentStanding> {
    return this.call('GET', ['standing']);
  }

  revision(revision: string, options?: Api.RevisionOptions): Promise<Api.Revision> {
    return this.call('GET', ['revisions', revision], options);
  }

  preview(change: Api.Change, options?: Api.ChangeOptions): Promise<Api.Preview> {
    return this.send(change, { ...options, dryRun: true });
  }

  change(change: Api.Change, options: Api.ChangeOptions = {}): Promise<Api.ChangeResult> {
    return this.send(change, options);
  }

  private send<Answer>(change: Api.Change, call: Call): Promise<Answer> {
    switch (change.kind) {
      case 'set':
        return this.call('PUT', [], { ...call, body: change.value });
      case 'patch':
        return this.call('PATCH', [], { ...call, body: change.patch });
      case 'rollback':
        return this.call('POST', ['revisions', change.revision, 'rollback'], call);
      case 'delete':
        return this.call('DELETE', [], call);
      case 'override':
        return this.call('POST', ['overrides'], { ...call, body: change.override });
      case 'removeOverride':
        return this.call('DELETE', ['overrides', change.id], call);
      case 'unset':
        return this.call('POST', ['unset'], { ...call, body: { paths: change.paths } });
    }
  }
}

class RequestsClient implements Api.RequestsApi {
  constructor(private readonly connection: Connection) {}

  async list(query: { key?: string } = {}): Promise<Api.ChangeRequest[]> {
    return (await this.connection.call<{ requests: Api.ChangeRequest[] }>('GET', ['requests'], { query })).requests;
  }

  get(id: string): Promise<Api.ChangeRequest> {
    return this.connection.call('GET', ['requests', id]);
  }

  preview(id: string, options?: Api.WaitOptions): Promise<Api.Preview> {
    return this.connection.call('POST', ['requests', id, 'approve'], { ...options, dryRun: true });
  }

  approve(id: string, options?: Api.WaitOptions & { reason?: string }): Promise<Api.MadeChange> {
    return this.connection.call('POST', ['requests', id, 'approve'], { ...options, mayChange: true });
  }

  reject(id: string, options?: { reason?: string }): Promise<Api.ChangeRequest> {
    return this.connection.call('POST', ['requests', id, 'reject'], options);
  }
}

export class AdminClient implements Api.AdminApi {
  readonly requests: Api.RequestsApi;

  constructor(readonly connection: Connection) {
    this.requests = new RequestsClient(connection);
  }

  async webhooks(): Promise<Api.WebhookStatus[]> {
    return (await this.connection.call<{ webhooks: Api.WebhookStatus[] }>('GET', ['webhooks'])).webhooks;
  }

  events({ keys, since, after, limit, newestFirst }: Api.EventsQuery = {}): Promise<Api.EventsPage> {
    const query = { keys: keys?.join(','), since, after, limit, newestFirst };
    return this.connection.call('GET', ['events'], { query });
  }

  /** For a server that has the calls about one document at its root. `rolloutQuery` says whose rollout is meant. */
  revisionsAtRoot<Rollout>(rolloutQuery: Call['query']): Api.RevisionsApi<Rollout> {
    return new RevisionsClient<Rollout>(this.connection, [], rolloutQuery);
  }

  async documents(): Promise<Api.DocumentSummary[]> {
    return (await this.connection.call<{ documents: Api.DocumentSummary[] }>('GET', ['documents'])).documents;
  }

  document(key: string): Api.DocumentApi {
    return new DocumentClient(this.connection, ['documents', key]);
  }

  async instances(): Promise<Api.Instance[]> {
    return (await this.connection.call<{ instances: Api.Instance[] }>('GET', ['instances'])).instances;
  }

  async dismiss(id: string): Promise<void> {
    await this.connection.call('DELETE', ['instances', id]);
  }

  publish(name: string, body: unknown, { to, timeoutMs }: Api.BroadcastOptions = {}): Promise<FleetReport> {
    return this.connection.call('POST', ['broadcasts', name], { body, timeoutMs, query: { to } });
  }
}
