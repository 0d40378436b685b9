import { SCHEMAS } from '../../src/admin/openapi-schemas.js';
import { eventually } from '../support/eventually.js';
import { type Gateway, route, startFleet, TOKEN } from '../support/gateway.js';
import { request } from '../support/http.js';

const KEY = 'gateway:routes';
const LIMITS = { MAX_ROUTES: 5, MAX_DOCUMENT_BYTES: 20_000, HISTORY_REVISIONS: 3 };
const READ_TOKEN = 'read-token-0123456789';
const YAML = { 'content-type': 'application/yaml' };
const JSON_TYPE = { 'content-type': 'application/json' };

let fleet: Awaited<ReturnType<typeof startFleet>>;
let gateway: Gateway;
let admin: Gateway['admin'];
let shop: ReturnType<typeof route>;
let revision: number;

const table = async () => (await admin('GET', '/routes')).json.routes;

beforeAll(async () => {
  fleet = await startFleet(1, {
    ...LIMITS,
    TRUSTED_PROXIES: '127.0.0.1',
    ADMIN_READ_TOKEN: READ_TOKEN,
    LOG_LEVEL: 'debug',
  });
  [gateway] = fleet.gateways;
  ({ admin } = gateway);
  shop = route('shop', fleet.blue);
});
beforeEach(async () => ({ revision } = (await admin('PUT', '/routes', [shop])).json));

describe('routes', () => {
  test('GET gives the table or one route, under the ETag of the revision', async () => {
    const [all, one] = [await admin('GET', '/routes'), await admin('GET', '/routes/shop')];
    expect(all.json).toEqual({ revision, routes: [shop], loaded: true, state: 'applied' });
    expect(one.json).toEqual(shop);
    expect(all.headers.etag).toMatch(/^"\S{6,}"$/);
    expect(one.headers.etag).toBe(all.headers.etag);
  });

  test('what GET gives, PUT takes, and it makes no new revision', async () => {
    const { text } = await admin('GET', '/routes');
    expect((await admin('PUT', '/routes', text, JSON_TYPE)).json).toMatchObject({ revision, converged: true });
  });

  test.each([YAML, { 'content-type': 'application/x-www-form-urlencoded' }, {}])(
    'PUT takes an application.yml sent as %j',
    async (headers) => {
      const file = `\ufeffserver.port: 1\r\n---\r\nspring.cloud.gateway.routes:\r\n- id: 010 # 注释\r\n  uri: no://op\r\n`;
      expect((await admin('PUT', '/routes', file, headers)).status).toBe(200);
      expect(await table()).toEqual([{ id: '010', uri: 'no://op' }]);
    },
  );

  test('PUT of one route adds it last or replaces it in place, with the id of the URL', async () => {
    const id = 'a/b 商店';
    await admin('PUT', `/routes/${encodeURIComponent(id)}`, 'uri: no://op\npredicates: [Path=/x]', YAML);
    await admin('PUT', '/routes/shop', route('shop', fleet.green));
    expect(await table()).toEqual([route('shop', fleet.green), { id, uri: 'no://op', predicates: ['Path=/x'] }]);
  });

  test('a dry run gives the diff of any change, and stores nothing', async () => {
    const [moved, added] = [route('shop', fleet.green), route('new', fleet.blue)];
    const diffOf = async (method: string, path: string, body?: unknown) =>
      (await admin(method, `${path}?dryRun=true`, body)).json.diff;
    const nothing = { added: [], changed: [], removed: [], reordered: false };

    expect(await diffOf('PUT', '/routes', [added, moved])).toEqual({
      ...nothing,
      added: [{ id: 'new', after: added }],
      changed: [{ id: 'shop', before: shop, after: moved }],
    });
    expect(await diffOf('DELETE', '/routes/shop')).toEqual({ ...nothing, removed: [{ id: 'shop', before: shop }] });
    expect(await diffOf('POST', `/revisions/${revision}/rollback`)).toEqual(nothing);
    expect((await admin('GET', '/routes')).json).toMatchObject({ revision, routes: [shop] });
  });

  test('a dry run warns of what would load and then not work', async () => {
    const dead = { uri: 'lb://ordres', predicates: ['Path=q2/**'] };
    expect((await admin('PUT', '/routes/dead?dryRun=true', dead)).json.warnings).toEqual([
      expect.stringContaining('"q2/**" matches no path'),
      expect.stringContaining('the service "ordres" has no address'),
    ]);
  });

  test('a route takes a new id in its place, unless that id is taken', async () => {
    const other = route('other', fleet.blue);
    await admin('PUT', '/routes', [shop, other]);
    expect((await admin('PUT', '/routes/other?replaces=shop', { ...shop, id: 'other' })).status).toBe(409);
    await admin('PUT', '/routes/store?replaces=shop', { ...shop, id: 'store' });
    expect(await table()).toEqual([{ ...shop, id: 'store' }, other]);
  });

  test('a new order is a change, because it decides between equal routes', async () => {
    const other = route('other', fleet.blue);
    await admin('PUT', '/routes', [shop, other]);
    expect((await admin('PUT', '/routes?dryRun=true', [other, shop])).json.diff.reordered).toBe(true);
  });

  test("another program's bad routes are reported, and can be mended one at a time", async () => {
    await fleet.redis.client.set(KEY, JSON.stringify([shop, { id: 'a', uri: '?' }, { id: 'b', uri: '?' }]));
    expect(await admin('POST', '/refresh')).toMatchObject({
      status: 202,
      json: { instances: [{ status: 'partial' }] },
    });
    expect((await admin('GET', '/instances')).json.instances).toMatchObject([
      {
        id: 'g1',
        revision: revision + 1,
        status: 'partial',
        errors: [/"a", uri/, /"b", uri/].map((one) => expect.stringMatching(one)),
      },
    ]);
    expect((await admin('PUT', '/routes/a', route('a', fleet.blue))).status).toBe(202);
    expect((await admin('DELETE', '/routes/b')).status).toBe(200);
  });

  test("wherever another program's table is said to be too large, the gateway's own setting is named", async () => {
    await fleet.redis.client.set(KEY, JSON.stringify([{ ...shop, metadata: { note: 'x'.repeat(20_000) } }]));
    const answers = [await admin('POST', '/refresh'), await admin('GET', '/instances'), await admin('GET', '/status')];
    for (const { text } of answers) expect(text).toContain('limits.documentBytes (20000)');
    await eventually(() => expect(gateway.output).toContain('limits.documentBytes (20000)'));
  });
});

