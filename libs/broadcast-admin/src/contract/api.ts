// The admin API: its calls and their answers. The HTTP client and the operations behind it both have this shape.
import type {
  DocumentEvent,
  DocumentReport,
  DocumentStatus,
  EventDifference,
  EventPage,
  FleetReport,
  HistoryEntry,
  HolderDefinition,
  InstanceValue,
  Override,
  RolloutPolicy,
  RolloutStatus,
  SecretRule,
} from 'nestjs-redis-broadcast';

export type Role = 'read' | 'write';

/** Who the server takes the caller for. */
export interface Caller {
  /** For the history. */
  name?: string;
  role: Role;
  /** Globs. The caller sees and changes only these of the listed documents. Default: all. */
  documents?: readonly string[];
  /** Globs. The caller may publish only these of the listed broadcasts. Default: all, but none with `documents`. */
  broadcasts?: readonly string[];
  /** An `immediate` change with a `reason` needs no approval. */
  mayBypass?: boolean;
}

/** The revision that an answer is about. `revisionId` is what `ifRevisionId` takes. */
export interface AtRevision {
  /** 0 if nothing is stored. */
  revision: number;
  revisionId: string;
}

/** `silent`: it has missed its heartbeats. `lost`: it vanished without a goodbye. */
export type InstanceStatus = Exclude<DocumentStatus['state'], 'absent'> | 'silent' | 'lost';

/** An instance's status, where `applied` is told apart from being on an older revision or on a rollout's candidate. */
export type Standing = InstanceStatus | 'behind' | 'canary';

/** One instance's standing on one document. */
export interface Holder extends AtRevision {
  id: string;
  app?: string;
  status: InstanceStatus;
  errors: string[];
  /** Set while it is a canary: the id of the rollout. */
  candidate?: string;
}

/** A line of the list of documents. */
export interface DocumentSummary extends AtRevision {
  key: string;
  /** When and by whom it was last changed. */
  at?: string;
  by?: string;
  converged: boolean;
  /** The running instances that hold it, and how many of them have applied its newest revision. */
  holders: number;
  applied: number;
  /** How many of them run a rollout's candidate. */
  canaries: number;
  /** How many more holders have vanished without a goodbye. Nothing if none has. */
  lost?: number;
  /** How many overrides are in force or yet to start. Nothing if there are none. */
  overrides?: number;
}

export interface DocumentValue extends AtRevision {
  key: string;
  /** With its secrets masked. */
  value?: unknown;
  /** The paths of its secrets: those that its holders name, and those that are found in this value. */
  secrets: string[];
  /** For a tool that has to mask another value in the same way. */
  secretRule: SecretRule;
  /** Those that have not ended, the oldest first, with their secrets masked. Nothing if there are none. */
  overrides?: readonly Override[];
  /** Set if an older release stored the value, so that it takes no defaults until its first `unset`. */
  isWhole?: boolean;
  /** Set if the key does not hold that value. */
  problem?: string;
}

export interface DocumentOverrides extends AtRevision {
  key: string;
  /** Those that have not ended, the oldest first, with their secrets masked. */
  overrides: readonly Override[];
}

/** An override that is asked for. `from` and `until` are ISO 8601, with a zone. */
export type NewOverride = Omit<Override, 'id' | 'by' | 'at'>;

/** What the holders say of a document. */
export interface DocumentDescription {
  /** JSON Schema. */
  schema?: object;
  /** What they run on while nothing is stored, with its secrets masked. */
  initial?: unknown;
  /** If holders have defaults: the whole value on one of each such app, with its secrets masked. */
  examples?: unknown[];
  /** What each sort of holder was given, with its secrets masked. An app has several if its instances differ. */
  definitions?: HolderDefinition[];
}

/** How a document stands in the fleet. */
export interface DocumentStanding extends AtRevision {
  key: string;
  converged: boolean;
  instances: Holder[];
  readOnly: boolean;
  /** A change of it is a request, until someone else approves it. */
  needsApproval?: boolean;
  /** The paths that its holders name. */
  secrets: string[];
  secretRule: SecretRule;
  policy?: RolloutPolicy;
  /** The one that is under way, or else the last. */
  rollout?: RolloutStatus;
}

