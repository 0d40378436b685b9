import type { Command } from 'commander';
import type { HistoryEntry } from 'nestjs-redis-broadcast';
import type { RevisionDetail } from '../../admin/revisions.controller.js';
import { callAdmin } from '../admin-client.js';
import { type OutputOptions, show } from '../output.js';
import { renderHistory, renderRevision } from '../render/fleet.js';
import { change } from './change.js';
import { type ChangeOptions, segment, withChanging, withJson } from './options.js';

/** The commands about past revisions. */
export function addHistoryCommands(program: Command): void {
  withJson(program.command('history'))
    .description('list who changed what and when, or show the diff of one revision')
    .argument('[revision]', 'its number or id', segment)
    .action(async (revision: string | undefined, options: OutputOptions) => {
      if (revision)
        return show(options, await callAdmin<RevisionDetail>('GET', `revisions/${revision}`), renderRevision);
      const history = await callAdmin<{ revisions: HistoryEntry[] }>('GET', 'revisions');
      show(options, history, ({ revisions }) => renderHistory(revisions));
    });

  withChanging(program.command('rollback'))
    .description('store the table of an earlier revision as a new one, and wait for every instance')
    .argument('<revision>', 'the number or id of the revision to go back to', segment)
    .action((revision: string, options: ChangeOptions) => change('POST', `revisions/${revision}/rollback`, options));
}
