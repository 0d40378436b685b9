import type { DocumentCodec } from '../codecs/codec.js';
import type { Schema } from '../common/schema.js';
import type { FleetReport } from '../fleet/report.js';
import type { Override } from '../stores/revision.js';
import type { Explanation } from './layers/explain.js';
import type { PastRevision } from './record/history.js';
import type { Apply, Check } from './replica/types.js';
import type { RolloutPolicy, RolloutResult } from './rollout/types.js';

/** The options of `ConfigStore.open`. `Input` is what is stored, and `Value` what the schema makes of it. */
export interface DocumentOptions<Value, Input = Value> {
  /** A Standard Schema or a class-validator class. Without one, any JSON is valid. */
  schema?: Schema<Value, Input>;
  /** The value while there is no such key. It is never written by itself. Without it, `open` needs a stored value. */
  initial?: NoInfer<Input>;
  /** Like `initial`, and it also lies under the stored value, field by field. It is never stored, and may differ by instance. */
  defaults?: NoInfer<Input>;
  /** Throws to refuse a value that the schema has accepted. It runs before `apply`, and has no side effects. */
  check?: Check<Value>;
  /** Promises that the holders of this app which give the same text accept the same values, so they need not ask each other. */
  checkId?: string;
  /**
   * Puts a value to use, and is awaited before `value` changes. One holder of the app runs it before the value is stored,
   * and a throw there refuses the write. Returned errors are reported as `partial`.
   */
  apply?: Apply<Value>;
  /** Makes each `set` and `update` a rollout. */
  rollout?: RolloutPolicy;
  /**
   * `false` keeps the app's HTTP requests out of this document's rollouts, and leaves what it is told of. `'manual'` also
   * promises that there is such work, so that a rollout waits for samples even before the first.
   */
  observe?: boolean | 'manual';
  /**
   * Secrets besides those that the search finds: dotted paths, where `*` is any one member and `\.` a dot. They are masked
   * in errors, logs and the admin API, and sealed if there are `secretKeys`. `false` stops the search.
   */
  secrets?: readonly string[] | false;
  /** `false` keeps what `schema`, `check` and `apply` say out of the log, as it may quote the value. Reports still have it. */
  logErrors?: boolean;
  /** Says in a line what a new revision changes, for the history. */
  summarize?: (before: Value, after: Value) => string;
  /** Default: `jsonCodec`. */
  codec?: DocumentCodec;
  /** This instance never writes the key. */
  readOnly?: boolean;
  /** `false` stops this instance from writing a revision back when Redis loses it. */
  restore?: boolean;
  /** `false` makes every instance refuse `delete()` while this one runs. */
  deletable?: boolean;
  /** `false` makes every instance refuse `override()` while this one runs. This one ignores those that are stored. */
  overridable?: boolean;
  /** `false` lets `open` succeed on `initial` at once, although the key cannot be read or no revision is usable. */
  required?: boolean;
  /**
   * Announces changes under this broadcast name, for programs that already expect one. To follow those that send one,
   * handle the name by returning `document.reload(context)`.
   */
  refreshHandler?: string;
}

export const DOCUMENT_OPTIONS: (keyof DocumentOptions<unknown>)[] = [
  'schema',
  'initial',
  'defaults',
  'check',
  'checkId',
  'apply',
  'rollout',
  'observe',
  'secrets',
  'logErrors',
  'summarize',
  'codec',
  'readOnly',
  'restore',
  'deletable',
  'overridable',
  'required',
  'refreshHandler',
];

/** One entry of a document's history: a revision, or the candidate of an aborted rollout. */
export interface HistoryEntry extends PastRevision {
  /** Set for a candidate, which never got the number in `revision`. */
  aborted?: Pick<RolloutResult, 'reason' | 'canaries' | 'instances' | 'samples'>;
  /** Set by `at` for the candidate of the rollout that is under way. It gets the number only if it is promoted. */
  rollingOut?: boolean;
}

/** What one sort of holder expects of a document. */
export interface DocumentShape {
  app: string;
  /** The JSON Schema of the stored value, if its schema can give one. */
  schema?: object;
  /** Its `initial`, with `true` in place of all that is not an object. */
  fields?: unknown;
}

