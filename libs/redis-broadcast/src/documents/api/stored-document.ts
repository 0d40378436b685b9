import { BroadcastError } from '../../common/errors.js';
import { checkDuration, refuseUnknown } from '../../common/options.js';
import { type FleetReport, fleetReport } from '../../fleet/report.js';
import { INITIAL_ID } from '../../stores/revision.js';
import { type ContentEdit, deletion, rollbackTo, setTo, updateBy } from '../change/edits.js';
import { newOverride, overriding, removingOverride, unsetting } from '../change/layer-edits.js';
import { Writer } from '../change/writer.js';
import type { Content } from '../content/content.js';
import type { Holder } from '../holder/holder.js';
import type { DocumentAccess } from '../peers/access.js';
import { lineOf } from '../peers/votes.js';
import { readCandidate } from '../rollout/candidates.js';
import { lastStatus } from '../rollout/conclusion.js';
import { POLICY_OPTIONS, resolvePolicy } from '../rollout/policy.js';
import { authorshipOf, hasEnded, statusOf } from '../rollout/record.js';
import { RolloutRecords } from '../rollout/records.js';
import type { Rollout, RolloutStatus } from '../rollout/types.js';
import type { DocumentReport, Edit, EditOptions, HistoryEntry } from '../types.js';
import type {
  OverrideOptions,
  OverrideReport,
  PartOf,
  RefreshOptions,
  RolloutOptions,
  WriteOptions,
} from '../types.js';

export const CHANGE_OPTIONS = ['timeoutMs', 'by', 'reason', 'approvedBy', 'ifRevisionId'];
const WRITE_OPTIONS = [...CHANGE_OPTIONS, 'force', 'immediate'];
const OVERRIDE_OPTIONS = [...WRITE_OPTIONS, 'to', 'where', 'from', 'until', 'forMs', 'add'];

const isEdit = <Input>(next: Input | Edit<Input>): next is Edit<Input> => typeof next === 'function';

/** A document in Redis: the ways to change it, and its past. `Input` is what is stored. */
export abstract class StoredDocument<Input> {
  readonly #access: DocumentAccess;
  readonly #holder?: Holder<unknown>;
  readonly #writer: Writer;
  readonly #rollouts: RolloutRecords;

  protected constructor(access: DocumentAccess, holder?: Holder<unknown>) {
    this.#access = access;
    this.#holder = holder;
    this.#writer = new Writer(access, holder);
    this.#rollouts = new RolloutRecords(access.key, access.services);
  }

  /** Replaces the value, and waits for the fleet. */
  async set(value: Input, options: WriteOptions = {}): Promise<DocumentReport> {
    this.#admit('set', options, WRITE_OPTIONS);
    return this.#writer.write({ ...options, edit: setTo(this.#access, value) });
  }

  /** Changes the value, and waits for the fleet. `change` gets a copy of what is stored, and runs again on a conflict. */
  async update(change: Edit<Input>, options: WriteOptions & EditOptions = {}): Promise<DocumentReport> {
    this.#admit('update', options, [...WRITE_OPTIONS, 'frozen']);
    return this.#writer.write({ ...options, edit: this.#updateBy(change, options) });
  }

