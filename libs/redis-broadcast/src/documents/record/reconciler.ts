import { coalesce } from '../../common/coalesce.js';
import { warnOf } from '../../common/contain.js';
import { BroadcastError, messageOf } from '../../common/errors.js';
import { randomId } from '../../common/random-id.js';
import { SerialTasks } from '../../common/serial-tasks.js';
import type { TraceContext } from '../../common/tracing.js';
import type { DocumentStore, Observation } from '../../stores/document-store.js';
import { unavailable } from '../../stores/failures.js';
import { ANCESTORS, layeringAfter, lineageAfter, nextRevision, type Revision } from '../../stores/revision.js';
import type { Rope } from '../../stores/rope.js';
import { type Content, NO_CONTENT } from '../content/content.js';
import type { DocumentFormat } from '../content/format.js';
import type { Layered } from '../layers/own-layers.js';
import { commitOf, observationOf, type Step, type Version } from './commit.js';
import { type Change, type Notice, stampOf } from './notice.js';
import { isBehind, type KeyHolds, plan } from './plan.js';

/** Each round that fails has lost to another instance that made progress. */
const MOST_ROUNDS = 8;

/** How the key stands to the newest revision. */
export type KeyState =
  | { is: 'unread' }
  | { is: 'current' }
  | { is: 'missing'; since: number }
  /** Another program wrote something that this instance refuses, so that it has not become a revision. */
  | { is: 'unusable'; cause: string };

/** What this instance knows of a document in Redis. */
export interface Reading {
  key: KeyState;
  seen: Observation;
  /** The newest revision, whoever can use it. While the key is unread, the snapshot's. */
  newest?: Revision;
  /** The content of `newest`, unless Redis has lost it. */
  content?: Content;
  /** A revision that Redis lost, and that `newest` has taken the place of. */
  displaced?: Revision;
  /** The trace in which `newest` was written. */
  trace?: TraceContext;
}

interface ReconcilerOptions {
  /** Whether this instance may write a lost key back. */
  mayRestore: boolean;
  /** Throws if what another program wrote cannot become a revision. Gives its summary. */
  review(version: Layered): Promise<string | undefined>;
}

/** What the feed has to hear of. */
interface Witness {
  announce(revision: Revision): void;
  fileRevision(step: Step): void;
  fileDisplaced(lost: Version, winner: Version): void;
}

/** Finds a document's newest revision, and mends Redis where it has lost that or has yet to record it. */
export class Reconciler {
  #reading: Reading = { key: { is: 'unread' }, seen: {} };
  #readAt = -Infinity;
  #underReview?: Observation;
  private readonly tasks = new SerialTasks();
  /** The newest version that this instance has seen. */
  private known?: Version;
  /** While `known` is a snapshot that Redis has not confirmed, the end of its trust. */
  private trustedUntil = Infinity;
  /** The hashes of the versions known before, newest last. */
  private readonly pastHashes: string[] = [];
  /** Content that is likely to be next, and is decoded already. */
  private expected?: { content: Content; trace?: TraceContext };
  /** False while `reading.seen` has yet to be dealt with. */
  private isSettled = false;

  constructor(
    private readonly key: string,
    private readonly store: DocumentStore,
    private readonly format: DocumentFormat,
    private readonly options: ReconcilerOptions,
    private readonly witness: Witness,
  ) {}

  get reading(): Reading {
    return this.#reading;
  }

  /** When the last read that succeeded began. */
  get readAt(): number {
    return this.#readAt;
  }

  /** What Redis holds, while the app is checking a value that another program wrote. */
  get underReview(): Observation | undefined {
    return this.#underReview;
  }

  /** Whether this instance has a revision that it would write back. */
  get trustsKnown(): boolean {
    return this.known !== undefined && Date.now() < this.trustedUntil;
  }

  startFrom(snapshot: Version, trustedUntil: number): void {
    this.known = snapshot;
    this.trustedUntil = trustedUntil;
    this.#reading = { ...this.reading, newest: snapshot.revision, content: snapshot.content };
  }

  expect(content: Content, trace?: TraceContext): void {
    this.expected = { content, trace };
  }

  /** Makes the next read look again at a key that it found unusable. */
  reconsider(): void {
    if (this.reading.key.is === 'unusable') this.isSettled = false;
  }

  /** Answered by a read that begins after this call. Rejects only if Redis fails. */
  readonly read = coalesce(() => this.tasks.run(() => this.readNow()));

  /** Takes in a notice. Says whether the reading now agrees with it; if not, the key has to be read. */
  follow(notice: Notice): Promise<boolean> {
    return this.tasks.run(async () => {
      if (notice.change && !(await this.followChange(notice.change, notice))) return false;
      return stampOf(this.reading.seen) === notice.stamp;
    });
  }

