import { LUA_NOW, RedisScript } from '../redis/script.js';

export type RosterReply = [version: string, members?: string[], lost?: string[], left?: string[]];

/**
 * Says that a process is alive, moves those that have fallen silent to the lost, and gives the roster if it changed.
 *
 * KEYS: version, deadlines, members, documents, lost, left
 * ARGV: a fresh version, the version that the caller knows, presence in ms, how long the lost are listed in ms,
 *       then, unless the caller only looks: its process id, its member record, its documents
 * Reply: the version; if the caller knows another, also the member records, those of the lost, and the ids that left
 */
export const BEAT = new RedisScript<RosterReply>(`${LUA_NOW}
local version = redis.call('GET', KEYS[1])
local changed = not version
local process = ARGV[5]
if process then
  if redis.call('ZADD', KEYS[2], now + ARGV[3], process) == 1 then
    -- If the deadlines were evicted, a dead member would otherwise stay for good.
    for _, member in ipairs(redis.call('HKEYS', KEYS[3])) do redis.call('ZADD', KEYS[2], 'NX', now + ARGV[3], member) end
  end
  redis.call('HSET', KEYS[4], process, ARGV[7])
  if redis.call('HGET', KEYS[3], process) ~= ARGV[6] then
    redis.call('HSET', KEYS[3], process, ARGV[6])
    for _, record in ipairs(redis.call('ZRANGE', KEYS[5], 0, -1)) do
      if string.find(record, process, 1, true) then redis.call('ZREM', KEYS[5], record) end
    end
    changed = true
  end
end

for _, silent in ipairs(redis.call('ZRANGEBYSCORE', KEYS[2], '-inf', now)) do
  local record = redis.call('HGET', KEYS[3], silent)
  if record then redis.call('ZADD', KEYS[5], now + ARGV[4], record) end
  redis.call('ZREM', KEYS[2], silent)
  redis.call('HDEL', KEYS[3], silent)
  redis.call('HDEL', KEYS[4], silent)
  changed = true
end
if redis.call('ZREMRANGEBYSCORE', KEYS[5], '-inf', now) > 0 then changed = true end

if changed then
  version = ARGV[1]
  redis.call('SET', KEYS[1], version)
end
if version == ARGV[2] then return { version } end
return {
  version,
  redis.call('HVALS', KEYS[3]),
  redis.call('ZRANGE', KEYS[5], 0, -1),
  redis.call('ZRANGE', KEYS[6], 0, -1),
}
`);

/**
 * Removes a process and records its goodbye, which is what tells a clean departure from a wiped roster.
 *
 * KEYS: as for BEAT
 * ARGV: a fresh version, the process id, how long the goodbye is kept in ms
 */
export const LEAVE = new RedisScript(`${LUA_NOW}
redis.call('ZREM', KEYS[2], ARGV[2])
redis.call('HDEL', KEYS[3], ARGV[2])
redis.call('HDEL', KEYS[4], ARGV[2])
for _, record in ipairs(redis.call('ZRANGE', KEYS[5], 0, -1)) do
  if string.find(record, ARGV[2], 1, true) then redis.call('ZREM', KEYS[5], record) end
end
redis.call('ZREMRANGEBYSCORE', KEYS[6], '-inf', now)
redis.call('ZADD', KEYS[6], now + ARGV[3], ARGV[2])
redis.call('PEXPIRE', KEYS[6], ARGV[3])
redis.call('SET', KEYS[1], ARGV[1])
`);

/**
 * KEYS: as for BEAT
 * Reply: for each process, its id, the ms until it counts as lost, and its documents
 */
export const STANDINGS = new RedisScript<[processId: string, leftMs: number, documents: string][]>(`${LUA_NOW}
local rows, deadlines = {}, redis.call('ZRANGE', KEYS[2], 0, -1, 'WITHSCORES')
for i = 1, #deadlines, 2 do
  rows[#rows + 1] = { deadlines[i], deadlines[i + 1] - now, redis.call('HGET', KEYS[4], deadlines[i]) or '{}' }
end
return rows
`);

/**
 * Sends an answer to the process that waits for it, and keeps a copy in case that process is not listening just now.
 *
 * KEYS: the message's answers
 * ARGV: the waiting process's channel, the answering process's id, the answer, how long to keep it in ms
 */
export const ANSWER = new RedisScript(`
if type(redis.pcall('HSET', KEYS[1], ARGV[2], ARGV[3])) == 'number' then redis.call('PEXPIRE', KEYS[1], ARGV[4]) end
redis.call('PUBLISH', ARGV[1], ARGV[3])
`);
