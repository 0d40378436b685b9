import { generateKeyPairSync } from 'node:crypto';
import express from 'express';
import { SignJWT } from 'jose';
import { defineFilter } from '../../src/plugins/contract.js';
import { extensionsOf, GatewayFilter } from '../../src/plugins/decorators.js';
import { vocabularyOf } from '../../src/plugins/vocabulary.js';
import { diffTables } from '../../src/route-store/route-diff.js';
import { compileTable, Reply, TableSettings } from '../../src/routing/index.js';
import { startProxy } from '../proxy/gateway.js';
import { startUpstream } from '../support/http.js';

const KEYS = generateKeyPairSync('ed25519');
const jwt = (more = {}) => ({
  name: 'JwtAuth',
  args: { publicKey: KEYS.publicKey.export({ type: 'spki', format: 'pem' }), ...more },
});
const signedIn = async (claims = {}) => {
  const token = new SignJWT(claims).setProtectedHeader({ alg: 'EdDSA' }).setExpirationTime('1h');
  return { headers: { authorization: `Bearer ${await token.sign(KEYS.privateKey)}` } };
};

const open = (pattern: string, more = {}) => ({ id: `open ${pattern}`, predicates: [`Path=${pattern}`], ...more });
const guarded = (pattern: string, more = {}) => open(pattern, { id: `guarded ${pattern}`, filters: [jwt()], ...more });

const refuse = () => new Reply(401, 'No.');
@GatewayFilter('Session', { guards: true })
class SessionFilter {
  request() {
    return refuse();
  }
}
const create = () => ({ request: refuse });
const vocabulary = vocabularyOf([
  {
    filters: {
      ApiKey: defineFilter({ guards: true, create }),
      Quota: defineFilter({ guards: false, create }),
      Unmarked: defineFilter({ create: () => ({ request() {} }) }),
    },
  },
  extensionsOf(SessionFilter, () => new SessionFilter()),
]);

/** A proxy whose routes, and the services `shop` and `blog`, all lead to one upstream. */
async function start(routes, written = {}, handler?) {
  const upstream = await startUpstream('app', handler);
  const [known, instances] = [['shop', 'blog'], [{ origin: upstream.url, weight: 1 }]];
  const settings = TableSettings.compile(written, { vocabulary, services: () => known }) as TableSettings;
  let table;
  const load = (all) => {
    const definitions = all.map((route) => ({ uri: upstream.url, ...route }));
    return (table = compileTable(definitions, { previous: table, vocabulary, settings }));
  };
  load(routes);
  const { send, server } = await startProxy([], { table: () => table, services: { resolve: () => instances } });
  const status = async (path: string, sent = {}) => (await send(path, sent)).status;
  return { send, server, load, status, statuses: (...paths: string[]) => Promise.all(paths.map((one) => status(one))) };
}