  /** Lays some fields over the stored value: for some instances, for some time, or both. It is a change like any other. */
  async override(values: PartOf<Input>, options: OverrideOptions = {}): Promise<OverrideReport> {
    this.#admit('override', options, OVERRIDE_OPTIONS);
    const override = newOverride(this.#access, values, options);
    const edit = overriding(this.#access, override, this.#keep(options), options);
    return { ...(await this.#writer.write({ ...options, edit })), overrideId: override.id };
  }

  async removeOverride(id: string, options: WriteOptions = {}): Promise<DocumentReport> {
    this.#admit('removeOverride', options, WRITE_OPTIONS);
    return this.#writer.write({ ...options, edit: removingOverride(this.#access, id, this.#keep(options)) });
  }

  /** Removes fields from the stored value, by their dotted paths, so that each holder's default counts for them. */
  async unset(paths: string | readonly string[], options: WriteOptions = {}): Promise<DocumentReport> {
    this.#admit('unset', options, WRITE_OPTIONS);
    return this.#writer.write({ ...options, edit: unsetting(this.#access, paths) });
  }

  /** Makes a past value, given by revision number or id, the next revision. It is never a rollout. */
  async rollback(revision: number | string, options: WriteOptions = {}): Promise<DocumentReport> {
    this.#admit('rollback', options, WRITE_OPTIONS);
    const { entry, content } = await this.#access.history.read(revision);
    const edit = entry.deleted ? deletion(this.#access) : rollbackTo(this.#access, content, entry);
    return this.#writer.write({ ...options, edit });
  }

  /** Removes the document. Its holders go back to `initial`, and `rollback` undoes it. */
  async delete(options: WriteOptions = {}): Promise<DocumentReport> {
    this.#admit('delete', options, WRITE_OPTIONS);
    return this.#writer.write({ ...options, edit: deletion(this.#access) });
  }

  /** Has every holder run its schema and `check` on a value. Nothing is stored or applied. */
  async check(next: Input | Edit<Input>, options: RefreshOptions & EditOptions = {}): Promise<FleetReport> {
    this.#admit('check', options, ['timeoutMs', 'frozen'], false);
    const { key, services } = this.#access;
    const votes = await this.#writer.dryRun(this.#editOf(next, options), options.timeoutMs);
    return fleetReport(votes.map(lineOf), services.directory.lost(key));
  }

  /** Gives a value to a few holders first, and to all only if those do well. Resolves once the rollout has begun. */
  async rollout(next: Input | Edit<Input>, options: RolloutOptions = {}): Promise<Rollout> {
    this.#admit('rollout', options, [...CHANGE_OPTIONS, ...POLICY_OPTIONS, 'frozen']);
    const { stages, bakeMs, manual, minSamples, ignore } = options;
    const rollout = { stages, bakeMs, manual, minSamples, ignore };
    resolvePolicy(rollout);
    return this.#writer.rollOut({ ...options, edit: this.#editOf(next, options), rollout });
  }

  /** The rollout that is under way, whoever started it. */
  async currentRollout(): Promise<Rollout | undefined> {
    const { record } = await this.#rollouts.read();
    return record && !hasEnded(record) ? this.#access.services.handles.of(this.#access, record) : undefined;
  }

  /** Where the rollout that is under way stands, or else how the last one ended. */
  rolloutStatus(): Promise<RolloutStatus | undefined> {
    return lastStatus(this.#access);
  }

  /** Tells every instance to read the key, and waits for the fleet. */
  async refresh(options: RefreshOptions = {}): Promise<DocumentReport> {
    this.#admit('refresh', options, ['timeoutMs'], false);
    const { services, reconciler, peers } = this.#access;
    const { newest } = await services.connection.retry(reconciler.read);
    const { number: revision = 0, id: revisionId = INITIAL_ID } = newest ?? {};
    const [report] = await Promise.all([peers.report('retry', revisionId, options), peers.announce(revisionId)]);
    return { revision, revisionId, ...report };
  }

  /** The revisions that are kept and the last aborted candidates, newest first. */
  async history(): Promise<HistoryEntry[]> {
    const [entries, aborted] = await Promise.all([this.#access.history.list(), this.#aborted()]);
    const after = (parentId?: string): HistoryEntry[] => aborted.filter((candidate) => candidate.parentId === parentId);
    const history = entries.flatMap((entry) => [...after(entry.id), entry]);
    return [...history, ...aborted.filter((candidate) => !history.includes(candidate))];
  }

  /**
   * One entry of the history, by number or id, with its value before any schema. A deletion has none. The id of the rollout that is
   * under way gives its candidate.
   */
  async at(revision: number | string): Promise<HistoryEntry & { value: Input }> {
    const { history, format } = this.#access;
    const candidate = typeof revision === 'string' && (await this.#candidate(revision));
    const { entry, content } = candidate
      ? { entry: candidate, content: await this.#contentOfCandidate(candidate.id) }
      : await history.read(revision);
    return { ...entry, value: (entry.deleted ? undefined : format.copyOf(content)) as Input };
  }

  /** The running rollout is read first, so that one which ends meanwhile is found among the aborted or in the history. */
  async #candidate(id: string): Promise<HistoryEntry | undefined> {
    const { record } = await this.#rollouts.read();
    if (record?.id !== id || hasEnded(record)) return (await this.#aborted()).find((entry) => entry.id === id);
    const { revision, at, summary } = statusOf(record);
    const { parentId, overrides } = record;
    return {
      ...authorshipOf(record),
      revision,
      id,
      parentId,
      at,
      summary,
      ...(overrides && { overrides }),
      displaced: false,
      rollingOut: true,
    };
  }

  async #aborted(): Promise<HistoryEntry[]> {
    return (await this.#rollouts.aborted()).map((record) => {
      const { id, revision, at, summary, reason, canaries, instances, samples } = statusOf(record);
      const aborted = { reason, canaries, instances, samples };
      const { parentId, overrides } = record;
      const notes = { ...authorshipOf(record), summary, ...(overrides && { overrides }) };
      return { revision, id, parentId, at, ...notes, displaced: false, aborted };
    });
  }

  async #contentOfCandidate(id: string): Promise<Content> {
    const { key, services } = this.#access;
    const content = await services.connection.retry(() => readCandidate(this.#access, id));
    if (!content) throw new BroadcastError('NOT_FOUND', `The history of "${key}" no longer has the value of ${id}.`);
    return content;
  }

  #editOf(next: Input | Edit<Input>, options: EditOptions): ContentEdit {
    return isEdit(next) ? this.#updateBy(next, options) : setTo(this.#access, next);
  }

  #updateBy(change: Edit<Input>, options: EditOptions & WriteOptions): ContentEdit {
    const { initial, defaults } = this.#holder?.definition ?? {};
    return updateBy(this.#access, change as Edit<unknown>, { ...options, initial: initial?.content, defaults });
  }

  #keep({ force }: WriteOptions): ContentEdit {
    return this.#updateBy((old) => old, { frozen: true, force });
  }

  #admit(method: string, options: RefreshOptions, known: string[], isWrite = true): void {
    const { key } = this.#access;
    refuseUnknown(method, options, known);
    checkDuration('timeoutMs', options.timeoutMs);
    if (this.#holder?.replica.isClosed)
      throw new BroadcastError('INVALID_OPTIONS', `"${key}" has been closed here. Open it again.`);
    if (isWrite && this.#holder?.entry.readOnly)
      throw new BroadcastError('READ_ONLY', `"${key}" belongs to another program. Change it there.`);
  }
}
