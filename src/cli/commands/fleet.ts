import { type Command, Option } from 'commander';
import {
  addHistoryCommand,
  addInstanceCommands,
  addLogCommand,
  addRefreshCommand,
  addRequestCommands,
  addRollbackCommand,
  addRolloutCommands,
  consoleLink,
  convergenceOf,
  exitBy,
  type OutputOptions,
  print,
  renderHolders,
  show,
  type Subject,
  type Subjects,
} from '#admin';
import { rollbackTo } from '../../admin/clients/gateway-client.js';
import { DOCUMENT_NAMES, type GatewayRollout } from '../../rollouts/document-names.js';
import type { RouteDiff } from '../../route-store/route-diff.js';
import { adminTarget, gateway } from '../admin-target.js';
import { renderDiff } from '../render.js';
import { planOf } from './change.js';

const routesOr = (document?: string): Subject<RouteDiff> => ({
  api: gateway().revisions(document),
  nameIn: (rollout) => `the ${(rollout as GatewayRollout).document}`,
  revision: (revision, options) => gateway().revision(revision, options),
  rollback: (revision, flags) => planOf(rollbackTo(revision), flags),
  render: renderDiff,
});

/** The history is that of the routes. A rollout may also be of the services. */
const SUBJECTS: Subjects = {
  naming(command, about) {
    const whose = new Option('--document <name>', 'whose rollout, if both have one').choices(DOCUMENT_NAMES);
    return about === 'rollout' ? command.addOption(whose) : command;
  },
  use: (command, work) => work(routesOr(command.opts<{ document?: string }>().document)),
};

/** The commands that any document has, for the gateway's own. */
export function addFleetCommands(program: Command): void {
  for (const add of [addRolloutCommands, addHistoryCommand, addRollbackCommand, addRefreshCommand])
    add(program, SUBJECTS);
  for (const add of [addLogCommand, addRequestCommands]) add(program, (work) => work(gateway().admin));

  addInstanceCommands(program, (id) => gateway().admin.dismiss(id)).action(async (options: OutputOptions) => {
    const instances = await gateway().instances();
    const fleet = convergenceOf(instances);
    show(options, { converged: fleet.converged, instances }, () => renderHolders(fleet));
    exitBy(fleet);
  });

  program
    .command('console')
    .description('print a link that opens the web console signed in; it holds the token')
    .action(() => print(consoleLink(adminTarget(process.env))));
}
