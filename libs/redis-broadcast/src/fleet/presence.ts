import { Injectable } from '@nestjs/common';
import { coalesce } from '../common/coalesce.js';
import { Dispatcher } from '../handlers/dispatcher.js';
import { Settings } from '../settings/settings.js';
import { Connection } from '../stores/connection.js';
import { FleetStore, type Member, type SignOfLife } from '../stores/fleet-store.js';
import type { DocumentStatus } from './document-status.js';
import { Roster } from './roster.js';

/** The stored format that this release writes. */
export const FORMAT = 3;
/** With more documents than this, news of each one waits for the heartbeat: every announcement lists them all. */
const FEW_DOCUMENTS = 32;
const DOCUMENTS_TRUST_HEARTBEATS = 60;

/** Keeps this process listed in the fleet, and its roster of the others up to date. */
@Injectable()
export class Presence {
  readonly roster: Roster;
  /** Redis was away when this instance started. */
  bootedOffline = false;
  joined = false;
  /** For how long Redis had kept this fleet when this instance last looked. */
  private fleetAgeMs = 0;
  private fleetCreatedAt?: number;
  private readonly documents = new Map<string, DocumentStatus>();
  private readonly relistListeners: (() => void)[] = [];
  private late = new Set<string>();
  private version = '';
  /** What Redis is known to have of this process. */
  private announced: { serial?: number; documentChanges?: number } = {};
  private member?: Member;
  private documentChanges = 0;
  private documentsSentAt = -Infinity;

  constructor(
    private readonly settings: Settings,
    private readonly connection: Connection,
    private readonly store: FleetStore,
    private readonly dispatcher: Dispatcher,
  ) {
    this.roster = new Roster(settings.timing);
  }

  /**
   * How much longer the roster may lack running instances. After an outage they come back one by one, and an instance
   * that booted during it has no memory of whom to wait for.
   */
  get incompleteMs(): number {
    return this.bootedOffline ? Math.max(this.roster.firstGraceUntil - performance.now(), 0) : 0;
  }

  /** Whether a member has missed its last heartbeats. */
  isSilent(processId: string): boolean {
    return this.late.has(processId) || this.roster.isAbsent(processId);
  }

  /** Whether Redis has kept this fleet for so long, and nobody is missing from it. */
  isIntactFor(ms: number): boolean {
    return this.fleetAgeMs >= ms && this.late.size === 0 && !this.roster.hasAbsences && this.incompleteMs === 0;
  }

  /** Says that this process is alive, if it has joined, and refreshes the roster. */
  readonly beat = coalesce(async (): Promise<void> => {
    const wasAnnounced = this.announced.serial !== undefined;
    const { wasUnlisted, isOutdated } = await this.exchange();
    if (wasAnnounced && (wasUnlisted || isOutdated)) {
      this.announced = {};
      await this.exchange();
      if (wasUnlisted) for (const listener of this.relistListeners) listener();
    }
    const losses = this.roster.lossesToRestore(performance.now());
    if (losses.length > 0) await this.store.restoreLost(losses);
  });

  /** Publishes only if the roster is still as Redis has it, which saves a `beat` beforehand. Says whether it did. */
  publishIfCurrent(channel: string, text: string): Promise<boolean> {
    return this.store.publishAt(this.version, channel, text);
  }

  /** From the next beat on, the fleet expects this instance to answer. */
  join(): void {
    this.joined = true;
  }

  /** Calls `listener` when this process is listed again, after Redis lost it or counted it as lost. */
  onRelisted(listener: () => void): void {
    this.relistListeners.push(listener);
  }

  /** Publishes a change of handlers or documents now. If that fails, the next heartbeat carries it. */
  async announce(): Promise<void> {
    if (this.joined && Object.keys(this.news()).length > 0) await this.beat().catch(() => undefined);
  }

  /** Like `announce`, unless this instance holds many documents. */
  async announceDocuments(): Promise<void> {
    if (!this.joined || this.documents.size > FEW_DOCUMENTS) return;
    const { documentChanges, announced } = this;
    const { member, documents } = this.news();
    if (member) return this.announce();
    if (documents === undefined) return;
    await this.store.setDocuments(documents).then(
      () => (announced.documentChanges = documentChanges),
      () => undefined,
    );
  }

  /** Notes this instance's standing on a document, or that it no longer holds it. */
  setDocument(key: string, status?: DocumentStatus): void {
    if (status) this.documents.set(key, status);
    else this.documents.delete(key);
    this.documentChanges++;
  }

  /** If Redis is away, the fleet will list this process as lost instead. */
  async leave(): Promise<void> {
    if (!this.joined) return;
    this.joined = false;
    await this.store.leave().catch(() => undefined);
  }

  private async exchange(): Promise<{ wasUnlisted: boolean; isOutdated: boolean }> {
    // Redis may have lost only the record of the documents, and a new connection may lead to an older one.
    const trustMs = Math.min(
      this.connection.connectedMs,
      DOCUMENTS_TRUST_HEARTBEATS * this.settings.timing.heartbeatMs,
    );
    if (performance.now() - this.documentsSentAt > trustMs) this.announced.documentChanges = undefined;
    const { serial } = this.describe();
    const current = { serial, documentChanges: this.documentChanges };
    const sign = this.joined ? this.news() : undefined;
    const { version, changes, late, ageMs, createdAt, wasUnlisted } = await this.store.beat(this.version, sign);
    if (sign) this.announced = current;
    if (sign?.documents) this.documentsSentAt = performance.now();
    this.version = version;
    this.late = new Set(late);
    this.fleetAgeMs = ageMs;
    if (createdAt !== this.fleetCreatedAt && !Array.isArray(changes)) this.roster.noteWipe();
    this.fleetCreatedAt = createdAt;
    this.roster.update(performance.now(), changes);
    // A Redis that cannot tell what changed may have gone back to an older record of this process.
    const hasOlderRecord = sign !== undefined && this.roster.get(this.settings.processId)?.serial !== serial;
    return { wasUnlisted, isOutdated: !Array.isArray(changes) || hasOlderRecord };
  }

  private news(): SignOfLife {
    const member = this.describe();
    const sign: SignOfLife = {};
    if (member.serial !== this.announced.serial) sign.member = member;
    if (this.documentChanges !== this.announced.documentChanges) {
      sign.documents = JSON.stringify(Object.fromEntries(this.documents));
    }
    return sign;
  }

  private describe(): Member {
    const { processId, app, instanceId: id } = this.settings;
    const { names: handlers } = this.dispatcher;
    if (this.member?.handlers === handlers) return this.member;
    return (this.member = { processId, app, id, handlers, format: FORMAT, serial: (this.member?.serial ?? 0) + 1 });
  }
}
