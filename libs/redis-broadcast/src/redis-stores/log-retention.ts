import type { Settings } from '../settings/settings.js';
import { claimKindOf } from '../stores/retention-claim.js';

/** A claim outlasts its `retention.ms` by up to this, so that it need not be written each time. Idle apps read twice as often. */
const SLACK_MS = 10 * 60_000;

/**
 * Defines `retentionFor`, which records the caller's claim and gives the messages, ms and bytes to keep: the most that any
 * app claims, so that none cuts short what another relies on.
 *
 * KEYS[5] has that result on its first line, which is all that earlier releases write or read. Each further line is a
 * claim: `<when it lapses> <kind> <messages> <ms> <bytes> <app>`.
 */
export const LUA_RETENTION = `
local function claimsIn(stored)
  local claims = {}
  for lapsesAt, kind, limits, app in string.gmatch(stored, '\\n(%d+) (%a+) (%d+ %d+ %d+) ([^\\n]+)') do
    if tonumber(lapsesAt) > now then claims[app] = { lapsesAt = tonumber(lapsesAt), kind = kind, limits = limits } end
  end
  if string.match(stored, '^%d+ %d+ %d+$') then
    claims['?'] = { lapsesAt = now + redis.call('PTTL', KEYS[5]), kind = 'set', limits = stored }
  end
  return claims
end

local function limitsIn(text)
  local messages, ms, bytes = string.match(text, '(%d+) (%d+) (%d+)')
  return tonumber(messages), tonumber(ms), tonumber(bytes)
end

local function mostOf(claims, least)
  local messages, ms, bytes = limitsIn(least)
  for _, claim in pairs(claims) do
    local itsMessages, itsMs, itsBytes = limitsIn(claim.limits)
    messages, ms, bytes = math.max(messages, itsMessages), math.max(ms, itsMs), math.max(bytes, itsBytes)
  end
  return messages, ms, bytes
end

local function saveClaims(claims)
  local lines, lastsUntil = { string.format('%d %d %d', mostOf(claims, '0 0 0')) }, now
  for app, claim in pairs(claims) do
    lines[#lines + 1] = string.format('%d %s %s %s', claim.lapsesAt, claim.kind, claim.limits, app)
    lastsUntil = math.max(lastsUntil, claim.lapsesAt)
  end
  redis.call('SET', KEYS[5], table.concat(lines, '\\n'), 'PX', string.format('%d', lastsUntil - now))
end

-- Whether the claim is recorded for long enough, and no other has lapsed.
local function isUpToDate(stored, claim, neededUntil)
  local isRecorded = false
  for lapsesAt, line in string.gmatch(stored, '\\n(%d+) ([^\\n]+)') do
    lapsesAt = tonumber(lapsesAt)
    if lapsesAt <= now then return false end
    if line == claim then isRecorded = lapsesAt > neededUntil + ${SLACK_MS / 2} end
  end
  return isRecorded
end

local function retentionFor(claim)
  local stored, neededUntil = redis.call('GET', KEYS[5]) or '', now + tonumber(string.match(claim, '%d+ (%d+)'))
  if isUpToDate(stored, claim, neededUntil) then return limitsIn(stored) end

  local kind, limits, app = string.match(claim, '^(%a+) (%d+ %d+ %d+) (.+)$')
  local claims = claimsIn(stored)
  -- An instance that was given no retention does not undo what its app was given.
  if kind == 'set' or (kind == 'default' and not (claims[app] and claims[app].kind == 'set')) then
    claims[app] = { lapsesAt = neededUntil + ${SLACK_MS}, kind = kind, limits = limits }
    saveClaims(claims)
  end
  return mostOf(claims, kind == 'none' and next(claims) and '0 0 0' or limits)
end`;

/** The argument of `retentionFor`. */
export function claimOf(settings: Settings, isPublishing: boolean): string {
  const { messages, ms, bytes } = settings.retention;
  return `${claimKindOf(settings, isPublishing)} ${messages} ${ms} ${bytes} ${JSON.stringify(settings.app)}`;
}
