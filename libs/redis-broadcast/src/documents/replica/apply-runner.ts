import { within } from '../../common/deadline.js';
import { BroadcastError, messageOf } from '../../common/errors.js';
import { finished } from '../../common/finished.js';
import type { Content } from '../content/content.js';
import type { Layered } from '../layers/own-layers.js';
import type { Timing } from '../../settings/options.js';
import type { Apply, ApplyContext } from './types.js';

/** A valid value, and what `apply` is told about it. */
export interface Usable<Value> extends Pick<ApplyContext, 'revision' | 'by' | 'summary' | 'candidate'> {
  /** This instance's own, with its defaults and overrides. */
  content: Content;
  value: Value;
  /** What that was made from. Nothing for `initial`. */
  source?: Layered;
}

export interface RunnerOptions {
  timing: Timing;
  app: { draining: boolean };
  /** Masks the secrets of these contents in a message. */
  conceal(message: string, contents: (Content | undefined)[]): string;
  /** A call that ran out of time has ended. */
  onLateEnd(): void;
}

/** Calls one `apply` of the app in bounded time, and knows which value the state behind it has. */
export class ApplyRunner<Value> {
  /** The errors that the last call returned. */
  shortfalls: readonly string[] = [];
  /** What the last call to end was given. `isWhole` if it returned in time and no other call ended during it. */
  private last?: { usable: Usable<Value>; isWhole: boolean };
  private isClosed = false;
  private lateEndings = 0;
  private running?: { controller: AbortController; graceMs: number };

  constructor(
    private readonly apply: Apply<Value>,
    private readonly options: RunnerOptions,
  ) {}

  /** Whether the last call to end returned, with this content. */
  has({ hash }: Content): boolean {
    return this.last?.isWhole === true && this.last.usable.content.hash === hash;
  }

  /** Throws `INVALID_VALUE` if `apply` does, and `TIMEOUT` if it takes too long. */
  async run(usable: Usable<Value>): Promise<void> {
    if (this.isClosed) throw new BroadcastError('TIMEOUT', 'The document is closed.');
    const { lateEndings, last } = this;
    const describe = (error: unknown): string =>
      this.options.conceal(messageOf(error), [usable.content, last?.usable.content]);
    const { controller } = (this.running = { controller: new AbortController(), graceMs: 0 });
    try {
      const returned = await this.callInTime(usable, this.running);
      this.last = { usable, isWhole: lateEndings === this.lateEndings };
      this.shortfalls = Array.isArray(returned) ? returned.map(describe) : [];
    } catch (error) {
      this.last = { usable, isWhole: false };
      const subject = usable.candidate ? 'The candidate' : `Revision ${usable.revision}`;
      const code = controller.signal.aborted ? 'TIMEOUT' : 'INVALID_VALUE';
      throw new BroadcastError(code, `${subject} could not be applied: ${describe(error)}`);
    } finally {
      this.running = undefined;
    }
  }

  /** Aborts the call that is running, and gives it a moment to end, so that the next one need not overlap with it. */
  interrupt(cause: string): void {
    if (!this.running) return;
    this.running.graceMs = this.options.timing.heartbeatMs / 4;
    this.running.controller.abort(new BroadcastError('TIMEOUT', cause));
  }

  /** Aborts the call that is running. No other is made, since it could open again what the app has closed. */
  close(): void {
    this.isClosed = true;
    this.running?.controller.abort(new BroadcastError('TIMEOUT', 'the document is closing'));
  }

  private callInTime(usable: Usable<Value>, call: NonNullable<typeof this.running>): unknown {
    const { timing, app } = this.options;
    const { value, revision, by, summary, candidate } = usable;
    const { controller } = call;
    const previous = this.last?.usable.value;
    const returned = this.apply(value, {
      ...{ revision, by, summary, candidate, previous, draining: app.draining },
      // Node makes a signal when it is first asked for, and that takes longer than most calls.
      get signal() {
        return controller.signal;
      },
    });
    if (returned === undefined) return undefined;

    const { signal } = controller;
    const work = finished(returned);
    const tooLate = `it took longer than timing.handlerMs (${timing.handlerMs} ms)`;
    const timer = setTimeout(() => controller.abort(new BroadcastError('TIMEOUT', tooLate)), timing.handlerMs);
    const ended = Promise.allSettled([work]).then(() => (signal.aborted ? this.onLateEnd(usable) : undefined));
    return new Promise((resolve, reject) => {
      const giveUp = (): void => reject(signal.reason as Error);
      signal.addEventListener('abort', () => void within(call.graceMs, ended).then(giveUp));
      work.then((result) => (signal.aborted ? undefined : resolve(result)), reject);
    }).finally(() => clearTimeout(timer));
  }

  /** The app's state may now be that of a value that was given up. */
  private onLateEnd(usable: Usable<Value>): void {
    this.lateEndings++;
    this.last = { usable, isWhole: false };
    this.options.onLateEnd();
  }
}
