/** How many aborted rollouts a document's history keeps. */
export const ABORTED_KEPT = 10;

/** A rollout's record. The store reads nothing of `text`. */
export interface StoredRollout {
  id: string;
  /** Changes with the text, for compare-and-set. */
  stamp: string;
  state: 'active' | 'promoted' | 'aborted';
  text: string;
  /** Goes into the document's outbox in the same step. */
  note?: { id: string; text: string };
}

/** A document's current or last rollout. */
export interface RolloutView {
  /** The store's time, the one clock that all holders share. */
  now: number;
  /** '' if there has been none. */
  stamp: string;
  /** When the last turn to decide ended or will end, before this call. */
  drivenAt?: number;
  /** Left out if the caller knows that stamp. */
  text?: string;
  progress?: string;
  /** Each holder's last report, for the one holder whose turn it is to decide. */
  reports?: { processId: string; at: number; text: string }[];
}

/** Rollouts, and what holders report on them. Each call is one attempt, and is safe to repeat. */
export abstract class RolloutStore {
  abstract read(key: string): Promise<RolloutView>;

  /**
   * Files this process's report, if that rollout is still under way. With `leaseMs` it also takes or keeps the turn to
   * decide, unless another process has it.
   */
  abstract report(key: string, id: string, knownStamp: string, text: string, leaseMs: number): Promise<RolloutView>;

  /** Compare-and-set, which also publishes `notice` to the holders. Says whether the record is in the store. */
  abstract save(key: string, expectedStamp: string, rollout: StoredRollout, notice: Buffer): Promise<boolean>;

  /**
   * What changes too often to be part of the record, or comes after its end. In the same step, drops the reports of the processes
   * that are `gone`. Nothing happens unless that rollout is the last, and is under way if `gone` is given or else has ended.
   */
  abstract saveProgress(key: string, id: string, progress: string, gone?: string[]): Promise<void>;

  /** The texts of the last aborted rollouts, newest first. */
  abstract aborted(key: string): Promise<string[]>;
}
