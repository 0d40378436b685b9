import { existsSync, realpathSync } from 'node:fs';
import { join, relative } from 'node:path';
import { tokenPath } from '../../environment/data-dir.js';
import { LOCAL_ADMIN_URL } from '../admin-target.js';
import { type Layout, urlOf } from './layout.js';

const shellWord = (text: string): string => (/^[\w.:/-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

/** In a clone, or where the package is installed, npx finds its programs. Elsewhere it would look in the registry. */
function commandLine(name: string, pathFromSelf: string): string {
  const self = realpathSync(process.argv[1] ?? '');
  const isSelf = (path: string): boolean => existsSync(path) && realpathSync(path) === self;
  const isLocal = ['dist/gateway/main.js', 'node_modules/.bin/broadcast-gateway'].some(isSelf);
  return isLocal ? `npx ${name}` : `node ${shellWord(relative('.', join(self, pathFromSelf)))}`;
}

/** The addresses, and lines to paste. They say where the admin token is, and never what it is. */
export function banner({ gateways, upstreams, sampleApp }: Layout, env: NodeJS.ProcessEnv): string {
  const { ADMIN_URL, ADMIN_TOKEN, DATA_DIR } = env;
  const [proxy, admin] = [urlOf(gateways[0].port), urlOf(gateways[0].adminPort)];
  const token = ADMIN_TOKEN ? '$ADMIN_TOKEN' : `$(cat ${shellWord(tokenPath(env))})`;
  const isFoundByDefault = `${admin}/` === LOCAL_ADMIN_URL && !ADMIN_URL && !ADMIN_TOKEN && !DATA_DIR;
  const exports = isFoundByDefault ? '' : `  export ADMIN_URL=${admin} ADMIN_TOKEN="${token}"\n`;
  const cli = commandLine('broadcast-gateway', '.');
  const shop = `ADMIN_URL=${urlOf(sampleApp)}/config ADMIN_TOKEN="${token}" ${commandLine('nestjs-redis-broadcast', '../../admin/main.js')}`;
  const moveTo = (port: number, query = ''): string =>
    `curl -X PUT ${shellWord(`${admin}/routes/hello${query}`)} -H "Authorization: Bearer ${token}" ` +
    `-d '${JSON.stringify({ uri: urlOf(port), predicates: ['Path=/hello'] })}'`;
  const everyGateway = gateways.map(({ port }) => `${urlOf(port)}/hello`).join(' ');
  const traffic = `for n in $(seq 40); do curl -s ${everyGateway}; sleep 0.2; done | sort | uniq -c`;
  return `
Three gateways are running.

${gateways.map(({ id, port, adminPort }) => `  ${id}   ${urlOf(port).padEnd(23)}  admin ${urlOf(adminPort)}`).join('\n')}
  upstreams   blue ${urlOf(upstreams.blue)}, green ${urlOf(upstreams.green)}, broken ${urlOf(upstreams.broken)}
  console     ${admin}/
  sample app  ${urlOf(sampleApp)}/, console ${urlOf(sampleApp)}/config

In another terminal, call a route:

  curl ${proxy}/hello

Move it to the green upstream, and see all three confirm:

  ${moveTo(upstreams.green)}

Roll it out to the broken upstream, with 8 seconds of traffic. One gateway tries it, and the fleet takes it back:

  ${moveTo(upstreams.broken, '?stages=1')} -so /dev/null && ${traffic}

From this folder, see why, see what each instance runs, and get a link that opens the console signed in:

${exports}  ${cli} rollout
  ${cli} instances
  ${cli} console

The module works without the gateway too. The sample app's three instances hold the document "flags". Change it, and get a
link to its console, where a rollout, an override, a request to approve and a failing webhook are on show:

  ${shop} set flags beta=true
  ${shop} console

Ctrl-C stops everything.
`;
}