describe('another spelling of a guarded path', () => {
  it('does not reach the private handler of an Express app', async () => {
    const app = express().get('/admin/users', (_, response) => response.send('private'));
    const { send, load, statuses } = await start([open('/**')], {}, app);
    expect((await send('/Admin/users')).text).toBe('private');
    load([guarded('/admin/**'), open('/**')]);
    expect(await statuses('/admin/users', '/Admin/users', '/admin/Users')).toEqual([401, 400, 401]);
    expect((await send('/admin/users', await signedIn())).text).toBe('private');
  });

  it.each([
    ['/admin/**', ['/ADMIN', '/%41dmin/x', '/adm%C4%B1n/x', '/adm%C4%B0n/x', '/Admin;a=b/x', '//Admin/x']],
    ['/admin/**', ['/admin%2Fx', '/admin%2fx', '/%2Fadmin', '/admin\\x', '/admin%5Cx', '/\\Admin%2Fx']],
    ['/admin/**', ['/admin%3Ba/x', '/;a%2Fadmin/x', '/admin%3Fa', '/admin%23a', '/admin%00.css']],
    ['/admin/**', ['/%2561dmin/x', '/admin%252Fx', '/%u0061dmin', '/x/%252e%252e/admin', '//host/admin/x']],
    ['/admin/**', ['/admin%20/x', '/%20admin', '/admin./x', '/admin%09', '/admin%C2%A0', '/admin%A0', '/%20/admin']],
    ['/api/users', ['/api/users;a/b', '/api/users//', '/api/Users/', '/api;a%2Fb/Users', '/api;%2Fusers']],
    ['/api/users,false', ['/api/users/']],
    ['/api/users/', ['/api/users']],
    ['/API/Users/**', ['/api/users/1']],
    ['/caf\u00e9/**', ['/CAF%C3%89', '/cafe%CC%81']],
    ['/shops/{id:[a-z]+}/*.CSV', ['/shops/ABC/all.csv', '/shops%2Fa%2Fall.CSV']],
    ['/shops/{id}/keys', ['/Shops/a%2Fb/keys', '/Shops/%20/keys', '/shops%2Fa\\b/keys']],
    ['/**/secret', ['/a/b/Secret', '/a%2Fsecret/']],
  ])('gets 400 beside %s: %j', async (pattern, paths) => {
    const { load, statuses } = await start([open('/**')]);
    expect(await statuses(...paths)).toEqual(paths.map(() => 200));
    load([guarded(pattern), open('/**')]);
    expect(await statuses(...paths)).toEqual(paths.map(() => 400));
  });

  it('leaves other paths their case and escapes', async () => {
    const { send } = await start([guarded('/admin/**'), open('/**')]);
    const paths = [
      '/Administrator',
      '/admin.css',
      '/Docs/Admin',
      '/p/a%2Fadmin',
      '/a\\b;c=%3B//d.',
      '/?/admin',
      '/%zz',
    ];
    paths.push('/img;v=2/https%3A%2F%2Fa.test%2Fx%2520y%3Fq%3D1');
    for (const path of paths) expect((await send(path)).json.path).toBe(path);
  });

  it('leaves alone what earlier routes open, unless it may be read as lying outside them', async () => {
    const routes = [
      open('/login'),
      open('/Public/**'),
      open('/*.js'),
      open('/files/*'),
      open('/files/*/*'),
      guarded('/**'),
    ];
    const { statuses } = await start(routes);
    const kept = ['/login;jsessionid=1', '/Public/A%2Fb', '/App.js', '/files/a%2Fb'];
    expect(await statuses(...kept)).toEqual([200, 200, 200, 200]);
    expect(await statuses('/admin%2Fa.js', '/admin%3B.js', '/files/a%2Fb%2Fc')).toEqual([400, 400, 400]);
  });

  it("counts only where the guarded route's other predicates hold", async () => {
    const predicates = ['Path=/admin/**', 'Host=shop.test', 'Method=GET'];
    const { status } = await start([guarded('', { predicates }), open('/**')]);
    const at = (host: string, method: string, path = '/admin') => status(path, { method, headers: { host } });
    expect([await at('blog.test', 'GET', '/Admin'), await at('shop.test', 'POST', '/Admin')]).toEqual([200, 200]);
    // Servers choose a site without the port, and answer a HEAD with the handler of the GET.
    expect([await at('shop.test:80', 'GET'), await at('shop.test', 'HEAD')]).toEqual([400, 400]);
  });

  it('does not get by with a weaker guard, but does with the same one', async () => {
    const admin = guarded('/admin/**', { filters: [jwt({ audience: 'admin' })] });
    const { status } = await start([admin, guarded('/orders/**'), guarded('/**')]);
    const user = await signedIn({ aud: 'shop' });
    const paths = ['/admin/x', '/Admin/x', '/Orders/x'];
    expect(await Promise.all(paths.map((path) => status(path, user)))).toEqual([401, 400, 200]);
  });

  it.each([
    ['ForwardAuth', { filters: ['ForwardAuth=http://127.0.0.1:1'] }, 400],
    ["a user's guard", { filters: ['ApiKey'] }, 400],
    ["a provider's guard", { filters: ['Session'] }, 400],
    ['a block', { uri: 'no://op', filters: ['SetStatus=403'] }, 400],
    ['a guard with a mistake', { filters: ['JwtAuth'] }, 400],
    ["a user's filter that does not say", { filters: ['Unmarked'] }, 400],
    ["a user's filter that is no guard", { filters: ['Quota'] }, 200],
    ['an open route with a mistake', { filters: ['StripPrefix=x'] }, 200],
    ['a block with a mistake', { uri: 'no://op', filters: ['SetStatus=x'] }, 400],
    ['a redirect', { filters: ['RedirectTo=301,/Admin'] }, 200],
    ['a disabled guard', { enabled: false }, 200],
  ])('is judged beside %s', async (_, more, expected) => {
    const { status } = await start([guarded('/admin/**', more), open('/**')]);
    expect(await status('/Admin')).toBe(expected);
  });

  it('passes again once the guard is gone', async () => {
    const { load, statuses } = await start([guarded('/a/**'), guarded('/b/**'), open('/**')]);
    load([guarded('/a/**', { filters: [] }), guarded('/b/**'), open('/**')]);
    expect(await statuses('/A', '/B')).toEqual([200, 400]);
  });

  it('lets a guard be tried on a share of the traffic', async () => {
    const share = (weight: number) => ({ predicates: ['Path=/a/**', `Weight=trial,${weight}`] });
    const { statuses } = await start([guarded('/a', share(0)), open('/a', share(1)), open('/**')]);
    expect(await statuses('/a/b', '/a/b%2Fc', '/A/b')).toEqual([200, 200, 400]);
  });

  it('refuses a path that has too many readings to check', async () => {
    const { send } = await start([guarded('/admin/**'), open('/**')]);
    const { status, json } = await send('//h/a%2Fb%5Cc%2541%3Bd%20//e./f%3Fg/h;i/j');
    expect([status, json.detail]).toEqual([400, expect.stringContaining('too many ways')]);
    const long = `/${'a/'.repeat(7000)}`;
    expect([(await send(`${long}%2F`)).status, (await send(`${long}a%2Fb%5Cc%2541`)).status]).toEqual([200, 400]);
  });
});

