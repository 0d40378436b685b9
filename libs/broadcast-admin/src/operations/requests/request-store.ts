// The requests for approval, in Redis. Their keys share a Cluster slot, and each of them expires.
import { randomUUID } from 'node:crypto';
import { type RedisConnection, RedisScript } from 'nestjs-redis-broadcast';
import type { ChangeRequest, Decision } from '../../contract/api.js';
import type { RelatedWarnings } from '../held.js';
import type { Deferred } from './deferred.js';

const REQUEST_KEYS = '{admin:requests}:';
export const LAPSE_MS = 7 * 24 * 3600_000;
/** How long a request stays claimed by an approver whose process has died. */
const CLAIM_MS = 15_000;

/** KEYS: the request, the waiting ones, those of its document. ARGV: its id, its line, its two texts, LAPSE_MS. */
const FILE = new RedisScript(`
local time = redis.call('TIME')
local now = time[1] * 1000000 + time[2]
redis.call('HSET', KEYS[1], 'request', ARGV[3], 'change', ARGV[4])
redis.call('PEXPIRE', KEYS[1], ARGV[5])
for n = 2, 3 do
  redis.call('ZREMRANGEBYSCORE', KEYS[n], 0, string.format('%.0f', now - ARGV[5] * 1000))
  redis.call('ZADD', KEYS[n], string.format('%.0f', now), n == 2 and ARGV[2] or ARGV[1])
  redis.call('PEXPIRE', KEYS[n], ARGV[5])
end`);

/** KEYS: the request, its claim. ARGV: the claimant, CLAIM_MS. The claimant may call it again, to keep the claim. */
const CLAIM = new RedisScript<'claimed' | 'taken' | 'over'>(`
if redis.call('HEXISTS', KEYS[1], 'change') == 0 then return 'over' end
if (redis.call('GET', KEYS[2]) or ARGV[1]) ~= ARGV[1] then return 'taken' end
redis.call('SET', KEYS[2], ARGV[1], 'PX', ARGV[2])
return 'claimed'`);

/** KEYS: the claim. ARGV: the claimant. */
const RELEASE = new RedisScript(`if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end`);

/** KEYS: the request, the waiting ones. ARGV: its line, the decision. */
const DECIDE = new RedisScript(`
redis.call('ZREM', KEYS[2], ARGV[1])
if redis.call('EXISTS', KEYS[1]) == 0 then return end
redis.call('HSET', KEYS[1], 'decision', ARGV[2])
redis.call('HDEL', KEYS[1], 'change')`);

type Name = Pick<ChangeRequest, 'id' | 'key'>;

/** `fingerprint` is the same for two requests that ask for the same. */
export interface StoredRequest {
  request: ChangeRequest;
  fingerprint: string;
  /** Kept apart from its `warnings`, since each reader sees other documents. */
  related?: RelatedWarnings;
}

const lineOf = ({ id, key }: Name): string => `${id} ${key}`;

function nameIn(line: string): Name {
  const space = line.indexOf(' ');
  return { id: line.slice(0, space), key: line.slice(space + 1) };
}

export class RequestStore {
  constructor(private readonly redis: RedisConnection) {}

  async file(stored: StoredRequest, change: Deferred): Promise<void> {
    const { id, key } = stored.request;
    const texts = [JSON.stringify({ format: 1, ...stored }), JSON.stringify(change)];
    const keys = [this.key(`id:${id}`), this.key('waiting'), this.key(`of:${key}`)];
    await this.redis.run(FILE, keys, [id, lineOf(stored.request), ...texts, LAPSE_MS]);
  }

  /** Nothing if it has lapsed, or Redis has lost it. */
  async read(id: string): Promise<StoredRequest | undefined> {
    const [text, decision] = await this.redis.send((client) =>
      client.hmget(this.key(`id:${id}`), 'request', 'decision'),
    );
    if (!text) return undefined;
    const { request, fingerprint, related } = JSON.parse(text) as StoredRequest;
    return {
      request: decision ? { ...request, decision: JSON.parse(decision) as Decision } : request,
      fingerprint,
      related,
    };
  }

  /** Nothing once it is decided. */
  async changeOf(id: string): Promise<Deferred | undefined> {
    const text = await this.redis.send((client) => client.hget(this.key(`id:${id}`), 'change'));
    return text ? (JSON.parse(text) as Deferred) : undefined;
  }

  /** The oldest first. */
  async waiting(isWanted: (key: string) => boolean): Promise<StoredRequest[]> {
    const lines = await this.redis.send((client) => client.zrange(this.key('waiting'), 0, '-1'));
    const names = lines.map(nameIn).filter(({ key }) => isWanted(key));
    const found = await Promise.all(names.map(({ id }) => this.read(id)));
    return found.flatMap((stored) => (stored && !stored.request.decision ? stored : []));
  }

  /** Runs `work` while nobody else can decide the request. `over`: it is decided, or gone. */
  async whileClaimed<Result>(id: string, work: () => Promise<Result>): Promise<{ result: Result } | 'taken' | 'over'> {
    const [claimant, claimKey] = [randomUUID(), this.key(`claim:${id}`)];
    const claim = (): Promise<typeof CLAIM.reply> =>
      this.redis.run(CLAIM, [this.key(`id:${id}`), claimKey], [claimant, CLAIM_MS]);
    const state = await claim();
    if (state !== 'claimed') return state;
    // If these fail, the claim ends by itself. The check of the fields still keeps a change from being made twice.
    const renewal = setInterval(() => void claim().catch(() => undefined), CLAIM_MS / 3);
    try {
      return { result: await work() };
    } finally {
      clearInterval(renewal);
      await this.redis.run(RELEASE, [claimKey], [claimant]).catch(() => undefined);
    }
  }

  /** Drops the request's values, and keeps the rest until it would have lapsed. */
  async decide(name: Name, decision: Decision): Promise<void> {
    const keys = [this.key(`id:${name.id}`), this.key('waiting')];
    await this.redis.run(DECIDE, keys, [lineOf(name), JSON.stringify(decision)]);
  }

  /** Those of one document, decided or not. */
  async idsOf(key: string): Promise<string[]> {
    const ids = await this.redis.send((client) => client.zrange(this.key(`of:${key}`), 0, '-1'));
    const exist = await this.redis.send((client) => Promise.all(ids.map((id) => client.exists(this.key(`id:${id}`)))));
    return ids.filter((_, at) => exist[at]);
  }

  async drop({ id, key }: Name): Promise<void> {
    await this.redis.send((client) =>
      Promise.all([
        client.del(this.key(`id:${id}`)),
        client.zrem(this.key('waiting'), lineOf({ id, key })),
        client.zrem(this.key(`of:${key}`), id),
      ]),
    );
  }

  private key(name: string): string {
    return this.redis.key(REQUEST_KEYS + name);
  }
}