describe('a refusal is a problem that names its cause, and stores nothing', () => {
  const typo = { id: 'typo', uri: 'no://op', filters: ['StripPrefx=1'] };
  const many = Array.from({ length: 6 }, (_, n) => ({ id: `r${n}`, uri: 'no://op' }));
  const deep = `[{"id": "a", "uri": "no://op", "metadata": {"a": ${'['.repeat(5000)}${']'.repeat(5000)}}}]`;
  const stale = { 'if-match': '"stale"' };

  test.each<[number, string, string, unknown?, object?]>([
    [400, 'PUT /routes', 'at line 2', '[\n{"id" 1}]', JSON_TYPE],
    [400, 'PUT /routes', 'at line 2', '- id: a\n uri: b', YAML],
    [400, 'PUT /routes', 'UTF-8', Buffer.from([0x5b, 0xe9, 0x5d])],
    [400, 'PUT /routes?dryrun=true', 'dryrun', []],
    [400, 'PUT /routes?dryRun', 'dryRun', []],
    [400, 'PUT /routes?timeoutMs=soon', 'timeoutMs', []],
    [400, 'PUT /routes/shop', 'If-None-Match', { uri: 'no://op' }, { 'if-none-match': '*' }],
    [400, 'GET /routes/%zz', 'decode'],
    [404, 'GET /routes/nope', 'no route "nope"'],
    [404, 'DELETE /routes/nope', 'no route "nope"'],
    [404, 'DELETE /routes/', '/routes/'],
    [404, 'GET /revisions/999', 'no revision 999'],
    [404, 'POST /revisions/x/rollback', 'no revision x'],
    [412, 'PUT /routes', 'has changed', [], stale],
    [412, 'PUT /routes?dryRun=true', 'has changed', [], stale],
    [412, 'DELETE /routes/shop', 'has changed', undefined, stale],
    [412, 'PUT /services', 'has changed', {}, stale],
    [413, 'PUT /routes', 'MAX_ROUTES (5)', many],
    [413, 'PUT /routes', 'MAX_DOCUMENT_BYTES (20000)', `[]${' '.repeat(20_000)}`],
    [413, 'PUT /routes', 'MAX_DOCUMENT_BYTES', `[]${' '.repeat(20_000)}`, { 'transfer-encoding': 'chunked' }],
    [413, 'PUT /routes?dryRun=true', 'MAX_DOCUMENT_DEPTH', deep, JSON_TYPE],
    [422, 'PUT /routes', 'Found no list', ''],
    [422, 'PUT /routes', 'Found no list', { route: [] }],
    [422, 'PUT /routes', 'defaultFilters[0]', 'routes: []\ndefault-filters: [StripPrefix=x]'],
    [422, 'PUT /routes', 'earlier one', [many[0], many[0]]],
    [422, 'PUT /routes/', 'Found no list', many[0]],
    [422, 'PUT /routes/typo', 'StripPrefx', typo],
    [422, 'PUT /routes/other', 'differs from the id', many[0]],
    [422, 'PUT /routes/a', '${name}', { uri: 'lb://${name}' }],
    [422, 'PUT /routes/a', 'one route', []],
    [422, 'PUT /routes/a', 'found 2', 'uri: no://op\n---\nuri: no://op'],
    [422, 'PUT /routes', 'uri: is required', '[{name: dark-mode, enabled: false}]'],
    [422, 'PUT /routes', 'uri: is required', [{ id: 'dark-mode', enabled: false }]],
    [422, 'PUT /services', 'no path', { shop: ['http://host/path'] }],
    [422, 'PUT /services', 'found 0', ''],
    [422, 'PUT /services', 'bare name', { 'lb://orders': [] }],
    [422, 'PUT /services', 'bare name', { 'my orders': [] }],
    [422, 'PUT /services', 'orders.0: the port cannot be 0', { orders: ['http://host:0'] }],
    [404, 'PUT /routes/new?replaces=nope', 'no route "nope"', { uri: 'no://op' }],
    [404, 'GET /documents/other', 'not listed'],
    [409, 'DELETE /documents/gateway:routes', 'cannot be deleted'],
    [413, 'PUT /documents/gateway:routes', 'MAX_DOCUMENT_BYTES', `[]${' '.repeat(20_000)}`],
    [422, 'PUT /documents/gateway:routes', 'StripPrefx', [typo]],
    [422, 'PUT /documents/gateway:routes', '${name}', [{ id: 'a', uri: 'lb://${name}' }]],
    [413, 'PUT /documents/gateway:routes?force=true', 'MAX_ROUTES (5)', many],
    [422, 'PATCH /documents/gateway:services', 'no path', { shop: ['http://host/path'] }],
    [422, 'PUT /services?dryRun=true', 'no path', { shop: ['http://host/path'] }],
    [409, 'PUT /routes?expect=orders:*', '"orders:*"', []],
    [415, 'PATCH /documents/gateway:routes', 'json-patch', [], { 'content-type': 'application/json-patch+json' }],
    [422, 'POST /match', 'must start with /', { path: 'shop' }],
  ])('%i for %s: %s', async (...[status, call, cause, body, headers]) => {
    const [method, path] = call.split(' ');
    const answer = await admin(method, path, body, headers);
    expect(answer.json).toMatchObject({ status, title: expect.any(String), detail: expect.stringContaining(cause) });
    expect(answer.status).toBe(status);
    expect(answer.headers['content-type']).toMatch(/^application\/problem\+json/);
    expect(JSON.parse(await fleet.redis.client.get(KEY))).toEqual([shop]);
  });

  test('each mistake of a table is listed by route and field', async () => {
    const { status, json } = await admin('PUT', '/routes', [shop, typo, { uri: 'no://op' }]);
    expect(status).toBe(422);
    expect(json.errors).toEqual([
      { routeId: 'typo', field: 'filters[0]', message: expect.stringMatching(/StripPrefx.*StripPrefix/) },
      { routeId: '#3', field: 'id', message: 'is required' },
    ]);
  });
});