describe('discovery beside a guarded route', () => {
  const shop = (more = {}) => guarded('/api/shop/**', { uri: 'lb://shop', ...more });

  it.each([
    {},
    { enabled: false },
    { order: 'x' },
    { uri: 'lb://SHOP' },
    { filters: ['ApiKey'] },
    { filters: ['Unmarked'] },
    { filters: ['Unknown'] },
  ])('leaves its service closed: %j', async (more) => {
    const { statuses } = await start([shop(more)], { discovery: true });
    expect(await statuses('/shop/x', '/blog/x')).toEqual([404, 200]);
  });

  it('follows the guard, and says why the service is closed', async () => {
    const { load, status, server } = await start([], { discovery: true });
    expect(await status('/shop/x')).toBe(200);
    const table = load([shop(), shop({ id: 'second' })]);
    expect([table.size, table.has('discovery:shop')]).toEqual([3, false]);
    expect((await server.explain({ path: '/shop/x' })).rejected[0]).toMatchObject({
      routeId: 'discovery:shop',
      reason: expect.stringContaining('a route guards this service'),
    });
    load([shop()]);
    expect(await status('/shop/x')).toBe(404);
    load([shop({ filters: ['Quota'] })]);
    expect(await status('/shop/x')).toBe(200);
  });

  it('opens a service that is named, or that the default filters guard', async () => {
    expect(await (await start([shop()], { discovery: { include: 'shop' } })).status('/shop/x')).toBe(200);
    const { status } = await start([shop()], { discovery: true, defaultFilters: [jwt()] });
    expect([await status('/shop/x'), await status('/shop/x', await signedIn())]).toEqual([401, 200]);
  });

  it('does not open it for a default filter that only may be a guard', async () => {
    const { statuses } = await start([shop()], { discovery: true, defaultFilters: ['Unmarked'] });
    expect(await statuses('/shop/x', '/blog/x')).toEqual([404, 200]);
  });

  it('shows in the diff of a change to the routes alone', () => {
    const table = (...routes) => ({ routes, discovery: true });
    const diff = (before, after) => diffTables(before, after, ['shop', 'blog'], vocabulary).discovery;
    expect(diff(table(shop()), table())).toEqual({ opened: ['shop'], closed: [] });
    expect(diff(table(shop({ filters: ['Quota'] })), table(shop()))).toEqual({ opened: [], closed: ['shop'] });
  });
});

describe('a trial request', () => {
  it("gets JwtAuth's verdict, with the cause", async () => {
    const { server } = await start([guarded('/**', { filters: [jwt({ audience: 'shop' })] })]);
    const verdict = (sent = {}) => server.explain({ path: '/a', ...sent });
    expect(await verdict()).toMatchObject({ routeId: 'guarded /**', status: 401 });
    expect(await verdict(await signedIn({ aud: 'x' }))).toMatchObject({ error: expect.stringContaining('"aud"') });
    const passed = await verdict(await signedIn({ aud: 'shop' }));
    expect([passed.target, passed.unaskedGuards]).toEqual([expect.stringMatching(/\/a$/), undefined]);
  });

  it('names the guards that it did not ask', async () => {
    const filters = ['ApiKey', 'StripPrefix=1', 'Quota', 'Unmarked'];
    const { server } = await start([guarded('/**', { filters })], {
      defaultFilters: ['ForwardAuth=http://127.0.0.1:1'],
    });
    expect(await server.explain({ path: '/a/b' })).toMatchObject({
      target: expect.stringMatching(/\/b$/),
      unaskedGuards: ['ForwardAuth', 'ApiKey', 'Unmarked'],
    });
  });
});

test.each([
  { name: 'ForwardAuth', url: 'http://auth' },
  { name: 'ForwardAuth', args: 'http://auth' },
  { ForwardAuth: 'http://auth' },
])('a guard that is written as %j still keeps the open version from serving, and its service closed', (guard) => {
  const shop = open('/shop/**', { id: 'shop', uri: 'lb://shop' });
  const previous = compileTable([shop]);
  const { route, good, guardedServices } = compileTable([{ ...shop, filters: [guard] }], { previous }).entry('shop');
  expect([good.definition, route === good.route, guardedServices]).toEqual([shop, false, ['shop']]);
});
