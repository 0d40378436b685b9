// How far a webhook has got in the feed, and which instance sends for it. The events themselves stay in the feed.
import { hash, randomUUID } from 'node:crypto';
import { type RedisConnection, RedisScript } from 'nestjs-redis-broadcast';
import type { WebhookOptions } from '../contract/api.js';

export const LEASE_MS = 5000;
const KEPT_MS = 30 * 24 * 3_600_000;

/** An event that has failed. Times here are Redis's. */
export interface Retry {
  id: string;
  key: string;
  type: string;
  at: string;
  /** It is its document's first event after this place in the feed. */
  after?: string;
  attempts: number;
  error: string;
  dueAt: number;
}

export interface Progress {
  format: 1;
  /** When the webhook was first seen. It is told of nothing older. */
  since: number;
  /** Every event up to this place in the feed is delivered, given up or among the `retries`. */
  after?: string;
  /** The lists of globs that it has sent for, and the place from which, if it took over from others. */
  globs?: (readonly string[])[];
  from?: string;
  retries: Retry[];
  savedAt?: number;
  deliveredAt?: number;
  pausedUntil?: number;
  isGone?: boolean;
  /** When an event was last given up, or found to have left the feed unsent. */
  missedAt?: number;
}

type Lease = 'taken' | 'renewed' | 'refused';

/**
 * ARGV: the scope, the sender's id, the lease in ms, whether it may take a lease that is free, the progress to save or '',
 *       the webhook's start as the sender knows it or '', for how long the sender has run in ms
 * Reply: what has become of the lease, the time, and the earliest start that any sender has told of
 */
const LEASE = new RedisScript<[lease: Lease, now: number, since: number]>(`
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local scope, sender, leaseMs, mayTake, progress, ownSince, ageMs = unpack(ARGV)
local holder, deadline, stored = unpack(redis.call('HMGET', KEYS[1], 'sender:' .. scope, 'until:' .. scope, 'since:' .. scope))
local since = math.min(tonumber(ownSince) or now - ageMs, tonumber(stored) or now)
if since ~= tonumber(stored) then redis.call('HSET', KEYS[1], 'since:' .. scope, string.format('%.0f', since)) end
local isRenewal = holder == sender
local isRefused = not isRenewal and (mayTake == '0' or tonumber(deadline or 0) > now)
if not isRefused or not stored then redis.call('PEXPIRE', KEYS[1], ${KEPT_MS}) end
if isRefused then return { 'refused', now, since } end
redis.call('HSET', KEYS[1], 'sender:' .. scope, sender, 'until:' .. scope, string.format('%.0f', now + leaseMs))
if progress ~= '' then redis.call('HSET', KEYS[1], 'progress:' .. scope, progress) end
return { isRenewal and 'renewed' or 'taken', now, since }
`);

const digestOf = (value: unknown): string => hash('sha256', JSON.stringify(value)).slice(0, 16);

export class ProgressStore {
  readonly id: string;
  readonly globs: (readonly string[])[];
  #since?: number;
  private readonly startedAt = performance.now();
  private readonly key: string;
  private readonly scope: string;
  private readonly sender = randomUUID();
  private clockOffset = Date.now() - performance.now();

  /** Modules that list different documents each have their own progress, or one would skip the other's events. */
  constructor(
    private readonly redis: RedisConnection,
    { url, documents, format = 'json' }: WebhookOptions,
    listed: readonly string[],
  ) {
    const address = digestOf([url, format]);
    this.key = redis.key(`admin:webhook:${address}`);
    this.scope = digestOf([listed.toSorted(), documents?.toSorted()]);
    this.globs = documents ? [listed, documents] : [listed];
    this.id = address.slice(0, 8) + this.scope.slice(0, 8);
  }

  /** The webhook's start. Each instance remembers it, and tells a Redis that has lost it. */
  get since(): number {
    return this.#since ?? this.now();
  }

  /** Redis's time. */
  now(): number {
    return Math.round(performance.now() + this.clockOffset);
  }

  /** Takes or renews the right to send. */
  lease(): Promise<Lease> {
    return this.run({ mayTake: true });
  }

  /** False if another instance has become the sender. */
  async save(progress: Progress): Promise<boolean> {
    return (await this.run({ progress: JSON.stringify({ ...progress, savedAt: this.now() }) })) !== 'refused';
  }

  async renew(): Promise<void> {
    await this.run({});
  }

  async release(): Promise<void> {
    await this.run({ leaseMs: 0 });
  }

  /** `others` are for other globs. After a deploy that changes them, it goes on where the address had got to. */
  async read(): Promise<{ own?: Progress; others: Progress[] }> {
    const { [`progress:${this.scope}`]: text, ...fields } = await this.redis.send((client) => client.hgetall(this.key));
    const others = Object.entries(fields)
      .flatMap(([name, other]) => (name.startsWith('progress:') ? (JSON.parse(other) as Progress) : []))
      .sort((a, b) => (b.savedAt ?? 0) - (a.savedAt ?? 0));
    if (text) return { own: JSON.parse(text) as Progress, others };
    const [latest] = others;
    return { own: latest && { ...latest, globs: this.globs, from: latest.after }, others };
  }

  private async run({ leaseMs = LEASE_MS, mayTake = false, progress = '' }): Promise<Lease> {
    const ageMs = Math.ceil(performance.now() - this.startedAt);
    const args = [this.scope, this.sender, leaseMs, Number(mayTake), progress, this.#since ?? '', ageMs];
    const [lease, now, since] = await this.redis.run(LEASE, [this.key], args);
    this.#since = since;
    this.clockOffset = now - performance.now();
    return lease;
  }
}