describe('history', () => {
  test('says when, by whom and what, and a rollback is a new revision', async () => {
    const moved = route('shop', fleet.green);
    await admin('PUT', '/routes', [moved], { 'x-changed-by': encodeURIComponent('李雷\n') });
    const [entry] = (await admin('GET', '/revisions')).json.revisions;
    expect(entry).toMatchObject({ revision: revision + 1, by: '李雷  (127.0.0.1)', summary: 'changed shop' });
    expect(new Date(entry.at).toISOString()).toBe(entry.at);
    for (const name of [entry.revision, entry.id]) {
      const diff = { changed: [{ id: 'shop', before: shop, after: moved }] };
      expect((await admin('GET', `/revisions/${name}`)).json).toMatchObject({ ...entry, routes: [moved], diff });
      const { json: diffOnly } = await admin('GET', `/revisions/${name}?diffOnly=true`);
      expect(diffOnly).toEqual({ ...entry, diff: expect.objectContaining(diff) });
    }

    expect((await admin('POST', `/revisions/${revision}/rollback`)).json.revision).toBe(revision + 2);
    expect(await gateway.served('/shop/x')).toBe('blue');
  });

  test('names the caller behind a trusted proxy, and not an address that the caller claims', async () => {
    await admin('DELETE', '/routes/shop', undefined, { 'x-forwarded-for': '10.0.0.1, 203.0.113.7' });
    expect((await admin('GET', '/revisions')).json.revisions[0].by).toBe('admin (203.0.113.7)');
  });

  test('the oldest revision that is kept has no diff, rather than a wrong one', async () => {
    for (const order of [1, 2, 3]) await admin('PUT', '/routes', [{ ...shop, order }]);
    const { revisions } = (await admin('GET', '/revisions')).json;
    expect(revisions.map((entry) => entry.revision - revision)).toEqual([3, 2, 1]);
    const { json } = await admin('GET', `/revisions/${revision + 1}`);
    expect([json.routes, json.diff]).toEqual([[{ ...shop, order: 1 }], undefined]);
  });

  test('a long name or id is not cut inside a character', async () => {
    const long = `x${'😀'.repeat(120)}`;
    await admin('PUT', '/routes', [shop, { id: long, uri: 'no://op' }], { 'x-changed-by': encodeURIComponent(long) });
    const kept = `x${'😀'.repeat(99)}`;
    const [entry] = (await admin('GET', '/revisions')).json.revisions;
    expect(entry).toMatchObject({ by: `${kept} (127.0.0.1)`, summary: `added ${kept}` });
  });
});

