// Remembers what `apply` last stored in a document, so that the next one can tell what others have changed since.
import { hash } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { RedisConnection, StoredDocument } from 'nestjs-redis-broadcast';
import type { Secrets } from '#secrets';
import { hasEnded } from '../contract/api.js';
import { refusal } from '../contract/problem.js';
import { diffValues } from '../contract/values/diff.js';
import { canonicalJson, formatPath, isEquivalent, isRecord, memberOf, type Path } from '../contract/values/json.js';
import { someOf } from '../contract/words.js';

const DIGEST_LENGTH = 12;
const FIELDS_A_TURN = 2000;
const MOST_NAMED = 20;

/** A value with a digest in the place of each field. A list is one field, and so is a secret. */
export type Digests = string | { [name: string]: Digests };

/** In place of the digests, if Redis may have had some and lost them. */
const LOST = '?';

export interface Applied {
  /** Nothing before the first `apply`. */
  digests?: Digests;
  /** The rollout of a later one is under way. */
  isRollingOut?: boolean;
}

interface Stored {
  format: 1;
  applied?: Digests;
  /** An `apply` that was rolled out. How that ended is looked up by the next. */
  candidate?: { rolloutId: string; digests: Digests };
}

export const digestOf = (value: unknown): string | undefined =>
  value === undefined ? undefined : hash('sha256', canonicalJson(value), 'base64url').slice(0, DIGEST_LENGTH);

export function digestsOf(whole: unknown, allSecrets: Secrets): Promise<Digests> {
  let fields = 0;
  async function within(value: unknown, secrets: Secrets): Promise<Digests> {
    if (++fields % FIELDS_A_TURN === 0) await nextTurn();
    if (!isRecord(value) || secrets.cover(value)) return digestOf(value) as string;
    const digests = Object.create(null) as Record<string, Digests>;
    for (const name of Object.keys(value)) digests[name] = await within(value[name], secrets.within(name, value));
    return digests;
  }
  return within(whole, allSecrets);
}

const nameAll = (paths: Path[]): string =>
  someOf([...new Set(paths.map((path) => formatPath(path) || 'the whole value'))], MOST_NAMED);

/** Any field may have been changed by someone else. */
function refuseAnyChange(stored: unknown, next: unknown, secrets: Secrets): void {
  const changed = diffValues(stored, next, secrets).map(({ path }) => path);
  if (changed.length === 0) return;
  const cause = `Redis has lost its data since any earlier apply, so this may undo someone's change of ${nameAll(changed)}`;
  throw refusal(409, `${cause}. Read "diff", and add --overwrite once if the file is right.`);
}

/** Refuses to change a field that is no longer as it was applied. */
export function refuseUndoing(applied: Digests, stored: unknown, next: unknown, allSecrets: Secrets): void {
  if (applied === LOST) return refuseAnyChange(stored, next, allSecrets);
  const undone: Path[] = [];

  function compare(applied: unknown, stored: unknown, next: unknown, secrets: Secrets, path: Path): void {
    if (undone.length > MOST_NAMED || isEquivalent(stored, next)) return;
    // What is inside a field that was added whole is looked at only where both still have that field.
    const hasFields = isRecord(stored) && (isRecord(applied) || (applied === undefined && isRecord(next)));
    if (!hasFields) return void (applied === digestOf(stored) || undone.push(path));
    for (const name of new Set([stored, next].filter(isRecord).flatMap(Object.keys))) {
      const [was, is, willBe] = [applied, stored, next].map((side) => memberOf(side, name));
      compare(was, is, willBe, secrets.within(name, stored), secrets.cover(stored) ? path : [...path, name]);
    }
  }

  compare(applied, stored, next, allSecrets, []);
  if (undone.length === 0) return;
  const remedy = 'Put that change in the file, or undo it with --overwrite. "history" says who made it.';
  throw refusal(409, `Since the last apply, someone has changed ${nameAll(undone)} in another way. ${remedy}`);
}

/** A field that is still as it was applied gets its new digest. Any other keeps nothing of its old value. */
function carried(applied: unknown, from: unknown, to: unknown): Digests {
  if (applied === LOST) return LOST;
  if (!isRecord(applied)) return applied === from && to !== undefined ? (to as Digests) : '';
  const carry = (name: string): Digests => carried(applied[name], memberOf(from, name), memberOf(to, name));
  return Object.fromEntries(Object.keys(applied).map((name) => [name, carry(name)]));
}

/** The record of one document, in Redis. */
export class LastApply {
  private readonly redisKey: string;

  constructor(
    private readonly redis: RedisConnection,
    key: string,
  ) {
    this.redisKey = redis.key(`admin:applied:${key}`);
  }

  async read(document: StoredDocument<unknown>): Promise<Applied> {
    const text = await this.redis.send((client) => client.get(this.redisKey));
    if (text === null) return (await document.history()).some(({ afterLoss }) => afterLoss) ? { digests: LOST } : {};
    const { applied, candidate } = JSON.parse(text) as Stored;
    if (!candidate) return { digests: applied };
    // In this order, so that a rollout which is aborted meanwhile is found in one of them.
    const last = await document.rolloutStatus();
    if (last?.id === candidate.rolloutId && !hasEnded(last)) return { digests: applied, isRollingOut: true };
    const isAborted = (await document.history()).some(({ id, aborted }) => id === candidate.rolloutId && aborted);
    return { digests: isAborted ? applied : candidate.digests };
  }

  /** Follows a value whose digests have changed, although it means the same. */
  async carry(document: StoredDocument<unknown>, from?: Digests, to?: Digests): Promise<void> {
    const { digests, isRollingOut } = await this.read(document);
    if (digests !== undefined && !isRollingOut) await this.save({ applied: carried(digests, from, to) });
  }

  async save(record: Omit<Stored, 'format'>): Promise<void> {
    const text = JSON.stringify({ format: 1, ...record } satisfies Stored);
    await this.redis.send((client) => client.set(this.redisKey, text));
  }
}
