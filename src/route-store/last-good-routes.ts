import { createHash } from 'node:crypto';
import { readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { Inject, Injectable } from '@nestjs/common';
import { RedisConnection, type StoredDocument } from 'nestjs-redis-broadcast';
import { z } from 'zod';
import { savePrivateFile } from '#common/private-file.js';
import { EventLog } from '../logging/event-log.js';
import { VOCABULARY } from '../plugins/vocabulary.js';
import { compileTable, idOf, isSameJson, messageOf, type RouteTable, type Vocabulary } from '../routing/index.js';
import { InjectSettings, type Settings } from '../settings/settings.js';
import { routesIn, type StoredTable, whyNotATable } from './table-shape.js';

/** Bounds the search of the history, because the new table is not applied until it ends. */
const SEARCH_MS = 5000;
const NO_NOTES = '[]';

const notes = z.array(z.object({ bad: z.unknown(), good: z.unknown() }));

/** For each bad route, its last good definition; `undefined` if it is known to have none. */
type LastGood = Map<string, unknown>;

/**
 * Finds the last good versions of a table's bad routes, so that gateways on one revision agree. The history decides.
 * For when it has been trimmed or Redis is away, gateways note what they serve, in Redis and on disk.
 */
@Injectable()
export class LastGoodRoutes {
  private readonly key: string;
  private readonly path: string;
  private noted = NO_NOTES;

  constructor(
    @InjectSettings() private readonly settings: Settings,
    @Inject(VOCABULARY) private readonly vocabulary: Vocabulary,
    private readonly redis: RedisConnection,
    private readonly log: EventLog,
  ) {
    this.key = redis.key(`gateway:last-good:${settings.profile.routesKey}`);
    const name = createHash('sha1').update(this.key).digest('hex').slice(0, 16);
    this.path = join(settings.dataDir, `last-good-routes.${name}.json`);
  }

  /** Leaves out the routes that nothing is known of. */
  async recall(document: StoredDocument<StoredTable>, revision: number, table: RouteTable): Promise<LastGood> {
    const found: LastGood = new Map();
    const bad = table.badEntries;
    if (bad.size > 0 && this.redis.connected) {
      await this.searchHistory(document, revision, new Set(bad.keys()), found).catch((error) => this.warn(error));
    }
    if (found.size === bad.size) return found;
    for (const note of await this.readNotes()) {
      const id = idOf(note.bad) ?? '';
      if (!found.has(id) && isSameJson(bad.get(id)?.definition, note.bad)) found.set(id, note.good);
    }
    return found;
  }

  /** Notes the last good versions that a stable table serves, if they are not those of the table before it. */
  async note(table: RouteTable): Promise<void> {
    const served = [...table.badEntries.values()].filter(({ good }) => good);
    const text = JSON.stringify(served.map(({ definition, good }) => ({ bad: definition, good: good?.definition })));
    if (text === this.noted) return;
    this.noted = text;
    const { client, connected } = this.redis;
    if (connected) {
      const storing = text === NO_NOTES ? client.del(this.key) : client.set(this.key, text);
      storing.catch((error) => this.warn(error));
    }
    const saving = text === NO_NOTES ? rm(this.path, { force: true }) : savePrivateFile(this.path, [Buffer.from(text)]);
    await saving.catch((error) => this.warn(error));
  }

  /** Stops at a revision where the route was missing or disabled, as a gateway that ran all along forgot it there. */
  private async searchHistory(
    document: StoredDocument<StoredTable>,
    revision: number,
    wanted: Set<string>,
    found: LastGood,
  ): Promise<void> {
    const until = performance.now() + SEARCH_MS;
    const history = (await document.history()).filter(({ aborted, displaced }) => !aborted && !displaced);
    let parentId = history.find((entry) => entry.revision === revision)?.parentId;
    while (wanted.size > 0 && history.some(({ id }) => id === parentId) && performance.now() < until) {
      const ancestor = await document.at(parentId as string);
      parentId = ancestor.parentId;
      const routes = ancestor.deleted ? [] : ancestor.value;
      if (whyNotATable(routes, this.settings.maxRoutes)) continue;
      const table = compileTable(
        routesIn(routes).filter((route) => wanted.has(idOf(route) ?? '')),
        { vocabulary: this.vocabulary },
      );
      const { badEntries } = table;
      for (const id of wanted) {
        if (badEntries.has(id)) continue;
        found.set(id, table.entry(id)?.good?.definition);
        wanted.delete(id);
      }
    }
  }

  /** The fleet's notes come first. */
  private async readNotes(): Promise<z.output<typeof notes>> {
    const { client, connected } = this.redis;
    const reads = [...(connected ? [client.get(this.key)] : []), readFile(this.path, 'utf8')];
    const lists = reads.map((read) => read.then((text) => notes.parse(JSON.parse(text ?? NO_NOTES))).catch(() => []));
    return (await Promise.all(lists)).flat();
  }

  private warn(error: unknown): void {
    this.log.warn({ cause: messageOf(error) }, 'Cannot keep track of the last good versions of bad routes');
  }
}
