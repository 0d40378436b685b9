import type { Command } from 'commander';
import type { DocumentReport } from 'nestjs-redis-broadcast';
import type { GatewayInstance } from '../../admin/fleet.controller.js';
import { callAdmin } from '../admin-client.js';
import { adminTarget } from '../admin-target.js';
import { exitBy, type OutputOptions, print, show } from '../output.js';
import { renderInstances, renderReport } from '../render/fleet.js';
import { type ChangeOptions, withJson, withWaiting } from './options.js';

/** The commands about the running instances. */
export function addFleetCommands(program: Command): void {
  withJson(program.command('instances'))
    .description('show what each instance is running')
    .action(async (options: OutputOptions) => {
      const { instances } = await callAdmin<{ instances: GatewayInstance[] }>('GET', 'instances');
      const agree = new Set(instances.map(({ revisionId }) => revisionId)).size === 1;
      const converged = agree && instances.every(({ status }) => status === 'applied');
      show(options, { converged, instances }, () => renderInstances(instances, converged));
      exitBy({ converged });
    });

  withWaiting(program.command('refresh'))
    .description('tell every instance to read the table from Redis, and wait for them')
    .action(async (options: ChangeOptions) => {
      const report = await callAdmin<DocumentReport>('POST', 'refresh', { timeoutMs: options.timeout });
      show(options, report, renderReport);
      exitBy(report);
    });

  program
    .command('console')
    .description('print a link that opens the web console signed in; it holds the token')
    .action(() => {
      const { url, token } = adminTarget(process.env);
      print(`${url.href}#token=${encodeURIComponent(token)}`);
    });
}
