import { startProxy, to } from '../proxy/gateway.js';
import { startUpstream } from '../support/http.js';

let upstream, proxy;
beforeAll(async () => {
  upstream = await startUpstream('a');
  proxy = await startProxy([], { trustedProxies: ['127.0.0.1'] });
});

const named = (name, args) => ({ name, args });
const header = (name) => (value) => ({ headers: { [name]: value } });
const [host, env, cookie, forwardedFor] = ['host', 'x-env', 'cookie', 'x-forwarded-for'].map(header);
const send = (sent) => (typeof sent === 'string' ? proxy.send(sent) : proxy.send('/', sent));

it.each([
  ['Path=/a/**', ['/a', '/a/', '/a/b/c', '/%61;x=1/b'], ['/ab', '/A', '/b/a', '//a']],
  ['Path=/a/b', ['/a/b', '/a/b/', '/a/b?c'], ['/a%2Fb', '/a//b', '/a/b//', '/a/b/c']],
  ['Path=/a,/b,FALSE', ['/a', '/b'], ['/a/']],
  ['Path=/a/', ['/a/'], ['/a', '/a//']],
  ['Path=/', ['/'], ['/a', '//']],
  ['Path=a', [], ['/a', '/']],
  ['Path=/a/*', ['/a/', '/a/b', '/a/b/'], ['/a', '/a/b/c']],
  ['Path=/a/*/c', ['/a/b/c'], ['/a//c', '/a/c']],
  ['Path=/v?/*.png', ['/v1/a.b.png', '/v%0A/.png'], ['/v/a.png', '/v1/apng']],
  ['Path=/u/{id:\\d{2}}', ['/u/12'], ['/u/1', '/u/12x', '/u/']],
  ['Path=/{page:(?!api)[^/]+}/**', ['/home/x'], ['/api/x']],
  ['Path=/**/edit', ['/edit', '/a/b/edit', '/edit/edit/'], ['/a/edit/b']],
  ['Path=/plug-in/***/', ['/plug-in/x/'], ['/plug-in/x/y']],
  ['Path=/订单/**', ['/%E8%AE%A2%E5%8D%95/1'], ['/%E8%AE', '/%zz']],
  [named('Path', {}), [], ['/', '/a']],
  [named('Path', { 'match-trailing-slash': false, patterns: ['/a', '/{n:\\d{2,3}}'] }), ['/a', '/123'], ['/a/']],
  [named('Path', { anything: '/a, /b' }), ['/a', '/b'], ['/c']],
  ['Host=**.Shop.test', ['shop.test', 'a.b.SHOP.test'].map(host), ['shop.test:80', 'myshop.test'].map(host)],
  ['Host=*.shop.test:*', ['a.shop.test:80'].map(host), ['shop.test:80', 'a.b.shop.test:80'].map(host)],
  [
    'Host=api.**.eu.**,{n:[a-c]+}-?.test',
    ['api.eu', 'api.x.eu.y', 'AB-1.test'].map(host),
    ['api.x', 'd-1.test'].map(host),
  ],
  ['Method=GET,put', [{}, { method: 'PUT' }], [{ method: 'HEAD' }, { method: 'POST' }]],
  ['Header=X-Env', [env('a')], [{}, env('')]],
  ['Header=X-Env,dev|test', ['dev', 'a, test', ['a', 'dev']].map(env), ['develop', '"a,dev,b"'].map(env)],
  [named('Header', { header: 'X-Env', regexp: '' }), [env('a')], [{}]],
  ['Query=q', ['/?q', '/?a&q='], ['/', '/?Q=1']],
  ['Query=q,a b|', ['/?q=x&%71=a+b', '/?q=a%20b', '/?q='], ['/?q', '/?q=a%2Bb']],
  ['Cookie=a,1', ['ba=2;a=1', 'b=a; a = "1" ;', 'a;a=1'].map(cookie), ['ba=1', 'b=a=1', 'ab=1; a', 'a=11'].map(cookie)],
  ['Cookie=tier,go.d', ['a=1; tier=gold', 'tier=x; tier=good'].map(cookie), ['Tier=gold', 'tier=g%6Fld'].map(cookie)],
  ['After=2001-02-03T04:05+08:00[Asia/Shanghai]', [{}], []],
  ['After=2201-02-03T04:05:06.123456789Z', [], [{}]],
  ['Before=9999999999', [], [{}]],
  [named('Before', { _genkey0: 9999999999999 }), [{}], []],
  ['Between=1000,2201-02-03T04:05:06-07:00', [{}], []],
  ['Between=1000,2000', [], [{}]],
  ['RemoteAddr=::1,127.0.0.99/24', [{}, forwardedFor('192.0.2.1')], []],
  ['RemoteAddr=192.0.2.0/24', [], [{}, forwardedFor('192.0.2.1')]],
  [
    'XForwardedRemoteAddr=192.0.2.0/24,2001:db8::1',
    ['10.0.0.1, 192.0.2.5', '192.0.2.5:4711', '2001:db8::1', ['10.0.0.1', '192.0.2.5']].map(forwardedFor),
    [{}, ...['192.0.2.5, 10.0.0.1', ['192.0.2.5', '10.0.0.1'], '2001:db8::2', 'unknown'].map(forwardedFor)],
  ],
  // The range has the trusted proxy in it, and no client may pass for that.
  [
    'XForwardedRemoteAddr=127.0.0.0/8',
    [{}],
    [forwardedFor(['127.0.0.2', '203.0.113.7']), header('forwarded')('for=203.0.113.7')],
  ],
])('%j', async (predicate, matching, others) => {
  proxy.load([to(upstream, { predicates: [predicate] })]);
  for (const sent of matching) expect([sent, (await send(sent)).status]).toEqual([sent, 200]);
  for (const sent of others) expect([sent, (await send(sent)).status]).toEqual([sent, 404]);
});

