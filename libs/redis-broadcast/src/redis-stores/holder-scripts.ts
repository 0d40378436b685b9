// Who holds a document, and whose turn it is to write it.
import { LUA_NOW, RedisScript } from '../redis/script.js';
import { KEYED_KIND, PLAIN_KIND } from '../stores/document-store.js';

/** KINDS sums up HOLDERS, so that a commit can tell in one step whether its writer had to ask anybody. */
export const LUA_KINDS = `
local function hasOtherKinds(own)
  local count = redis.call('SCARD', KINDS)
  if count == 0 or count > 2 then return true end
  for _, kind in ipairs(redis.call('SMEMBERS', KINDS)) do
    if kind ~= own and (kind ~= '${PLAIN_KIND}' or string.find(own, '^${KEYED_KIND}')) then return true end
  end
  return false
end`;

/** A full or read-only Redis cannot keep KINDS right. Without it, writers ask. */
const LUA_HOLDERS = `
local HOLDERS, KINDS = unpack(KEYS)
local function serialOf(record) return tonumber(string.match(record, '"serial":(%d+)') or 0) end
local function hasLater(process, serial) return serialOf(redis.call('HGET', HOLDERS, process) or '') > serial end
local function sumUpKinds(records)
  local missing = {}
  for _, record in ipairs(records) do missing[string.match(record, '"kind":"(%w+)"') or 'older'] = true end
  for _, kind in ipairs(redis.call('SMEMBERS', KINDS)) do
    if missing[kind] then missing[kind] = nil else redis.pcall('SREM', KINDS, kind) end
  end
  for kind in pairs(missing) do
    if type(redis.pcall('SADD', KINDS, kind)) == 'table' then return redis.pcall('DEL', KINDS) end
  end
end`;

/** KEYS: the holders, their kinds */
export const READ_HOLDERS = new RedisScript<string[]>(`${LUA_HOLDERS}
local records = redis.call('HVALS', HOLDERS)
sumUpKinds(records)
return records
`);

/**
 * KEYS: the holders, their kinds
 * ARGV: the process id, its record, its kind, the holders' channel and the notice
 * Reply: whether there are other kinds
 */
export const ADD_HOLDER = new RedisScript<1 | null>(`${LUA_HOLDERS}${LUA_KINDS}
local process, record, kind, channel, notice = unpack(ARGV)
if hasLater(process, serialOf(record)) then return true end
redis.call('HSET', HOLDERS, process, record)
if redis.call('EXISTS', KINDS) == 0 then sumUpKinds(redis.call('HVALS', HOLDERS)) end
-- With more than three kinds, every holder knows of another already.
if redis.call('SADD', KINDS, kind) == 1 and redis.call('SCARD', KINDS) <= 3 then redis.pcall('PUBLISH', channel, notice) end
return hasOtherKinds(kind)
`);

/**
 * Leaves the kinds to the next reader, since a fleet that shuts down would otherwise cost the square of its size.
 *
 * KEYS: the holders, their kinds
 * ARGV: for each its process id and serial
 */
export const REMOVE_HOLDERS = new RedisScript(`${LUA_HOLDERS}
for i = 1, #ARGV, 2 do
  if not hasLater(ARGV[i], tonumber(ARGV[i + 1])) then redis.call('HDEL', HOLDERS, ARGV[i]) end
end
if redis.call('EXISTS', HOLDERS) == 0 then redis.call('DEL', KINDS) end
`);

/** QUEUE has the writers' tickets in order, and LEASES the time at which each one lapses. */
export const LUA_QUEUE = `
local function leaveQueue(ticket)
  redis.call('ZREM', QUEUE, ticket)
  redis.call('HDEL', LEASES, ticket)
end
local function whoseTurn()
  local ticket = redis.call('ZRANGE', QUEUE, 0, 0)[1]
  if not ticket then return nil end
  ${LUA_NOW}
  while ticket and tonumber(redis.call('HGET', LEASES, ticket) or 0) <= now do
    leaveQueue(ticket)
    ticket = redis.call('ZRANGE', QUEUE, 0, 0)[1]
  end
  return ticket
end`;

/**
 * KEYS: the queue, the leases
 * ARGV: a ticket, and how long it keeps its place in ms, or 0 to leave
 * Reply: the ticket whose turn it is
 */
export const QUEUE_UP = new RedisScript<string | null>(`
local QUEUE, LEASES = unpack(KEYS)${LUA_QUEUE}
local ticket, leaseMs = ARGV[1], tonumber(ARGV[2])
if leaseMs == 0 then
  if ticket ~= '' then leaveQueue(ticket) end
else
  ${LUA_NOW}
  local lastPlace = tonumber(redis.call('ZRANGE', QUEUE, -1, -1, 'WITHSCORES')[2] or 0)
  redis.call('ZADD', QUEUE, 'NX', lastPlace + 1, ticket)
  redis.call('HSET', LEASES, ticket, string.format('%d', now + leaseMs))
  for _, key in ipairs(KEYS) do
    if redis.call('PTTL', key) < leaseMs then redis.call('PEXPIRE', key, ARGV[2]) end
  end
end
return whoseTurn() or false
`);
