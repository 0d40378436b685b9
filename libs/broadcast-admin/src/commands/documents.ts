import type { Command } from 'commander';
import type { DocumentSummary } from '../contract/api.js';
import { readOrInitial } from '../contract/initial.js';
import { isEquivalent } from '../contract/values/json.js';
import { counted } from '../contract/words.js';
import type { RestoreFlags } from './backup.js';
import { exportTo } from './export.js';
import { addExplainCommand } from './overrides.js';
import { type ChangeFlags, nonEmpty, withJson, withKey, withReason, withWaiting } from './shared/options.js';
import { addHistoryCommand } from './shared/revision-commands.js';
import { BY_KEY } from './subjects.js';
import { withAdmin } from './target.js';
import { timeOf } from './terminal/fleet.js';
import { type OutputOptions, show, warn } from './terminal/output.js';
import { warnOfOverrides } from './terminal/overrides.js';
import { type Cell, table, yaml } from './terminal/text.js';

const WITH_INITIAL = "This is the holders' initial value.";
const WITH_DEFAULTS = "--as app:instance prints an instance's value, with its defaults.";

function standingCell({ converged, holders, applied, canaries }: DocumentSummary): Cell {
  if (holders === 0) return { text: 'no holder', style: 'dim' };
  const rollout = canaries > 0 ? `, rolling out to ${canaries}` : '';
  return { text: `${applied} of ${holders}${rollout}`, style: converged ? 'green' : 'yellow' };
}

function renderDocuments(documents: DocumentSummary[]): string {
  if (documents.length === 0) return 'There are no documents. Is the namespace right?';
  const hasOverrides = documents.some(({ overrides }) => overrides);
  const rows = documents.map((each) => [
    each.key,
    String(each.revision || 'initial'),
    standingCell(each),
    ...(hasOverrides ? [String(each.overrides ?? '')] : []),
    timeOf(each),
    each.by ?? '',
  ]);
  const header = ['KEY', 'REVISION', 'APPLIED', ...(hasOverrides ? ['OVERRIDES'] : []), 'CHANGED', 'BY'];
  return `${table(header, rows)}\n\n${counted(rows.length, 'document')}.`;
}

/** The commands that read documents. */
export function addReadCommands(program: Command): void {
  withJson(program.command('list'))
    .description("list the documents, with each one's standing in the fleet")
    .action((options: OutputOptions) =>
      withAdmin(async (admin) => {
        const documents = await admin.documents();
        show(options, { documents }, () => renderDocuments(documents));
      }),
    );

  withKey(withJson(program.command('get')))
    .description('print a value as a file that "apply" takes, with its secrets masked')
    .option('--as <app:instance>', "print this instance's whole value, with its defaults and overrides", nonEmpty)
    .action((key: string, options: OutputOptions & { as?: string }) =>
      withAdmin(async (admin) => {
        if (options.as !== undefined) {
          const { instance, value } = await admin.document(key).valueOn(options.as);
          if (instance !== options.as) warn(`This is the value on ${instance}.`);
          return show(options, value, yaml);
        }
        const current = await readOrInitial(admin.document(key));
        const { value, revision, problem } = current;
        if (value === undefined) throw new Error(problem);
        if (problem) warn(`Warning: the key does not hold this value. ${problem}`);
        else if (revision === 0)
          warn(`Nothing is stored yet. ${isEquivalent(value, {}) ? WITH_DEFAULTS : WITH_INITIAL}`);
        warnOfOverrides(current);
        show(options, value, yaml);
      }),
    );

  addExplainCommand(program);

  withJson(program.command('export'))
    .description('write every stored document to a folder that "apply" takes, with its secrets masked')
    .argument('<folder>', 'where the files go, each named after its key', nonEmpty)
    .action((folder: string, options: OutputOptions) => withAdmin((admin) => exportTo(folder, admin, options)));

  withKey(withJson(addHistoryCommand(program, BY_KEY).command('purge')))
    .description('remove every earlier value and request from Redis, for good; through Redis only')
    .option('--dry-run', 'count them, and change nothing')
    .action(async (key: string, _, command: Command) =>
      (await import('./secrets.js')).purge(key, command.optsWithGlobals()),
    );
}

/** The commands that carry every document to another Redis. */
export function addBackupCommands(program: Command): void {
  withJson(program.command('backup'))
    .description('save every stored document to a file, with its secrets as Redis has them')
    .argument('<file>', 'only its owner can read it; - for standard output', nonEmpty)
    .action(async (file: string, options: OutputOptions) => (await import('./backup.js')).backUp(file, options));

  withReason(withWaiting(program.command('restore')))
    .description('store the documents of a backup in an empty Redis')
    .argument('<file>', '- for standard input', nonEmpty)
    .option('--dry-run', 'say what would be restored, and change nothing')
    .option('--skip-existing', 'leave the documents that have another value, and restore the rest')
    .option('--force', 'store what the running instances refuse')
    .action(async (file: string, flags: RestoreFlags) => (await import('./backup.js')).restore(file, flags));
}

/** The commands that take `SECRET_KEYS`. */
export function addSecretCommands(program: Command): void {
  const group = program.command('secrets').description("seal or show a document's secrets");
  withKey(withReason(withWaiting(group.command('seal'))))
    .description('seal every secret under the first of SECRET_KEYS, and wait for every holder')
    .option('--dry-run', 'list the paths that would be sealed, and change nothing')
    .option('--force', "skip the holders' check, as when none is running")
    .action(async (key: string, flags: ChangeFlags) => (await import('./secrets.js')).seal(key, flags));

  withKey(withJson(group.command('show')))
    .description('print the stored value with its secrets in clear')
    .action(async (key: string, options: OutputOptions) => (await import('./secrets.js')).reveal(key, options));
}
