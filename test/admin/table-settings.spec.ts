import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { eventually } from '../support/eventually.js';
import { type Gateway, launchGateway, route, served, startFleet, startGateway, TOKEN } from '../support/gateway.js';
import { request, startUpstream } from '../support/http.js';
import { defer, tempDir } from '../support/scope.js';

let fleet: Awaited<ReturnType<typeof startFleet>>;
let g1: Gateway, g2: Gateway;
let shop: ReturnType<typeof route>;
let redis: Redis;
let key: string;

const EDGE = { defaultFilters: ['AddResponseHeader=X-Edge,1'] };
const stored = async () => JSON.parse((await redis.get(key)) as string);
const edges = (path = '/shop/x') =>
  Promise.all([g1, g2].map(async (gateway) => (await gateway.get(path)).headers['x-edge']));

async function cli(args: string, text = '') {
  const [cwd, words] = [tempDir(), args.split(' ')];
  if (text) writeFileSync(join(cwd, words[2]), text);
  const command = launchGateway(words, { ADMIN_URL: `http://127.0.0.1:${g1.adminPort}`, ADMIN_TOKEN: TOKEN }, cwd);
  return { code: (await command.ended).code, output: command.output };
}

beforeAll(async () => {
  fleet = await startFleet(2);
  [g1, g2] = fleet.gateways;
  shop = route('shop', fleet.blue);
  redis = new Redis(fleet.redis.url);
  defer(() => redis.disconnect());
  key = (await g1.admin('GET', '/status')).json.keys.routes;
});
beforeEach(async () => expect((await g1.admin('PUT', '/routes', { routes: [shop], ...EDGE })).status).toBe(200));

test("Spring's locator, turned off, ends discovery and leaves the other settings", async () => {
  await g1.admin('PUT', '/routes', { routes: [shop], ...EDGE, discovery: true });
  const file = { 'spring.cloud.gateway': { routes: [shop], 'discovery.locator.enabled': false } };
  expect((await g1.admin('PUT', '/routes', file)).status).toBe(200);
  expect(Object.keys(await stored())).toEqual(['routes', 'defaultFilters']);
  const off = { routes: [], discovery: { enabled: false } };
  expect((await g1.admin('PUT', '/routes?dryRun=true', off)).json.after).toEqual({ routes: 0, discovery: false });
});

test("a route is refused if another gateway lacks its key's variable", async () => {
  const keyed = await startGateway('keyed', fleet.redis.url, { JWT_SHOP: 'k'.repeat(32) });
  await keyed.ready();
  const filters = [{ name: 'JwtAuth', args: { secretVariable: 'JWT_SHOP' } }];
  const { status, text } = await keyed.admin('PUT', '/routes/shop', { ...shop, filters });
  await keyed.end('SIGTERM');
  expect([status, text]).toEqual([422, expect.stringMatching(/g1.*not set here/)]);
});

test('settings outlast edits and bare lists, go when a file says so, and come back with a rollback', async () => {
  const blog = route('blog', fleet.green);
  await g2.admin('PUT', '/routes/blog', blog);
  expect(await edges('/blog/x')).toEqual(['1', '1']);
  for (const path of ['/routes', `/documents/${key}`]) {
    for (const body of [[blog], { routes: [shop] }]) {
      expect((await g1.admin('PUT', `${path}?dryRun=true`, body)).json.warnings).toEqual([
        expect.stringContaining('keeps its defaultFilters'),
      ]);
      await g1.admin('PUT', path, body);
    }
    expect(await stored()).toEqual({ routes: [shop], ...EDGE });
  }

  const { revision } = (await g1.admin('GET', '/routes')).json;
  await g1.admin('PUT', '/routes', { routes: [shop], defaultFilters: [] });
  expect([await stored(), await edges()]).toEqual([[shop], [undefined, undefined]]);
  expect((await g1.admin('GET', '/revisions')).json.revisions[0].summary).toBe('unset defaultFilters');
  await g2.admin('POST', `/revisions/${revision}/rollback`);
  expect(await edges()).toEqual(['1', '1']);
});

test('settings roll out with the routes', async () => {
  const next = { routes: [shop], defaultFilters: ['AddResponseHeader=X-Edge,2'] };
  await g1.admin('PUT', '/routes?stages=gateway:g2&bakeMs=0&minSamples=0&manual=true', next);
  await eventually(async () => expect(await edges()).toEqual(['1', '2']));
  await g1.admin('POST', '/rollout/abort');
  await eventually(async () => expect(await edges()).toEqual(['1', '1']));
});

