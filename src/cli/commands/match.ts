import { type Command, InvalidArgumentError } from 'commander';
import type { Explanation } from '../../routing/index.js';
import { callAdmin } from '../admin-client.js';
import { type OutputOptions, show } from '../output.js';
import { renderExplanation } from '../render/routes.js';
import { withJson } from './change.js';

type Header = [name: string, value: string];
type MatchOptions = OutputOptions & { method: string; header?: Header[]; from?: string };

function addHeader(text: string, headers: Header[] = []): Header[] {
  const [, name, value = ''] = /^([^\s:]+):(.*)$/.exec(text) ?? [];
  if (!name) throw new InvalidArgumentError('Write it as "Name: value".');
  return [...headers, [name.toLowerCase(), value.trim()]];
}

/** `new URL` would tidy up the path, and the question is what becomes of the path as it is. */
function parseTarget(text: string): { host?: string; path: string } {
  const [, origin = '', rest = ''] = /^((?:\w+:\/\/)?[^/?#]*)([^#]*)/.exec(text) ?? [];
  const host = origin ? URL.parse(origin.includes('://') ? origin : `http://${origin}`)?.host : undefined;
  if (origin ? !host : !rest) throw new InvalidArgumentError('Give a URL, or a path that starts with /.');
  return { host, path: rest.startsWith('/') ? rest : `/${rest}` };
}

/** The command that explains routing. Its options are curl's. */
export function addMatchCommand(program: Command): void {
  withJson(program.command('match'))
    .description('say which route a request would take, and why the nearest others would not; sends nothing upstream')
    .argument('<url>', 'a URL, or a path with its query', parseTarget)
    .option('-X, --method <method>', "the request's method", 'GET')
    .option('-H, --header <header>', 'a header, as "Name: value"; may be repeated', addHeader)
    .option('--from <address>', "the client's IP address (default: 127.0.0.1)")
    .action(async ({ host, path }: ReturnType<typeof parseTarget>, options: MatchOptions) => {
      const { method, header = [], from: remoteAddress } = options;
      const valuesOf = (name: string): string[] => header.filter(([other]) => other === name).map(([, value]) => value);
      const headers = { host, ...Object.fromEntries(header.map(([name]) => [name, valuesOf(name)])) };
      const body = { method, path, headers, remoteAddress };
      show(options, await callAdmin<Explanation>('POST', 'match', { body }), renderExplanation);
    });
}
