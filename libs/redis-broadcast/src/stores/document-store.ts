import type { Revision, RevisionEntry } from './revision.js';
import type { StoredRollout } from './rollout-store.js';
import type { Rope } from './rope.js';
import type { Splice } from './splice.js';

/** What one look at a document found. */
export interface Observation {
  /** The revision that the store records as current. */
  stored?: Revision;
  /** Stands for what the key holds: the SHA-1 of a readable value. Nothing if there is no key. */
  fingerprint?: string;
  /** The key's value, unless there is none or it is `unreadable`. */
  bytes?: Rope;
  unreadable?: string;
  /** The rollout that is under way. */
  rolloutId?: string;
}

/** What a sweep compares of a document. */
export interface Expectation extends Pick<Observation, 'fingerprint'> {
  key: string;
  hasRecord: boolean;
}

/** A revision and its bytes. */
export interface Stored {
  revision: Revision;
  bytes: Rope;
}

/** Makes a revision current. */
export interface Commit extends Stored {
  /** Nothing happens unless the record and the key are still as here. */
  expected: Observation;
  /** `keep`: the key already holds this value, in some layout. Splices, only with `undo`: it holds the parent's bytes. */
  key: 'keep' | 'write' | 'delete' | readonly Splice[];
  /** Leads back to the parent's bytes. The history then keeps this in place of them. */
  undo?: readonly Splice[];
  /** Published to the holders in the same step. */
  notice: Buffer;
  /** Ends a rollout in the same step. Nothing happens unless the rollout still has `expectedStamp`. */
  promotion?: { expectedStamp: string; rollout: StoredRollout };
  /** Nothing happens while another writer has the turn, and with '' also during a rollout. Left out, it passes the queue. */
  ticket?: string;
  /** The writer has asked nobody. Nothing happens if a rollout is under way, or a holder is of another kind than this. */
  onlyKind?: string;
  /** Names its note in the outbox, in place of the revision's id. */
  noteId?: string;
}

/** The kind of a holder that a writer need never ask: it takes any value, and has no `apply`, policy or secrets. */
export const PLAIN_KIND = 'plain';
/** Starts the kind of a holder that has `secretKeys`. It has to know of a plain holder too, since that has none. */
export const KEYED_KIND = 'keyed:';

/** Whether a writer of the kind `own` has to read the list of holders, because one of them is of the kind `other`. */
export const isOtherKind = (own: string | undefined, other: string | undefined): boolean =>
  other !== own && (other !== PLAIN_KIND || own?.startsWith(KEYED_KIND) === true);

/** A process that has a document open, as it describes itself to those who change the document. */
export interface HolderRecord {
  processId: string;
  app: string;
  id: string;
  /** Its fleet, with the namespace. */
  channel: string;
  /** The stored format that it writes. A holder of format 2 does not say. */
  format?: number;
  /** Holders of one kind are all alike to a writer: they share the app, `verdictId`, `applies`, `policy` and secrets. */
  kind?: string;
  /** Holders of one app that share this accept the same values. */
  verdictId?: string;
  /** It has an `apply`. */
  applies?: boolean;
  initialHash?: string;
  /** Its `initial` is `defaults`. */
  hasDefaults?: boolean;
  labels?: Readonly<Record<string, string>>;
  refusesOverrides?: boolean;
  /** Why it cannot do without the document, if it cannot. */
  objectionToDelete?: string;
  readOnly?: boolean;
  hasCodec?: boolean;
  refreshHandler?: string;
  secrets?: readonly string[];
  /** It has `secrets: false`. */
  skipsSearch?: boolean;
  /** The fingerprints of the keys with which it opens sealed secrets, by id. */
  secretKeys?: Readonly<Record<string, string>>;
  /** Its rollout policy. */
  policy?: object;
  history?: HistoryLimits;
  /** Grows each time that the process sends an entry. A command on an abandoned connection may arrive after a newer one. */
  serial?: number;
}

/** Names a process's entry as it was at some time. */
export type HolderMark = Pick<HolderRecord, 'processId' | 'serial'>;

export interface HistoryLimits {
  historyRevisions: number;
  historyBytes: number;
}

/** Documents: each one's key, record, history and holders. Each call is one attempt, and is safe to repeat. */
export abstract class DocumentStore {
  /** Gives `known` itself if nothing has changed. Neither what `known` has nor `expected` is sent again. */
  abstract inspect(key: string, known?: Observation, expected?: { hash: string; bytes: Rope }): Promise<Observation>;

  /** The positions of the documents that may no longer be as expected. For small values. */
  abstract doubtfulAmong(documents: readonly Expectation[]): Promise<number[]>;

  /** Gives the holders' process ids if the revision is in the store, through this call or one whose reply was lost. */
  abstract commit(key: string, commit: Commit): Promise<string[] | undefined>;

  /** The outbox, by id: the entry of each revision that a commit has stored, and the notes of rollouts, until they are dropped. */
  abstract notes(key: string): Promise<Map<string, string>>;
  abstract dropNotes(key: string, ids: readonly string[]): Promise<void>;

  /** Cuts the history down to these limits, or else to this instance's. */
  abstract trim(key: string, limits?: HistoryLimits): Promise<void>;

  /** Removes every revision but the current one, and every proposal but that of the rollout which is under way. */
  abstract purge(key: string): Promise<void>;

  /** Adds a revision that is not current to the history, unless it is there. */
  abstract archive(key: string, stored: Stored): Promise<void>;

  /** The revision that is current, without its value. */
  abstract current(key: string): Promise<Revision | undefined>;

  /** The history, newest first, and the revision that is current. */
  abstract history(key: string): Promise<{ entries: RevisionEntry[]; current?: Revision }>;

  /** The bytes of a revision, while the history has them. */
  abstract bytesOf(key: string, id: string): Promise<Rope | undefined>;

  /** The current revision of each document, by key. */
  abstract list(): Promise<Map<string, Revision>>;

  /** The time in ms, by the clock of the server that has the document. */
  abstract time(key: string): Promise<number>;

  /** Where the holders of a document listen. */
  abstract channelOf(key: string): string;
  abstract notify(key: string, notice: Buffer): Promise<void>;

  abstract holders(key: string): Promise<HolderRecord[]>;
  abstract hasHolder(key: string, processId: string): Promise<boolean>;
  /**
   * Says whether the document has holders of another kind. If this one brings the first such, it publishes `notice`. An entry with a
   * later `serial` stays, here and in `removeHolders`.
   */
  abstract addHolder(key: string, holder: HolderRecord, notice: Buffer): Promise<boolean>;
  abstract removeHolders(key: string, holders: HolderMark[]): Promise<void>;

  /**
   * Puts a ticket at the end of the queue of writers, or keeps its place there, for `leaseMs`. With 0 it leaves the queue,
   * so '' and 0 only look. Gives the ticket whose turn it is.
   */
  abstract queue(key: string, ticket: string, leaseMs: number): Promise<string | undefined>;

  /** The paths of a document's secrets only accumulate, so that an older release's values stay masked. Says whether any is new. */
  abstract addSecrets(key: string, paths: readonly string[]): Promise<boolean>;
  abstract secrets(key: string): Promise<string[]>;

  /** A proposal is a value that holders check or try. It is no revision, and expires. */
  abstract saveProposal(key: string, id: string, bytes: Rope, keptMs: number): Promise<void>;
  abstract proposal(key: string, id: string): Promise<Rope | undefined>;
  abstract dropProposal(key: string, id: string): Promise<void>;
}
