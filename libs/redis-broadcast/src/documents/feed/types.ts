import type { InstanceReport } from '../../fleet/report.js';
import type { Override } from '../../stores/revision.js';

/** One place where a value has changed. A side that has nothing there, or is too large to show, is left out. */
export interface EventDifference {
  path: (string | number)[];
  before?: unknown;
  after?: unknown;
  /** Says what the sides cannot show. */
  note?: string;
  /** The sides are the fields of an override, and not of the stored value. */
  ofOverride?: boolean;
}

export const REQUEST_EVENTS = ['request.created', 'request.approved', 'request.rejected', 'request.bypassed'] as const;

/** Something that has happened to a document. Secrets are masked, and long texts are cut. */
export interface DocumentEvent {
  /** The same however often it is filed. For `changed` and `deleted` it is the revision's id. */
  id: string;
  type:
    | 'changed'
    | 'deleted'
    | 'refused'
    | 'displaced'
    | 'rollout.started'
    | 'rollout.promoted'
    | 'rollout.aborted'
    | 'override.started'
    | 'override.ended'
    | (typeof REQUEST_EVENTS)[number];
  key: string;
  /** The revision that it made or concerns. A rollout's is the number that its candidate gets if it is promoted. */
  revision?: number;
  /** ISO 8601. */
  at: string;
  /** The author of the change. */
  by: string;
  /** The author's reason. */
  reason?: string;
  approvedBy?: string;
  /** What sets a change apart from a plain write. */
  how?: ('forced' | 'immediate' | 'rolled-back' | 'rolled-out' | 'outside')[];
  /** The number of the revision whose value it brought back. */
  rollbackOf?: number;
  summary?: string;
  /** At most 20 places. Only their paths, for a refused value or with `secrets: false`. Nothing if it is unknown or purged. */
  diff?: EventDifference[];
  /** More places have changed than `diff` has. */
  isDiffCut?: boolean;
  /** Why a value was refused or displaced, or a rollout aborted, or promoted by hand. */
  cause?: string;
  /** `cause` has a holder's error about a document with `secrets: false`, and so may quote a secret. */
  isCauseUnmasked?: boolean;
  /** Who promoted or aborted the rollout, if that was done by hand or by another write. */
  endedBy?: string;
  /** How the holders took it, if its writer learnt that. `unapplied` has the first ten that did not apply it. */
  fleet?: { converged: boolean; holders: number; applied: number; unapplied: Pick<InstanceReport, 'id' | 'status'>[] };
  rolloutId?: string;
  override?: Pick<Override, 'id' | 'to' | 'where' | 'from' | 'until'>;
  requestId?: string;
}

/** What `ConfigStore.recordEvent` takes. Its `diff` must be masked. */
export type RequestEvent = Pick<DocumentEvent, 'id' | 'key' | 'by' | 'reason' | 'approvedBy' | 'diff' | 'requestId'> & {
  type: (typeof REQUEST_EVENTS)[number];
};

export interface EventQuery {
  /** Keys, with `*` and `?`, or a function that says which are wanted. Default: all. */
  keys?: string | readonly string[] | ((key: string) => boolean);
  /** Only what was filed from this time on. */
  since?: Date;
  /** The `next` of an earlier page. */
  after?: string;
  /** Default: 100. At most 1,000. */
  limit?: number;
  newestFirst?: boolean;
}

export interface EventPage {
  /** In the order of their filing, unless `newestFirst`. */
  events: DocumentEvent[];
  /** Goes on from here as `after`, also once new events have come. */
  next: string;
  /** The next page has events already. */
  more: boolean;
  /** Some events that the query asks for are no longer kept, or may have been lost with Redis. */
  gap: boolean;
}

/** The options of `ConfigStore.watch`. */
export interface WatchEventsOptions {
  /** The `next` of a page, to go on from there. Default: only new events. */
  after?: string;
  /** Hears that events have been missed. Default: a warning in the log. */
  onGap?: () => unknown;
}
