import { RedisScript } from '../redis/script.js';
import { LUA_KEYS } from './document-keys.js';
import { LUA_HISTORY } from './history-scripts.js';
import { LUA_KINDS, LUA_QUEUE } from './holder-scripts.js';
import { LUA_TURNS } from './read-turns.js';

/**
 * `measureKey` gives the key's size, or else nil and a fingerprint that says why it cannot be read. `readKey` gives its
 * fingerprint, which is its SHA-1 or '' if there is no key, and its text.
 */
const LUA_READ = `
local function measureKey(limit)
  local size = redis.pcall('STRLEN', KEY)
  if type(size) == 'table' then
    local kind = redis.call('TYPE', KEY).ok
    if kind ~= 'string' and kind ~= 'none' then return nil, 'type:' .. kind end
    size = redis.call('STRLEN', KEY)
  end
  if size > tonumber(limit) then return nil, 'size:' .. size end
  return size
end
local function readKey(id)
  local text = redis.call('GET', KEY)
  if not text then return '' end
  -- Comparing a large text with the history's copy is several times quicker than hashing it.
  if #text > 16384 and id and text == valueOf(id) then
    return string.match(redis.call('HGET', RECORD, 'revision'), '"hash":"(%x+)"'), text
  end
  return redis.sha1hex(text), text
end`;

/** Lua copies and hashes each text that passes through it. BITOP compares and copies strings without that. */
const LUA_SPLICE = `
local SCRATCH = KEYS[#KEYS]
local function isKeyTheCopy()
  local size = redis.call('STRLEN', COPY)
  if size == 0 or redis.pcall('STRLEN', KEY) ~= size then return false end
  redis.call('BITOP', 'XOR', SCRATCH, KEY, COPY)
  local difference = redis.call('BITPOS', SCRATCH, 1)
  redis.call('DEL', SCRATCH)
  return difference == -1
end
local function spliceIntoScratch(firstArgument)
  local growth = 0
  for i = firstArgument, #ARGV, 3 do growth = growth + #ARGV[i + 2] - ARGV[i + 1] end
  -- Redis cannot shorten a string, so a shorter one is built from nothing.
  local isInPlace = growth >= 0
  if isInPlace then redis.call('BITOP', 'OR', SCRATCH, KEY) else redis.call('SET', SCRATCH, '') end
  local from, shift = 0, 0
  local function keepUntil(to)
    if to == from or (isInPlace and shift == 0) then return end
    redis.call('SETRANGE', SCRATCH, from + shift, redis.call('GETRANGE', KEY, from, to - 1))
  end
  for i = firstArgument, #ARGV, 3 do
    local at, length, bytes = tonumber(ARGV[i]), tonumber(ARGV[i + 1]), ARGV[i + 2]
    keepUntil(at)
    redis.call('SETRANGE', SCRATCH, at + shift, bytes)
    from, shift = at + length, shift + #bytes - length
  end
  keepUntil(redis.call('STRLEN', KEY))
end`;

type Inspection = [fingerprint: Buffer, rolloutId: Buffer, record: Buffer | null, bytes: Buffer | null];

/**
 * KEYS: those of the document, then its turns
 * ARGV: the revision id and the fingerprint that the caller knows, the size limit, the hash of a value that it has or '';
 *       anything, if the caller has waited for its turn
 * Reply: the fingerprint; the rollout or ''; the record or '', unless the caller knows it; likewise the value.
 *        Or only the milliseconds until the caller's turn
 */
export const INSPECT = new RedisScript<Inspection | number>(
  `${LUA_KEYS}${LUA_HISTORY}${LUA_READ}${LUA_TURNS}
local size, fingerprint, text = measureKey(ARGV[3])
local waitMs = size and not ARGV[5] and takeTurn(size) or 0
if waitMs > 0 then return waitMs end
local id, rollout = unpack(redis.call('HMGET', RECORD, 'id', 'rollout'))
if size then fingerprint, text = readKey(id) end
local record = (id or '') ~= ARGV[1] and (redis.call('HGET', RECORD, 'revision') or '')
return { fingerprint, rollout or '', record, fingerprint ~= ARGV[2] and fingerprint ~= ARGV[4] and text or false }
`,
  { binary: true },
);