  /** Resolves once the notices that have come so far are in the reading. */
  idle(): Promise<void> {
    return this.tasks.idle();
  }

  /** One attempt at a compare-and-set. Gives the holders' process ids if the revision is stored. */
  async commit(step: Step): Promise<string[] | undefined> {
    const { commit, seen } = this.commitOf(step);
    this.expect(step.version.content, step.trace);
    this.witness.announce(commit.revision);
    const holderIds = await this.store.commit(this.key, commit);
    if (!holderIds) return undefined;
    // Its notice or a read may have come first.
    await this.tasks.run(() => this.reading.seen === step.seen && this.advance(step.version, seen));
    return holderIds;
  }

  /** The history notes a loss, since what others kept beside the document is not written back with it. */
  private commitOf(step: Step): ReturnType<typeof commitOf> {
    const { commit, seen } = commitOf(step);
    if (this.known && !step.seen.stored) commit.revision = { ...commit.revision, afterLoss: true };
    return { commit, seen };
  }

  private async followChange({ revision, parentId }: Change, { splices, trace }: Notice): Promise<boolean> {
    const { newest, content: base, seen, key } = this.reading;
    const isInStepWithRedis = this.isSettled && key.is !== 'unread' && seen.stored?.id === newest?.id;
    if (!isInStepWithRedis) return false;
    if (newest?.id === revision.id) return true;
    if (newest?.id !== parentId) return false;

    const next = { ancestors: lineageAfter(newest).ancestors, ...revision };
    const needsSplices = splices && base && !next.deleted && !this.inMemory(next.hash);
    const content = needsSplices ? this.format.follow(base, splices, next.hash) : await this.contentOf(next, {});
    if (!content) return false;
    this.expect(content, trace);
    this.advance({ revision: next, content }, observationOf({ revision: next, content }, seen.rolloutId));
    return true;
  }

  private async readNow(): Promise<Reading> {
    const startedAt = performance.now();
    for (let round = 0; round < MOST_ROUNDS; round++) {
      const before = this.reading.key.is === 'unread' ? undefined : this.reading.seen;
      const seen = await this.store.inspect(this.key, before, this.expected?.content);
      if (seen !== before) this.isSettled = false;
      this.isSettled ||= await this.reconcile(seen);
      if (!this.isSettled) continue;
      this.#readAt = startedAt;
      return this.reading;
    }
    throw unavailable(`"${this.key}" keeps changing`);
  }

  /** Gives false if another instance changed Redis between the look and a write. */
  private async reconcile(seen: Observation): Promise<boolean> {
    const { known, trustsKnown } = this;
    const inKey = seen.bytes && this.contentOfKey(seen.bytes, seen.fingerprint);
    const key = await this.identify(seen, inKey);
    const next = plan({ known: known?.revision, stored: seen.stored, key, ...this.options, trustsKnown });
    const { newest } = next;
    const content = newest && (await this.contentOf(newest, seen, inKey));
    const lost = next.isKnownLost ? known : undefined;

    if (next.key === 'foreign') return this.adopt(seen, inKey, { newest, content }, lost);
    if (next.key !== 'missing' && newest && content) {
      return this.record({ seen, version: { revision: newest, content }, keepsKey: next.key === 'current' }, lost);
    }
    const since = this.reading.key.is === 'missing' ? this.reading.key.since : performance.now();
    this.#reading = { key: { is: 'missing', since }, seen, newest, content };
    return true;
  }

  private async identify(seen: Observation, inKey?: Content): Promise<KeyHolds> {
    const { format, known } = this;
    if (!inKey) return seen.fingerprint === undefined ? 'nothing' : 'other';
    const isRewound = isBehind(known?.revision, seen.stored);
    const stored = seen.stored?.deleted ? undefined : seen.stored && (await this.contentOf(seen.stored, seen, inKey));
    // A mere change of order is a change like any other, unless Redis has gone back.
    const isStored = stored && (format.isSame(stored, inKey) || (isRewound && format.isEquivalent(stored, inKey)));
    if (!isRewound || !known) return isStored ? 'stored' : 'other';

    if (!known.revision.deleted && format.isSame(known.content, inKey)) return isStored ? 'both' : 'known';
    if (isStored) return 'stored';
    const hashes = [inKey.hash, format.compactHashOf(inKey)];
    return hashes.some((hash) => this.pastHashes.includes(hash)) ? 'ancestor' : 'other';
  }

