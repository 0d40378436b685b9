// `backup` and `restore`. They bring in Nest and the library, and so are loaded on demand.
import { ConfigStore, RedisConnection } from 'nestjs-redis-broadcast';
import { savePrivateFile } from '#common/private-file.js';
import { decodeText } from '../contract/text/read.js';
import { toJson } from '../contract/text/write.js';
import { memberOf } from '../contract/values/json.js';
import { counted } from '../contract/words.js';
import { describeIssues } from '../http/query.js';
import { BACKUP, BACKUP_FORMAT, type Backup, type BackupEntry, Backups } from '../operations/backups.js';
import { withProblems } from '../operations/problems.js';
import { withRedis } from './direct.js';
import { mapInBatches } from './shared/batches.js';
import { readFileBytes } from './shared/files.js';
import type { ChangeFlags } from './shared/options.js';
import { httpTargetOf } from './target.js';
import { errorLines } from './terminal/fleet.js';
import { exitBy, exitWith, type OutputOptions, show, warn } from './terminal/output.js';
import { paragraphs, table } from './terminal/text.js';

/** V8 has no longer string. */
const LARGEST_BACKUP = { most: 500 * 1024 * 1024, name: 'the limit of a backup' };

export type RestoreFlags = ChangeFlags & { skipExisting?: boolean };

interface Restored {
  key: string;
  outcome: 'restored' | 'would be restored' | 'already there' | 'left as it is' | 'failed';
  errors?: string[];
}

function withBackups(work: (backups: Backups, by: string) => Promise<void>): Promise<void> {
  if (httpTargetOf(process.env)) {
    throw new Error('A backup has the secrets, which the admin API never shows. Set REDIS_URL, and not ADMIN_URL.');
  }
  return withRedis(process.env, (app, by) =>
    withProblems(() => work(new Backups(app.get(ConfigStore), app.get(RedisConnection)), by)),
  );
}

export function backUp(file: string, options: OutputOptions): Promise<void> {
  return withBackups(async (backups) => {
    const read = await mapInBatches(await backups.keys(), async (key) => {
      const { entry, problem } = await backups.read(key);
      if (problem) warn(`Warning: the key of "${key}" does not hold the value that is backed up. ${problem}`);
      return entry ?? [];
    });
    const documents = read.flat();
    // It would take the place of a backup that has some.
    if (documents.length === 0) throw new Error('No document is stored. Is the namespace right?');
    const text = toJson({ format: BACKUP_FORMAT, at: new Date().toISOString(), documents } satisfies Backup);
    if (file === '-') return void process.stdout.write(text);
    await savePrivateFile(file, [Buffer.from(text)]);
    const keys = documents.map(({ key }) => key);
    show(options, { file, documents: keys }, () => `Backed up ${counted(keys.length, 'document')}, secrets and all.`);
  });
}

async function readBackup(file: string): Promise<Backup> {
  const text = decodeText(await readFileBytes(file, LARGEST_BACKUP));
  let content: unknown;
  try {
    content = JSON.parse(text);
  } catch {
    throw new Error(`${file} is not a backup, or is cut short: it is not valid JSON.`);
  }
  const format = memberOf(content, 'format');
  if (typeof format === 'number' && format > BACKUP_FORMAT) {
    throw new Error(`${file} is a backup of format ${format}. Restore it with the release that made it.`);
  }
  const { data, error } = BACKUP.safeParse(content);
  if (error) throw new Error(`${file} is not a backup: ${describeIssues(error)}`);
  return data;
}

/** Never replaces a value. One that fails does not keep the others from coming back. */
export async function restore(file: string, flags: RestoreFlags): Promise<void> {
  const { documents } = await readBackup(file);
  await withBackups(async (backups, by) => {
    const pairs = await mapInBatches(documents, async (entry) => ({ entry, found: await backups.compare(entry) }));
    const taken = pairs.filter(({ found }) => found === 'other');
    if (taken.length > 0 && !flags.skipExisting) {
      const keys = taken.map(({ entry }) => `"${entry.key}"`).join(', ');
      throw new Error(
        `This Redis has another value as ${keys}. Nothing is restored. --skip-existing restores the rest.`,
      );
    }

    async function restoreOne(entry: BackupEntry): Promise<Omit<Restored, 'key'>> {
      if (flags.dryRun) return { outcome: 'would be restored' };
      try {
        const report = await backups.restore(entry, {
          by,
          reason: flags.reason,
          force: flags.force,
          timeoutMs: flags.timeout,
        });
        exitBy(report);
        const behind = report.instances.filter(({ status }) => status !== 'applied');
        return { outcome: 'restored', errors: behind.map(({ id, status }) => `${id} is ${status}.`) };
      } catch (error) {
        exitWith('failed');
        return { outcome: 'failed', errors: [(error as Error).message] };
      }
    }

    const restored = await mapInBatches(pairs, async ({ entry, found }): Promise<Restored> => {
      if (found === 'absent') return { key: entry.key, ...(await restoreOne(entry)) };
      if (found === 'other') return { key: entry.key, outcome: 'left as it is' };
      const missing = await backups.missingOverrides(entry);
      if (missing.length === 0) return { key: entry.key, outcome: 'already there' };
      const errors = [`It has the backup's value, but not its overrides ${missing.join(', ')}.`];
      return { key: entry.key, outcome: 'left as it is', errors };
    });
    show(flags, { documents: restored }, () => {
      const rows = restored.map(({ key, outcome }) => [key, outcome]);
      return paragraphs(
        [table(['KEY', 'OUTCOME'], rows)],
        errorLines(restored.map((one) => ({ ...one, id: one.key }))),
      );
    });
  });
}
