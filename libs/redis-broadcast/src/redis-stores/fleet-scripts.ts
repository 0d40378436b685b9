import { LUA_NOW, RedisScript } from '../redis/script.js';

// KEYS of BEAT, LEAVE, DISMISS and RESTORE_LOST: version, deadlines, members, documents, lost, left, changes, since, arrivals
// ARGV[1] is a fresh version.

/**
 * Defines `events`, and `publish`, which records them as the step from the present version to a fresh one. An event is
 * its kind, a space, and a member record or a process id.
 */
const LUA_EVENTS = `
local events = {}
local function processOf(record) return string.match(record, '"processId":"(%w+)"') end
local function addressOf(record) return string.match(record, '"app":.-,"handlers":') end
local function forget(record)
  local process = processOf(record)
  redis.call('ZREM', KEYS[5], record)
  if redis.call('HEXISTS', KEYS[3], process) == 0 then redis.call('HDEL', KEYS[4], process) end
  events[#events + 1] = 'forgotten ' .. process
end
local function forgetWith(text)
  for _, record in ipairs(redis.call('ZRANGE', KEYS[5], 0, -1)) do
    if string.find(record, text, 1, true) then forget(record) end
  end
end
local function publish(version)
  if redis.call('HLEN', KEYS[7]) >= 4096 then redis.call('DEL', KEYS[7]) end
  if version then redis.call('HSET', KEYS[7], version, ARGV[1] .. '\\n' .. table.concat(events, '\\n')) end
  redis.call('PEXPIRE', KEYS[7], 60000)
  redis.call('SET', KEYS[1], ARGV[1])
  return ARGV[1]
end`;

export type StoredBeat = [
  version: string,
  ageMs: number,
  createdAt: number,
  wasUnlisted: 0 | 1,
  late: string[],
  events: string[] | null,
  members?: string[],
  lost?: string[],
  left?: string[],
];

/**
 * Says that a process is alive, moves those that have fallen silent to the lost, and gives what has changed.
 *
 * ARGV: a fresh version, the version that the caller knows, in ms: presence, how long the lost are listed, when a
 *       process is late; whether to forget the lost whose time is up; then, unless the caller only looks: its process
 *       id, its member record or '', its documents or '', whether to make sure that its record is still there
 */
export const BEAT = new RedisScript<StoredBeat>(`${LUA_NOW}${LUA_EVENTS}
local version, since = unpack(redis.call('MGET', KEYS[1], KEYS[8]))
local presence, process, unlisted = tonumber(ARGV[3]), ARGV[7], 0
if not since then redis.call('SET', KEYS[8], string.format('%d', now)) end

local function serialOf(record) return tonumber(string.match(record, '"serial":(%d+),"presenceMs"') or 0) end
local listed = process and ARGV[8] ~= '' and redis.call('HGET', KEYS[3], process)
if listed and serialOf(listed) > serialOf(ARGV[8]) then process = nil end
if process and redis.call('ZADD', KEYS[2], now + presence, process) == 1 then
  if redis.call('ZSCORE', KEYS[6], process) then
    redis.call('ZREM', KEYS[2], process)
    process = nil
  else
    unlisted = 1
  end
end

if process then
  if unlisted == 1 and redis.call('ZCARD', KEYS[2]) <= redis.call('HLEN', KEYS[3]) then
    -- If the deadlines were evicted, a dead member would otherwise stay for good.
    for _, member in ipairs(redis.call('HKEYS', KEYS[3])) do redis.call('ZADD', KEYS[2], 'NX', now + presence, member) end
  end
  if ARGV[9] ~= '' then redis.call('HSET', KEYS[4], process, ARGV[9]) end
  if ARGV[8] == '' then
    local isInDoubt = ARGV[10] == '1' or version ~= ARGV[2]
    if isInDoubt and redis.call('HEXISTS', KEYS[3], process) == 0 then unlisted = 1 end
  elseif listed ~= ARGV[8] then
    if redis.call('HSET', KEYS[3], process, ARGV[8]) == 1 then
      unlisted = 1
      forgetWith(addressOf(ARGV[8]))
      redis.call('ZREMRANGEBYSCORE', KEYS[9], '-inf', now - 4 * presence)
      redis.call('ZADD', KEYS[9], now, addressOf(ARGV[8]))
    end
    events[#events + 1] = 'listed ' .. ARGV[8]
  end
end

local late, overdue = {}, redis.call('ZRANGEBYSCORE', KEYS[2], '-inf', now + math.max(presence - ARGV[5], 0), 'WITHSCORES')
for i = 1, #overdue, 2 do
  local silent, deadline = overdue[i], tonumber(overdue[i + 1])
  local record = redis.call('HGET', KEYS[3], silent)
  local ownPresence, ownLate = string.match(record or '', '"presenceMs":(%d+),"lateMs":(%d+)}$')
  local heardAt = deadline - (ownPresence or presence)
  if deadline > now then
    if now - heardAt >= tonumber(ownLate or ARGV[5]) then late[#late + 1] = silent end
  else
    local arrivedAt = record and tonumber(redis.call('ZSCORE', KEYS[9], addressOf(record)))
    redis.call('ZREM', KEYS[2], silent)
    redis.call('HDEL', KEYS[3], silent)
    if record and not (arrivedAt and arrivedAt > heardAt) then
      redis.call('ZADD', KEYS[5], now + ARGV[4], record)
      events[#events + 1] = 'lost ' .. record
    else
      redis.call('HDEL', KEYS[4], silent)
      events[#events + 1] = 'replaced ' .. silent
    end
  end
end
if ARGV[6] == '1' then
  for _, record in ipairs(redis.call('ZRANGEBYSCORE', KEYS[5], '-inf', now)) do forget(record) end
end
if #events > 0 or not version then version = publish(version) end

local known, steps, age = ARGV[2], {}, now - (since or now)
while known and known ~= version do
  steps[#steps + 1] = redis.call('HGET', KEYS[7], known)
  known = steps[#steps] and string.match(steps[#steps], '^%w+')
end
if known then return { version, age, now - age, unlisted, late, steps } end
return {
  version, age, now - age, unlisted, late, false,
  redis.call('HVALS', KEYS[3]),
  redis.call('ZRANGE', KEYS[5], 0, -1),
  redis.call('ZRANGE', KEYS[6], 0, -1),
}
`);

