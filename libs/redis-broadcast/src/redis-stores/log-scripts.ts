import { LUA_NOW, RedisScript } from '../redis/script.js';
import type { Position } from '../stores/position.js';
import { LUA_RETENTION } from './log-retention.js';

// KEYS of APPEND and READ: the stream, its head, the sent ids, the sizes, the retention.
// Both keep to what Redis 5.0 has, and to Lua that 5.1 and 5.4 read alike.

/** Sent ids that are too old or too many are dropped at most this often. */
const PURGE_MS = 100;

/**
 * Keeps the stream within a number of bytes. The sizes are a sorted set of positions, each scored by how many bytes had
 * been appended up to it: one for every 64th of the limit, and the last one that was counted.
 *
 * `measure` only reads. It counts what was appended without being counted, as release 0.1 does, and sets
 * `wasUncounted`. `count` adds an entry, and `trim` stores the result and drops the oldest entries.
 */
const LUA_SIZES = `
local call, format, match = redis.call, string.format, string.match
local function sequenceOf(position) return tonumber(match(position, '^%d+-(%d+)')) end

local limit, step, total, markedAt, marks, provisional, wasUncounted
local function mark(position)
  marks[#marks + 1] = format('%d', total)
  marks[#marks + 1] = position
  markedAt = total
end
local function count(position, bytes)
  total = total + bytes
  if total - markedAt >= step then mark(position) end
end

local function measure(head, bytes)
  local last = call('ZREVRANGE', KEYS[4], '0', '1', 'WITHSCORES')
  limit, total, marks = bytes, tonumber(last[2] or 0), {}
  step, markedAt = limit / 64, total
  if last[3] and total - last[4] < step then provisional, markedAt = last[1], tonumber(last[4]) end
  wasUncounted = last[1] ~= head
  if not wasUncounted then return end

  local found, from, sum = {}, head, 0
  repeat
    local before = #found
    for _, entry in ipairs(call('XREVRANGE', KEYS[1], match(from, '^[^:]+'), '-', 'COUNT', 16)) do
      local fields = entry[2]
      if from == last[1] or fields[4] ~= from then break end
      found[#found + 1] = { from, #fields[6] }
      from, sum = fields[2], sum + #fields[6]
    end
  until #found < before + 16 or sum > limit
  if from ~= last[1] then
    -- The marks so far are of entries that are gone. This puts them beyond the limit.
    total = total + limit + 1
    mark(from)
  end
  for n = #found, 1, -1 do count(found[n][1], found[n][2]) end
end

local function trim(head, messages)
  if provisional then call('ZREM', KEYS[4], provisional) end
  mark(head)
  call('ZADD', KEYS[4], unpack(marks))
  -- While the oldest mark stays, the stream already starts after it.
  if call('ZREMRANGEBYSCORE', KEYS[4], '-inf', format('%d', total - limit - 1)) > 0 or wasUncounted then
    messages = math.min(messages, sequenceOf(head) - sequenceOf(call('ZRANGE', KEYS[4], '0', '0')[1]))
  end
  call('XTRIM', KEYS[1], 'MAXLEN', format('%d', messages))
end`;

/**
 * Appends a batch to the stream and publishes each message, with its place in the chain written into its text.
 *
 * The sent ids have no expiry, which would let a `volatile-*` policy evict them. If they are evicted all the same, the
 * record '' says so, and a loss notice goes before the first batch that may be a repeat.
 *
 * ARGV: channel, a fresh epoch, the caller's claim of retention,
 *       dedupe (ms, ids, ms within which a retry may come), whether the batch may be a repeat, its groups as JSON (see
 *       `Group`), then each entry's text up to the place. A loss notice has nothing up to the place, and is not published.
 * Reply: the head, and for each group its number of receivers, or -1 if it was sent before.
 */
