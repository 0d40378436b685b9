import { type Command, InvalidArgumentError } from 'commander';
import {
  carryOutPlans,
  type ChangeFlags,
  counted,
  type DiffFlags,
  exitWith,
  nonEmpty,
  type OutputOptions,
  type Plan,
  show,
  warnOf,
  withChanging,
  withDiffing,
  withJson,
  yaml,
} from '#admin';
import type { RouteList } from '../../admin/routes.controller.js';
import { fileOf, isEmptyDiff } from '../../admin/clients/gateway-client.js';
import type { RouteDiff } from '../../route-store/route-diff.js';
import type { FileFlags } from '../local-file.js';
import { gateway } from '../admin-target.js';
import { type PluginFlags, pluginOption } from '../plugin-option.js';
import { renderDiff, renderRoutes } from '../render.js';
import { planOf } from './change.js';
import { requireTable, warnIfStale } from './own-table.js';

type FileOptions = ChangeFlags & FileFlags;

function addVariable(pair: string, others: Record<string, string> = {}): Record<string, string> {
  const [, name, value = ''] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
  if (name === undefined) throw new InvalidArgumentError('Write NAME=VALUE.');
  return { ...others, [name]: value };
}

const withFile = (command: Command): Command =>
  command
    .argument('<file>', 'a list, "routes:", or a Spring application.yml or .properties; - for standard input')
    .option('--profile <names>', "the Spring profiles, in place of the file's spring.profiles.active")
    .option('--var <name=value>', 'the value of a ${name} in the file; may be repeated', addVariable);

async function planOfFile(file: string, options: FileOptions): Promise<Plan<RouteDiff>> {
  // It brings in all of the routing, which the other commands can start without.
  const { readTable } = await import('../local-file.js');
  // Not a bare list, which the gateway would look over once more for JeecgBoot's forms.
  const body = await readTable(file, options);
  return planOf({ method: 'PUT', path: ['routes'], body }, options);
}

async function diff(file: string, options: FileFlags & DiffFlags): Promise<void> {
  const preview = await (await planOfFile(file, { ...options, dryRun: true })).preview({});
  warnOf(preview.warnings);
  show(options, preview, () => renderDiff(preview.diff));
  if (options.exitCode && !isEmptyDiff(preview.diff)) exitWith('differs');
}

async function currentRoutes(): Promise<RouteList> {
  const { answer: list } = await gateway().routes();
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
    .argument('<id>', "the route's id", nonEmpty)
    .action(async (id: string, options: OutputOptions) => {
      show(options, (await gateway().route(id)).answer, yaml);
      await warnIfStale();
    });

  withJson(routes.command('export'))
    .description('print the table as a file that "apply" takes')
    .action(async (options: OutputOptions) => show(options, fileOf(await currentRoutes()), yaml));

  withFile(withJson(routes.command('check')))
    .description('check a file, with no gateway and no Redis')
    .addOption(pluginOption())
    .action(async (file: string, options: FileOptions & PluginFlags) => {
      const { checkRoutes } = await import('../local-file.js');
      const { length } = await checkRoutes(file, options);
      show(options, { valid: true, routes: length }, () => `${counted(length, 'route')}, no mistakes.`);
    });

  withFile(withDiffing(routes.command('diff')))
    .description('show what "apply" would change')
    .action(diff);

  withFile(withChanging(routes.command('apply')))
    .description('replace the whole table with a file, and wait for every instance')
    .action(async (file: string, options: FileOptions) => carryOutPlans([await planOfFile(file, options)], options));

  withChanging(routes.command('delete'))
    .description('remove one route, and wait for every instance')
    .argument('<id>', "the route's id", nonEmpty)
    .action((id: string, options: ChangeFlags) =>
      carryOutPlans([planOf({ method: 'DELETE', path: ['routes', id] }, options)], options),
    );
}
