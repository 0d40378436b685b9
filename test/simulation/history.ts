// What happened in one run: records for the invariants, and lines for people. Times are virtual milliseconds.
import type { BroadcastError, DocumentReport, DocumentStatus, RolloutResult } from 'nestjs-redis-broadcast';
import { showsSecret } from './app/secrets.js';
import type { App, Value } from './app/value.js';
import type { Layer, Profile, Version } from './layers/model.js';

/** One process, from its start. */
export interface Life {
  name: string;
  endedAt: number;
  /** For how long it has been frozen in all. */
  frozenMs: number;
  freezes: { at: number; until: number }[];
}

export interface Apply {
  value: Value;
  at: number;
  /** When it ended, or will. */
  until: number;
}

/** A value that the app could see, in `value` or from `changes$`. */
export interface Use {
  value: Value;
  /** It differs from `value` only on a canary. */
  stable: Value;
  at: number;
  /** The id of its rollout, on a canary. */
  candidate?: string;
  /** The revision that it reported, in a run with layers. */
  revisionId?: string;
}

/** One process's hold on the document, from `open` to `close`. What has not happened is at Infinity. */
export interface Holding {
  life: Life;
  instanceId: string;
  app: App;
  /** In a run with layers. */
  profile?: Profile;
  openingAt: number;
  openedAt: number;
  closingAt: number;
  closedAt: number;
  applies: Apply[];
  uses: Use[];
}

export type CallKind =
  | 'update'
  | 'set'
  | 'delete'
  | 'check'
  | 'rollout'
  | 'steer'
  | 'open'
  | 'close'
  | 'shutdown'
  | 'override'
  | 'removeOverride'
  | 'unset'
  | 'rollback';

/** One call to the library. It has no end if its process died first. */
export interface Call {
  kind: CallKind;
  life: Life;
  at: number;
  endedAt: number;
  change?: Pick<Value, 'write' | 'flaw' | 'slowMs'>;
  override?: Layer;
  /** The write whose override it removes. */
  removes?: string;
  force?: boolean;
  /** It did not wait for its report. */
  isHurried?: boolean;
  report?: DocumentReport;
  rollout?: RolloutResult;
  error?: BroadcastError;
}

export interface Fault {
  at: number;
  until: number;
  /** The manual's bound for every holder to have the stored value again. */
  recoveryMs: number;
  /** The write whose `apply` ended a process. */
  causedBy?: string;
}

/** A revision that Redis has had. A deletion has no value. */
export interface Revision extends Version {
  id: string;
  by: string;
  parentId?: string;
  value?: Value;
  at: number;
}

export interface KeyState {
  at: number;
  value?: Value;
  revisionId?: string;
  /** A wipe or an older dump brought it about. */
  isLoss: boolean;
}

/** What every open holder had in memory, some time after the last fault. */
export interface Look {
  at: number;
  /** By now a first or a canary that was left with a value has had its time to go back too. */
  isFinal: boolean;
  key: KeyState;
  /** The ids of the revisions that have their event in the feed. */
  filed: Set<string>;
  holders: { holding: Holding; value: Value; status: DocumentStatus; applied?: Value; isApplying: boolean }[];
}

/** An idle document in Redis and on its holders, each as the write that made it. */
interface IdleLook {
  at: number;
  key: string;
  stored?: string;
  /** What Redis must have, after a write or a deletion that nothing else has met. */
  due?: string;
  held: { life: Life; write: string }[];
}

export class History {
  /** Whether the processes have secret keys. */
  isSealed = false;
  /** Where a secret was in clear. */
  readonly leaks: { text: string; at: number }[] = [];
  /** How many batches of idle documents Redis has been asked about. */
  sweeps = 0;
  readonly idleLooks: IdleLook[] = [];
  readonly holdings: Holding[] = [];
  readonly calls: Call[] = [];
  readonly faults: Fault[] = [];
  readonly looks: Look[] = [];
  readonly revisions = new Map<string, Revision>();
  readonly candidates = new Map<string, Version & { id: string; at: number }>();
  /** Each answer that a process has had to the question of Redis's time. */
  readonly clockReadings: { by: string; at: number; tookMs: number }[] = [];
  readonly keyStates: KeyState[] = [{ at: 0, isLoss: false }];
  readonly rolloutStates: { id: string; state: string; at: number }[] = [];
  readonly displaced: { id: string; at: number }[] = [];
  /** The revision ids of all the `changed` and `deleted` events that have been filed. */
  readonly events: { id: string; by: string; at: number }[] = [];
  /** By id: when a note was last dropped from the outbox. */
  readonly noteDrops = new Map<string, number>();
  /** When Redis lost data. */
  readonly losses: number[] = [];
  /** What was thrown at nobody, or logged as an error. */
  readonly errors: { text: string; at: number }[] = [];
  readonly counts: Record<string, number> = {};
  readonly lines: { at: number; who: string; text: string }[] = [];

  constructor(
    private readonly clock: { now: number },
    private readonly isTraced: boolean,
  ) {}

  get now() {
    return this.clock.now;
  }

  /** Adds a line, and gives its time. */
  note(who: string, text: string) {
    const at = this.now;
    this.lines.push({ at, who, text });
    return at;
  }

  /** A line for a command or a message, of which there are too many to keep unasked. */
  trace(who: string, text: string, message?: Buffer) {
    if (this.isTraced) this.note(who, `  ${text} ${message?.toString('utf8', 0, 400).replaceAll('\n', ' ') ?? ''}`);
  }

  /** `what` has left a process. */
  watchForSecret(who: string, where: string, what: unknown) {
    if (!this.isSealed || !showsSecret(what)) return;
    const text = `has a secret in clear in ${where}`;
    this.leaks.push({ text: `${who} ${text}`, at: this.note(who, text) });
  }

  count(name: string) {
    this.counts[name] = (this.counts[name] ?? 0) + 1;
  }

  /** The last lines up to a time. */
  print(until = Infinity, most = Infinity) {
    return this.lines
      .filter(({ at }) => at <= until)
      .slice(-most)
      .map(({ at, who, text }) => `${(at / 1000).toFixed(3).padStart(9)}  ${who.padEnd(15)} ${text}`)
      .join('\n');
  }
}
