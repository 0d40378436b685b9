import { Injectable } from '@nestjs/common';
import { coalesce } from '../async/coalesce.js';
import { Dispatcher } from '../broadcast/dispatcher.js';
import type { DocumentStatus } from '../documents/types.js';
import { randomId } from '../random-id.js';
import { RedisConnection } from '../redis/connection.js';
import { Settings } from '../settings.js';
import { type Member, Roster } from './roster.js';
import { BEAT, LEAVE } from './scripts.js';

const KEY_NAMES = ['version', 'deadlines', 'members', 'documents', 'lost', 'left'];

/** Keeps this process listed in the fleet, and its roster of the others up to date. */
@Injectable()
export class Presence {
  readonly roster: Roster;
  readonly keys: string[];
  /** This instance's standing on each document that it holds, by key. */
  readonly documents = new Map<string, DocumentStatus>();
  /** Redis was away when this instance started. */
  bootedOffline = false;
  private joined = false;
  private version = '';

  constructor(
    private readonly settings: Settings,
    private readonly connection: RedisConnection,
    private readonly dispatcher: Dispatcher,
  ) {
    this.roster = new Roster(settings.timing);
    this.keys = KEY_NAMES.map((name) => settings.channelKey(`fleet:${name}`));
  }

  /**
   * How much longer the roster may lack running instances. After an outage they come back one by one, and an instance
   * that booted during it has no memory of whom to wait for.
   */
  get incompleteMs(): number {
    return this.bootedOffline ? Math.max(this.roster.firstGraceUntil - performance.now(), 0) : 0;
  }

  /** Says that this process is alive, if it has joined, and refreshes the roster. */
  readonly beat = coalesce(async (): Promise<void> => {
    const { presenceMs, lostMs } = this.settings.timing;
    const args = [randomId(), this.version, presenceMs, lostMs, ...(this.joined ? this.describe() : [])];
    const [version, members, lost = [], left = []] = await this.connection.run(BEAT, this.keys, args);
    this.version = version;
    this.roster.update(performance.now(), members && { members: members.map(parse), lost: lost.map(parse), left });
  });

  /** From the next beat on, the fleet expects this instance to answer. */
  join(): void {
    this.joined = true;
  }

  /** Publishes a change of handlers or documents now. If that fails, the next heartbeat carries it. */
  async announce(): Promise<void> {
    if (this.joined) await this.beat().catch(() => undefined);
  }

  /** If Redis is away, the fleet will list this process as lost instead. */
  async leave(): Promise<void> {
    if (!this.joined) return;
    this.joined = false;
    const { processId, timing } = this.settings;
    await this.connection.run(LEAVE, this.keys, [randomId(), processId, 2 * timing.presenceMs]).catch(() => undefined);
  }

  private describe(): string[] {
    const { processId, app, instanceId: id } = this.settings;
    const member: Member = { processId, app, id, handlers: this.dispatcher.names };
    return [processId, JSON.stringify(member), JSON.stringify(Object.fromEntries(this.documents))];
  }
}

const parse = (record: string): Member => JSON.parse(record) as Member;
