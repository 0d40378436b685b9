import { once } from 'node:events';
import { Logger } from '@nestjs/common';
import { Subject } from 'rxjs';
import { BroadcastError, messageOf } from '../errors.js';
import { abridge } from '../fleet/report.js';
import type { Timing } from '../options.js';
import type { Content } from './format.js';
import { INITIAL_ID, type Revision } from './revision.js';
import type { DocumentOptions, DocumentStatus } from './types.js';

/** A revision with its content. */
export type Version<Value> = Content<Value> & { revision: Revision };

/** The value that this instance has in use, and its status. Knows nothing of Redis. */
export class Holder<Value> {
  readonly changes = new Subject<Value>();
  /** The last good revision; nothing while `initial` stands in. */
  held?: Version<Value>;
  status: DocumentStatus = { state: 'waiting', revision: 0, revisionId: INITIAL_ID, errors: [] };
  private readonly logger = new Logger('RedisBroadcast');
  /** What `apply` returned for the value in use; nothing until a value has been applied. */
  private shortfalls?: readonly string[];
  /** A conflict is reported for as long as the revision that won it is in use. */
  private conflict?: { winnerId: string; message: string };

  /** Aborts the `apply` that is running, if one is. */
  private applying?: AbortController;

  constructor(
    private readonly key: string,
    readonly initial: Content<Value>,
    private readonly apply: DocumentOptions<Value>['apply'],
    private readonly timing: Timing,
    private readonly onStatus: (status: DocumentStatus) => void,
  ) {}

  get content(): Content<Value> {
    return this.held ?? this.initial;
  }

  /** Puts a version, or else `initial`, to use. If `apply` throws, so does this, and nothing changes. */
  async use(version?: Version<Value>): Promise<void> {
    const { value, hash } = version ?? this.initial;
    const isNew = hash !== this.content.hash;
    if (isNew || !this.shortfalls) this.shortfalls = await this.callApply(value, version?.revision);
    this.held = version;
    this.report(version ? 'applied' : 'absent');
    if (isNew) this.changes.next(value);
  }

  noteConflict(displaced: Revision, winner: Revision): void {
    const message =
      `Revision ${displaced.number} (${displaced.id}) was displaced by revision ${winner.number} (${winner.id}) ` +
      'after Redis lost it. It is in the history, to roll back to.';
    if (this.conflict?.message !== message) this.logger.warn(`Document "${this.key}": ${message}`);
    this.conflict = { winnerId: winner.id, message };
  }

  /** Sets the status of the value in use. */
  report(state: DocumentStatus['state'], cause?: string): void {
    const { number: revision = 0, id: revisionId = INITIAL_ID } = this.held?.revision ?? {};
    const problems = cause === undefined ? (this.shortfalls ?? []) : [cause];
    const conflict = this.conflict?.winnerId === revisionId ? [this.conflict.message] : [];
    if (state === 'applied' && problems.length > 0) state = 'partial';
    const status = { state, revision, revisionId, errors: [...abridge(problems), ...conflict] };
    if (JSON.stringify(status) === JSON.stringify(this.status)) return;

    this.status = status;
    if (state === 'failed' || state === 'partial') {
      this.logger.warn(`Document "${this.key}" is ${state}, at revision ${revision}. ${status.errors.join(' ')}`);
    }
    this.onStatus(status);
  }

  close(): void {
    this.applying?.abort(new BroadcastError('TIMEOUT', 'the instance is shutting down'));
    this.changes.complete();
  }

  private async callApply(value: Value, of?: Revision): Promise<readonly string[]> {
    if (!this.apply) return [];
    const { number: revision = 0, by, summary } = of ?? {};
    const { handlerMs } = this.timing;
    const controller = (this.applying = new AbortController());
    const { signal } = controller;
    const timer = setTimeout(() => {
      controller.abort(new BroadcastError('TIMEOUT', `it took longer than timing.handlerMs (${handlerMs} ms)`));
    }, handlerMs);
    try {
      const aborted = once(signal, 'abort');
      const returned: unknown = await Promise.race([this.apply(value, { revision, by, summary, signal }), aborted]);
      signal.throwIfAborted();
      return Array.isArray(returned) ? returned.map(messageOf) : [];
    } catch (cause) {
      throw new Error(`Revision ${revision} could not be applied: ${messageOf(cause)}`, { cause });
    } finally {
      clearTimeout(timer);
      this.applying = undefined;
    }
  }
}
