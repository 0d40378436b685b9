import type { Observable } from 'rxjs';
import type { InstanceReport } from '../../fleet/report.js';

/** How many instances of each app have the candidate: a count, a share such as `'25%'`, or a glob over `app:instanceId`. */
export type Stage = number | string;

/** How a change is rolled out. */
export interface RolloutPolicy {
  /** Each includes the canaries of those before it. Default: `[1, '25%']`. */
  stages?: readonly Stage[];
  /** How long each stage's canaries run the candidate. Default: 30 s. */
  bakeMs?: number;
  /** After the last stage, waits for `promote()`. */
  manual?: boolean;
  /**
   * In each stage, the canaries of each app that has work must observe this much, or the rollout is aborted. 0 promotes without
   * evidence. Default: 10 for some app and for each that is busy enough, unless no holder observes anything.
   */
  minSamples?: number;
  /** What does not count against the canaries, for a change that intends it. */
  ignore?: readonly Ignorable[];
}

export type Ignorable = 'rejections' | 'slowness';

/** How a piece of work went. A rejection is the caller's fault, as a 4xx is. */
export type WorkResult = 'ok' | 'error' | 'rejection';

/** A piece of work that has begun. */
export interface TrackedWork {
  /** Only the first call counts. */
  end(result: WorkResult): void;
}

export type RolloutState = 'checking' | 'baking' | 'held' | 'promoted' | 'aborted';

/** Pieces of work that were observed. */
export interface Counts {
  total: number;
  errors: number;
}

export interface Samples {
  canaries: Counts;
  others: Counts;
}

/** The work of one app on one signal. `slow` is what took half a second or more, or has been running for that long. */
export interface SignalEvidence extends Record<keyof Samples, Counts & { rejections: number; slow: number }> {
  app: string;
  signal: string;
}

/** Where a rollout stands. */
export interface RolloutStatus {
  id: string;
  state: RolloutState;
  /** Why it was aborted, or promoted by hand. */
  reason?: string;
  by: string;
  /** The `reason` that its author gave. */
  changeReason?: string;
  approvedBy?: string;
  /** When it began: ISO 8601. */
  at: string;
  summary?: string;
  /** The number that the candidate gets if it is promoted. */
  revision: number;
  stages: readonly Stage[];
  /** The present stage, from 1; 0 while it is checking. */
  stage: number;
  bakeMs: number;
  manual: boolean;
  /** The ids of the instances that were given the candidate. */
  canaries: string[];
  /** The ids of the last canaries that shut down. */
  stoppedCanaries: string[];
  /** Those that refused, failed, were not heard from or are not back after an abort. After a promotion, the fleet's report. */
  instances: InstanceReport[];
  samples: Samples;
  evidence: SignalEvidence[];
  /** False while the canaries have observed nothing. */
  judged: boolean;
  /** What keeps the stage from ending. */
  waitingFor?: string;
  /** Who promoted or aborted it, if that was done by hand or by another write. */
  endedBy?: string;
  /** The stages, from 1, that a promotion by hand cut short or left out. */
  skippedStages: number[];
}

export interface RolloutResult extends RolloutStatus {
  state: 'promoted' | 'aborted';
}

/** Follows and steers one rollout, from any instance. */
export interface Rollout {
  readonly id: string;
  /** As last seen. */
  readonly status: RolloutStatus;
  /** The present status and each later one. It completes at the end. */
  readonly status$: Observable<RolloutStatus>;
  /** Rejects only if this instance shuts down first; the other holders then carry the rollout on. */
  readonly done: Promise<RolloutResult>;
  /** Skips the stages and the baking that are left, and resolves at the end. The checks and the canaries can still abort. */
  promote(options?: { by?: string; reason?: string }): Promise<RolloutResult>;
  /** Resolves at the end, which is `promoted` if that came first. */
  abort(reason?: string, options?: { by?: string }): Promise<RolloutResult>;
}

/** The options of `observe`. */
export interface ObserveOptions<Value = unknown> {
  /** Work under this name is judged apart from the rest. */
  signal?: string;
  /** The value that was in use when the work began. If another is in use by now, the work is not counted for it. */
  value?: Value;
}
