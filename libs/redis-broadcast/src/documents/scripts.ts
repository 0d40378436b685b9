import { LUA_NOW, RedisScript } from '../redis/script.js';

// KEYS of every script: the value, its record (a hash), the history (a list, newest first), its values (a hash by id).

/** Defines `obstacle`: '' if there is no key, or why it cannot be read. Otherwise a key's fingerprint is its SHA-1. */
const LUA_OBSTACLE = `
local function obstacle(limit)
  local kind = redis.call('TYPE', KEYS[1]).ok
  if kind == 'none' then return '' end
  if kind ~= 'string' then return 'type:' .. kind end
  local size = redis.call('STRLEN', KEYS[1])
  if size > tonumber(limit) then return 'size:' .. size end
end`;

const LUA_REMEMBER = `
local function remember(id, entry, text)
  if redis.call('HSETNX', KEYS[4], id, text) == 1 then redis.call('LPUSH', KEYS[3], entry) end
end`;

/**
 * Tells a caller whether its last look still holds. The value is hashed only if the caller insists or nobody has done
 * so lately, so an idle fleet of any size costs one hash per audit.
 *
 * ARGV: the revision id and the fingerprint that the caller knows, how old the last audit may be in ms, the size limit
 * Reply: nothing if unchanged; else the revision record (or ''), then the obstacle, or a nil and the value
 */
export const INSPECT = new RedisScript<[record?: Buffer, obstacle?: Buffer | null, bytes?: Buffer]>(
  `${LUA_NOW}${LUA_OBSTACLE}
local id, audited, auditedAt = unpack(redis.call('HMGET', KEYS[2], 'id', 'audited', 'auditedAt'))
local found, text = obstacle(ARGV[4]), nil
if (id or '') == ARGV[1] then
  if found then
    if found == ARGV[2] then return {} end
  else
    local age = now - (auditedAt or 0)
    if audited == ARGV[2] and age >= 0 and age < tonumber(ARGV[3]) then return {} end
    text = redis.call('GET', KEYS[1])
    local hash = redis.sha1hex(text)
    redis.pcall('HSET', KEYS[2], 'audited', hash, 'auditedAt', string.format('%d', now))
    if hash == ARGV[2] then return {} end
  end
end
local record = redis.call('HGET', KEYS[2], 'revision') or ''
if found then return { record, found } end
return { record, false, text or redis.call('GET', KEYS[1]) }
`,
  { binary: true },
);

/**
 * Compare-and-set: makes a revision current, if neither the record nor the key has changed since the caller looked.
 *
 * ARGV: the revision id and the fingerprint that the caller saw, the size limit, history limits (revisions, bytes),
 *       whether to write the key, then the new revision's id, hash, record, history entry and value
 * Reply: 1 if the revision is in Redis, through this call or an earlier one whose reply was lost; else 0
 */
export const COMMIT = new RedisScript<0 | 1>(`${LUA_NOW}${LUA_OBSTACLE}${LUA_REMEMBER}
local id, hash, record, entry, text = unpack(ARGV, 7)
if (redis.call('HGET', KEYS[2], 'id') or '') ~= ARGV[1] then
  return string.find(redis.call('HGET', KEYS[2], 'revision') or '', '"' .. id .. '"', 1, true) and 1 or 0
end
local found = obstacle(ARGV[3]) or redis.sha1hex(redis.call('GET', KEYS[1]))
if found ~= ARGV[2] then return 0 end

if ARGV[6] == '1' then
  redis.call('SET', KEYS[1], text)
  found = hash
end
redis.call('HSET', KEYS[2], 'format', 1, 'id', id, 'revision', record, 'audited', found, 'auditedAt', string.format('%d', now))
remember(id, entry, text)

local kept, bytes, full = 0, 0, false
for n, old in ipairs(redis.call('LRANGE', KEYS[3], 0, -1)) do
  local oldId = string.match(old, '"id":"(%w+)"')
  bytes = bytes + redis.call('HSTRLEN', KEYS[4], oldId)
  full = full or (n > 2 and (n > tonumber(ARGV[4]) or bytes > tonumber(ARGV[5])))
  if not full then kept = n elseif oldId ~= id then redis.call('HDEL', KEYS[4], oldId) end
end
redis.call('LTRIM', KEYS[3], 0, kept - 1)
return 1
`);

/**
 * Adds a revision that lost a conflict to the history, unless it is there.
 *
 * ARGV: its id, history entry and value
 */
export const ARCHIVE = new RedisScript(`${LUA_REMEMBER}
remember(unpack(ARGV))
`);