test('an lb:// route follows the service document', async () => {
  await admin('PUT', '/routes', [route('shop', { url: 'lb://shop' })]);
  expect(await gateway.served('/shop/x')).toBe(503);
  const { headers } = await admin('GET', '/services');
  const services = { shop: [fleet.green.url] };
  expect((await admin('PUT', '/services', services, { 'if-match': headers.etag })).json.converged).toBe(true);
  expect((await admin('GET', '/services')).json).toEqual(services);
  expect(await gateway.served('/shop/x')).toBe('green');
});

test('a dry run of the services is the same under both names', async () => {
  await admin('PUT', '/services', {});
  const services = { shop: [fleet.blue.url] };
  const { json } = await admin('PUT', '/services?dryRun=true', services);
  expect(json.diff).toEqual([{ path: ['shop'], after: services.shop }]);
  expect((await admin('PUT', '/documents/gateway:services?dryRun=true', services)).json.diff).toEqual(json.diff);
  expect((await admin('GET', '/services')).json).toEqual({});
});

test('the services have a history, a rollback and a standing under /documents', async () => {
  const path = '/documents/gateway:services';
  const first = (await admin('PUT', '/services', { shop: [fleet.blue.url] })).json.revision;
  expect((await admin('PATCH', path, { blog: [] })).json.converged).toBe(true);
  await admin('POST', `${path}/revisions/${first}/rollback`);
  expect((await admin('GET', '/services')).json).toEqual({ shop: [fleet.blue.url] });

  await fleet.redis.client.set('gateway:services', '{"shop": 7}');
  await admin('POST', `${path}/refresh`);
  expect((await admin('GET', `${path}/standing`)).json).toMatchObject({
    converged: false,
    instances: [{ status: 'failed' }],
  });
  expect((await admin('PUT', path, {})).status).toBe(200);
});

