import { readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { load } from 'js-yaml';
import { FILTERS } from '../../src/routing/filters/registry.js';
import { compileTable } from '../../src/routing/index.js';
import { PREDICATES } from '../../src/routing/predicates/registry.js';
import { startProxy, to } from '../proxy/gateway.js';
import { startUpstream } from '../support/http.js';
import { defer, tempDir } from '../support/scope.js';

const page = readFileSync('docs/routes.md', 'utf8');
const examples = (language) =>
  [...page.matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, 'gs'))].map(([, code]) => code);

it('names every predicate and filter', () => {
  const names = Object.keys({ ...PREDICATES, ...FILTERS });
  expect(names.filter((name) => !new RegExp(`(\\| |### |, )${name}\\b`).test(page))).toEqual([]);
});

it('has route examples that load', () => {
  const [[route], cors] = examples('yaml').map((code) => load(code));
  expect(compileTable([route, { ...route, id: 'cors', ...cors }])).toMatchObject({ size: 2, problems: [] });
});

it('has an authentication filter that works', async () => {
  const file = join(tempDir(), 'authenticate.ts');
  const locate = (from) =>
    from.startsWith('.')
      ? resolve('src/routing/filters', from.replace(/js$/, 'ts'))
      : resolve('node_modules', from, 'index.js');
  writeFileSync(
    file,
    examples('ts')[0].replace(/from '(.*)'/g, (_, from) => `from ${JSON.stringify(locate(from))}`),
  );
  FILTERS.Authenticate = (await import(file)).authenticate;
  defer(() => delete FILTERS.Authenticate);

  const auth = await startUpstream('auth', ({ headers: { authorization } }, response) => {
    if (authorization === 'crash') response.destroy();
    else response.writeHead(authorization === 'Bearer good' ? 200 : 403).end('ada');
  });
  const filters = [`Authenticate=${auth.url},20s`, 'AddRequestHeader=X-Next,ran'];
  const proxy = await startProxy([to(await startUpstream('a'), { filters })]);
  const as = (authorization) =>
    proxy.send('/', { method: 'POST', body: 'hi', headers: { authorization, 'x-user': 'root' } });

  expect((await as('Bearer good')).json).toMatchObject({ body: 'hi', headers: { 'x-user': 'ada', 'x-next': 'ran' } });
  expect(await as('Bearer bad')).toMatchObject({ status: 401, headers: { 'www-authenticate': 'Bearer' } });
  expect((await proxy.send()).status).toBe(401);
  expect((await as('crash')).status).toBe(500);
});
