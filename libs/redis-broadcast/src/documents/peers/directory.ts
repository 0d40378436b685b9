import { Injectable } from '@nestjs/common';
import { warnOf } from '../../common/contain.js';
import { FORMAT, Presence } from '../../fleet/presence.js';
import { Settings } from '../../settings/settings.js';
import { Connection } from '../../stores/connection.js';
import { DocumentStore, type HolderRecord, isOtherKind } from '../../stores/document-store.js';
import { redisFailure } from '../../stores/failures.js';
import { FleetStore } from '../../stores/fleet-store.js';
import { pack } from '../../stores/splice.js';
import { Continuity } from '../record/continuity.js';
import type { Notice } from '../record/notice.js';

const CLOSED_REMEMBERED = 1000;

/** The name by which a member of the fleet says that it holds a document. */
export const holdingName = (key: string): string => `document:${key}`;

export type Peer = Pick<HolderRecord, 'processId' | 'app' | 'id' | 'format'>;

export const isOlder = ({ format = 0 }: Peer): boolean => format < FORMAT;

/** Such as `orders:a, orders:b, orders:c and 2 more`. */
export function namesOf(peers: readonly Peer[]): string {
  const names = peers.map(({ app, id }) => `${app}:${id}`);
  return names.length > 4 ? `${names.slice(0, 3).join(', ')} and ${names.length - 3} more` : names.join(', ');
}

interface OwnEntry {
  record: HolderRecord;
  /** False if Redis may lack it. */
  isListed: boolean;
  /** As far as is known: some holder is of another kind. */
  hasOtherKinds: boolean;
  /** How often a notice has said so. One may overtake a reply that says otherwise. */
  otherKindNotices: number;
}

/**
 * Who holds each document. Redis has the list, and this keeps this process's own entries in it. The fleet says who is still
 * running, and remembers the holders on this channel while Redis has lost the list.
 */
@Injectable()
export class HolderDirectory {
  private readonly own = new Map<string, OwnEntry>();
  /** The documents that were closed here, and whether Redis may still list this process for each. */
  private readonly closed = new Map<string, boolean>();
  /** By key: until when an entry that got no reply may yet arrive, and so undo a `leave`. */
  private readonly unansweredUntil = new Map<string, number>();
  private serial = 0;

  constructor(
    private readonly settings: Settings,
    private readonly presence: Presence,
    private readonly documents: DocumentStore,
    private readonly fleet: FleetStore,
    connection: Connection,
    continuity: Continuity,
  ) {
    continuity.onBreak(() => {
      for (const entry of this.own.values()) entry.isListed = false;
      for (const key of this.closed.keys()) this.closed.set(key, true);
    });
    connection.everyHeartbeat('holders', () => this.unlistClosed());
  }

  /** Sets this process's entry. `list` sends it. */
  enter(key: string, record: HolderRecord): void {
    this.closed.delete(key);
    this.own.set(key, { record, isListed: false, hasOtherKinds: true, otherKindNotices: 0 });
  }

  isListed(key: string): boolean {
    return this.own.get(key)?.isListed === true;
  }

  /** Sends this process's entry if Redis may lack it. The fleet takes it for dead until it has joined. */
  async list(key: string, { isLost = false } = {}): Promise<void> {
    const entry = this.own.get(key);
    if (!entry || (entry.isListed && !isLost) || !this.presence.joined) return;
    const { secrets = [], kind } = entry.record;
    const { otherKindNotices } = entry;
    entry.isListed = true;
    try {
      const [hasOtherKinds] = await Promise.all([
        this.documents.addHolder(key, { ...entry.record, serial: ++this.serial }, pack<Notice>({ newKind: kind })),
        this.nameSecrets(key, secrets),
      ]);
      entry.hasOtherKinds = hasOtherKinds || entry.otherKindNotices > otherKindNotices;
    } catch (error) {
      entry.isListed = false;
      if (redisFailure(error).inDoubt) this.unansweredUntil.set(key, performance.now() + this.settings.timing.dedupeMs);
      throw error;
    }
  }

  /** Records the paths of a document's secrets, and tells its holders of new ones. */
  async nameSecrets(key: string, secrets: readonly string[]): Promise<void> {
    const isNews = secrets.length > 0 && (await this.documents.addSecrets(key, secrets));
    if (isNews) await this.documents.notify(key, pack<Notice>({ secrets }));
  }

  /** If this process's entry is gone, the list has been evicted, and every holder is told to send its own again. */
  async audit(key: string): Promise<void> {
    if (!(await this.documents.hasHolder(key, this.settings.processId))) await this.announceLoss(key);
  }

  /** If Redis is away, a later heartbeat removes the entry. */
  async leave(key: string): Promise<void> {
    if (!this.own.delete(key)) return;
    this.closed.set(key, true);
    await this.presence.announce();
    await this.unlist(key);
  }

  noteKind(key: string, kind: string): void {
    const entry = this.own.get(key);
    if (!entry || !isOtherKind(entry.record.kind, kind)) return;
    entry.hasOtherKinds = true;
    entry.otherKindNotices++;
  }