/**
 * KEYS: the keys of some documents, then their records
 * Reply: how many of all these exist, and the fingerprints of the keys, joined by commas
 */
export const SWEEP = new RedisScript<[existing: number, fingerprints: string]>(`
local texts = redis.call('MGET', unpack(KEYS, 1, #KEYS / 2))
for n = 1, #texts do texts[n] = texts[n] and redis.sha1hex(texts[n]) or '' end
return { redis.call('EXISTS', unpack(KEYS)), table.concat(texts, ',') }
`);

/**
 * Compare-and-set: makes a revision current and tells the holders, if neither the record nor the key has changed.
 *
 * KEYS: those of the document, then its kinds of holders, its queue, its leases, its outbox, and a key for scratch work
 * ARGV: the revision id and the fingerprint that the caller saw, the size limit;
 *       the new revision's id, record and history entry; the holders' channel and the notice;
 *       the parent's id and the change that leads back to it, or two '';
 *       for a promotion the rollout's expected stamp, new stamp and text, or three '';
 *       the writer's ticket, or - to pass the queue; the only kind of holder that it expects, or ''; the note's id;
 *       then one of: keep, with the value if the key has it in another layout; write, with the value; delete;
 *       splice, with the offset, length and new bytes of each splice
 * Reply: the holders' process ids if the revision is in Redis, through this call or an earlier one; else nil
 */
export const COMMIT = new RedisScript<string[] | null>(`${LUA_KEYS}${LUA_HISTORY}${LUA_READ}${LUA_SPLICE}
local KINDS, QUEUE, LEASES, OUTBOX = unpack(KEYS, 10)${LUA_KINDS}${LUA_QUEUE}
local seenId, seenFingerprint, limit, id, record, entry, channel, notice, parent, undo,
  seenRollout, rolloutStamp, rollout, ticket, onlyKind, noteId, action = unpack(ARGV, 1, 17)
local currentId, activeRollout = unpack(redis.call('HMGET', RECORD, 'id', 'rollout'))
if (currentId or '') ~= seenId then
  local hasLanded = string.find(redis.call('HGET', RECORD, 'revision') or '', '"' .. id .. '"', 1, true)
  return hasLanded and id ~= seenId and redis.call('HKEYS', HOLDERS) or false
end
if seenRollout ~= '' and redis.call('HGET', ROLLOUT, 'stamp') ~= seenRollout then return false end
if ticket ~= '-' and (whoseTurn() or ticket) ~= ticket then return false end
if activeRollout and (ticket == '' or onlyKind ~= '') then return false end
if onlyKind ~= '' and hasOtherKinds(onlyKind) then return false end
local text
if not (action == 'splice' and parent == copiedId() and isKeyTheCopy()) then
  local size, fingerprint = measureKey(limit)
  if size then fingerprint, text = readKey(currentId) end
  if fingerprint ~= seenFingerprint then return false end
end

-- A full Redis refuses a script only at its first write, so that one must be a write that adds data.
if action == 'splice' then spliceIntoScratch(18) end
redis.call('HSET', RECORD, 'format', 3, 'id', id, 'revision', record)
if action == 'splice' then
  redis.call('BITOP', 'OR', KEY, SCRATCH)
  replaceValue(parent, undo)
  rememberAsCopy(id, entry, SCRATCH)
elseif action == 'delete' then
  redis.call('DEL', KEY)
  remember(id, entry)
else
  if action == 'write' then redis.call('SET', KEY, ARGV[18]) end
  remember(id, entry, ARGV[18] or text)
  if undo ~= '' then replaceValue(parent, undo) end
end
if seenRollout ~= '' then
  redis.call('DEL', ROLLOUT)
  redis.call('HSET', ROLLOUT, 'stamp', rolloutStamp, 'record', rollout)
  redis.call('HDEL', RECORD, 'rollout')
end
redis.call('HSET', OUTBOX, noteId, entry)
redis.pcall('PUBLISH', channel, notice)
return redis.call('HKEYS', HOLDERS)
`);
