import { warnOf } from '../common/contain.js';
import type { CommandConnection } from '../redis/command-connection.js';
import { LUA_NOW, RedisScript } from '../redis/script.js';
import type { Settings } from '../settings/settings.js';
import { ABORTED_KEPT, type RolloutStore, type RolloutView, type StoredRollout } from '../stores/rollout-store.js';
import { DocumentKeys, LUA_KEYS } from './document-keys.js';

type StoredView = [
  now: number,
  stamp: string,
  text: string | null,
  progress: string | null,
  drivenAt: string | null,
  reports?: string[],
];

/**
 * Reads the rollout. A holder also files its report, and gets everyone's if it has the turn to decide.
 *
 * ARGV: the stamp that the caller knows; for a holder also the rollout's id, its process id, its report, and how long
 *       it would keep the turn in ms, or 0
 */
const VISIT = new RedisScript<StoredView>(`${LUA_NOW}${LUA_KEYS}
local stamp, active, driver, decider, leaseEnd = unpack(redis.call('HMGET', ROLLOUT, 'stamp', 'active', 'driver', 'decider', 'leaseEnd'))
local view = { now, stamp or '', stamp ~= ARGV[1] and redis.call('HGET', ROLLOUT, 'record'), false, leaseEnd }
if not ARGV[2] then view[4] = redis.call('HGET', ROLLOUT, 'progress') end
if active ~= ARGV[2] then return view end

redis.call('HSET', ROLLOUT, 'report:' .. ARGV[3], string.format('%d %s %s', now, ARGV[3], ARGV[4]))
-- A holder of format 2 sets only 'driver'. It cannot decide, and must not keep the turn from one that can.
local isFree = not driver or driver == ARGV[3] or tonumber(leaseEnd) <= now or driver ~= decider
if not isFree or (ARGV[5] == '0' and driver ~= ARGV[3]) then return view end
redis.call('HSET', ROLLOUT, 'driver', ARGV[3], 'decider', ARGV[3], 'leaseEnd', string.format('%d', now + ARGV[5]))
if ARGV[5] == '0' then return view end

local fields, reports = redis.call('HGETALL', ROLLOUT), {}
for i = 1, #fields, 2 do
  if fields[i] == 'progress' then view[4] = fields[i + 1] end
  if string.sub(fields[i], 1, 7) == 'report:' then reports[#reports + 1] = fields[i + 1] end
end
view[6] = reports
return view
`);

/**
 * KEYS: those of the document, then its outbox
 * ARGV: the expected stamp; the new record's id, stamp, state and text; the holders' channel and the notice; how many
 *       aborted rollouts to keep; the note's id and text, if there is one
 * Reply: 0 if the record has changed; else 1, and the texts of the aborted rollouts that are no longer kept
 */
const SAVE = new RedisScript<[isSaved: 0 | 1, dropped?: string[]]>(`${LUA_KEYS}
local expected, id, stamp, state, text, channel, notice, kept, noteId, note = unpack(ARGV)
local current, active = unpack(redis.call('HMGET', ROLLOUT, 'stamp', 'active'))
if (current or '') ~= expected then return { current == stamp and 1 or 0 } end
-- A full Redis refuses a script only at its first write, and must not keep a rollout from being aborted.
if state == 'active' then redis.call('HSET', RECORD, 'rollout', id) else redis.call('HDEL', RECORD, 'rollout') end
if state ~= 'active' or active ~= id then redis.call('DEL', ROLLOUT) end
redis.call('HSET', ROLLOUT, 'stamp', stamp, 'record', text)
if state == 'active' then redis.call('HSET', ROLLOUT, 'active', id) end
if note then redis.call('HSET', KEYS[#KEYS], noteId, note) end

local dropped = {}
if state == 'aborted' then
  redis.call('LPUSH', ABORTED, text)
  dropped = redis.call('LRANGE', ABORTED, kept, -1)
  redis.call('LTRIM', ABORTED, 0, kept - 1)
end
redis.pcall('PUBLISH', channel, notice)
return { 1, dropped }
`);