test('ADMIN_READ_TOKEN reads and tries requests, and changes nothing', async () => {
  const asReader = async (method: string, path: string, body?: unknown) =>
    (await admin(method, path, body, { authorization: `Bearer ${READ_TOKEN}` })).status;
  expect([await asReader('GET', '/routes'), await asReader('POST', '/match', { path: '/' })]).toEqual([200, 200]);
  expect([await asReader('PUT', '/routes', []), await asReader('POST', '/rollout/abort')]).toEqual([403, 403]);
});

test('POST /match gives the target, and why other routes lost', async () => {
  const strict = { ...shop, id: 'strict', predicates: ['Path=/shop/**', 'Method=POST', 'Header=X-Beta'] };
  await admin('PUT', '/routes', [strict, { ...shop, filters: ['StripPrefix=1'] }]);
  const match = async (question: object) => (await admin('POST', '/match', question)).json;

  expect(await match({ path: '/shop/a?b' })).toMatchObject({
    routeId: 'shop',
    target: `${fleet.blue.url}/a?b`,
    rejected: [{ routeId: 'strict', predicate: 'Method' }],
  });
  expect((await match({ method: 'post', path: '/shop', headers: { 'X-Beta': '1' } })).routeId).toBe('strict');
  expect((await match({ path: '/else' })).routeId).toBeNull();
});

describe('/openapi.json', () => {
  let calls: { method: string; path: string; isPublic: boolean }[];

  beforeAll(async () => {
    const { paths } = (await request(gateway.adminPort, { path: '/openapi.json' })).json;
    calls = Object.entries(paths).flatMap(([path, item]) =>
      Object.entries(item)
        .filter(([key]) => key !== 'parameters')
        .map(([method, { security }]) => ({ method: method.toUpperCase(), path, isPublic: security?.length === 0 })),
    );
  });

  test("lists exactly the calls that Nest has mapped, apart from the console's files", async () => {
    await eventually(() => expect(gateway.output).toContain('"Listening"'));
    const mapped = [...gateway.output.matchAll(/Mapped \{(\S+), (\w+)\} route/g)]
      .filter(([, path]) => path !== '/' && !path.startsWith('/console/'))
      .map(([, path, method]) => `${method} ${path.replace(/:(\w+)/g, '{$1}')}`);
    expect(mapped).toContain('PUT /routes/{id}');
    expect(calls.map(({ method, path }) => `${method} ${path}`).sort()).toEqual(mapped.sort());
  });

  test('marks as public the only calls that work without the right token', async () => {
    const publicPaths = calls.filter(({ isPublic }) => isPublic).map(({ path }) => path);
    expect(publicPaths).toEqual(['/health/live', '/health/ready', '/metrics', '/openapi.json']);
    for (const { method, path, isPublic } of calls) {
      for (const authorization of ['', 'Bearer wrong', `Basic ${TOKEN}`]) {
        const { status, headers } = await admin(method, path.replace(/\{\w+\}/g, 'shop'), undefined, { authorization });
        const expected = isPublic ? [200, undefined] : [401, 'Bearer'];
        expect([method, path, status, headers['www-authenticate']]).toEqual([method, path, ...expected]);
      }
    }
  });

  test.each<[keyof typeof SCHEMAS, string, unknown?]>([
    ['RouteList', 'GET /routes'],
    ['Report', 'POST /refresh'],
    ['Preview', 'PUT /routes?dryRun=true', []],
    ['Instances', 'GET /instances'],
    ['Status', 'GET /status'],
    ['Revisions', 'GET /revisions'],
    ['Explanation', 'POST /match', { path: '/shop' }],
    ['Settings', 'GET /settings'],
    ['Discovered', 'GET /discovery'],
    ['ReadFile', 'POST /read-file', { text: '[]' }],
    ['Problem', 'PUT /routes', [{}]],
  ])('describes every member of a %s', async (...[name, call, body]) => {
    const [method, path] = call.split(' ');
    const { json } = await admin(method, path, body);
    expect(SCHEMAS[name].parse(json)).toEqual(json);
  });
});

test('answers carry no header of Express, such as an ETag that is not a revision', async () => {
  const { headers } = await admin('GET', '/instances');
  expect([headers['x-powered-by'], headers.etag]).toEqual([undefined, undefined]);
});

test('the proxy port has no admin API', async () => {
  expect(await gateway.served('/routes', { authorization: `Bearer ${TOKEN}` })).toBe(404);
});
