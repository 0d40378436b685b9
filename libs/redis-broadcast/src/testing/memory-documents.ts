import type { Settings } from '../settings/settings.js';
import {
  type Commit,
  type DocumentStore,
  type Expectation,
  type HistoryLimits,
  type HolderMark,
  type HolderRecord,
  isOtherKind,
  type Observation,
  type Stored,
} from '../stores/document-store.js';
import { entryOf, includes, type Revision, type RevisionEntry } from '../stores/revision.js';
import { type Rope, ropeOf } from '../stores/rope.js';
import { pack } from '../stores/splice.js';
import type { MemorySubscriptions } from './memory-pubsub.js';
import type { MemoryRolloutStore } from './memory-rollouts.js';

export class StoredDocument {
  bytes?: Rope;
  stored?: Revision;
  /** Newest first. `size` is what Redis would keep of it. */
  history: (Stored & { size: number })[] = [];
  readonly holders = new Map<string, HolderRecord>();
  readonly secrets = new Set<string>();
  readonly proposals = new Map<string, Rope>();
  /** The writers' tickets in order, each with the time at which it lapses. */
  readonly leases = new Map<string, number>();

  get whoseTurn(): string | undefined {
    return [...this.leases].find(([, until]) => until > Date.now())?.[0];
  }

  hasOtherKinds(own?: string): boolean {
    const holders = [...this.holders.values()];
    return holders.length === 0 || holders.some(({ kind }) => isOtherKind(own, kind));
  }

  remember({ revision, bytes }: Stored): void {
    if (this.history.some((entry) => entry.revision.id === revision.id)) return;
    this.history.unshift({ revision, bytes, size: bytes.length });
  }
}

/** Documents in memory. */
export class MemoryDocumentStore implements DocumentStore {
  /** How far a test has moved the clock of the overrides. */
  aheadMs = 0;

  constructor(
    private readonly settings: Settings,
    private readonly subscriptions: MemorySubscriptions,
    private readonly rollouts: MemoryRolloutStore,
    private readonly documents: Map<string, StoredDocument>,
  ) {}

  /** Writes or deletes the key as another program would. */
  setKey(key: string, text?: string): void {
    this.of(key).bytes = text === undefined ? undefined : ropeOf(text);
  }

  inspect(key: string, known?: Observation): Promise<Observation> {
    const found = this.observe(key);
    return Promise.resolve(known && isSame(known, found) && known.rolloutId === found.rolloutId ? known : found);
  }

  doubtfulAmong(documents: readonly Expectation[]): Promise<number[]> {
    const isAsExpected = ({ key, fingerprint, hasRecord }: Expectation): boolean => {
      const found = this.observe(key);
      return found.fingerprint === fingerprint && (found.stored !== undefined) === hasRecord;
    };
    return Promise.resolve(documents.flatMap((each, n) => (isAsExpected(each) ? [] : n)));
  }

  commit(key: string, commit: Commit): Promise<string[] | undefined> {
    const { expected, revision, bytes, undo, promotion, ticket, onlyKind } = commit;
    const document = this.of(key);
    const holderIds = [...document.holders.keys()];
    if (!isSame(expected, this.observe(key))) {
      const { stored } = document;
      const isOtherRecord = stored && stored.id !== expected.stored?.id && revision.id !== expected.stored?.id;
      return Promise.resolve(isOtherRecord && includes(stored, revision.id) ? holderIds : undefined);
    }
    const isOutOfTurn = ticket !== undefined && (document.whoseTurn ?? ticket) !== ticket;
    const yieldsToRollout = this.observe(key).rolloutId !== undefined && (ticket === '' || onlyKind !== undefined);
    const hadToAsk = onlyKind !== undefined && document.hasOtherKinds(onlyKind);
    if (isOutOfTurn || yieldsToRollout || hadToAsk) return Promise.resolve(undefined);
    if (promotion && !this.rollouts.replace(key, promotion.expectedStamp, promotion.rollout)) {
      return Promise.resolve(undefined);
    }
    if (commit.key !== 'keep') document.bytes = commit.key === 'delete' ? undefined : bytes;
    document.stored = revision;
    document.remember(commit);
    this.rollouts.outboxOf(key).set(commit.noteId ?? revision.id, JSON.stringify(entryOf(revision)));
    const parent = document.history.find((entry) => entry.revision.id === revision.ancestors[0]);
    if (parent && undo) parent.size = pack({ from: revision.id }, undo).length;
    this.subscriptions.deliver(this.channelOf(key), commit.notice);
    return Promise.resolve(holderIds);
  }

  notes(key: string): Promise<Map<string, string>> {
    return Promise.resolve(new Map(this.rollouts.outboxOf(key)));
  }

  dropNotes(key: string, ids: readonly string[]): Promise<void> {
    return Promise.resolve(ids.forEach((id) => this.rollouts.outboxOf(key).delete(id)));
  }

