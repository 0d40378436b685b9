import { Command } from 'commander';
import { runProgram } from '#admin';
import { LOCAL_ADMIN_URL } from './admin-target.js';
import { addFleetCommands } from './commands/fleet.js';
import { addMatchCommand } from './commands/match.js';
import { addRouteCommands } from './commands/routes.js';
import { addServerCommands } from './commands/servers.js';

const HELP = `
Environment:
  ADMIN_URL    the admin port of any instance (default: ${LOCAL_ADMIN_URL})
  ADMIN_TOKEN  its token (default, for that address only: the file in DATA_DIR)
  CHANGED_BY   the name that the history shows (default: your user name)

Exit codes:
  0  done, and the fleet has converged
  1  failed or refused, or its rollout was aborted
  2  done, but some instance has not applied the table; or it waits for approval
  3  something differs, with "routes diff --exit-code"

Examples:
  broadcast-gateway routes apply routes.yml
  broadcast-gateway routes apply routes.yml --stages 1,50% --bake 30s
  broadcast-gateway match https://shop.example.com/cart -X POST
  broadcast-gateway history
  broadcast-gateway rollback 41`;

/** Runs the command in `process.argv`. */
export function run(): Promise<void> {
  const program = new Command('broadcast-gateway')
    .description('An API gateway whose instances all apply a route change at once, and say so.')
    .addHelpText('after', HELP);
  return runProgram(program, () => {
    addServerCommands(program.commandsGroup('Run:'));
    program.commandsGroup('Operate a running fleet:');
    for (const add of [addRouteCommands, addMatchCommand, addFleetCommands]) add(program);
  });
}
