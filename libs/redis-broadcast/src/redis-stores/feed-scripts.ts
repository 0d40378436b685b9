import { LUA_NOW, RedisScript } from '../redis/script.js';
import { EVENT_OVERHEAD_BYTES, FEED_KEPT_MS } from '../stores/feed-store.js';

/** The KEYS of every script here. An event's name is its id, a space and its document's key. */
export const FEED_KEYS = ['order', 'texts', 'values', 'by-document', 'sizes', 'thinned', 'announced', 'state'] as const;

/**
 * ORDER has the names by place, and BY_DOCUMENT each document's places in order. SIZES has each document's bytes, and THINNED
 * the newest place that it has lost for want of room. A stream would not do: it frees nothing of an entry in its middle.
 */
const LUA_FEED = `${LUA_NOW}
local ORDER, TEXTS, VALUES, BY_DOCUMENT, SIZES, THINNED, ANNOUNCED, STATE = unpack(KEYS)
local oldest = (now - ${FEED_KEPT_MS}) * 1000
local function whole(number) return string.format('%.0f', number) end
local function keyOf(name) return string.match(name, '^%S* (.*)$') end
local function prefixOf(key) return string.sub(redis.sha1hex(key), 1, 16) end
local function nameAt(place) return redis.call('ZRANGEBYSCORE', ORDER, place, place)[1] end
local function placesOf(key, after, count)
  local prefix = prefixOf(key)
  local places = redis.call('ZRANGEBYLEX', BY_DOCUMENT, '(' .. prefix .. after, '(' .. prefix .. ':', 'LIMIT', 0, count)
  for n, entry in ipairs(places) do places[n] = string.sub(entry, 17) end
  return places
end
local function grow(key, bytes)
  if tonumber(redis.call('ZINCRBY', SIZES, bytes, key)) <= 0 then redis.call('ZREM', SIZES, key) end
  return redis.call('HINCRBY', STATE, 'bytes', bytes)
end
local function sizeOf(name)
  return redis.call('HSTRLEN', TEXTS, name) + redis.call('HSTRLEN', VALUES, name) + 3 * #name + ${EVENT_OVERHEAD_BYTES}
end`;

/** ARGV: the channel, the limit in bytes, then the name, text and values or '' of each event */
export const FILE = new RedisScript(`${LUA_FEED}
local function drop(name, place)
  local key = keyOf(name)
  local bytes = grow(key, -sizeOf(name))
  redis.call('ZREM', ORDER, name)
  redis.call('HDEL', TEXTS, name)
  redis.call('HDEL', VALUES, name)
  redis.call('ZREM', BY_DOCUMENT, prefixOf(key) .. place)
  return bytes
end

-- A full Redis refuses a script only at its first write, so that one must be a write that adds data.
local bytes = redis.call('HINCRBY', STATE, 'bytes', 0)
-- If Redis has evicted one of the keys, the others no longer add up. Readers are told of a gap.
local count = redis.call('ZCARD', ORDER)
local isWhole = count == redis.call('HLEN', TEXTS) and count == redis.call('ZCARD', BY_DOCUMENT)
if not isWhole or (count > 0) ~= (bytes > 0) or (count > 0) ~= (redis.call('EXISTS', SIZES) == 1) then
  local newest = redis.call('ZREVRANGE', ORDER, 0, 0, 'WITHSCORES')[2] or redis.call('HGET', STATE, 'last') or 0
  local lost = whole(math.max(now * 1000, tonumber(newest)))
  redis.call('DEL', ORDER, TEXTS, VALUES, BY_DOCUMENT, SIZES)
  redis.call('HSET', STATE, 'bytes', 0, 'expired', lost, 'last', lost)
end

local last = tonumber(redis.call('HGET', STATE, 'last') or 0)
for i = 3, #ARGV, 3 do
  local name = ARGV[i]
  redis.call('ZREM', ANNOUNCED, name)
  if redis.call('HSETNX', TEXTS, name, ARGV[i + 1]) == 1 then
    last = math.max(last + 1, now * 1000)
    if ARGV[i + 2] ~= '' then redis.call('HSET', VALUES, name, ARGV[i + 2]) end
    redis.call('ZADD', ORDER, whole(last), name)
    redis.call('ZADD', BY_DOCUMENT, 0, prefixOf(keyOf(name)) .. whole(last))
    grow(keyOf(name), sizeOf(name))
  end
end
redis.call('HSET', STATE, 'last', whole(last))

local expired = redis.call('ZRANGEBYSCORE', ORDER, '-inf', whole(oldest), 'WITHSCORES', 'LIMIT', 0, 100)
for i = 1, #expired, 2 do
  drop(expired[i], whole(expired[i + 1]))
  redis.call('HSET', STATE, 'expired', whole(expired[i + 1]))
end
if #expired > 0 then redis.call('ZREMRANGEBYSCORE', THINNED, '-inf', expired[#expired]) end

bytes = tonumber(redis.call('HGET', STATE, 'bytes'))
while bytes > tonumber(ARGV[2]) do
  local key = redis.call('ZREVRANGE', SIZES, 0, 0)[1]
  if not key then break end
  local place = placesOf(key, '', 1)[1]
  if place then
    bytes = drop(nameAt(place), place)
    redis.call('ZADD', THINNED, place, key)
  else
    bytes = grow(key, -redis.call('ZSCORE', SIZES, key))
  end
end
redis.pcall('PUBLISH', ARGV[1], '')
`);