/** What one sort of holder was given for a document, with the secrets masked. */
export interface HolderDefinition {
  app: string;
  /** The JSON Schema of the stored value, if its schema can give one. */
  schema?: object;
  initial?: unknown;
  defaults?: unknown;
}

/** A document that Redis records. */
export interface DocumentListing {
  key: string;
  revision: number;
  revisionId: string;
  /** ISO 8601. */
  at: string;
  by: string;
  /** Those of that revision, ended or not. */
  overrides?: Pick<Override, 'id' | 'from' | 'until'>[];
}

/** The options of `refresh` and `check`. */
export interface RefreshOptions {
  /** How long to wait for the fleet. Default: `timing.reportMs`. */
  timeoutMs?: number;
}

/** The options of every change. */
export interface ChangeOptions extends RefreshOptions {
  /** Who to name in the history. */
  by?: string;
  /** Why, for the history and the feed. At most 1,000 characters. */
  reason?: string;
  /** Who else has agreed to it, likewise. */
  approvedBy?: string;
  /** Write only if this is still the current revision's id; else fail with `CONFLICT`. */
  ifRevisionId?: string;
}

/** The options of `set`, `update`, `rollback` and `delete`. */
export interface WriteOptions extends ChangeOptions {
  /** Skips the holders' checks, the trial, the policy and the queue of writers. The writer's own schema still applies. */
  force?: boolean;
  /** Skips the document's rollout policy. */
  immediate?: boolean;
}

/** Some of an object's fields. A list is given whole. */
export type PartOf<T> = unknown extends T
  ? Record<string, unknown>
  : T extends readonly unknown[]
    ? T
    : T extends object
      ? { [Name in keyof T]?: unknown extends T[Name] ? unknown : PartOf<T[Name]> }
      : T;

/** The options of `override`. Without `to` or `where` it is for everyone. */
export interface OverrideOptions extends WriteOptions {
  /** `app:instance`, with `*` for any run of characters. */
  to?: string;
  /** The `labels` that an instance must have. */
  where?: Record<string, string>;
  from?: Date;
  until?: Date;
  /** In place of `until`. It counts from `from`, or else from storing. */
  forMs?: number;
  /** Allows a field that no holder reads yet. */
  add?: boolean;
}

export interface OverrideReport extends DocumentReport {
  overrideId: string;
}

/** One instance's whole value before its schema, with secrets masked by that instance. */
export interface InstanceValue {
  /** `app:instance`. */
  instance: string;
  revision: number;
  /** Set while it is a canary: the id of the rollout. */
  candidate?: string;
  value: unknown;
  /** If a path was given: one for each field at it or below. */
  explanations?: Explanation[];
}

/** For a change that is given as a function. */
export interface EditOptions {
  /** Gives the function the stored value itself, frozen, in place of a copy. That saves time in a large document. */
  frozen?: boolean;
}

/** The options of `rollout`. Each setting defaults to that of the document's policy. */
export type RolloutOptions = ChangeOptions & RolloutPolicy & EditOptions;

/** Makes a new value from the stored one. */
export type Edit<Input> = (old: Input) => Input | Promise<Input>;

/** Who has the document in use, at `revision` or a later one. */
export interface DocumentReport extends FleetReport {
  revision: number;
  revisionId: string;
  /** The id of the rollout that this write has aborted. */
  abortedRollout?: string;
  /** Set if the document's policy made the write a rollout. If that was aborted, `revision` is the stable one. */
  rollout?: RolloutResult;
}

/** The options of `ConfigStore.operate`. */
export interface OperateOptions {
  /** Leaves sealed secrets as they are stored, in all that is read, even if this process has their key. */
  sealed?: boolean;
}

/** What the running holders of a document have announced about it. */
export interface DocumentTraits {
  holders: { app: string; id: string; labels?: Readonly<Record<string, string>>; hasDefaults?: boolean }[];
  /** The paths of its secrets: every one that any holder has ever named. */
  secrets: string[];
  /** It is searched for likely secrets, unless every one of them has `secrets: false`. */
  isSearched: boolean;
  /** The strictest that any of them has. */
  policy?: RolloutPolicy;
  /** Every one of them is `readOnly`. */
  readOnly: boolean;
  /** Its text is not plain JSON, so its value here is that text. */
  hasCodec: boolean;
}
