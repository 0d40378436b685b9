import type { Command } from 'commander';
import type { AdminApi } from '../../contract/api.js';
import { AdminError } from '../../contract/problem.js';
import { describeRefusals } from '../../contract/words.js';
import { type OutputOptions, print, warn } from '../terminal/output.js';
import { json, safeLine } from '../terminal/text.js';

/** How a program reaches the admin API that its user means. */
export type WithAdmin = (work: (admin: AdminApi) => Promise<void>) => Promise<void>;

/** Runs the command in `process.argv`. `addCommands` comes after the settings that subcommands inherit. */
export async function runProgram(program: Command, addCommands: (program: Command) => void): Promise<void> {
  let options: OutputOptions = {};
  program
    .helpCommand(false)
    .showHelpAfterError('(add --help for usage)')
    .hook('preAction', (_, command) => void (options = command.opts()));
  addCommands(program);

  // A reader that has seen enough, such as `head`, must not stop a change halfway.
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
  });
  await program.parseAsync().catch((error: Error) => fail(error, options));
}

async function fail(error: Error, options: OutputOptions): Promise<never> {
  const problem = error instanceof AdminError ? error.problem : { detail: error.message };
  if (options.json) print(json(problem));
  const isInDoubt = error instanceof AdminError && error.problem.status === 0 && error.problem.inDoubt;
  warn(isInDoubt ? `${error.message} The change may have been stored all the same: see "history".` : error.message);
  if (error instanceof AdminError) describeRefusals(error.problem.instances).map(safeLine).forEach(warn);
  // A start that failed halfway may have left connections open. What is printed has to be out first.
  for (const stream of [process.stdout, process.stderr]) await new Promise((done) => stream.write('', done));
  process.exit(1);
}
