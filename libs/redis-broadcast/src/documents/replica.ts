import { coalesce } from '../async/coalesce.js';
import { BroadcastError, messageOf } from '../errors.js';
import type { RedisConnection } from '../redis/connection.js';
import { unavailable } from '../redis/failures.js';
import type { Timing } from '../options.js';
import type { Content, DocumentFormat } from './format.js';
import type { Holder, Version } from './holder.js';
import { type Plan, plan } from './plan.js';
import { nextRevision, type Revision } from './revision.js';
import type { Snapshot } from './snapshot.js';
import type { DocumentStorage, Observation } from './storage.js';
import type { DocumentOptions } from './types.js';

/** Each round that fails has lost to another instance that made progress. */
const MOST_ROUNDS = 8;

/** Everything that one open document is made of. */
export interface Parts<Value, Input> {
  key: string;
  options: DocumentOptions<Value, Input>;
  timing: Timing;
  connection: RedisConnection;
  storage: DocumentStorage;
  format: DocumentFormat<Value, Input>;
  holder: Holder<Value>;
  snapshot?: Snapshot;
}

/** What an edit builds on: what Redis held, and the last good version at that moment. */
export interface Base<Value> {
  seen: Observation;
  held?: Version<Value>;
  /** The instance holds nothing, and cannot believe yet that the key is absent. */
  waiting: boolean;
}

/** `quick` trusts the fleet's last audit of the key. `retry` is thorough, and also tries a failed value again. */
export type Effort = 'quick' | 'thorough' | 'retry';

/** Another instance changed Redis between our look and our write. */
class Overtaken extends Error {}

/** Keeps this instance's value and the key in step, in both directions. One read runs at a time. */
export class Replica<Value, Input> {
  /** When the last thorough read that succeeded began. */
  readAt = -Infinity;
  private seen?: Observation;
  /** The last observation that was dealt with, and when to try it again if its value could not be used. */
  private settled?: { seen: Observation; retryAt: number };
  /** What the callers of the next read have asked for. */
  private readonly asked = new Set<Effort>();
  private absentSince?: number;
  /** While the held version is a snapshot that Redis has not confirmed, the end of its trust. */
  private trustedUntil = Infinity;
  /** What this instance last wrote, which it need not parse again. */
  private written?: Content<Value>;

  constructor(private readonly parts: Parts<Value, Input>) {}

  async loadSnapshot(): Promise<void> {
    const { snapshot, format, holder, timing } = this.parts;
    const saved = await snapshot?.load();
    if (!saved) return;
    try {
      await holder.use({ ...(await format.read(saved.bytes)), revision: saved.revision });
      holder.report('snapshot');
      this.trustedUntil = saved.confirmedAt + timing.snapshotTrustMs;
    } catch (error) {
      snapshot?.ignore(error);
    }
  }

  /** Answered by a read that begins after this call. Rejects only if Redis fails. */
  sync(effort: Effort): Promise<Base<Value>> {
    this.asked.add(effort);
    return this.read();
  }

  /** Makes `content` the revision after `parent`, with no effect on this instance until it next reads. */
  revise(parent: Revision | undefined, content: Content<Value>, by: string): Version<Value> {
    const { options, holder } = this.parts;
    const summary = options.summarize?.(holder.content.value, content.value);
    this.written = content;
    return { ...content, revision: nextRevision(parent, content.hash, by, summary) };
  }

  private readonly read = coalesce(async (): Promise<Base<Value>> => {
    const { storage, holder, snapshot } = this.parts;
    const [retry, startedAt] = [this.asked.has('retry'), performance.now()];
    const thorough = retry || this.asked.has('thorough');
    this.asked.clear();
    for (let round = 0; round < MOST_ROUNDS; round++) {
      try {
        const seen = (this.seen = await storage.inspect(this.seen, thorough || round > 0));
        const isDue = seen !== this.settled?.seen || (holder.status.state === 'failed' && retry);
        if (isDue || startedAt >= (this.settled?.retryAt ?? 0)) await this.settle(seen);
      } catch (error) {
        if (error instanceof Overtaken) continue;
        this.absentSince = undefined;
        throw error;
      }
      const { held } = holder;
      if (held && this.seen.stored?.id === held.revision.id && this.seen.bytes) {
        this.trustedUntil = Infinity;
        snapshot?.confirm(held);
      }
      if (thorough) this.readAt = startedAt;
      const holdsNothing = !held || Date.now() >= this.trustedUntil;
      return { seen: this.seen, held, waiting: holdsNothing && !this.seen.fingerprint && !this.believesAbsent() };
    }
    throw unavailable(`"${this.parts.key}" keeps changing`);
  });

