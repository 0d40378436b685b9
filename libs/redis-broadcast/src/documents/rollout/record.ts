// A rollout as Redis holds it. No I/O here.
import { randomId } from '../../common/random-id.js';
import type { TraceContext } from '../../common/tracing.js';
import type { InstanceReport } from '../../fleet/report.js';
import type { Diff } from '../feed/differences.js';
import type { Peer } from '../peers/directory.js';
import type { Authorship, Layering } from '../../stores/revision.js';
import type { StoredRollout } from '../../stores/rollout-store.js';
import type { Timing } from '../../settings/options.js';
import type { ResolvedPolicy } from './policy.js';
import type { Finding, Output } from './progress.js';
import type { RolloutState, RolloutStatus, Samples, SignalEvidence } from './types.js';
import type { BySignal } from './work.js';

export interface Canary extends Peer {
  /** When it was chosen, its pace then, and that as a share of its app's. */
  since: number;
  pace: number;
  share: number;
  /** Set if it took the place of one that stopped: when that was chosen, and whether this one was running by then. */
  replaces?: { since: number; isStandIn: boolean };
}

/** The place of a canary that was chosen at `since`, and stopped `at`. */
export interface Vacancy {
  app: string;
  since: number;
  at: number;
}

/** Changed only by compare-and-set, so that a rollout has one course and one end. Times are Redis's. */
export interface RolloutRecord extends Layering {
  /** Also the id of the candidate's proposal, and of its revision if it is promoted. */
  id: string;
  /** Grows with each change, so that a holder notices a Redis that has gone back. */
  version: number;
  state: RolloutState;
  reason?: string;
  /** `reason` has a holder's error, which may quote the value. */
  quotesError?: boolean;
  /** The document has `secrets: false`, so such an error is not masked. */
  skipsSearch?: boolean;
  /** It was aborted because Redis lost data, among which its promotion may have been. */
  isAfterLoss?: boolean;
  by: string;
  /** Its author's reason. `reason` is that of its end. */
  changeReason?: string;
  approvedBy?: string;
  at: string;
  summary?: string;
  /** What its events show of the candidate. */
  differences?: Diff;
  /** The process that started it, which is the last to be made a canary. */
  ownerId: string;
  /** The trace in which it was started. */
  trace?: TraceContext;
  policy: ResolvedPolicy;
  /** How long the checks are waited for, and the fleet's report at the end. */
  timeoutMs: number;
  /** The stable revision, and what was in the key. The rollout is void once either changes. */
  parentId?: string;
  fingerprint?: string;
  /** The candidate's revision number and SHA-1. */
  number: number;
  hash: string;
  /** From 1; 0 while it is checking. */
  stage: number;
  beganAt: number;
  /** When the stage began, and how much work each app had done by then: in all, and on the candidate. */
  stageAt: number;
  atStage: { app: string; all: number; canaries: number }[];
  /** When the checks began, or the canaries last changed. */
  changedAt: number;
  /** Set once every canary of the stage has the candidate in use. */
  bakeEndsAt?: number;
  /** When someone called `promote`. */
  promoteAskedAt?: number;
  promoteAskedBy?: string;
  promoteReason?: string;
  canaries: Canary[];
  vacancies: Vacancy[];
  stoppedCanaries: string[];
  instances: InstanceReport[];
  /** Filled in at the end. */
  samples?: Samples;
  evidence?: SignalEvidence[];
  endedBy?: string;
  skippedStages?: number[];
}

export type Changes = Partial<RolloutRecord> | undefined;

/** Such a record can be shown, but not carried on. */
export const isOfOlderFormat = ({ beganAt }: Partial<RolloutRecord>): boolean => beganAt === undefined;

/** What the deciding holder has gathered so far. */
export interface Progress extends Pick<RolloutStatus, 'samples' | 'evidence' | 'waitingFor'> {
  lookedAt: number;
  /** By app and signal. */
  findings: Record<string, Finding>;
  /** By the process id of each canary. */
  outputs: Record<string, Output>;
  /** The work of the holders that have gone, by app. */
  retired: Worker[];
  /** After the end: the lines of the result. */
  instances?: InstanceReport[];
}

