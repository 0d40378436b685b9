import { relative, resolve } from 'node:path';
import { tokenPath } from '../../settings/admin-token.js';
import { LOCAL_ADMIN_URL } from '../admin-target.js';
import { type Layout, urlOf } from './layout.js';

const shellWord = (text: string): string => (/^[\w./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

/** The addresses, and lines to paste. They say where the admin token is, and never what it is. */
export function banner({ gateways, upstreams }: Layout, { ADMIN_TOKEN, DATA_DIR }: NodeJS.ProcessEnv): string {
  const [proxy, admin] = [urlOf(gateways[0]?.port ?? 0), urlOf(gateways[0]?.adminPort ?? 0)];
  const route = JSON.stringify({ uri: urlOf(upstreams.green), predicates: ['Path=/hello'] });
  const token = ADMIN_TOKEN ? '$ADMIN_TOKEN' : `$(cat ${shellWord(resolve(tokenPath(DATA_DIR || '.data')))})`;
  const isFoundByDefault = `${admin}/` === LOCAL_ADMIN_URL && !ADMIN_TOKEN && !DATA_DIR;
  const exports = isFoundByDefault ? '' : `  export ADMIN_URL=${admin} ADMIN_TOKEN="${token}"\n`;
  const cli = `node ${shellWord(relative('.', process.argv[1] ?? ''))}`;
  return `
Three gateways are running.

${gateways.map(({ id, port, adminPort }) => `  ${id}   ${urlOf(port).padEnd(23)}  admin ${urlOf(adminPort)}`).join('\n')}
  upstreams   blue ${urlOf(upstreams.blue)}, green ${urlOf(upstreams.green)}
  console     ${admin}/

In another terminal, call a route:

  curl ${proxy}/hello

Move it to the green upstream, and see all three confirm:

  curl -X PUT ${admin}/routes/hello -H "Authorization: Bearer ${token}" -d '${route}'

From this folder, see what each instance runs, and get a link that opens the console signed in:

${exports}  ${cli} instances
  ${cli} console

Ctrl-C stops everything.
`;
}