  /** This process's kind, if it knows of no holder that it would have to ask about a write. A commit makes sure. */
  onlyKind(key: string): string | undefined {
    const entry = this.own.get(key);
    return entry?.isListed && !entry.hasOtherKinds && !this.hasOlderMember(key) ? entry.record.kind : undefined;
  }

  /** The holders that are running. One that the list lacks has no traits. One attempt. */
  async running(key: string): Promise<HolderRecord[]> {
    const { presence, settings } = this;
    const otherKindNotices = this.own.get(key)?.otherKindNotices;
    const [, records] = await Promise.all([presence.beat(), this.documents.holders(key)]);
    const gone = await this.goneAmong(records);
    if (gone.length > 0) await this.strikeOff(key, gone);
    const entry = this.own.get(key);
    const holders = new Map(records.map((record) => [record.processId, record]));
    for (const { processId } of gone) holders.delete(processId);
    if (entry) holders.set(settings.processId, entry.record);
    else holders.delete(settings.processId);

    const unlisted = this.members(key).filter(
      ({ processId }) => !holders.has(processId) && processId !== settings.processId,
    );
    if (!unlisted.every(isOlder)) void this.announceLoss(key).catch(warnOf(`Listing the holders of "${key}"`));
    const all: HolderRecord[] = [...holders.values()];
    for (const { processId, app, id, format } of unlisted)
      all.push({ processId, app, id, format, channel: settings.channel });
    if (entry && entry.otherKindNotices === otherKindNotices)
      entry.hasOtherKinds = all.some(({ kind }) => isOtherKind(entry.record.kind, kind));
    return all;
  }

  /** Like `running`, for the process ids that a commit has just given. That mostly saves reading the list. */
  async runningAmong(key: string, listedIds: string[]): Promise<readonly Peer[]> {
    await this.presence.beat();
    const [members, listed] = [this.members(key), new Set(listedIds)];
    const isSame = members.length === listed.size && members.every(({ processId }) => listed.has(processId));
    return isSame && this.own.has(key) === listed.has(this.settings.processId) ? members : this.running(key);
  }

  /** As of the last heartbeat: the holders on this channel. */
  members(key: string): readonly Peer[] {
    return this.presence.roster.handling(holdingName(key));
  }

  hasOlderMember(key: string): boolean {
    return this.members(key).some(isOlder);
  }

  /** Those of these processes that have shut down, or closed the document. */
  async departedAmong(key: string, processIds: string[]): Promise<string[]> {
    const { roster } = this.presence;
    const left = roster.left.filter((processId) => processIds.includes(processId));
    const closed = processIds.filter((each) => roster.get(each)?.handlers.includes(holdingName(key)) === false);
    // One that holds many documents announces a new one only with its next heartbeat.
    const listed = closed.length > 0 ? await this.documents.holders(key) : [];
    return [...left, ...closed.filter((each) => !listed.some(({ processId }) => processId === each))];
  }

  /** The ids of the holders on this channel that vanished. */
  lost(key: string): string[] {
    return this.presence.roster.lost.filter(({ handlers }) => handlers.includes(holdingName(key))).map(({ id }) => id);
  }

  /** One holder on each channel looks at the key for them all: the first that is not silent. */
  isAuditor(key: string): boolean {
    const { presence, settings } = this;
    return !this.members(key).some(({ processId }) => processId < settings.processId && !presence.isSilent(processId));
  }

  private async goneAmong(records: HolderRecord[]): Promise<HolderRecord[]> {
    const unknown = records.filter(({ processId }) => !this.presence.roster.get(processId));
    const idsOn = (channel: string): string[] =>
      unknown.filter((each) => each.channel === channel).map((each) => each.processId);
    const channels = [...new Set(unknown.map(({ channel }) => channel))];
    const lists = await Promise.all(channels.map((channel) => this.fleet.runningOn(channel, idsOn(channel))));
    const running = new Set(lists.flat());
    return unknown.filter(({ processId }) => !running.has(processId));
  }

  /** One that was only frozen lists itself again when it returns. Reading the list makes Redis forget their kinds. */
  private async strikeOff(key: string, gone: HolderRecord[]): Promise<void> {
    const striking = this.documents.removeHolders(key, gone).then(() => this.documents.holders(key));
    await striking.catch(warnOf(`Removing the dead holders of "${key}"`));
  }

  private announceLoss(key: string): Promise<void> {
    return this.documents.notify(key, pack<Notice>({ isListLost: true }));
  }

  private unlistClosed(): Promise<unknown> {
    for (const [key, until] of this.unansweredUntil) {
      if (until < performance.now()) this.unansweredUntil.delete(key);
      else if (!this.own.has(key)) this.closed.set(key, true);
    }
    return Promise.all([...this.closed.keys()].map((key) => this.unlist(key)));
  }

  /** The key is remembered for a while, since a Redis that goes back brings the entry back too. */
  private async unlist(key: string): Promise<void> {
    if (!this.closed.get(key)) return;
    await this.documents.removeHolders(key, [{ processId: this.settings.processId, serial: this.serial }]);
    if (this.closed.size > CLOSED_REMEMBERED) this.closed.delete(key);
    else if (this.closed.has(key)) this.closed.set(key, false);
  }
}