const NO_COUNTS = { total: 0, errors: 0 };
export const NO_PROGRESS: Progress = {
  ...{ lookedAt: 0, findings: {}, outputs: {}, retired: [] },
  ...{ samples: { canaries: NO_COUNTS, others: NO_COUNTS }, evidence: [] },
};

export interface Worker {
  app: string;
  /** The work done since the rollout began, by signal: on the stable value, and on the candidate. */
  stable: BySignal;
  candidate: BySignal;
  /** When it began to shut down, unless it was a canary. */
  stoppedAt?: number;
}

/** Where one holder stands in a rollout. */
export interface HolderReport extends Peer, Worker {
  /**
   * `ready`: its checks have passed. `refused`: they have not. `canary`: it has the candidate in use. `failed`: it could
   * not apply the candidate, or has given it up. `leaving`: it is shutting down.
   */
  state: 'checking' | 'ready' | 'refused' | 'canary' | 'failed' | 'leaving';
  errors?: string[];
  /** Its recent work before the rollout, and how many pieces it does a second. */
  earlier: BySignal;
  pace: number;
  /** It would observe work, if it had any. */
  observes: boolean;
  /** When it first looked at the rollout. */
  joinedAt: number;
  /** Of other documents' rollouts: in how many it is a canary, and how many began earlier and have yet to choose theirs. */
  canaryElsewhere: number;
  rolloutsAhead: number;
  /** It cannot use the stable revision either. */
  isFailing: boolean;
  /** It has no stable value to go back to, so it cannot be a canary. */
  hasNoValue?: boolean;
  /** With its defaults and overrides, the candidate gives it the value that it has. */
  isUnaffected?: boolean;
  /** When Redis received this. */
  at: number;
}

/** All that a decision rests on. */
export interface Situation {
  record: RolloutRecord;
  progress: Progress;
  reports: HolderReport[];
  /** While it is checking: the holders whose checks are worth waiting for, and the lines of those that cannot answer. */
  awaited: Peer[];
  unreachable: InstanceReport[];
  now: number;
  timing: Timing;
  /** Redis has only just come back. Silence proves nothing yet, and someone may be about to write an abort back. */
  isRecovering: boolean;
}

/** Changes that end a rollout. */
export type Ending = Partial<RolloutRecord>;

export const hasEnded = ({ state }: { state: RolloutState }): boolean => state === 'promoted' || state === 'aborted';

export const authorshipOf = ({ by, changeReason: reason, approvedBy }: RolloutRecord): Authorship => ({
  by,
  ...(reason && { reason }),
  ...(approvedBy && { approvedBy }),
});

export const changed = (record: RolloutRecord, changes: Partial<RolloutRecord>): RolloutRecord => ({
  ...record,
  ...changes,
  version: record.version + 1,
});

export function toStored(record: RolloutRecord): StoredRollout {
  const { id, state } = record;
  const text = JSON.stringify(record);
  return { id, stamp: randomId(), state: state === 'promoted' || state === 'aborted' ? state : 'active', text };
}

export const parseRecord = (text?: string): RolloutRecord | undefined =>
  text === undefined ? undefined : (JSON.parse(text) as RolloutRecord);

export const parseProgress = (text?: string): Progress =>
  text === undefined ? NO_PROGRESS : { ...NO_PROGRESS, ...(JSON.parse(text) as Partial<Progress>) };

export function statusOf(record: RolloutRecord, progress = NO_PROGRESS): RolloutStatus {
  const { id, state, reason, by, at, summary, number: revision, stage, endedBy, changeReason, approvedBy } = record;
  const { stoppedCanaries = [], skippedStages = [], samples = progress.samples } = record;
  const { stages, bakeMs, manual } = record.policy;
  const { waitingFor, instances = record.instances } = progress;
  const notes = Object.entries({ reason, changeReason, approvedBy, summary, endedBy, waitingFor }).filter(
    ([, text]) => text !== undefined,
  );
  return {
    ...{ id, state, ...Object.fromEntries(notes), by, at, revision, stages, stage, skippedStages, bakeMs, manual },
    ...{ canaries: record.canaries.map((canary) => canary.id), stoppedCanaries, instances },
    ...{ samples, evidence: record.evidence ?? progress.evidence, judged: samples.canaries.total > 0 },
  };
}
