// Carries every document from one Redis to another. Nothing is masked here, so it is not for the admin API.
import type { ConfigStore, DocumentCodec, DocumentReport, Override, RedisConnection } from 'nestjs-redis-broadcast';
import * as z from 'zod';
import { refusal } from '../contract/problem.js';
import { type Digests, LastApply } from './last-apply.js';
import { hasEndedBy } from './overrides.js';
import { timeOf } from './redis-time.js';

export const BACKUP_FORMAT = 1;

const digests = z.custom<Digests>((value) => typeof value === 'string' || typeof value === 'object');

const time = z.iso.datetime();

const override = z.strictObject({
  id: z.string().min(1),
  values: z.record(z.string(), z.unknown()),
  to: z.string().optional(),
  where: z.record(z.string(), z.string()).optional(),
  from: time.optional(),
  until: time.optional(),
  reason: z.string().optional(),
  by: z.string(),
  at: z.string(),
}) satisfies z.ZodType<Override>;

/** Strict, so that whatever a later release adds to an entry is refused, and not lost. */
const entry = z.strictObject({
  key: z.string().min(1),
  /** The key's own text: a value would lose the spelling of long integers, and whatever a codec wrote. */
  text: z.string(),
  /** The paths of its secrets, which keep them masked before any holder has started. */
  secrets: z.array(z.string()),
  applied: digests.optional(),
  overrides: z.array(override).readonly().optional(),
  isWhole: z.boolean().default(true),
});

export const BACKUP = z.strictObject({
  format: z.literal(BACKUP_FORMAT),
  at: z.string(),
  documents: z.array(entry),
});

export type Backup = z.output<typeof BACKUP>;
export type BackupEntry = z.output<typeof entry>;

const AS_TEXT: DocumentCodec = { encode: String, decode: (text) => text };

export interface RestoreOptions {
  by: string;
  reason?: string;
  force?: boolean;
  timeoutMs?: number;
}

export class Backups {
  constructor(
    private readonly store: ConfigStore,
    private readonly redis: RedisConnection,
  ) {}

  async keys(): Promise<string[]> {
    return (await this.store.list()).map(({ key }) => key);
  }

  /** If the key does not hold the newest revision, the entry has that revision, and `problem` says why. */
  async read(key: string): Promise<{ entry?: BackupEntry; problem?: string }> {
    const document = await this.store.operate(key, { sealed: true });
    const { secrets, hasCodec } = document.traits;
    const { value, problem, overrides, isWhole = false } = await document.read();
    if (problem && value === undefined) throw refusal(409, `"${key}" has no value to back up. ${problem}`);
    const text = !problem ? await this.textOf(key) : hasCodec ? (value as string) : JSON.stringify(value);
    if (text === undefined) return {};
    const { digests: applied } = await new LastApply(this.redis, key).read(document);
    return { entry: { key, text, secrets, applied, overrides, isWhole }, problem };
  }

  /** Whether the key holds an entry's value, which a restore may have sealed. */
  async compare({ key, text }: BackupEntry): Promise<'absent' | 'same' | 'other'> {
    const found = await this.textOf(key);
    if (found === undefined) return 'absent';
    if (found === text) return 'same';
    const document = await this.store.operate(key);
    try {
      const stored: unknown = JSON.parse(found);
      return document.spellLike(JSON.parse(text), stored) === stored ? 'same' : 'other';
    } catch {
      // Only JSON is sealed.
      return 'other';
    }
  }

  /** What the key holds now. */
  async textOf(key: string): Promise<string | undefined> {
    return (await this.redis.send((client) => client.get(this.redis.key(key)))) ?? undefined;
  }

  /** The ids of an entry's overrides that have not ended, and that the stored document does not have. */
  async missingOverrides({ key, overrides }: BackupEntry): Promise<string[]> {
    if (!overrides) return [];
    const { overrides: present = [] } = await (await this.store.operate(key)).read();
    const now = await timeOf(this.redis);
    const unended = overrides.filter((one) => !hasEndedBy(one, now));
    return unended.map(({ id }) => id).filter((id) => !present.some((one) => one.id === id));
  }

  /** Stores a document that is absent. Only a holder can name its secrets, so this is one for that long. */
  async restore(entry: BackupEntry, options: RestoreOptions): Promise<DocumentReport> {
    const { key, secrets, applied, isWhole } = entry;
    // The backup may be from before the holders had their keys.
    const sealer = await this.store.operate(key);
    const text = sealer.sealText(entry.text);
    const overrides = entry.overrides?.map((one) => {
      return { ...one, values: JSON.parse(sealer.sealText(JSON.stringify(one.values))) as Override['values'] };
    });
    const document = await this.store.open(key, { codec: AS_TEXT, secrets, initial: text, required: false });
    try {
      // First, so that a restore which is cut short has not left a value without it.
      if (applied !== undefined) await new LastApply(this.redis, key).save({ applied });
      // Opened now, it takes the text as it is, like this holder.
      const operated = await this.store.operate(key);
      return await operated.restore(text, { overrides, isWhole }, { ...options, ifRevisionId: '0' });
    } finally {
      await document.close();
    }
  }
}
