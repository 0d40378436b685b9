import { warnOf } from '../../common/contain.js';
import { randomId } from '../../common/random-id.js';
import { entryOf, type Override, type Revision, type RevisionEntry } from '../../stores/revision.js';
import type { Content } from '../content/content.js';
import type { DocumentFormat } from '../content/format.js';
import type { Secrets } from '../content/secrets/secrets.js';
import type { Step, Version } from '../record/commit.js';
import type { DocumentServices } from '../services.js';
import { abridged, type Diff, differencesOf } from './differences.js';
import { type Circumstances, eventsOfRevision, eventsOfTime, type OwnEvent } from './events.js';

/** What a script leaves in the outbox: a revision's entry in the history, or the events of a rollout. */
type Note = RevisionEntry | OwnEvent[];

/**
 * Takes one document's events to the feed. The script that stores a change also leaves a note of it in the document's own
 * slot. The writer files the event once it has its report. If it dies first, a holder or a reader finds the note.
 */
export class Outbox {
  constructor(
    private readonly key: string,
    private readonly format: DocumentFormat,
    private readonly services: DocumentServices,
    private readonly isHolder: boolean,
  ) {}

  /** Comes before a commit, which does not wait for it. With no other holder to find the note, the feed's readers have to. */
  announce({ id }: Revision): void {
    const { key } = this;
    const { feed, directory } = this.services;
    // The auditor may be of an older release, which knows nothing of notes.
    if (this.isHolder && directory.members(key).length > 1 && !directory.hasOlderMember(key)) return;
    feed.announce({ id, key }).catch(warnOf(`Announcing an event of "${key}"`));
  }

  /** For a revision that this process has just made. `initial` is what the fleet had before a first one. */
  fileRevision({ seen, base, version }: Step, known: Circumstances = {}, initial?: Content): void {
    const { revision, content } = version;
    const parent = seen.stored?.id === revision.ancestors[0] ? seen.stored : undefined;
    const isFirst = revision.ancestors.length === 0 || parent?.deleted;
    const values = isFirst || base ? this.valuesOf(isFirst ? initial : base, content) : undefined;
    const earlierOverrides = isFirst || parent ? (parent?.overrides ?? []) : undefined;
    this.file(eventsOfRevision(entryOf(revision), { values, earlierOverrides, ...known }, this.secrets), [revision.id]);
  }

  /** The value was never stored, and a secret in it may be misspelt or misplaced, so the event has only its paths. */
  fileRefusal(
    event: Pick<OwnEvent, 'by' | 'reason' | 'approvedBy' | 'cause' | 'how'> & { id?: string },
    values?: { base?: Content; content: Content },
  ): void {
    const { diff, isDiffCut } = values ? this.diffOf(values.base, values.content) : ({} as Diff);
    const paths = diff?.map(({ path }) => ({ path }));
    const details = { diff: paths, isDiffCut, isCauseUnmasked: !this.secrets.rule.search || undefined };
    this.file([{ id: randomId(), type: 'refused', at: new Date().toISOString(), ...event, ...details }]);
  }

  fileDisplaced(lost: Version, winner: Version): void {
    const { id, number: revision, by, reason } = lost.revision;
    const cause = `Redis lost it, and revision ${winner.revision.number} by ${winner.revision.by} has taken its place.`;
    const event = { id: `${id}-displaced`, revision, at: new Date().toISOString(), by, reason, cause };
    this.file([{ ...event, type: 'displaced', ...this.diffOf(lost.content, winner.content) }]);
  }

  /** Files the starts and ends that have come, but for those in `filed`, to which it adds. */
  async fileTurns(overrides: readonly Override[], filed: Set<string>): Promise<void> {
    const { clock, filer } = this.services;
    const due = eventsOfTime(overrides, clock.now(), this.secrets).filter(({ id }) => !filed.has(id));
    if (due.length > 0) await filer.file(due.map((event) => ({ ...event, key: this.key })));
    for (const { id } of due) filed.add(id);
  }

  /** Files the notes that their writers have left, of those that `isOverdue` picks. Gives the ids of the others. */
  async recover(isOverdue: (id: string) => boolean): Promise<string[]> {
    const { key } = this;
    const { documents, filer } = this.services;
    const notes = await documents.notes(key);
    const overdue = new Set([...notes.keys()].filter(isOverdue));
    if (overdue.size > 0) {
      const { entries } = await documents.history(key);
      const parsed = [...overdue].map((id) => JSON.parse(notes.get(id) ?? '[]') as Note);
      const events: OwnEvent[] = [];
      for (const note of parsed) events.push(...(Array.isArray(note) ? note : await this.eventsOf(note, entries)));
      events.sort((a, b) => (a.revision ?? 0) - (b.revision ?? 0) || a.at.localeCompare(b.at));
      await filer.fileNotes(
        key,
        [...overdue],
        events.map((event) => ({ ...event, key })),
      );
    }
    return [...notes.keys()].filter((id) => !overdue.has(id));
  }

  diffOf(base: Content | undefined, content: Content): Diff {
    const values = this.valuesOf(base, content);
    return values ? abridged(differencesOf(values.before, values.after, this.secrets)) : {};
  }

  private file(events: OwnEvent[], noteIds: string[] = []): void {
    const { key } = this;
    const { filer } = this.services;
    const named = events.map((event) => ({ ...event, key }));
    filer.inBackground(key, noteIds.length > 0 ? filer.fileNotes(key, noteIds, named) : filer.file(named));
  }

  /** The history may have let go of either value by now. */
  private async eventsOf(entry: RevisionEntry, history: RevisionEntry[]): Promise<OwnEvent[]> {
    const parent = history.find(({ id }) => id === entry.parentId);
    const isFirst = entry.parentId === undefined || parent?.deleted;
    const [base, content] = [await this.contentOf(parent), await this.contentOf(entry)];
    const values = content && (isFirst || base) ? this.valuesOf(base, content) : undefined;
    const earlierOverrides = isFirst || parent ? (parent?.overrides ?? []) : undefined;
    return eventsOfRevision(entry, { values, earlierOverrides }, this.secrets);
  }

  private async contentOf(entry?: RevisionEntry): Promise<Content | undefined> {
    const bytes = entry && !entry.deleted ? await this.services.documents.bytesOf(this.key, entry.id) : undefined;
    return bytes && this.format.contentOf(bytes);
  }

  /** What a codec makes of a text need not be JSON, and so cannot be shown. */
  private valuesOf(base: Content | undefined, content: Content): Circumstances['values'] {
    const [before, after] = [this.format.dataIfAny(base), this.format.dataIfAny(content)];
    if (this.format.isJson) return { before, after };
    try {
      return JSON.parse(JSON.stringify({ before, after })) as Circumstances['values'];
    } catch {
      return undefined;
    }
  }

  private get secrets(): Secrets {
    return this.format.secrets.places;
  }
}
