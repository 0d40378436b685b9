import { BroadcastError } from '../errors.js';
import type { Parts } from './replica.js';
import { includes } from './revision.js';
import type { HistoryEntry } from './types.js';

/** Reads a document's past revisions. */
export class DocumentHistory<Value, Input> {
  constructor(private readonly parts: Parts<Value, Input>) {}

  async list(): Promise<HistoryEntry[]> {
    const { connection, storage } = this.parts;
    const { entries, current } = await connection.insist(() => storage.history());
    // The list of ancestors ends somewhere; what lies beyond it is old, not displaced.
    const oldestKnown = current ? current.number - current.ancestors.length : Infinity;
    return entries.map(({ number, ...entry }) => {
      const displaced = current !== undefined && number >= oldestKnown && !includes(current, entry.id);
      return { revision: number, ...entry, displaced };
    });
  }

  /** A number that two revisions share means the one that was not displaced. */
  async read(revision: number | string): Promise<HistoryEntry & { value: Input }> {
    const { connection, storage, format, key } = this.parts;
    const matches = (await this.list()).filter((entry) => entry.revision === revision || entry.id === revision);
    const entry = matches.find(({ displaced }) => !displaced) ?? matches[0];
    const bytes = entry && (await connection.insist(() => storage.bytesOf(entry.id)));
    if (!bytes) throw new BroadcastError('NOT_FOUND', `The history of "${key}" has no revision ${revision}.`);
    return { ...entry, value: format.inputOf(bytes) };
  }
}
