import { BroadcastError } from '../common/errors.js';
import { checkDuration, refuseUnknown } from '../common/options.js';
import { type FleetReport, fleetReport } from '../fleet/report.js';
import { POLICY_OPTIONS, resolvePolicy } from '../rollouts/policy.js';
import { hasEnded, statusOf } from '../rollouts/record.js';
import type { Rollout, RolloutStatus } from '../rollouts/types.js';
import { INITIAL_ID } from '../stores/revision.js';
import type { DocumentAccess } from './access.js';
import type { ContentEdit } from './edits.js';
import type { ChangeOptions, DocumentReport, Edit, EditOptions, HistoryEntry } from './types.js';
import type { RefreshOptions, RolloutOptions, WriteOptions } from './types.js';

const CHANGE_OPTIONS = ['timeoutMs', 'by', 'ifRevisionId'];
const WRITE_OPTIONS = [...CHANGE_OPTIONS, 'force', 'immediate'];

const isEdit = <Input>(next: Input | Edit<Input>): next is Edit<Input> => typeof next === 'function';

/** A document in Redis: the ways to change it, and its past. `Input` is what is stored. */
export abstract class StoredDocument<Input> {
  readonly #access: DocumentAccess;

  protected constructor(access: DocumentAccess) {
    this.#access = access;
  }

  /** Replaces the value, and waits for the fleet. */
  async set(value: Input, options: WriteOptions = {}): Promise<DocumentReport> {
    this.#admit('set', options, WRITE_OPTIONS);
    return this.#write(this.#access.edits.set(value), options);
  }

  /** Changes the value, and waits for the fleet. `change` gets a copy of what is stored, and runs again on a conflict. */
  async update(change: Edit<Input>, options: WriteOptions & EditOptions = {}): Promise<DocumentReport> {
    this.#admit('update', options, [...WRITE_OPTIONS, 'frozen']);
    return this.#write(this.#access.edits.update(change as Edit<unknown>, options), options);
  }

  /** Makes a past value, given by revision number or id, the next revision. It is never a rollout. */
  async rollback(revision: number | string, options: WriteOptions = {}): Promise<DocumentReport> {
    this.#admit('rollback', options, WRITE_OPTIONS);
    const { history, edits, writes } = this.#access;
    const { entry, content } = await history.read(revision);
    return entry.deleted
      ? writes.delete(options)
      : writes.store(edits.restore(content), options, { rollbackOf: entry.revision });
  }

  /** Removes the document. Its holders go back to `initial`, and `rollback` undoes it. */
  async delete(options: ChangeOptions = {}): Promise<DocumentReport> {
    this.#admit('delete', options, CHANGE_OPTIONS);
    return this.#access.writes.delete(options);
  }

  /** Has every holder run its schema and `check` on a value. Nothing is stored or applied. */
  async check(next: Input | Edit<Input>, options: RefreshOptions & EditOptions = {}): Promise<FleetReport> {
    this.#admit('check', options, ['timeoutMs', 'frozen'], false);
    const { services, reconciler, questions } = this.#access;
    const edit = this.#editOf(next, options);
    const content = edit.fixed ?? (await edit.on(await services.connection.retry(reconciler.read))).content;
    return questions.check(content, options.timeoutMs);
  }

