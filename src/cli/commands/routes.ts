import type { Command } from 'commander';
import type { RouteList } from '../../admin/routes.controller.js';
import { callAdmin } from '../admin-client.js';
import { type OutputOptions, show } from '../output.js';
import { renderRoutes } from '../render/routes.js';
import { count, yaml } from '../render/text.js';
import { change } from './change.js';
import { type ChangeOptions, segment, withChanging, withJson } from './options.js';
import { requireTable, warnIfStale } from './own-table.js';

type FileOptions = ChangeOptions & { profile?: string };

const withFile = (command: Command): Command =>
  command
    .argument('<file>', 'JSON or YAML: a list, "routes:" or a Spring application.yml; - for standard input')
    .option('--profile <name>', 'the Spring profile, if the routes in the file depend on one');

async function apply(file: string, options: FileOptions): Promise<void> {
  // It brings in all of the routing, which the other commands can start without.
  const { readRoutes } = await import('../local-file.js');
  // Not a bare list, which the gateway would look over once more for JeecgBoot's forms.
  await change('PUT', 'routes', options, { routes: await readRoutes(file, options.profile) });
}

async function currentRoutes(): Promise<RouteList> {
  const list = await callAdmin<RouteList>('GET', 'routes');
  requireTable(list);
  await warnIfStale();
  return list;
}

/** The commands that read and change the route table. */
export function addRouteCommands(program: Command): void {
  const routes = program.command('routes').description('read, check and change the route table');

  withJson(routes.command('list'))
    .description('list the routes')
    .action(async (options: OutputOptions) => show(options, await currentRoutes(), renderRoutes));

  withJson(routes.command('get'))
    .description('print one route')
    .argument('<id>', "the route's id", segment)
    .action(async (id: string, options: OutputOptions) => {
      show(options, await callAdmin('GET', `routes/${id}`), yaml);
      await warnIfStale();
    });

  withJson(routes.command('export'))
    .description('print the table as a file that "apply" takes')
    .action(async (options: OutputOptions) => show(options, { routes: (await currentRoutes()).routes }, yaml));

  withFile(withJson(routes.command('check')))
    .description('check a file, with no gateway and no Redis')
    .action(async (file: string, options: FileOptions) => {
      const { checkRoutes } = await import('../local-file.js');
      const { length } = await checkRoutes(file, options.profile);
      show(options, { valid: true, routes: length }, () => `${count(length, 'route')}, no mistakes.`);
    });

  withFile(withJson(routes.command('diff')))
    .description('show what "apply" would change')
    .action((file: string, options: FileOptions) => apply(file, { ...options, dryRun: true }));

  withFile(withChanging(routes.command('apply')))
    .description('replace the whole table with a file, and wait for every instance')
    .action(apply);

  withChanging(routes.command('delete'))
    .description('remove one route, and wait for every instance')
    .argument('<id>', "the route's id", segment)
    .action((id: string, options: ChangeOptions) => change('DELETE', `routes/${id}`, options));
}