it('XForwardedRemoteAddr does not believe an untrusted peer', async () => {
  const wary = await startProxy([to(upstream, { predicates: ['XForwardedRemoteAddr=192.0.2.0/24'] })]);
  expect((await wary.send('/', forwardedFor('192.0.2.5'))).status).toBe(404);
});

const tagged = (id, predicates, more = {}) => to(upstream, { id, predicates, filters: [`SetPath=/${id}`], ...more });

it('takes the lowest order, then the first listed, however specific the others are', async () => {
  proxy.load([
    tagged('late', ['Path=/x'], { order: '10' }),
    tagged('post', ['Path=/x', 'Method=POST'], { order: -1 }),
    tagged('off', ['Path=/x'], { order: -2, enabled: false }),
    tagged('wide', [], { order: 9 }),
    tagged('narrow', ['Path=/x'], { order: 9 }),
  ]);
  expect((await proxy.send('/x')).json.path).toBe('/wide');
  expect((await proxy.send('/x', { method: 'POST' })).json.path).toBe('/post');
});

it('Weight draws once per group, before any other predicate', async () => {
  proxy.load([
    tagged('never', ['Weight=g,0']),
    tagged('most', ['Weight=g,6']),
    tagged('some', [named('Weight', { 'weight.group': 'g', 'weight.weight': 2 })]),
    tagged('elsewhere', ['Weight=g,2', 'Path=/elsewhere']),
  ]);
  const counts = {};
  for (let n = 0; n < 500; n++) {
    const { status, json } = await proxy.send('/');
    const key = status === 200 ? json.path : status;
    counts[key] = (counts[key] ?? 0) + 1;
  }
  expect(Object.keys(counts).sort()).toEqual(['/most', '/some', '404']);
  // Each bound is more than six standard deviations out.
  for (const [key, expected] of Object.entries({ '/most': 300, '/some': 100, 404: 100 })) {
    expect(Math.abs(counts[key] - expected)).toBeLessThan(70);
  }
});