  /** Gives a value to a few holders first, and to all only if those do well. Resolves once the rollout has begun. */
  async rollout(next: Input | Edit<Input>, options: RolloutOptions = {}): Promise<Rollout> {
    this.#admit('rollout', options, [...CHANGE_OPTIONS, ...POLICY_OPTIONS, 'frozen']);
    const { stages, bakeMs, manual, minSamples } = options;
    const policy = resolvePolicy(this.#access.role.policy, { stages, bakeMs, manual, minSamples });
    return this.#access.writes.rollOut(this.#editOf(next, options), options, policy);
  }

  /** The rollout that is under way, whoever started it. */
  currentRollout(): Promise<Rollout | undefined> {
    return this.#access.rollouts.current();
  }

  /** Where the rollout that is under way stands, or else how the last one ended. */
  rolloutStatus(): Promise<RolloutStatus | undefined> {
    return this.#access.rollouts.lastStatus();
  }

  /** Tells every instance to read the key, and waits for the fleet. */
  async refresh(options: RefreshOptions = {}): Promise<DocumentReport> {
    this.#admit('refresh', options, ['timeoutMs'], false);
    return this.#access.questions.refresh(options.timeoutMs);
  }

  /** The revisions that are kept and the last aborted candidates, newest first. */
  async history(): Promise<HistoryEntry[]> {
    const [entries, aborted] = await Promise.all([this.#access.history.list(), this.#aborted()]);
    const after = (parentId?: string): HistoryEntry[] => aborted.filter((candidate) => candidate.parentId === parentId);
    const history = entries.flatMap((entry) => [...after(entry.id), entry]);
    return [...history, ...aborted.filter((candidate) => !history.includes(candidate))];
  }

  /**
   * One entry of the history, by number or id, with its value as stored. A deletion has none. The id of the rollout that is
   * under way gives its candidate.
   */
  async at(revision: number | string): Promise<HistoryEntry & { value: Input }> {
    const { history, format } = this.#access;
    const candidate = typeof revision === 'string' && (await this.#candidate(revision));
    const { entry, content } = candidate
      ? { entry: candidate, content: await this.#access.candidateOf(candidate.id) }
      : await history.read(revision);
    return { ...entry, value: (entry.deleted ? undefined : format.copyOf(content)) as Input };
  }

  /** The running rollout is read first, so that one which ends meanwhile is found among the aborted or in the history. */
  async #candidate(id: string): Promise<HistoryEntry | undefined> {
    const { record } = await this.#access.records.read();
    if (record?.id !== id || hasEnded(record)) return (await this.#aborted()).find((entry) => entry.id === id);
    const { revision, at, by, summary } = statusOf(record);
    return { revision, id, parentId: record.parentId, at, by, summary, displaced: false, rollingOut: true };
  }

  async #aborted(): Promise<HistoryEntry[]> {
    return (await this.#access.rollouts.aborted()).map((record) => {
      const { id, revision, at, by, summary, reason, canaries, instances, samples } = statusOf(record);
      const aborted = { reason, canaries, instances, samples };
      return { revision, id, parentId: record.parentId, at, by, summary, displaced: false, aborted };
    });
  }

  async #write(edit: ContentEdit, options: WriteOptions): Promise<DocumentReport> {
    const { role, writes, reconciler, services, key } = this.#access;
    const { policy } = role;
    if (!policy || options.immediate) return writes.store(edit, options);
    if (options.force) {
      throw new BroadcastError('INVALID_OPTIONS', `"${key}" has a rollout policy, so force needs immediate: true.`);
    }
    const rollout = await (await writes.rollOut(edit, options, resolvePolicy(policy))).done;
    const { number: revision = 0, id: revisionId = INITIAL_ID } = reconciler.reading.newest ?? {};
    const report = { ...fleetReport(rollout.instances, services.directory.lost(key)), rollout };
    if (rollout.state === 'aborted') return { revision, revisionId, ...report, converged: false };
    return rollout.stage > 0
      ? { revision: rollout.revision, revisionId: rollout.id, ...report }
      : { revision, revisionId, ...report };
  }

  #editOf(next: Input | Edit<Input>, options: EditOptions): ContentEdit {
    const { edits } = this.#access;
    return isEdit(next) ? edits.update(next as Edit<unknown>, options) : edits.set(next);
  }

  #admit(method: string, options: RefreshOptions, known: string[], isWrite = true): void {
    const { key, role, isClosed } = this.#access;
    refuseUnknown(method, options, known);
    checkDuration('timeoutMs', options.timeoutMs);
    if (isClosed) throw new BroadcastError('INVALID_OPTIONS', `"${key}" has been closed here. Open it again.`);
    if (isWrite && role.readOnly)
      throw new BroadcastError('READ_ONLY', `"${key}" belongs to another program. Change it there.`);
  }
}
