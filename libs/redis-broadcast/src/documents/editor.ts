import { setTimeout as sleep } from 'node:timers/promises';
import { BroadcastError } from '../errors.js';
import { withFate } from '../redis/failures.js';
import type { Version } from './holder.js';
import type { Base, Parts, Replica } from './replica.js';
import { includes, INITIAL_ID, type Revision } from './revision.js';

const ABSENCE_POLL_MS = 50;
const MOST_BACKOFF_MS = 50;

/** Makes the new value from a function that gives a fresh copy of the last good one. */
export type Edit<Input> = (old: () => Input) => Input | Promise<Input>;

/** Writes a document by compare-and-set. This instance's own writes take turns, so only other instances conflict. */
export class Editor<Value, Input> {
  private turn: Promise<unknown> = Promise.resolve();
  private outage?: { at: number; error: BroadcastError };

  constructor(
    private readonly parts: Parts<Value, Input>,
    private readonly replica: Replica<Value, Input>,
  ) {}

  /** Gives the revision that holds the new value: the present one, if the value is unchanged. */
  write(edit: Edit<Input>, by: string, ifRevisionId?: string): Promise<Revision> {
    const { key, options } = this.parts;
    if (options.readOnly) {
      return Promise.reject(new BroadcastError('READ_ONLY', `"${key}" belongs to another program. Change it there.`));
    }
    const queuedAt = performance.now();
    const writing = this.turn.then(() => {
      // The writes that queued behind one that Redis never took would each wait in vain, one after the other.
      if (this.outage && this.outage.at > queuedAt) throw this.unwritten(this.outage.error);
      return this.attemptUntilWritten(edit, by, ifRevisionId);
    });
    this.turn = writing.catch(() => undefined);
    return writing;
  }

  private async attemptUntilWritten(edit: Edit<Input>, by: string, ifRevisionId?: string): Promise<Revision> {
    const { key, timing } = this.parts;
    let deadline: number | undefined;
    let attempted: Revision | undefined;
    for (let conflicts = 0; ; conflicts++) {
      const base = await this.base();
      // The attempt landed after all: its reply was lost, then Redis lost it too, and a holder has brought it back.
      if (attempted && base.seen.stored && includes(base.seen.stored, attempted.id)) return attempted;
      if (ifRevisionId !== undefined && ifRevisionId !== (base.held?.revision.id ?? INITIAL_ID)) {
        const now = base.held?.revision.number ?? 0;
        throw new BroadcastError('CONFLICT', `"${key}" has changed, and is at revision ${now}. Read it again.`);
      }
      const version = await this.prepare(base, edit, by);
      if (await this.commit(base, version)) return version.revision;
      // An unchanged value keeps its revision, whose presence in the lineage proves nothing.
      const isNew = ![base.held?.revision.id, base.seen.stored?.id].includes(version.revision.id);
      attempted = isNew ? version.revision : undefined;
      if (performance.now() > (deadline ??= performance.now() + timing.handlerMs)) {
        throw new BroadcastError('CONFLICT', `"${key}" kept changing for ${timing.handlerMs} ms. Try again.`);
      }
      await sleep(Math.random() * Math.min(2 ** conflicts, MOST_BACKOFF_MS));
    }
  }

  /** Reads first, which also writes back a revision that Redis has lost. */
  private async base(): Promise<Base<Value>> {
    for (;;) {
      const base = await this.parts.connection
        .insist(() => this.replica.sync({ thorough: true }))
        .catch((error: BroadcastError) => {
          if (error.code === 'REDIS_UNAVAILABLE') this.outage = { at: performance.now(), error };
          throw this.unwritten(error);
        });
      if (!base.waiting) return base;
      await sleep(ABSENCE_POLL_MS);
    }
  }

  private async prepare({ held, seen }: Base<Value>, edit: Edit<Input>, by: string): Promise<Version<Value>> {
    const { format, holder } = this.parts;
    const content = await format.write(await edit(() => format.inputOf((held ?? holder.initial).bytes)));
    const heldIsNewest = held && (!seen.stored || held.revision.ancestors.includes(seen.stored.id));
    const parent = heldIsNewest ? held.revision : seen.stored;
    if (held && parent?.id === held.revision.id && format.same(held, content)) return held;
    return parent?.hash === content.hash ? { ...content, revision: parent } : this.replica.revise(parent, content, by);
  }

  private async commit({ seen }: Base<Value>, version: Version<Value>): Promise<boolean> {
    const { connection, storage, key } = this.parts;
    if (seen.stored?.id === version.revision.id && seen.fingerprint === version.hash) return true;
    try {
      return (await connection.insist(() => storage.commit(seen, version, true))) !== undefined;
    } catch (error) {
      throw withFate(error, `The write to "${key}"`);
    }
  }

  /** A read that fails leaves no doubt about the write that was to follow it. */
  private unwritten({ code, message }: BroadcastError): BroadcastError {
    return withFate(new BroadcastError(code, message), `The write to "${this.parts.key}"`);
  }
}
