import type { Observable } from 'rxjs';
import { within } from '../async/deadline.js';
import { Outcome, type OutcomeStatus } from '../broadcast/outcome.js';
import type { BroadcastContext } from '../broadcast/types.js';
import { messageOf } from '../errors.js';
import type { Fleet } from '../fleet/fleet.js';
import type { Presence } from '../fleet/presence.js';
import { type FleetReport, fleetReport } from '../fleet/report.js';
import { checkTimeout, type Question, type Survey } from '../fleet/survey.js';
import { type Author, Editor } from './editor.js';
import { DocumentHistory } from './history.js';
import type { Parts, Replica } from './replica.js';
import type { Revision } from './revision.js';
import type { DocumentReport, DocumentStatus, HistoryEntry, RefreshOptions, WriteOptions } from './types.js';
import { aboutKey, type InUse, inUse, judge } from './verdict.js';

/** The broadcast name that every holder of a document handles. */
export const hintName = (key: string): string => `document:${key}`;

/** How a document reaches the other instances. */
interface Surroundings {
  survey: Survey;
  presence: Presence;
  fleet: Fleet;
  address: string;
}

/** A value in a Redis key that every instance keeps in memory. `Input` is what is stored: the schema's input. */
export class LiveDocument<Value, Input = Value> {
  /** Each new value, once it is in use. */
  readonly changes$: Observable<Value>;
  private readonly editor: Editor<Value, Input>;
  private readonly past: DocumentHistory<Value, Input>;
  private announced?: DocumentStatus;

  /** Documents come from `ConfigStore.open` or `forFeature`. */
  constructor(
    private readonly parts: Parts<Value, Input>,
    private readonly replica: Replica<Value, Input>,
    private readonly around: Surroundings,
  ) {
    this.changes$ = parts.holder.changes.asObservable();
    this.editor = new Editor(parts, replica, around.fleet);
    this.past = new DocumentHistory(parts);
  }

  /** The latest good value. No I/O. Treat it as read-only. */
  get value(): Value {
    return this.parts.holder.content.value;
  }

  /** The number of the revision in use; 0 while `value` is `initial`. */
  get revision(): number {
    return this.status.revision;
  }

  get status(): DocumentStatus {
    return this.parts.holder.status;
  }

  /** Replaces the value, and waits for the fleet. */
  set(value: Input, options?: WriteOptions): Promise<DocumentReport> {
    return this.write((author) => this.editor.set(value, author), options);
  }

  /** Changes the value, and waits for the fleet. `change` gets a copy of what is stored, and runs again on a conflict. */
  update(change: (old: Input) => Input | Promise<Input>, options?: WriteOptions): Promise<DocumentReport> {
    return this.write((author) => this.editor.update(change, author), options);
  }

  /** Makes a past value, given by revision number or id, the next revision. */
  async rollback(revision: number | string, options?: WriteOptions): Promise<DocumentReport> {
    return this.set((await this.past.read(revision)).value, options);
  }

  /** The revisions that are kept, newest first. */
  history(): Promise<HistoryEntry[]> {
    return this.past.list();
  }

  /** One revision, by number or id, with its value as stored. */
  at(revision: number | string): Promise<HistoryEntry & { value: Input }> {
    return this.past.read(revision);
  }

  /** Tells every instance to read the key, and waits for the fleet. */
  async refresh({ timeoutMs }: RefreshOptions = {}): Promise<DocumentReport> {
    checkTimeout(timeoutMs);
    const { seen, held } = await this.parts.connection.insist(() => this.replica.sync('thorough'));
    const { number: revision, id: revisionId } = seen.stored ??
      held?.revision ?? { number: 0, id: this.status.revisionId };
    return this.verify({ revision, revisionId }, await this.around.survey.ask(this.hint(timeoutMs)));
  }

  /**
   * Reads the key in this instance. Never rejects: it gives the outcome, for a handler to return. With a handler's
   * context, a read that began after that message arrived is enough, so a burst of messages costs few reads.
   */
  async reload({ receivedAt = Infinity }: Partial<Pick<BroadcastContext, 'receivedAt'>> = {}): Promise<Outcome<InUse>> {
    const { connection, snapshot } = this.parts;
    try {
      if (this.replica.readAt <= receivedAt) await connection.insist(() => this.replica.sync('retry'));
    } catch (error) {
      return this.outcome('failed', [messageOf(error)]);
    }
    const { status } = this;
    const announcing = status === this.announced ? undefined : this.around.presence.announce();
    await Promise.all([announcing, snapshot?.saveRevision()]);
    this.announced = status;

    const { state, errors } = this.status;
    if (state === 'waiting' || state === 'snapshot') return this.outcome('failed', ['The key is missing so far.']);
    return this.outcome(state === 'absent' ? 'applied' : state, errors);
  }

  private outcome(status: OutcomeStatus, errors: string[]): Outcome<InUse> {
    const { revision, revisionId } = this.status;
    return new Outcome(status, errors, { key: this.parts.key, revision, revisionId });
  }

  private async write(
    store: (author: Author) => Promise<Revision>,
    options: WriteOptions = {},
  ): Promise<DocumentReport> {
    const { survey, address } = this.around;
    const { by = address, ifRevisionId, timeoutMs } = options;
    checkTimeout(timeoutMs);
    const { number: revision, id: revisionId } = await store({ by, ifRevisionId });
    // The value is stored. If the hint cannot be sent, the fleet finds the change by itself.
    const hint = this.hint(timeoutMs);
    const report = await survey.ask(hint).catch(() => survey.unanswered(hint));
    // The caller reads its own write, even if it did not wait for its own answer.
    if (this.revision <= revision && this.status.revisionId !== revisionId) await this.catchUp();
    return this.verify({ revision, revisionId }, report);
  }

  private hint(timeoutMs?: number): Question {
    const { key, options } = this.parts;
    const name = options.refreshHandler ?? hintName(key);
    return { name, payload: {}, timeoutMs, alsoExpect: hintName(key), review: (...answer) => aboutKey(key, ...answer) };
  }

  private async verify(target: Omit<InUse, 'key'>, { instances, lost }: FleetReport): Promise<DocumentReport> {
    const differ = instances.some((instance) => (inUse(instance) ?? target).revisionId !== target.revisionId);
    const latest = differ ? await this.catchUp() : undefined;
    const judged = instances.map((instance) => judge(instance, target.revisionId, latest));
    return { ...target, ...fleetReport(judged, lost) };
  }

  private async catchUp(): Promise<Revision | undefined> {
    const base = await within(
      this.parts.timing.commandMs,
      this.replica.sync('quick').catch(() => undefined),
    );
    return base?.seen.stored;
  }
}
