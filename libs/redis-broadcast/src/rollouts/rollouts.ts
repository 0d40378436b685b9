import { BroadcastError } from '../common/errors.js';
import { randomId } from '../common/random-id.js';
import { currentTrace } from '../common/tracing.js';
import type { FleetReport, InstanceReport } from '../fleet/report.js';
import type { Write, Writer } from '../revisions/writer.js';
import type { Settings } from '../settings/settings.js';
import type { Connection } from '../stores/connection.js';
import type { DocumentStore } from '../stores/document-store.js';
import { withFate } from '../stores/failures.js';
import { includes, type Revision } from '../stores/revision.js';
import { foundPromoted, LOST, overtakenBy } from './endings.js';
import { RolloutHandle } from './handle.js';
import { changed, type Ending, hasEnded, type RolloutRecord, statusOf } from './record.js';
import type { RolloutRecords } from './records.js';
import type { Rollout, RolloutPolicy, RolloutStatus } from './types.js';

/** How long a rollout can be held, and how long the history has the value of an aborted one. */
const CANDIDATE_KEPT_MS = 30 * 24 * 3600 * 1000;

export interface RolloutsParts {
  key: string;
  settings: Settings;
  connection: Connection;
  documents: DocumentStore;
  records: RolloutRecords;
  writer: Writer;
  /** Has every holder look at the key and the rollout, and reports their standing on a revision. */
  confirm(revisionId: string | undefined, timeoutMs: number, isNew: boolean): Promise<FleetReport>;
}

/** Starts a document's rollouts, and hands out their handles. The holders carry them out. */
export class Rollouts {
  private handle?: RolloutHandle;
  private isClosed = false;

  constructor(private readonly parts: RolloutsParts) {}

  async start(write: Write, policy: Required<RolloutPolicy>, timeoutMs: number): Promise<Rollout> {
    const { key, settings, connection, documents, records, writer } = this.parts;
    const { reading, revision, step } = await writer.rehearse(write);
    const { now, stamp, record: last } = await records.read();
    if (last && !hasEnded(last)) throw this.conflict(last);

    const isUnchanged = revision === reading.newest;
    const record: RolloutRecord = {
      id: isUnchanged ? randomId() : revision.id,
      version: 1,
      state: isUnchanged ? 'promoted' : 'checking',
      by: write.notes.by,
      at: new Date().toISOString(),
      summary: isUnchanged ? 'No change.' : revision.summary,
      ownerId: settings.processId,
      policy,
      timeoutMs,
      number: revision.number,
      hash: revision.hash,
      parentId: reading.newest?.id,
      fingerprint: reading.seen.fingerprint,
      stage: 0,
      changedAt: now,
      canaries: [],
      instances: [],
      trace: currentTrace(),
    };
    try {
      // The key may hold something unusable, with the stable value to go over it.
      if (step && isUnchanged) await writer.write(write);
      const bytes = isUnchanged ? undefined : step?.version.content.bytes;
      if (bytes) await connection.retry(() => documents.saveProposal(key, record.id, bytes, CANDIDATE_KEPT_MS));
      if (await records.save(stamp, record)) return this.handleOf(record);
      // If the reply was lost, the holders may have moved the rollout on before the repeat.
      const { record: found } = await records.read();
      if (found?.id === record.id) return this.handleOf(found);
      await documents.dropProposal(key, record.id).catch(() => undefined);
    } catch (error) {
      throw withFate(error, `The rollout of "${key}"`);
    }
    throw this.conflict();
  }

  async current(): Promise<Rollout | undefined> {
    const { record } = await this.parts.records.read();
    return record && !hasEnded(record) ? this.handleOf(record) : undefined;
  }

  async lastStatus(): Promise<RolloutStatus | undefined> {
    const { record, progress } = await this.parts.records.read();
    if (!record) return undefined;
    const isOutdated = record.state === 'aborted' && (await this.isPromoted(record.id));
    return statusOf(isOutdated ? changed(record, foundPromoted(record)) : record, progress);
  }

  /** Newest first. One whose lost promotion has been written back is not among them. */
  async aborted(): Promise<RolloutRecord[]> {
    const aborted = await this.parts.records.aborted();
    const current = aborted.length > 0 && (await this.currentRevision());
    return current ? aborted.filter(({ id }) => !includes(current, id)) : aborted;
  }

  /** Aborts the rollout that an immediate write has overtaken, even if that write changed nothing. False if it had ended. */
  yieldTo(write: Pick<Revision, 'number' | 'by'>, rolloutId: string): Promise<boolean> {
    return this.parts.records.abort(rolloutId, overtakenBy(write));
  }

  wake(): void {
    this.handle?.wake();
  }

  close(): void {
    this.isClosed = true;
    this.wake();
  }

  private handleOf(record: RolloutRecord): Rollout {
    const { settings, connection, records } = this.parts;
    if (this.handle?.id === record.id) return this.handle;
    return (this.handle = new RolloutHandle(record, {
      timing: settings.timing,
      connection,
      records,
      isPromoted: (id) => this.isPromoted(id),
      isClosed: () => this.isClosed || connection.closed,
      findEnd: (known, goneMs) => this.findEnd(known, goneMs),
      conclude: (end) => this.conclude(end),
    }));
  }

  private currentRevision(): Promise<Revision | undefined> {
    const { key, connection, documents } = this.parts;
    return connection.retry(() => documents.current(key));
  }

  private async isPromoted(id: string): Promise<boolean> {
    const current = await this.currentRevision();
    return current !== undefined && includes(current, id);
  }

  private async findEnd(known: RolloutRecord, goneMs: number): Promise<Ending | undefined> {
    const { records, settings } = this.parts;
    const { id } = known;
    const [isPromoted, aborted] = await Promise.all([this.isPromoted(id), records.aborted()]);
    if (isPromoted) return foundPromoted(known);
    return aborted.find((record) => record.id === id) ?? (goneMs > settings.timing.absenceMs ? LOST : undefined);
  }

  private async conclude(end: RolloutRecord): Promise<InstanceReport[]> {
    const { id, state, stage, parentId, instances, timeoutMs } = end;
    const { heartbeatMs } = this.parts.settings.timing;
    // A canary that hangs is the commonest cause of an abort, and is not worth waiting for again.
    const waitMs = state === 'promoted' ? timeoutMs : Math.min(timeoutMs, heartbeatMs);
    const isNew = state === 'promoted' && stage > 0;
    const report = await this.parts.confirm(isNew ? id : parentId, waitMs, isNew).catch(() => undefined);
    if (state !== 'promoted' || !report) return instances;
    const notes = new Map(instances.map((line) => [line.id, line.errors ?? []]));
    return report.instances.map((line) => {
      const errors = [...(notes.get(line.id) ?? []), ...(line.errors ?? [])];
      return errors.length > 0 ? { ...line, errors } : line;
    });
  }

  private conflict(other?: RolloutRecord): BroadcastError {
    const which = other ? `Rollout ${other.id} by ${other.by}` : 'Another rollout';
    return new BroadcastError('CONFLICT', `${which} of "${this.parts.key}" is under way. Wait for it, or abort it.`);
  }
}