/** One revision in full. It has no `diff` if the revision before it is no longer kept. */
export type Revision = HistoryEntry & { value?: unknown; diff?: EventDifference[] };

export interface RevisionOptions {
  /** Leaves out the value, which may be far larger than the diff. */
  diffOnly?: boolean;
}

/** One process that holds a listed document or handles a listed broadcast. */
export interface Instance {
  id: string;
  app: string;
  /** The worst of its documents'. */
  status: Standing;
  errors: string[];
  documents: Record<string, { revision: number; status: Standing }>;
  broadcasts: string[];
}

export type Change =
  | { kind: 'set'; value: unknown }
  /** JSON Merge Patch. */
  | { kind: 'patch'; patch: unknown }
  | { kind: 'rollback'; revision: string }
  | { kind: 'delete' }
  | { kind: 'override'; override: NewOverride }
  | { kind: 'removeOverride'; id: string }
  /** Dotted paths, in which `\.` is a dot. */
  | { kind: 'unset'; paths: string[] };

export interface WaitOptions {
  /** How long to wait for the fleet. */
  timeoutMs?: number;
}

/** Any setting of a rollout makes the change one. */
export interface ChangeOptions extends WaitOptions, RolloutPolicy {
  ifRevisionId?: string;
  /** Why, for the history and the feed. */
  reason?: string;
  /** Skips the holders' check and trial, the rollout policy, and the queue of writers. */
  force?: boolean;
  /** Skips the document's rollout policy. */
  immediate?: boolean;
  /** Globs over `app:instanceId`. The change is refused unless each matches a running holder. */
  expect?: string[];
  /** `true` allows a field that no holder is known to read. `false` refuses it even where there is no schema to ask. */
  add?: boolean;
  /** The value is an edit of the holders' `initial`, if nothing is stored, and not all its author's own. */
  edit?: boolean;
  /** The value is a file's. It must not undo what others have changed since the last such change, unless `overwrite`. */
  apply?: boolean;
  overwrite?: boolean;
  /** No item of a list has moved, so each mask stands for the secret at its own position. It needs `ifRevisionId`. */
  inPlace?: boolean;
}

/** The answer to a dry run. */
export interface Preview extends AtRevision {
  diff: EventDifference[];
  /** The holders that checked the value, and those that were silent. */
  instances: FleetReport['instances'];
  warnings: string[];
  /** Set if the same call, made in earnest, would only file a request. */
  needsApproval?: boolean;
}

export interface StartedRollout {
  rollout: RolloutStatus;
}

/** `overrideId` is that of the override which the change has added. */
export type MadeChange = (DocumentReport | StartedRollout) & { overrideId?: string };

/** A change that needs a second name. It cannot be edited. */
export interface ChangeRequest {
  id: string;
  key: string;
  /** `set` stands for any change of the stored value's fields. */
  kind: Exclude<Change['kind'], 'patch'>;
  /** As the history will name the author. */
  by: string;
  /** The author's verified name. The caller with that name cannot approve it. */
  author: string;
  reason?: string;
  /** When it was filed, and when it lapses. ISO 8601. */
  at: string;
  expiresAt: string;
  /** The revision that `diff` was made on. */
  revision: number;
  /** With its secrets masked. */
  diff: EventDifference[];
  /** How it will be made, such as forced or in stages. */
  options: Omit<ChangeOptions, 'ifRevisionId' | 'reason' | 'timeoutMs' | 'edit' | 'inPlace'>;
  warnings: string[];
  /** Nothing while it waits. */
  decision?: Decision;
}

export interface Decision {
  outcome: 'approved' | 'rejected';
  by: string;
  at: string;
  reason?: string;
}

/** The answer, with 202, to a change of a document that is under approval. Nothing is changed yet. */
export interface FiledRequest {
  request: ChangeRequest;
}

export type ChangeResult = MadeChange | FiledRequest;

export const isRequest = (result: ChangeResult): result is FiledRequest => 'request' in result;

export const isRollout = (result: ChangeResult): result is StartedRollout =>
  !('converged' in result || 'request' in result);

export const hasEnded = ({ state }: RolloutStatus): boolean => state === 'promoted' || state === 'aborted';

