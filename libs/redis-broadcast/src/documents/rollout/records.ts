import type { Notice } from '../record/notice.js';
import { includes } from '../../stores/revision.js';
import type { DocumentServices } from '../services.js';
import { pack } from '../../stores/splice.js';
import { eventsOfRollout } from './events.js';
import {
  changed,
  hasEnded,
  parseProgress,
  parseRecord,
  type Progress,
  type RolloutRecord,
  toStored,
} from './record.js';

/** A document's current or last rollout, as it was read. */
export interface RecordReading {
  now: number;
  drivenAt?: number;
  stamp: string;
  record?: RolloutRecord;
  progress: Progress;
}

const NOTICE = pack<Notice>({ rollout: true });

/** Reads and changes the records of one document's rollouts. */
export class RolloutRecords {
  constructor(
    private readonly key: string,
    private readonly services: DocumentServices,
  ) {}

  async read(): Promise<RecordReading> {
    const { now, drivenAt, stamp, text, progress } = await this.services.connection.retry(() =>
      this.services.rollouts.read(this.key),
    );
    return { now, drivenAt, stamp, record: parseRecord(text), progress: parseProgress(progress) };
  }

  /** Compare-and-set, which also tells the holders. Says whether the record was saved. */
  async save(expectedStamp: string, record: RolloutRecord): Promise<boolean> {
    const { key } = this;
    const { connection, rollouts, filer } = this.services;
    const events = eventsOfRollout(record).map((event) => ({ ...event, key }));
    const id = events.at(-1)?.id;
    const stored = { ...toStored(record), ...(id && { note: { id, text: JSON.stringify(events) } }) };
    const isSaved = await connection.retry(() => rollouts.save(key, expectedStamp, stored, NOTICE));
    if (isSaved && id) filer.inBackground(key, filer.fileNotes(key, [id], events));
    return isSaved;
  }

  /** Changes a rollout, unless it has ended. Says whether it did. */
  async amend(id: string, changesOf: (reading: RecordReading) => Partial<RolloutRecord>): Promise<boolean> {
    for (;;) {
      const reading = await this.read();
      if (reading.record?.id !== id || hasEnded(reading.record)) return false;
      if (await this.save(reading.stamp, changed(reading.record, changesOf(reading)))) return true;
    }
  }

  abort(id: string, reason: string, how: Pick<RolloutRecord, 'endedBy' | 'quotesError'>): Promise<boolean> {
    return this.amend(id, ({ progress: { samples, evidence } }) => ({
      state: 'aborted',
      reason,
      ...how,
      samples,
      evidence,
    }));
  }

  /** Whether the document has that rollout's revision, whatever a Redis that had lost the promotion was told later. */
  async isPromoted(id: string): Promise<boolean> {
    const current = await this.services.connection.retry(() => this.services.documents.current(this.key));
    return current !== undefined && includes(current, id);
  }

  /** Newest first. An abort that was written back is listed once, and not at all if its lost promotion was. */
  async aborted(): Promise<RolloutRecord[]> {
    const { key, services } = this;
    const [texts, current] = await services.connection.retry(() =>
      Promise.all([services.rollouts.aborted(key), services.documents.current(key)]),
    );
    const records = texts
      .flatMap((text) => parseRecord(text) ?? [])
      .filter(({ id }) => !current || !includes(current, id));
    return records.filter(({ id }, n) => records.findIndex((other) => other.id === id) === n);
  }
}
