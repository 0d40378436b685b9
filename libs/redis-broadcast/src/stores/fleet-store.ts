import type { Timing } from '../settings/options.js';

const LATE_HEARTBEATS = 2.5;

/** A process is late once it has been silent for this long. */
export const lateMsOf = ({ heartbeatMs }: Timing): number => Math.ceil(LATE_HEARTBEATS * heartbeatMs);

/** A process, as it describes itself to the fleet. */
export interface Member {
  processId: string;
  app: string;
  id: string;
  handlers: readonly string[];
  /** The stored format that it writes. */
  format?: number;
  /** Grows with each change of `handlers`. A command on an abandoned connection may arrive after a newer one. */
  serial?: number;
}

/** What the store says of the whole fleet. */
export interface WholeRoster {
  members: Member[];
  lost: Member[];
  /** The process ids that said goodbye. */
  left: string[];
}

/** One change to the listing. `replaced`: it fell silent, but a newer process has its id. `forgotten`: it is no longer lost. */
export type RosterEvent =
  { kind: 'listed' | 'lost'; member: Member } | { kind: 'left' | 'replaced' | 'forgotten'; processId: string };

/** What a process says of itself. The parts that it leaves out stay as they are. */
export interface SignOfLife {
  member?: Member;
  /** JSON: its standing on each document, by key. */
  documents?: string;
}

export interface BeatReply {
  version: string;
  /** What has changed since the caller's version: event by event if the store can tell, else the whole listing. */
  changes: RosterEvent[] | WholeRoster;
  /** The processes that have missed their last heartbeats. */
  late: string[];
  /** For how long the store has kept this fleet. It starts again after a wipe. */
  ageMs: number;
  /** When that began, by the store's clock. It changes only with a wipe. */
  createdAt: number;
  /** The caller was not listed, and must describe itself in full if it did not. */
  wasUnlisted: boolean;
}

/** A lost process, and for how much longer it is to be listed. */
export interface Loss {
  member: Member;
  leftMs: number;
}

/** Who is running on this channel, and their answers. Each call is one attempt, and is safe to repeat. */
export abstract class FleetStore {
  /**
   * Without a sign of life, only looks. Moves those whose time is up to the lost. It ignores a sign that has been overtaken: by a
   * later `serial`, or by the process's goodbye.
   */
  abstract beat(version: string, sign?: SignOfLife): Promise<BeatReply>;
  /** As a sign of life with only `documents`, at less cost. */
  abstract setDocuments(documents: string): Promise<void>;
  abstract leave(): Promise<void>;
  /** Takes processes off the list of the lost. */
  abstract dismiss(processIds: string[]): Promise<void>;
  /** Lists as lost again those that a wipe took, unless their id has returned. */
  abstract restoreLost(losses: Loss[]): Promise<void>;
  /** What each process last said of its documents, by process id. */
  abstract documents(): Promise<Record<string, string>>;
  /** Those of the processes that are running on another channel. */
  abstract runningOn(channel: string, processIds: string[]): Promise<string[]>;
  /** Publishes once, unless the members have changed since that version. Says whether it did. */
  abstract publishAt(version: string, channel: string, text: string): Promise<boolean>;
  /** Publishes an answer. With a subject it also keeps a copy, in case the caller is not listening just now. */
  abstract answer(channel: string, text: string, subject?: string): Promise<void>;
  abstract keptAnswers(subject: string): Promise<string[]>;
}
