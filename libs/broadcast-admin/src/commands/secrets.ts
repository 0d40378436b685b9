// `secrets seal`, `secrets show` and `history purge`. They bring in Nest and the library, and so are loaded on demand.
import { ConfigStore, RedisConnection } from 'nestjs-redis-broadcast';
import { counted } from '../contract/words.js';
import { withProblems } from '../operations/problems.js';
import { SecretOperations } from '../operations/secret-operations.js';
import { withRedis } from './direct.js';
import type { ChangeFlags } from './shared/options.js';
import { httpTargetOf } from './target.js';
import { renderReport } from './terminal/fleet.js';
import { exitBy, type OutputOptions, show } from './terminal/output.js';
import { safeLine, yaml } from './terminal/text.js';

function withSecrets(key: string, work: (secrets: SecretOperations, by: string) => Promise<void>): Promise<void> {
  if (httpTargetOf(process.env)) throw new Error('The admin API does not do this. Set REDIS_URL, and not ADMIN_URL.');
  return withRedis(process.env, (app, by) =>
    withProblems(async () =>
      work(await SecretOperations.open(key, app.get(ConfigStore), app.get(RedisConnection)), by),
    ),
  );
}

function renderPaths(verb: string, paths: string[]): string {
  if (paths.length === 0) return 'No secret is in clear, or under another key than the first.';
  const lines = paths.map((path) => safeLine(`  ${path || '(the whole value)'}`));
  return [`${verb} ${counted(paths.length, 'secret')}:`, ...lines].join('\n');
}

export function seal(key: string, flags: ChangeFlags): Promise<void> {
  return withSecrets(key, async (secrets, by) => {
    if (flags.dryRun) {
      const paths = await secrets.unsealedPaths(flags.timeout);
      return show(flags, { key, paths }, () => renderPaths('Would seal', paths));
    }
    const report = await secrets.seal({ by, reason: flags.reason, timeoutMs: flags.timeout, force: flags.force });
    const advice = report.paths.length > 0 ? `\nThe history has them as they were, until "history purge".` : '';
    show(flags, { key, ...report }, () => `${renderPaths('Sealed', report.paths)}${advice}\n\n${renderReport(report)}`);
    exitBy(report);
  });
}

export const reveal = (key: string, options: OutputOptions): Promise<void> =>
  withSecrets(key, async (secrets) => show(options, await secrets.reveal(), yaml));

export function purge(key: string, flags: ChangeFlags): Promise<void> {
  return withSecrets(key, async (secrets) => {
    const { entries, requests } = await secrets.purge(flags);
    const purged = entries.map(({ revision, id }) => ({ revision, id }));
    const verb = flags.dryRun ? 'Would purge' : 'Purged';
    const others = requests.length > 0 ? ` and ${counted(requests.length, 'request')}` : '';
    show(flags, { key, purged, requests }, () => `${verb} ${counted(purged.length, 'earlier value')}${others}.`);
  });
}