/** ARGV: the rollout's id, its progress, whether it is under way, then the process ids whose reports to drop */
const PROGRESS = new RedisScript(`${LUA_KEYS}
local active, record = unpack(redis.call('HMGET', ROLLOUT, 'active', 'record'))
local hasEnded = not active and record and string.find(record, '"id":"' .. ARGV[1] .. '"', 1, true)
if not (ARGV[3] == '1' and active == ARGV[1] or ARGV[3] == '0' and hasEnded) then return end
redis.call('HSET', ROLLOUT, 'progress', ARGV[2])
for i = 4, #ARGV do redis.call('HDEL', ROLLOUT, 'report:' .. ARGV[i]) end
`);

/**
 * The values of aborted rollouts get the room that the revisions leave. The newest is always kept.
 *
 * KEYS: the document's record, then those values, newest first
 * ARGV: the limit in bytes
 */
const TRIM_CANDIDATES = new RedisScript(`
local bytes = tonumber(redis.call('HGET', KEYS[1], 'measured') or 0)
for i = 2, #KEYS do
  local size = redis.call('STRLEN', KEYS[i])
  if i > 2 and bytes + size > tonumber(ARGV[1]) then redis.call('DEL', KEYS[i]) else bytes = bytes + size end
end
`);

export class RedisRolloutStore implements RolloutStore {
  constructor(
    private readonly settings: Settings,
    private readonly connection: CommandConnection,
  ) {}

  async read(key: string): Promise<RolloutView> {
    return viewOf(await this.connection.run(VISIT, this.keys(key).all, ['']));
  }

  async report(key: string, id: string, knownStamp: string, text: string, leaseMs: number): Promise<RolloutView> {
    const args = [knownStamp, id, this.settings.processId, text, Math.ceil(leaseMs)];
    return viewOf(await this.connection.run(VISIT, this.keys(key).all, args));
  }

  async save(key: string, expectedStamp: string, rollout: StoredRollout, notice: Buffer): Promise<boolean> {
    const { id, stamp, state, text, note } = rollout;
    const keys = this.keys(key);
    const args = [expectedStamp, id, stamp, state, text, keys.channel, notice, ABORTED_KEPT];
    if (note) args.push(note.id, note.text);
    const [isSaved, dropped = []] = await this.connection.run(SAVE, [...keys.all, keys.side('outbox')], args);
    // They expire anyway.
    if (isSaved && state === 'aborted')
      await this.trimCandidates(key, dropped).catch(warnOf(`Trimming the history of "${key}"`));
    return isSaved === 1;
  }

  async saveProgress(key: string, id: string, progress: string, gone?: string[]): Promise<void> {
    await this.connection.run(PROGRESS, this.keys(key).all, [
      id,
      progress,
      Number(gone !== undefined),
      ...(gone ?? []),
    ]);
  }

  aborted(key: string): Promise<string[]> {
    return this.connection.send((client) => client.lrange(this.keys(key).side('aborted'), 0, -1));
  }

  private async trimCandidates(key: string, dropped: string[]): Promise<void> {
    const keys = this.keys(key);
    const valueOf = (record: string): string => keys.proposal((JSON.parse(record) as { id: string }).id);
    const kept = [...new Set((await this.aborted(key)).map(valueOf))];
    const unlisted = dropped.map(valueOf).filter((value) => !kept.includes(value));
    if (unlisted.length > 0) await this.connection.send((client) => client.del(unlisted));
    await this.connection.run(TRIM_CANDIDATES, [keys.side('revision'), ...kept], [this.settings.limits.historyBytes]);
  }

  private keys(key: string): DocumentKeys {
    return new DocumentKeys(this.settings, key);
  }
}

function viewOf([now, stamp, text, progress, drivenAt, reports]: StoredView): RolloutView {
  return {
    now,
    stamp,
    drivenAt: Number(drivenAt),
    text: text ?? undefined,
    progress: progress ?? undefined,
    reports: reports?.map(reportOf),
  };
}

function reportOf(field: string): { processId: string; at: number; text: string } {
  const [at = '', processId = ''] = field.split(' ', 2);
  return { processId, at: Number(at), text: field.slice(at.length + processId.length + 2) };
}
