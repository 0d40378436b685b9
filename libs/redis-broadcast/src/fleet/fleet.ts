import { Injectable } from '@nestjs/common';
import type { DocumentStatus } from '../documents/types.js';
import { RedisConnection } from '../redis/connection.js';
import { Settings } from '../settings.js';
import { Presence } from './presence.js';
import { byId } from './report.js';
import { STANDINGS } from './scripts.js';

const MISSED_HEARTBEATS = 3;

/** One running process. */
export interface FleetInstance {
  id: string;
  app: string;
  /** The names that it handles. */
  handlers: string[];
  /** Its standing on each document that it holds, by key, as of its last heartbeat. */
  documents: Record<string, DocumentStatus>;
  /** It has missed its last heartbeats, so the rest may be out of date. */
  silent: boolean;
}

/** Who is running. */
@Injectable()
export class Fleet {
  constructor(
    private readonly settings: Settings,
    private readonly connection: RedisConnection,
    private readonly presence: Presence,
  ) {}

  /** Every process on this channel, of any app. Two that share an id are listed twice. */
  async instances(): Promise<FleetInstance[]> {
    const { presenceMs, heartbeatMs } = this.settings.timing;
    const rows = await this.connection.insist(async () => {
      await this.presence.beat();
      return this.connection.run(STANDINGS, this.presence.keys);
    });
    const standings = new Map(rows.map(([processId, ...standing]) => [processId, standing]));
    return this.presence.roster.members.sort(byId).map(({ processId, id, app, handlers }) => {
      const [leftMs, documents] = standings.get(processId) ?? [-Infinity, '{}'];
      const silent = presenceMs - leftMs > MISSED_HEARTBEATS * heartbeatMs;
      return { id, app, handlers, documents: JSON.parse(documents) as FleetInstance['documents'], silent };
    });
  }
}
