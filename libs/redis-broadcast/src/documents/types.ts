import type { DocumentCodec } from '../codecs/codec.js';
import type { FleetReport } from '../fleet/report.js';
import type { Schema } from '../schema.js';

/** The options of `ConfigStore.open`. `Input` is what is stored, and `Value` what the schema makes of it. */
export interface DocumentOptions<Value, Input = Value> {
  /** Any Standard Schema. Without one, any JSON is valid. */
  schema?: Schema<Value, Input>;
  /** Stands in until the key has a good value. It is never written by itself. */
  initial: NoInfer<Input>;
  /**
   * Puts a value to use, and is awaited before `value` changes. A throw keeps the last good value and is reported as
   * `failed`; returned errors are reported as `partial`.
   */
  apply?: (value: Value, context: ApplyContext) => void | readonly string[] | Promise<void | readonly string[]>;
  /** Says in a line what a new revision changes, for the history. */
  summarize?: (before: Value, after: Value) => string;
  /** Default: `jsonCodec`. */
  codec?: DocumentCodec;
  /** The key belongs to another program, and is never written. */
  readOnly?: boolean;
  /** `false` stops this instance from writing its revision back when Redis loses it. */
  restore?: boolean;
  /**
   * Announces changes under this broadcast name, for programs that already send or expect one. The app then has to
   * handle that name, by returning `document.reload(context)`.
   */
  refreshHandler?: string;
}

/** What `apply` is told besides the value. */
export interface ApplyContext {
  /** 0 for `initial`, which is applied once the key is believed to be absent. */
  revision: number;
  /** Who made the revision, and its summary, as in the history. */
  by?: string;
  summary?: string;
  /** Aborts after `timing.handlerMs`. The value has then failed, and must not be put to use. */
  signal: AbortSignal;
}

/** This instance's standing on what the key holds. */
export interface DocumentStatus {
  /**
   * `waiting`: nothing is known yet, and `value` is `initial`. `absent`: there is no such key, and `value` is `initial`.
   * `snapshot`: `value` is from disk, and Redis has yet to confirm it. `applied`, `partial`: the key's value is in use.
   * `failed`: it is missing or unusable, and the last good value stays in force.
   */
  state: 'waiting' | 'absent' | 'snapshot' | 'applied' | 'partial' | 'failed';
  /** The revision in use; 0 for `initial`. */
  revision: number;
  /** Its random id, for ETags and `ifRevisionId`. */
  revisionId: string;
  /** Why the state is `partial` or `failed`, and any revision that a conflict displaced. */
  errors: string[];
}

/** One entry of a document's history. */
export interface HistoryEntry {
  revision: number;
  id: string;
  /** The id of the revision before it; nothing for the first. */
  parentId?: string;
  /** ISO 8601. */
  at: string;
  /** `app:instanceId`, the writer's own `by`, or `external` for another program. */
  by: string;
  summary?: string;
  /** It lost a conflict, and the current revision does not descend from it. */
  displaced: boolean;
}

/** The options of `refresh`. */
export interface RefreshOptions {
  /** How long to wait for the fleet. Default: `timing.reportMs`. */
  timeoutMs?: number;
}

/** The options of `set`, `update` and `rollback`. */
export interface WriteOptions extends RefreshOptions {
  /** Who to name in the history. */
  by?: string;
  /** Write only if this is still the current revision's id; else fail with `CONFLICT`. */
  ifRevisionId?: string;
}

/** Who has the document in use, at `revision` or a later one. */
export interface DocumentReport extends FleetReport {
  revision: number;
  revisionId: string;
}