/** The entry that the document is at, in a history that is newest first. */
export const newestIn = (history: HistoryEntry[]): HistoryEntry | undefined =>
  history.find(({ aborted, displaced }) => !aborted && !displaced);

/** The calls that never carry a document's value. */
export interface RevisionsApi<Rollout = RolloutStatus> {
  /** Newest first. */
  revisions(): Promise<HistoryEntry[]>;
  refresh(options?: WaitOptions): Promise<DocumentReport>;
  /** The rollout that is under way, or else the last. */
  rollout(): Promise<Rollout>;
  /** With an `id`, only that rollout is steered, and never one that has begun since. */
  promote(request?: { id?: string; reason?: string }): Promise<Rollout>;
  abort(request?: { id?: string; reason?: string }): Promise<Rollout>;
}

export interface DocumentApi extends RevisionsApi {
  read(): Promise<DocumentValue>;
  /** The whole value of the first holder that `app:instance` matches. `explain` is a path, or empty for every field. */
  valueOn(instance: string, options?: { explain?: string }): Promise<InstanceValue>;
  overrides(): Promise<DocumentOverrides>;
  describe(): Promise<DocumentDescription>;
  standing(): Promise<DocumentStanding>;
  /** By number or id. */
  revision(revision: string, options?: RevisionOptions): Promise<Revision>;
  preview(change: Change, options?: ChangeOptions): Promise<Preview>;
  change(change: Change, options?: ChangeOptions): Promise<ChangeResult>;
}

export interface BroadcastOptions extends WaitOptions {
  /** A glob over `app:instanceId`. */
  to?: string;
}

/** The calls about the changes that wait for approval. */
export interface RequestsApi {
  /** Those that wait, the oldest first. */
  list(options?: { key?: string }): Promise<ChangeRequest[]>;
  /** Also one that is decided, until it would have lapsed. */
  get(id: string): Promise<ChangeRequest>;
  /** Checks it again, and fails as `approve` would. Its warnings are about the present, such as a rollout under way. */
  preview(id: string, options?: WaitOptions): Promise<Preview>;
  /** Makes the change. 403 for its author; 409 if it is decided, or a field in it has changed. */
  approve(id: string, options?: WaitOptions & { reason?: string }): Promise<MadeChange>;
  /** Its author may, to withdraw it. */
  reject(id: string, options?: { reason?: string }): Promise<ChangeRequest>;
}

export type { DocumentEvent };

export interface EventsQuery {
  /** Globs. Default: every document that the caller may see. */
  keys?: string[];
  /** ISO 8601, with a zone. */
  since?: string;
  /** The `next` of an earlier page. */
  after?: string;
  limit?: number;
  newestFirst?: boolean;
}

export type EventsPage = EventPage;

export interface AdminApi {
  documents(): Promise<DocumentSummary[]>;
  document(key: string): DocumentApi;
  readonly requests: RequestsApi;
  events(query?: EventsQuery): Promise<EventsPage>;
  instances(): Promise<Instance[]>;
  /** Stops listing a lost instance. */
  dismiss(id: string): Promise<void>;
  publish(name: string, payload: unknown, options?: BroadcastOptions): Promise<FleetReport>;
}

/** An address that is told of each event. */
export interface WebhookOptions {
  url: string;
  /** `whsec_` and the base64 of a key, to sign with. Only the `slack` format can do without. */
  secret?: string;
  /** Globs, which narrow the module's `documents`. Default: all of those. */
  documents?: readonly string[];
  /** Default: `json`. */
  format?: 'json' | 'slack';
}

/** How the deliveries to one address stand. Times are ISO 8601. */
export interface WebhookStatus {
  id: string;
  /** The rest of the address is not shown, since it may be a secret. */
  origin: string;
  /** `disabled` after a 410, until the instance that sends restarts. */
  state: 'ok' | 'failing' | 'disabled';
  /** When it last took an event. */
  deliveredAt?: string;
  /** When an event was last given up, or found to have left the feed unsent. */
  missedAt?: string;
  /** The events that wait for another attempt, the oldest first. At 100, newer ones wait untried. */
  failing: { id: string; key: string; type: string; at: string; attempts: number; error: string; retryAt: string }[];
}