export const APPEND = new RedisScript<[head: Position, receivers: number[]]>(`${LUA_NOW}${LUA_SIZES}${LUA_RETENTION}
-- Locals are quicker than globals, and '%d' is quicker than Redis's own way of turning a number into text.
local ARGV, TEXTS, stream = ARGV, 8, KEYS[1]
local COUNT, AFTER, UNLESS, RECORDS = 1, 2, 3, 4
local channel, dedupeMs, mayRepeat, groups = ARGV[1], tonumber(ARGV[4]), ARGV[7] == '1', cjson.decode(ARGV[8])

local head = call('GET', KEYS[2])
if not head then
  head = format('%d-0:%s:0', now, ARGV[2])
  call('SET', KEYS[2], head)
  call('DEL', stream)
end
local ms, sequence, epoch = match(head, '^(%d+)-(%d+):(%w+):')
ms, sequence = tonumber(ms), tonumber(sequence)

local taken, records, stamp = {}, {}, format('%d', now)
local function isAnySent(names)
  for n = 1, #names do
    local sentAt = taken[names[n]] or call('ZSCORE', KEYS[3], names[n])
    if sentAt and now - sentAt < dedupeMs then return true end
  end
end
local receivers = {}
for g, group in ipairs(groups) do
  receivers[g] = isAnySent(group[UNLESS]) and -1 or 0
  if receivers[g] == 0 then
    for _, record in ipairs(group[RECORDS]) do taken[record], records[#records + 1] = now, record end
  end
end
if #records == 0 then return { head, receivers } end
local recordCount = call('ZCARD', KEYS[3])
local wereEvicted = recordCount == 0 and sequence > 0 and now - ms < dedupeMs
local keptMessages, keptMs, keptBytes = retentionFor(ARGV[3])
measure(head, keptBytes)

-- A batch is appended as one, so one digest of all its ids serves each entry.
local suffix = ':' .. epoch .. ':' .. string.sub(redis.sha1hex(head .. cjson.encode(records)), 1, 12)
local idFormat = format('%d-%%d', math.max(now, ms))
local function append(before, after)
  sequence = sequence + 1
  local streamId = format(idFormat, sequence)
  local position = streamId .. suffix
  local field, text = 'lost', after or position
  if before ~= '' then field, text = 'message', before .. head .. '|' .. position .. after end
  call('XADD', stream, streamId, 'previous', head, 'position', position, field, text)
  head = position
  count(position, #text)
  return before ~= '' and text
end

local mayBeUnknownRepeat = mayRepeat and (wereEvicted or isAnySent({ '' }))
if mayBeUnknownRepeat then append('') end
local messages, last = {}, 0
for g, group in ipairs(groups) do
  for n = last + 1, last + group[COUNT] do messages[n] = receivers[g] == 0 and append(ARGV[TEXTS + n], group[AFTER]) end
  last = last + group[COUNT]
end
call('SET', KEYS[2], head)
trim(head, keptMessages)
call('PEXPIRE', stream, format('%d', keptMs))

if mayBeUnknownRepeat then call('ZREM', KEYS[3], '') elseif wereEvicted then records[#records + 1] = '' end
for from = 1, #records, 1000 do
  local scored = {}
  for n = from, math.min(from + 999, #records) do
    scored[#scored + 1] = stamp
    scored[#scored + 1] = records[n]
  end
  recordCount = recordCount + call('ZADD', KEYS[3], unpack(scored))
end
-- Old ids can wait for the first append of the next period.
if math.floor(now / ${PURGE_MS}) ~= math.floor(ms / ${PURGE_MS}) then
  local surplus = recordCount - call('ZREMRANGEBYSCORE', KEYS[3], '-inf', format('%d', now - dedupeMs)) - ARGV[5]
  -- However many ids follow it, one that its publisher may still retry has to stay.
  if surplus > 0 then surplus = math.min(surplus, call('ZCOUNT', KEYS[3], '-inf', now - ARGV[6])) end
  if surplus > 0 then call('ZREMRANGEBYRANK', KEYS[3], 0, format('%d', surplus - 1)) end
  call('PERSIST', KEYS[3])
end

last = 0
for g, group in ipairs(groups) do
  for n = last + 1, last + group[COUNT] do
    if messages[n] then receivers[g] = call('PUBLISH', channel, messages[n]) end
  end
  last = last + group[COUNT]
end
return { head, receivers }
`);

export type StoredEntry = [streamId: string, fields: string[]];

/**
 * Reads the head and the entries after a cursor, and drops what has aged. An empty log gets a head too, so that a wipe
 * always shows. The writes are optional: a reader carries on while Redis is full or read-only.
 *
 * ARGV: the cursor and the first stream id after it (or two ''), a fresh epoch, the page size, the caller's claim
 *       of retention, the age past which a sent id can go
 * Reply: the time, the head, the entries, the ms until the oldest entry is due to go (-1: none is), why the writes failed
 */
export const READ = new RedisScript<
  [now: number, head: Position, entries: StoredEntry[], dueMs: number, fault?: string]
>(`
${LUA_NOW}${LUA_SIZES}${LUA_RETENTION}
local head = call('GET', KEYS[2])
if not head then
  head = format('%d-0:%s:0', now, ARGV[3])
  if redis.pcall('SET', KEYS[2], head).err then return { now, '0-0:0:0', {}, -1 } end
  call('DEL', KEYS[1])
end

local dueMs = -1
local _, fault = pcall(function()
  -- A full Redis refuses a script only if its first write could add data, so this one comes first.
  call('ZREMRANGEBYSCORE', KEYS[3], '-inf', now - ARGV[6])
  local _, keptMs, keptBytes = retentionFor(ARGV[5])
  -- Publishers trim as they append, except those that know no limit in bytes.
  if sequenceOf(head) > 0 then measure(head, keptBytes) end
  if wasUncounted then trim(head, math.huge) end
  -- The stream's expiry gives the retention in time of the last append, or of a reader that has asked for more since.
  local ttl, headMs = call('PTTL', KEYS[1]), tonumber(match(head, '^%d+'))
  if ttl <= 0 then return end
  if match(ARGV[5], '^set') and headMs + keptMs - now > ttl then
    ttl = headMs + keptMs - now
    call('PEXPIRE', KEYS[1], format('%d', ttl))
  end
  local oldest = math.max(headMs - ttl, 0)
  local first = call('XRANGE', KEYS[1], format('%d', oldest), '+', 'COUNT', 1)[1]
  call('XTRIM', KEYS[1], 'MAXLEN', format('%d', first and sequenceOf(head) - sequenceOf(first[1]) + 1 or 0))
  if first then dueMs = match(first[1], '^%d+') - oldest + 1 end
end)
if type(fault) == 'table' then fault = fault.err end
if ARGV[1] == '' or ARGV[1] == head then return { now, head, {}, dueMs, fault } end
return { now, head, call('XRANGE', KEYS[1], ARGV[2], '+', 'COUNT', ARGV[4]), dueMs, fault }
`);

/**
 * Fails as an append would, and leaves nothing behind.
 *
 * KEYS: the stream, the sent ids, a key that is not in use
 * ARGV: a message
 */
export const TRY_APPEND = new RedisScript(`${LUA_NOW}
redis.call('XLEN', KEYS[1])
redis.call('ZCARD', KEYS[2])
redis.call('XADD', KEYS[3], '1-1', 'message', ARGV[1])
redis.call('DEL', KEYS[3])
`);