test('a Spring file is applied, and its export changes nothing', async () => {
  const silent = await startUpstream('silent', () => {});
  await g1.admin('PUT', '/services', { orders: [fleet.green.url], silent: [silent.url] });
  const file = `shop.url=\${SHOP}
spring.cloud.gateway.routes[0].id=shop
spring.cloud.gateway.routes[0].uri=\${shop.url}
spring.cloud.gateway.routes[0].predicates[0]=Path=/shop/**
spring.cloud.gateway.routes[0].filters[0]=CacheRequestBody
spring.cloud.gateway.routes[0].filters[1]=Hystrix=shop
spring.cloud.gateway.routes[0].metadata.response-timeout=30s
spring.cloud.gateway.default-filters[0]=AddResponseHeader=X-Edge,3
spring.cloud.gateway.x-forwarded.enabled=false
spring.cloud.gateway.discovery.locator.enabled=true
spring.cloud.gateway.httpclient.response-timeout=2s
spring.cloud.gateway.globalcors.cors-configurations.[/shop/**].allowed-origins=https://app.test`;
  const applied = await cli(`routes apply application.properties --var SHOP=${fleet.blue.url}`, file);
  expect(applied).toMatchObject({ code: 0, output: expect.stringContaining('Discovery opens /orders/**, /silent/**') });

  const { headers, json } = await g2.get('/orders/a?b');
  expect([headers['x-edge'], json.name, json.path]).toEqual(['3', 'green', '/a?b']);
  expect(Object.keys(json.headers).filter((name) => name.startsWith('x-forwarded'))).toEqual([]);
  const from = (origin: string) => request(g2.port, { path: '/shop/x', headers: { origin } });
  expect((await from('https://app.test')).headers['access-control-allow-origin']).toBe('https://app.test');
  expect((await from('https://other.test')).status).toBe(403);
  expect(await g2.served('/silent/x')).toBe(504);

  const before = await redis.get(key);
  const again = await cli('routes apply table.yml', (await cli('routes export')).output);
  expect(again).toMatchObject({ code: 0, output: expect.stringContaining('No route differs') });
  expect(await redis.get(key)).toBe(before);

  await g1.admin('PUT', '/services', { news: [fleet.blue.url] });
  expect([await g2.served('/news'), await g2.served('/orders')]).toEqual(['blue', 404]);
});

test('an application.yml is served as Spring would serve it', async () => {
  const file = `spring:
  application:
    name: @artifactId@
  profiles:
    active: prod
    default: local
  cloud:
    gateway:
      x-forwarded:
        enabled: off
      globalcors:
        cors-configurations:
          '[/**]':
            allowedOrigins: https://app.test
            allowCredentials: yes
      routes:
        - id: shop
          uri: \${shop}
          predicates:
            - Path=/shop/**
          filters:
            - CircuitBreaker=name=cb,fallbackUri=/fallback
        - id: rest
          uri: \${shop}
          enabled: no
---
spring.profiles.active: ''
---
spring.config.activate.on-profile: local
shop: ${fleet.blue.url.replace('//', '//ada:secret@')}
---
spring.config.activate.on-profile: prod
shop: no://op
---
spring.config.activate:
  on-profile: local
  on-cloud-platform: kubernetes
shop: ${fleet.green.url}
`;
  const on = (platform: string) => `application.yml --var spring.main.cloud-platform=${platform}`;
  const checked = await cli(`routes check ${on('none')}`, file);
  expect(checked).toMatchObject({ code: 0, output: expect.stringMatching(/password.*dropped.*ignores "fallbackUri/s) });
  expect((await cli(`routes apply ${on('none')}`, file)).code).toBe(0);
  expect(checked.output + (await redis.get(key))).not.toContain('secret');

  const { headers, json } = await g2.get('/shop/x', { origin: 'https://app.test' });
  expect([json.name, headers['access-control-allow-credentials']]).toEqual(['blue', 'true']);
  expect(Object.keys(json.headers).filter((name) => /^(x-forwarded|authorization)/.test(name))).toEqual([]);
  expect(await g2.served('/other')).toBe(404);

  expect((await cli(`routes apply ${on('kubernetes')}`, file)).code).toBe(0);
  expect(await g2.served('/shop/x')).toBe('green');
});

test('the route tester says what the guards make of a request', async () => {
  const filters = ['ForwardAuth=http://127.0.0.1:1'];
  await g1.admin('PUT', '/routes', [route('shop', fleet.blue, { filters }), { id: 'rest', uri: fleet.blue.url }]);
  expect((await g1.admin('POST', '/match', { path: '/shop' })).json.unaskedGuards).toEqual(['ForwardAuth']);
  expect((await cli('match /shop')).output).toMatch(/Not asked +ForwardAuth/);
  expect([(await g1.admin('POST', '/match', { path: '/Shop' })).json.status, await g2.served('/Shop')]).toEqual([
    400, 400,
  ]);
});

test("a file's causes and the compiler's are named together", async () => {
  const file = `spring.cloud.gateway.enabled=false
spring.cloud.gateway.default-filters[0]=TokenRelay
spring.cloud.gateway.routes[0].uri=\${SHOP}
spring.cloud.gateway.routes[0].filters[0]=CheckCaptcha`;
  const causes = /gateway\.enabled.*\n.*--var SHOP.*\n.*TokenRelay.*\n.*CheckCaptcha/;
  const { json } = await g1.admin('PUT', '/routes', file, { 'content-type': 'text/x-java-properties' });
  expect(json.detail).toMatch(causes);
  expect(await cli('routes check a.properties', file)).toMatchObject({
    code: 1,
    output: expect.stringMatching(causes),
  });
});

test('no instance serves a table without its settings', async () => {
  const guarded = { routes: [shop, route('private', fleet.green)], defaultFilters: ['CheckCaptcha'] };
  expect((await g1.admin('PUT', '/routes?force=true', guarded)).status).toBe(422);

  await redis.set(key, JSON.stringify({ ...guarded, defaultFilters: ['RequestSize=much'] }));
  expect((await g1.admin('POST', '/refresh')).text).toContain('RequestSize');
  expect([await served([g1, g2], '/private/x'), await edges()]).toEqual([
    [404, 404],
    ['1', '1'],
  ]);

  await redis.set(key, JSON.stringify(guarded));
  expect((await g1.admin('POST', '/refresh')).text).toContain('CheckCaptcha');
  const late = await startGateway('late', fleet.redis.url);
  for (const path of ['/shop/x', '/private/x']) expect(await served([g1, g2, late], path)).toEqual([503, 503, 503]);

  expect((await late.admin('PUT', '/routes', { routes: [shop], ...EDGE })).status).toBe(200);
  expect(await late.served('/shop/x')).toBe('blue');
});