  trim(key: string, { historyRevisions, historyBytes }: HistoryLimits = this.settings.limits): Promise<void> {
    const document = this.of(key);
    let bytes = 0;
    document.history = document.history.filter(({ revision, size }, n) => {
      bytes += size;
      return n < 2 || revision.id === document.stored?.id || (n < historyRevisions && bytes <= historyBytes);
    });
    return Promise.resolve();
  }

  purge(key: string): Promise<void> {
    const document = this.of(key);
    document.history = document.history.filter(({ revision }) => revision.id === document.stored?.id);
    for (const id of document.proposals.keys()) if (id !== this.rollouts.activeId(key)) document.proposals.delete(id);
    return Promise.resolve(this.rollouts.forgetAborted(key));
  }

  archive(key: string, stored: Stored): Promise<void> {
    return Promise.resolve(this.of(key).remember(stored));
  }

  current(key: string): Promise<Revision | undefined> {
    return Promise.resolve(this.of(key).stored);
  }

  history(key: string): Promise<{ entries: RevisionEntry[]; current?: Revision }> {
    const { history, stored } = this.of(key);
    const entries = history.map(({ revision }) => JSON.parse(JSON.stringify(entryOf(revision))) as RevisionEntry);
    return Promise.resolve({ entries, current: stored });
  }

  bytesOf(key: string, id: string): Promise<Rope | undefined> {
    return Promise.resolve(this.of(key).history.find(({ revision }) => revision.id === id && !revision.deleted)?.bytes);
  }

  list(): Promise<Map<string, Revision>> {
    return Promise.resolve(
      new Map([...this.documents].flatMap(([key, { stored }]) => (stored ? [[key, stored]] : []))),
    );
  }

  time(): Promise<number> {
    return Promise.resolve(Date.now() + this.aheadMs);
  }

  channelOf(key: string): string {
    return this.rollouts.channelOf(key);
  }

  notify(key: string, notice: Buffer): Promise<void> {
    return Promise.resolve(void this.subscriptions.deliver(this.channelOf(key), notice));
  }

  holders(key: string): Promise<HolderRecord[]> {
    return Promise.resolve([...this.of(key).holders.values()]);
  }

  hasHolder(key: string, processId: string): Promise<boolean> {
    return Promise.resolve(this.of(key).holders.has(processId));
  }

  addHolder(key: string, holder: HolderRecord, notice: Buffer): Promise<boolean> {
    const document = this.of(key);
    if (this.hasLater(key, holder)) return Promise.resolve(true);
    const kinds = new Set([...document.holders.values()].map(({ kind }) => kind));
    document.holders.set(holder.processId, holder);
    if (kinds.size > 0 && !kinds.has(holder.kind)) this.subscriptions.deliver(this.channelOf(key), notice);
    return Promise.resolve(document.hasOtherKinds(holder.kind));
  }

  queue(key: string, ticket: string, leaseMs: number): Promise<string | undefined> {
    const document = this.of(key);
    for (const [other, until] of document.leases) if (until <= Date.now()) document.leases.delete(other);
    if (leaseMs > 0) document.leases.set(ticket, Date.now() + leaseMs);
    else document.leases.delete(ticket);
    return Promise.resolve(document.whoseTurn);
  }

  removeHolders(key: string, holders: HolderMark[]): Promise<void> {
    for (const holder of holders) if (!this.hasLater(key, holder)) this.of(key).holders.delete(holder.processId);
    return Promise.resolve();
  }

  addSecrets(key: string, paths: readonly string[]): Promise<boolean> {
    const { secrets } = this.of(key);
    const { size } = secrets;
    for (const path of paths) secrets.add(path);
    return Promise.resolve(secrets.size > size);
  }

  secrets(key: string): Promise<string[]> {
    return Promise.resolve([...this.of(key).secrets]);
  }

  saveProposal(key: string, id: string, bytes: Rope): Promise<void> {
    return Promise.resolve(void this.of(key).proposals.set(id, bytes));
  }

  proposal(key: string, id: string): Promise<Rope | undefined> {
    return Promise.resolve(this.of(key).proposals.get(id));
  }

  dropProposal(key: string, id: string): Promise<void> {
    return Promise.resolve(void this.of(key).proposals.delete(id));
  }

  private observe(key: string): Observation {
    const { stored, bytes } = this.of(key);
    const { documentBytes } = this.settings.limits;
    const rolloutId = this.rollouts.activeId(key);
    if (!bytes || bytes.length <= documentBytes) return { stored, bytes, fingerprint: bytes?.sha1(), rolloutId };
    const unreadable = `it is ${bytes.length} bytes, over limits.documentBytes (${documentBytes})`;
    return { stored, fingerprint: `size:${bytes.length}`, unreadable, rolloutId };
  }

  private hasLater(key: string, { processId, serial = 0 }: HolderMark): boolean {
    return (this.of(key).holders.get(processId)?.serial ?? 0) > serial;
  }

  private of(key: string): StoredDocument {
    const document = this.documents.get(key) ?? new StoredDocument();
    this.documents.set(key, document);
    return document;
  }
}

const isSame = (a: Observation, b: Observation): boolean =>
  a.stored?.id === b.stored?.id && a.fingerprint === b.fingerprint;