/**
 * Removes a process and records its goodbye, which is what tells a clean departure from a wiped roster.
 *
 * ARGV: a fresh version, the process id, how long the goodbye is kept in ms
 */
export const LEAVE = new RedisScript(`${LUA_NOW}${LUA_EVENTS}
redis.call('ZREM', KEYS[2], ARGV[2])
redis.call('HDEL', KEYS[3], ARGV[2])
redis.call('HDEL', KEYS[4], ARGV[2])
forgetWith(ARGV[2])
redis.call('ZREMRANGEBYSCORE', KEYS[6], '-inf', now)
redis.call('ZADD', KEYS[6], now + ARGV[3], ARGV[2])
redis.call('PEXPIRE', KEYS[6], ARGV[3])
events[#events + 1] = 'left ' .. ARGV[2]
publish(redis.call('GET', KEYS[1]))
`);

/** ARGV: a fresh version, then the process ids to take off the list of the lost */
export const DISMISS = new RedisScript(`${LUA_EVENTS}
for i = 2, #ARGV do
  forgetWith(ARGV[i])
  -- One that vanished with a wiped listing is lost only in the members' own memory.
  events[#events + 1] = 'forgotten ' .. ARGV[i]
end
publish(redis.call('GET', KEYS[1]))
`);

/**
 * Puts back on the list of the lost those that a wipe took off it. Any member that remembers one may ask for this, and an
 * event for each tells it that it need not ask again.
 *
 * ARGV: a fresh version, then for each its member record and how long it is to be listed in ms
 */
export const RESTORE_LOST = new RedisScript(`${LUA_NOW}${LUA_EVENTS}
local isListed, isRunning = {}, {}
for _, record in ipairs(redis.call('ZRANGE', KEYS[5], 0, -1)) do isListed[processOf(record)] = true end
for _, record in ipairs(redis.call('HVALS', KEYS[3])) do isRunning[addressOf(record)] = true end
for i = 2, #ARGV, 2 do
  local record = ARGV[i]
  local process, address = processOf(record), addressOf(record)
  if isListed[process] then
    events[#events + 1] = 'lost ' .. record
  elseif isRunning[address] or redis.call('ZSCORE', KEYS[9], address) then
    events[#events + 1] = 'forgotten ' .. process
  else
    redis.call('ZADD', KEYS[5], now + ARGV[i + 1], record)
    events[#events + 1] = 'lost ' .. record
  end
end
publish(redis.call('GET', KEYS[1]))
`);

/**
 * KEYS: a channel's deadlines
 * ARGV: process ids
 * Reply: those whose time is not up
 */
export const RUNNING = new RedisScript<string[]>(`${LUA_NOW}
local running = {}
for _, process in ipairs(ARGV) do
  if tonumber(redis.call('ZSCORE', KEYS[1], process) or 0) > now then running[#running + 1] = process end
end
return running
`);

/**
 * Keeps a copy of an answer, unless the copies of the present period have used up their room. A period lasts as long as
 * a copy does, so there are never more than two periods' copies.
 *
 * KEYS: the message's answers, the bytes kept in this period
 * ARGV: the answering process's id, the answer, how long to keep it in ms, the room of a period
 */
export const KEEP_ANSWER = new RedisScript(`
-- With about what Redis needs for the key.
local size = #ARGV[2] + 200
local used = redis.pcall('INCRBY', KEYS[2], size)
if type(used) ~= 'number' then return end
if used == size then redis.call('PEXPIRE', KEYS[2], ARGV[3]) end
if used > tonumber(ARGV[4]) then return end
redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])
redis.call('PEXPIRE', KEYS[1], ARGV[3])
`);

/**
 * KEYS: the version
 * ARGV: the version that the caller knows, a channel and a message
 */
export const PUBLISH_AT = new RedisScript<number | null>(`
return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('PUBLISH', ARGV[2], ARGV[3])
`);