  private async settle(seen: Observation): Promise<void> {
    const { holder, options, timing } = this.parts;
    const mayRestore = !options.readOnly && options.restore !== false && Date.now() < this.trustedUntil;
    const next = plan({ held: holder.held?.revision, stored: seen.stored, keyHash: seen.fingerprint, mayRestore });
    let retryMs = Infinity;
    this.absentSince = seen.fingerprint ? undefined : (this.absentSince ?? performance.now());
    try {
      if (next.key !== 'missing') await this.follow(seen, next);
      else if (holder.held) holder.report('failed', 'The key is missing.');
      else if (this.believesAbsent()) await this.useInitial();
      else retryMs = 0;
    } catch (error) {
      if (error instanceof Overtaken || isFromRedis(error)) throw error;
      holder.report('failed', messageOf(error));
      // The same bytes stay invalid, but `apply` may have failed for a passing reason.
      if (!(error instanceof BroadcastError)) retryMs = timing.absenceMs;
    }
    this.settled = { seen: this.seen ?? seen, retryAt: performance.now() + retryMs };
  }

  /** Finds the version that the key stands for, records it in Redis if it is not, and puts it to use. */
  private async follow(seen: Observation, { current, key, lostHeld }: Plan): Promise<void> {
    const { format } = this.parts;
    if (key !== 'foreign' && current) {
      return this.take(seen, await this.versionOf(current, seen), { lostHeld, writeKey: key === 'undone' });
    }
    const known = current && (await this.versionOf(current, seen).catch(unlessFromRedis));
    let content: Content<Value>;
    try {
      if (!seen.bytes) throw format.invalid(seen.unreadable);
      content = await format.read(seen.bytes, seen.fingerprint);
    } catch (invalid) {
      // An instance that starts while the key is broken still gets the last good value, from the history.
      if (known && known.revision.id !== this.parts.holder.held?.revision.id)
        await this.take(seen, known, { lostHeld });
      throw invalid;
    }
    const isSame = known && format.same(known, content);
    return this.take(seen, isSame ? known : this.revise(current, content, 'external'), { lostHeld });
  }

  private async take(
    seen: Observation,
    version: Version<Value>,
    { lostHeld = false, writeKey = false },
  ): Promise<void> {
    const { holder, storage, connection } = this.parts;
    const { held } = holder;
    const displaced = lostHeld && held?.hash !== version.hash ? held : undefined;
    if (displaced) await storage.archive(displaced);
    if (writeKey || version.revision.id !== seen.stored?.id) {
      const committed = await storage.commit(seen, version, writeKey).catch(async (error: BroadcastError) => {
        // A full or read-only Redis cannot record the revision yet, but the value in its key is good to use.
        if (!writeKey && !error.inDoubt && connection.connected) await holder.use(version);
        throw error;
      });
      if (!committed) throw new Overtaken();
      this.seen = committed;
    }
    if (displaced) holder.noteConflict(displaced.revision, version.revision);
    await holder.use(version);
  }

  private async versionOf(revision: Revision, seen: Observation): Promise<Version<Value>> {
    const { holder, storage, format } = this.parts;
    const parsed = [holder.held, this.written].find((content) => content?.hash === revision.hash);
    if (parsed) return { ...parsed, revision };
    const bytes = seen.fingerprint === revision.hash ? seen.bytes : await storage.bytesOf(revision.id);
    if (!bytes) throw new BroadcastError('NOT_FOUND', `The key is missing, and so is revision ${revision.number}.`);
    return { ...(await format.read(bytes, revision.hash)), revision };
  }

  /** Holders get time to write a lost key back before anybody acts on its absence. */
  private believesAbsent(): boolean {
    const { connection, timing } = this.parts;
    const absentMs = performance.now() - (this.absentSince ?? Infinity);
    return Math.min(absentMs, connection.connectedMs) >= timing.absenceMs;
  }

  private async useInitial(): Promise<void> {
    const { options, holder } = this.parts;
    if (options.readOnly) holder.report('failed', 'The key is missing: the program that owns it has not written it.');
    else await holder.use();
  }
}

const isFromRedis = (error: unknown): boolean => error instanceof BroadcastError && error.code.startsWith('REDIS_');

function unlessFromRedis(error: unknown): undefined {
  if (isFromRedis(error)) throw error;
  return undefined;
}
