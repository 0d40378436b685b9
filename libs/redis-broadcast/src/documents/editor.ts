import { setTimeout as sleep } from 'node:timers/promises';
import { within } from '../async/deadline.js';
import { BroadcastError } from '../errors.js';
import type { Fleet } from '../fleet/fleet.js';
import { redisFailure, unavailable, withFate } from '../redis/failures.js';
import type { Content } from './format.js';
import type { Version } from './holder.js';
import type { Base, Parts, Replica } from './replica.js';
import { follows, includes, INITIAL_ID, isOutOfSight, type Revision } from './revision.js';
import type { Stored } from './storage.js';

const ABSENCE_POLL_MS = 50;
const MOST_BACKOFF_MS = 50;

/** Makes the new content from the bytes of the last good one. */
type Edit<Value> = (old: Buffer) => Promise<Content<Value>>;

/** Who writes, and on what condition. */
export interface Author {
  by: string;
  ifRevisionId?: string;
}

/** Writes a document by compare-and-set. This instance's own writes take turns, so only other instances conflict. */
export class Editor<Value, Input> {
  private turn: Promise<unknown> = Promise.resolve();
  private outage?: { at: number; error: BroadcastError };

  constructor(
    private readonly parts: Parts<Value, Input>,
    private readonly replica: Replica<Value, Input>,
    private readonly fleet: Fleet,
  ) {}

  /** Takes the value as it is now, and refuses a bad one without waiting for its turn or for Redis. */
  async set(input: Input, author: Author): Promise<Revision> {
    const content = this.parts.format.write(input);
    const [revision] = await Promise.all([this.write(() => content, author), content]);
    return revision;
  }

  update(change: (old: Input) => Input | Promise<Input>, author: Author): Promise<Revision> {
    const { key, format, timing } = this.parts;
    const tooLate = (): never => {
      const message = `The update of "${key}" took longer than timing.handlerMs; nothing is stored.`;
      throw new BroadcastError('TIMEOUT', message);
    };
    return this.write(async (old) => {
      const changing = Promise.resolve(change(format.inputOf(old)));
      return format.write(await within(timing.handlerMs, changing, tooLate));
    }, author);
  }

  /** Gives the revision that holds the new value: the present one, if the value is unchanged. */
  private write(edit: Edit<Value>, author: Author): Promise<Revision> {
    const { key, options } = this.parts;
    if (options.readOnly) {
      return Promise.reject(new BroadcastError('READ_ONLY', `"${key}" belongs to another program. Change it there.`));
    }
    const queuedAt = performance.now();
    const writing = this.turn.then(() => {
      // The writes that queued behind one that Redis never took would each wait in vain, one after the other.
      if (this.outage && this.outage.at > queuedAt) throw this.unwritten(this.outage.error);
      return this.attemptUntilWritten(edit, author);
    });
    this.turn = writing.catch(() => undefined);
    return writing;
  }

  private async attemptUntilWritten(edit: Edit<Value>, { by, ifRevisionId }: Author): Promise<Revision> {
    const { key, timing, holder } = this.parts;
    let deadline: number | undefined;
    /** An attempt that may have landed: its reply was lost, and the retry did not find it in Redis. */
    let inDoubt: Revision | undefined;
    for (let conflicts = 0; ; conflicts++) {
      const [base, start] = await this.read(inDoubt !== undefined);
      if (inDoubt && this.hasLanded(inDoubt, base)) return inDoubt;
      if (ifRevisionId !== undefined && ifRevisionId !== (start?.revision.id ?? INITIAL_ID)) {
        const now = start?.revision.number ?? 0;
        throw new BroadcastError('CONFLICT', `"${key}" has changed, and is at revision ${now}. Read it again.`);
      }
      const version = this.prepare(base, await edit((start ?? holder.initial).bytes), by);
      const outcome = await this.commit(base, version);
      if (outcome === 'written') return version.revision;
      // An unchanged value keeps its revision, whose presence in the lineage proves nothing.
      const isNew = ![base.held?.revision.id, base.seen.stored?.id].includes(version.revision.id);
      inDoubt = outcome === 'in doubt' && isNew ? version.revision : undefined;
      if (performance.now() > (deadline ??= performance.now() + timing.handlerMs)) {
        const message = `The key kept changing for ${timing.handlerMs} ms. Read it again.`;
        throw this.unwritten(new BroadcastError('CONFLICT', message), inDoubt !== undefined);
      }
      await sleep(Math.random() * Math.min(2 ** conflicts, MOST_BACKOFF_MS));
    }
  }

  /** Throws if there is no telling, since to make the edit again could be to make it twice. */
  private hasLanded(attempt: Revision, { seen: { stored } }: Base<Value>): boolean {
    if (stored && isOutOfSight(stored, attempt)) {
      throw this.unwritten(unavailable('the reply was lost, and too many writes have followed to tell'), true);
    }
    return stored !== undefined && includes(stored, attempt.id);
  }

  /** Reads first, which also writes back a revision that Redis has lost. */
  private async read(inDoubt: boolean): Promise<[Base<Value>, Stored | undefined]> {
    try {
      for (; ; await sleep(ABSENCE_POLL_MS)) {
        const base = await this.parts.connection.insist(() => this.replica.sync('thorough'));
        if (!base.waiting) return [base, await this.lastGood(base)];
      }
    } catch (failure) {
      const error = redisFailure(failure);
      if (error.code === 'REDIS_UNAVAILABLE') this.outage = { at: performance.now(), error };
      throw this.unwritten(error, inDoubt);
    }
  }

  /**
   * A newer revision that only this instance cannot use is still good, and an edit must not erase it. One that has
   * failed on every holder is not.
   */
  private async lastGood({ held, seen: { stored, fingerprint } }: Base<Value>): Promise<Stored | undefined> {
    const { key, connection, storage } = this.parts;
    if (!stored || (held ? follows(held.revision, stored) : fingerprint === undefined)) return held;
    const standings = (await this.fleet.instances()).flatMap(({ documents }) => documents[key] ?? []);
    const hasFailed = standings.every(({ state, revisionId }) => state === 'failed' && revisionId !== stored.id);
    if (held && hasFailed && standings.length > 0) return held;
    const bytes = await connection.insist(() => storage.bytesOf(stored.id));
    return bytes ? { revision: stored, bytes } : held;
  }

  private prepare({ held, seen }: Base<Value>, content: Content<Value>, by: string): Version<Value> {
    const parent = held && (!seen.stored || follows(held.revision, seen.stored)) ? held.revision : seen.stored;
    if (held && parent?.id === held.revision.id && this.parts.format.same(held, content)) return held;
    return parent?.hash === content.hash ? { ...content, revision: parent } : this.replica.revise(parent, content, by);
  }

  private async commit({ seen }: Base<Value>, version: Version<Value>): Promise<'written' | 'conflict' | 'in doubt'> {
    const { connection, storage, key } = this.parts;
    if (seen.stored?.id === version.revision.id && seen.fingerprint === version.hash) return 'written';
    let tries = 0;
    try {
      if (await connection.insist(() => (tries++, storage.commit(seen, version, true)))) return 'written';
      return tries > 1 ? 'in doubt' : 'conflict';
    } catch (error) {
      throw withFate(error, `The write to "${key}"`);
    }
  }

  /** Whether a read may have run says nothing about the write that was to follow it. */
  private unwritten({ code, message }: BroadcastError, inDoubt = false): BroadcastError {
    return withFate(new BroadcastError(code, message, { inDoubt }), `The write to "${this.parts.key}"`);
  }
}
