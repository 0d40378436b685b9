import { type Command, InvalidArgumentError } from 'commander';
import { stopWithNpm } from '../npm-parent.js';
import { type PluginFlags, pluginOption } from '../plugin-option.js';
import { DEFAULT_PORT } from '../up/layout.js';

function parsePort(text: string): number {
  const port = Number(text);
  if (!Number.isInteger(port) || port < 1100 || port > 65_000) throw new InvalidArgumentError('Use 1100 to 65000.');
  return port;
}

/** The two servers are loaded on demand, so that the other commands start without Nest. */
export function addServerCommands(program: Command): void {
  program
    .command('serve')
    .description('run one gateway, set up by environment variables')
    .addOption(pluginOption())
    .hook('preAction', stopWithNpm)
    .action(async ({ plugin = [] }: PluginFlags) => {
      const { serve } = await import('../../app/serve.js');
      // A parent that forked this process may have ended while Nest was loading, when nobody was listening for that.
      if (process.connected !== false) await serve(plugin);
      process.exit(0);
    });

  program
    .command('up')
    .description(
      'run a local fleet: Redis (unless REDIS_URL is set), sample upstreams, a sample app and three gateways',
    )
    .option(
      '--port <port>',
      'the first gateway; the fleet uses ports from 19 below it to 2 above',
      parsePort,
      DEFAULT_PORT,
    )
    .addOption(pluginOption())
    .hook('preAction', stopWithNpm)
    .action(async ({ port, plugin = [] }: { port: number } & PluginFlags) =>
      (await import('../up/up.js')).up(port, plugin),
    );
}