  /** Makes what another program wrote the next revision, if it is valid here. */
  private async adopt(
    seen: Observation,
    inKey: Content | undefined,
    { newest, content: base }: Pick<Reading, 'newest' | 'content'>,
    lost?: Version,
  ): Promise<boolean> {
    let summary: string | undefined;
    try {
      if (!inKey) throw this.format.invalid(seen.unreadable);
      this.#underReview = seen;
      summary = await this.options
        .review({ revision: layeringAfter(newest), content: inKey })
        .finally(() => (this.#underReview = undefined));
    } catch (error) {
      const key = { is: 'unusable', cause: messageOf(error) } as const;
      if (!newest || !base) this.#reading = { key, seen, newest };
      else return this.record({ seen, version: { revision: newest, content: base }, keepsKey: true }, lost, key);
      return true;
    }
    const revision = nextRevision(newest, inKey.hash, { by: 'external', summary });
    const step = { seen, version: { revision, content: inKey }, base, keepsKey: true, isNew: true };
    const isRecorded = await this.record(step, lost);
    if (isRecorded) this.witness.fileRevision(step);
    return isRecorded;
  }

  /** Makes a version the newest here, and in Redis too if it is not. `lost` goes into the history. */
  private async record(
    step: Step & { isNew?: boolean },
    lost?: Version,
    key: KeyState = { is: 'current' },
  ): Promise<boolean> {
    const { seen, version, keepsKey } = step;
    const textOf = ({ revision, content }: Version): string => JSON.stringify([content.hash, revision.overrides]);
    const displaced = lost && textOf(lost) !== textOf(version) ? lost : undefined;
    if (displaced) await this.store.archive(this.key, { revision: displaced.revision, bytes: displaced.content.bytes });
    // A deletion is recorded only with the key gone, and must not take another program's value with it.
    const wouldDeleteForeign = version.revision.deleted && key.is === 'unusable';
    const isRecorded = version.revision.id === seen.stored?.id;
    if (keepsKey && (isRecorded || wouldDeleteForeign)) {
      this.advance(version, seen, key, displaced?.revision);
      if (displaced) this.witness.fileDisplaced(displaced, version);
      return true;
    }
    const { commit, seen: after } = this.commitOf(step);
    this.witness.announce(commit.revision);
    // Whoever filed a revision before Redis lost it may yet drop its note, so one that is written back needs another.
    if (!step.isNew) commit.noteId = `${commit.revision.id}-${randomId()}`;
    const holderIds = await this.store.commit(this.key, commit).catch((error: unknown) => {
      // A full or read-only Redis cannot record the revision yet, but its value is good to use.
      const isRefused =
        error instanceof BroadcastError && (error.code === 'REDIS_REFUSED' || /READONLY/.test(error.message));
      if (isRefused && !error.inDoubt) this.advance(version, seen, key, displaced?.revision);
      throw error;
    });
    if (!holderIds) return false;
    this.advance(version, after, key, displaced?.revision);
    if (displaced) this.witness.fileDisplaced(displaced, version);
    await this.store.trim(this.key).catch(warnOf(`Trimming the history of "${this.key}"`));
    return true;
  }

  private advance(version: Version, seen: Observation, key: KeyState = { is: 'current' }, displaced?: Revision): void {
    const { known } = this;
    if (known && known.content.hash !== version.content.hash) this.pastHashes.push(known.content.hash);
    if (this.pastHashes.length > ANCESTORS) this.pastHashes.shift();
    const expected = this.expected?.content === version.content ? this.expected : undefined;
    if (expected) this.expected = undefined;
    this.known = version;
    this.trustedUntil = Infinity;
    // A conflict is reported for as long as the revision that won it is the newest.
    if (this.reading.newest?.id === version.revision.id) displaced ??= this.reading.displaced;
    this.#reading = {
      key,
      seen,
      newest: version.revision,
      content: version.content,
      displaced,
      trace: expected?.trace,
    };
  }

  private contentOfKey(bytes: Rope, hash?: string): Content {
    return this.inMemory(hash) ?? this.format.contentOf(bytes, hash, this.known?.content);
  }

  private async contentOf(revision: Revision, seen: Observation, inKey?: Content): Promise<Content | undefined> {
    if (revision.deleted) return NO_CONTENT;
    const content = seen.fingerprint === revision.hash ? inKey : this.inMemory(revision.hash);
    const bytes = content ? undefined : await this.store.bytesOf(this.key, revision.id);
    return content ?? (bytes && this.format.contentOf(bytes, revision.hash, this.known?.content));
  }

  private inMemory(hash?: string): Content | undefined {
    return [this.known?.content, this.expected?.content].find((content) => content?.hash === hash);
  }
}