/** ARGV: the event's name */
export const ANNOUNCE = new RedisScript(`${LUA_FEED}
redis.call('ZADD', ANNOUNCED, now, ARGV[1])
redis.call('ZREMRANGEBYSCORE', ANNOUNCED, '-inf', now - ${FEED_KEPT_MS})
`);

type Listing = [namesAndPlaces: string[], last: string, hasLost: 0 | 1, thinned: string[], overdue: string[]];

/** ARGV: the places above and below which to list, how many, whether the newest come first, the place seen or 0, the grace in ms */
export const LIST = new RedisScript<Listing>(`${LUA_FEED}
local above, below, count, newestFirst, seen, graceMs = unpack(ARGV)
local from, to = '(' .. whole(math.max(tonumber(above), oldest)), '(' .. below
local events = newestFirst == '1' and redis.call('ZREVRANGEBYSCORE', ORDER, to, from, 'WITHSCORES', 'LIMIT', 0, count)
  or redis.call('ZRANGEBYSCORE', ORDER, from, to, 'WITHSCORES', 'LIMIT', 0, count)

local last, expired = unpack(redis.call('HMGET', STATE, 'last', 'expired'))
expired = tonumber(expired or 0)
local hasExpired = above ~= '0' and (expired > tonumber(above) or redis.call('ZCOUNT', ORDER, '(' .. above, whole(oldest)) > 0)
local isForgotten = seen ~= '0' and not nameAt(seen) and expired < tonumber(seen) and redis.call('ZCOUNT', THINNED, seen, '+inf') == 0
return {
  events, last or '0', (hasExpired or isForgotten) and 1 or 0,
  redis.call('ZRANGEBYSCORE', THINNED, '(' .. above, '+inf'),
  redis.call('ZRANGEBYSCORE', ANNOUNCED, '-inf', now - graceMs, 'LIMIT', 0, 100),
}
`);

/**
 * ARGV: the document's key, the place after which to go on or ''
 * Reply: the place after which to go on, or nothing at the end
 */
export const DROP_VALUES = new RedisScript<string | null>(`${LUA_FEED}
local places = placesOf(ARGV[1], ARGV[2], 1000)
for _, place in ipairs(places) do
  local name = nameAt(place)
  local bytes = name and redis.call('HSTRLEN', VALUES, name) or 0
  if bytes > 0 then
    redis.call('HDEL', VALUES, name)
    grow(ARGV[1], -bytes)
  end
end
return places[#places]
`);
