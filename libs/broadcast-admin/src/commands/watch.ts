// `watch`: keeps a file at the value that a document's holders use, for a program that is not one.
import { readFile, stat } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import type { InstanceValue } from 'nestjs-redis-broadcast';
import { savePrivateFile } from '#common/private-file.js';
import type { DocumentApi } from '../contract/api.js';
import { hasStatus } from '../contract/problem.js';
import { toJson, toYaml } from '../contract/text/write.js';
import { hasMask } from '../contract/values/secrets.js';
import { nonEmpty, withKey } from './shared/options.js';
import { withAdmin } from './target.js';
import { print, warn } from './terminal/output.js';
import { safeLine } from './terminal/text.js';
import { HolderFollower } from './watch-holder.js';

const INTERVAL_MS = 1000;
/** No retry mends these. */
const MISTAKES = [400, 401, 403, 422];

interface WatchFlags {
  output: string;
  as?: string;
  showSecrets?: boolean;
}

/** Gives what the file is to have of an instance's value. */
export type Reveal = (masked: InstanceValue) => Promise<unknown>;

export function addWatchCommand(program: Command): void {
  withKey(program.command('watch'))
    .description('keep a file at the value that the holders use, for a program in another language')
    .requiredOption('-o, --output <file>', 'JSON, or YAML if it is named so; only its owner can read it', nonEmpty)
    .option('--as <app:instance>', "follow an instance that this glob matches (default: '*')", nonEmpty)
    .option('--show-secrets', 'write the secrets in clear; through Redis only')
    .action(async (key: string, flags: WatchFlags) => {
      if (!flags.showSecrets) return withAdmin((admin) => watch(key, admin.document(key), flags));
      const { withSecretsRevealed } = await import('./watch-secrets.js');
      return withSecretsRevealed(key, (document, reveal) => watch(key, document, flags, reveal));
    });
}

/** Runs until the process is stopped. Before the first write, a mistake in the command ends it. */
async function watch(key: string, document: DocumentApi, flags: WatchFlags, reveal?: Reveal): Promise<void> {
  const { output, as = '*' } = flags;
  const follower = new HolderFollower(key, document, as, { explains: reveal !== undefined });
  const textOf = /\.ya?ml$/i.test(output) ? toYaml : toJson;
  let hasSaved = false;
  let trouble: string | undefined;

  for (; ; await sleep(INTERVAL_MS)) {
    try {
      const latest = await follower.next();
      if (latest) {
        const isWritten = await save(output, textOf(reveal ? await reveal(latest) : latest.value));
        if ((isWritten || !hasSaved) && !reveal && hasMask(latest.value))
          warn(`Warning: ${output} has a mask in place of each secret. --show-secrets writes them.`);
        if (isWritten || !hasSaved || trouble)
          print(safeLine(`${output} has the value of ${latest.instance}, at revision ${latest.revision}.`));
        [hasSaved, trouble] = [true, undefined];
      }
    } catch (error) {
      const isMistake = error instanceof SaveError || MISTAKES.some((status) => hasStatus(error, status));
      if (isMistake && !hasSaved) throw error;
      follower.forget();
      const { message } = error as Error;
      if (message !== trouble) warn(`${message.replace(/\.?$/, '.')} ${output} is left as it is.`);
      trouble = message;
    }
  }
}

class SaveError extends Error {}

/** Says whether it had to write. A program that reloads on every write is not disturbed for nothing. */
async function save(file: string, text: string): Promise<boolean> {
  const bytes = Buffer.from(text);
  const found = await stat(file).catch(() => undefined);
  // A rename would put a file in the place of a device such as /dev/stdout.
  if (found && !found.isFile()) throw new SaveError(`Cannot write ${file}: it is not a plain file.`);
  try {
    const isPrivate = found && (process.platform === 'win32' || (found.mode & 0o777) === 0o600);
    if (isPrivate && bytes.equals(await readFile(file))) return false;
    await savePrivateFile(file, [bytes]);
    return true;
  } catch (cause) {
    throw new SaveError(`Cannot write ${file}: ${(cause as NodeJS.ErrnoException).code}.`, { cause });
  }
}
