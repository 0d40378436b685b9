import { startProxy, to } from '../proxy/gateway.js';
import { startUpstream } from '../support/http.js';

let upstream, proxy, received, upstreamHeaders;
beforeAll(async () => {
  upstream = await startUpstream('a', (incoming, response) => {
    received = incoming;
    incoming.resume().on('end', () => response.writeHead(200, upstreamHeaders).end('body'));
  });
  proxy = await startProxy();
});
beforeEach(() => {
  received = undefined;
  upstreamHeaders = [];
});

const named = (name, args) => ({ name, args });
function through(filters, path = '/', sent = {}) {
  const predicates = ['Path=/u/{id},/f/{*rest},/g/{name}.{ext},/**'];
  proxy.load([to(upstream, { predicates, filters: [filters].flat() })]);
  return proxy.send(path, sent);
}

it.each([
  ['StripPrefix', '/a/b/?k', '/b/?k'],
  ['StripPrefix=2', '//a//b%2Fc//d//e', '/d/e'],
  ['StripPrefix=5', '/a/b/', '/'],
  ['StripPrefix=0', '/a/b', '/a/b'],
  [['PrefixPath=/b/', 'PrefixPath=/a {id}'], '/u/7?k=%20', '/a%207/b/u/7?k=%20'],
  ['SetPath=/users/{id}?dropped', '/u/a%2Fb%3Fc%3Bd%20+%25?k', '/users/a%2Fb%3Fc%3Bd%20+%25?k'],
  ['SetPath=/n{rest}', '/f/a%2Fb/%D6%D0/%E8%AE%A2/', '/n/a%2Fb/%D6%D0/%E8%AE%A2/'],
  ['SetPath={rest}', '/f', '/'],
  ['SetPath=/{ext}/{name}', '/g/a.tar.gz', '/gz/a.tar'],
  ['RewritePath=/old/?(?<rest>.*), /new/$\\{rest}', '/old/a%20b?k', '/new/a%20b?k'],
  ['RewritePath=/api(?<rest>.*),/${rest}', '/api/a', '/a'],
  ['RewritePath=/api/(?!admin)(?<rest>.*),/${rest}', '/api/users', '/users'],
  ['RewritePath=/api/(?!admin)(?<rest>.*),/${rest}', '/api/admin/x', '/api/admin/x'],
  ['RewritePath=-,a b#', '/x-y-z', '/xa%20b%23ya%20b%23z'],
  ['RewritePath=/api(?<rest>.*),/${rest}', '/api/get/https://x.test/a', '/get/https://x.test/a'],
  ['RewritePath=/api(?<rest>.*),/${rest}', '/api///x.test/a', '/x.test/a'],
  ['RewritePath=/api,/v2/', '/api/a', '/v2/a'],
  ['RewritePath=/a/(?<id>.+),/b?id=${id}&v=2', '/a/1&admin=a+b%20?k', '/b?id=1%26admin%3Da%2Bb%20&v=2&k'],
  ['SetPath=/{rest}', '/f/a/b', '/a/b'],
  ['SetPath=/n/{rest}/z', '/f', '/n/z'],
  ['AddRequestParameter=k,a b&c', '/?q=a+b%20&k=1', '/?q=a+b%20&k=1&k=a%20b%26c'],
  ['AddRequestParameter=user,{id}', '/u/1&admin=a+b', '/u/1&admin=a+b?user=1%26admin%3Da%2Bb'],
  ['RemoveRequestParameter=t', '/?t=1&z=a+b&%74=3&T&z=[]', '/?z=a+b&T&z=[]'],
  ['RemoveRequestParameter=t', '/?t', '/'],
  ['RewriteRequestParameter=t,a b', '/?t=1&z&t=2', '/?z&t=a%20b'],
  ['RewriteRequestParameter=t,a', '/?z', '/?z'],
])('%j sends %s to %s', async (filters, path, expected) => {
  await through(filters, path);
  expect(received.url).toBe(expected);
});

it('refuses a dot segment that a filter put together', async () => {
  expect((await through('SetPath=/public/{name}/x', '/g/...txt')).status).toBe(400);
  expect((await through('RewritePath=x,.', '/a/xx/b')).status).toBe(400);
  expect(received).toBeUndefined();
});

it.each([
  ['AddRequestHeader=X-A,{id}', { 'x-a': 'one' }, { 'x-a': ['one', '7%0D%0AX-B: %E8%AE%A2'], 'x-b': undefined }],
  [named('AddRequestHeader', { name: 'X-A', value: '{"a":1,"b":"//"}' }), {}, { 'x-a': ['{"a":1,"b":"//"}'] }],
  ['AddRequestHeader=X-A,订,surplus', {}, { 'x-a': [Buffer.from('订').toString('latin1')] }],
  ['AddRequestHeader=X-A,kept', { connection: 'X-A', 'x-a': 'mine' }, { 'x-a': ['kept'] }],
  [named('SetRequestHeader', { name: 'X-A', value: 1 }), { 'x-a': ['a', 'b'] }, { 'x-a': ['1'] }],
  ['RemoveRequestHeader=X-A', { 'x-a': ['a', 'b'], 'x-b': 'b' }, { 'x-a': undefined, 'x-b': ['b'] }],
  [
    'SetRequestHeader=X-A-B,1',
    { x_a_b: 'mine', 'X-A_b': 'mine' },
    { 'x-a-b': ['1'], x_a_b: undefined, 'x-a_b': undefined },
  ],
  ['RemoveRequestHeader=X_A', { 'x-a': 'mine', x_b: 'b' }, { 'x-a': undefined, x_b: ['b'] }],
  ['MapRequestHeader=X-A,X-B', { 'x-a': ['1', '2'], 'x-b': '0' }, { 'x-a': ['1', '2'], 'x-b': ['0', '1', '2'] }],
  [
    'AddRequestHeadersIfNotPresent=X-A:1,X-B:2,X-B:http://b,X-C:3',
    { 'x-a': 'mine', 'x-c': '' },
    { 'x-a': ['mine'], 'x-b': ['2', 'http://b'], 'x-c': ['3'] },
  ],
  ['PreserveHostHeader', { host: 'shop.test' }, { host: ['shop.test'] }],
  ['SetRequestHostHeader=inner.test:81', {}, { host: ['inner.test:81'] }],
  [['SetRequestHeader=Host,set.test', 'PreserveHostHeader'], {}, { host: ['set.test'] }],
  ['SetRequestHeader=X-Forwarded-Proto,https', {}, { 'x-forwarded-proto': ['https'] }],
])('%j changes request headers', async (filters, headers, expected) => {
  await through(filters, '/u/7%0D%0AX-B:%20%E8%AE%A2', { headers });
  for (const [name, values] of Object.entries(expected)) expect(received.headersDistinct[name]).toEqual(values);
});

it('gives filters what Host and Path captured, the later one winning', async () => {
  const predicates = ['Host={tenant}.{id}.test', 'Path=/u/{id}'];
  proxy.load([to(upstream, { predicates, filters: ['SetPath=/{tenant}/{id}'] })]);
  await proxy.send('/u/9', { headers: { host: 'Acme.shop.test' } });
  expect(received.url).toBe('/Acme/9');
});

it('answers 500 if the pattern that matched lacks a variable', async () => {
  expect((await through('SetPath=/{id}', '/other')).status).toBe(500);
  expect(proxy.finished.at(-1).error).toContain('{id}');
});

it.each([
  ['AddResponseHeader=X-R,gw-{id}', ['up'], ['up', 'gw-7']],
  ['AddResponseHeader=X-R,gw,false', ['up'], ['up']],
  ['AddResponseHeader=X-R,gw,false', [''], ['gw']],
  [['SetResponseHeader=X-R,1', 'SetResponseHeader=X-R,2'], ['a', 'b'], ['1']],
  ['RemoveResponseHeader=x-r', ['a', 'b'], undefined],
  ['RewriteResponseHeader=X-R,pw=[^&]+,pw=***', ['pw=a&u&pw=b', 'pw=c'], ['pw=***&u&pw=***', 'pw=***']],
  ['RewriteResponseHeader=X-R,.*,new', [], undefined],
  ['DedupeResponseHeader=X-Q X-R', ['a, a', 'b'], ['a, a']],
  ['DedupeResponseHeader=X-R,RETAIN_LAST', ['a', 'b'], ['b']],
  ['DedupeResponseHeader=X-R,retain_unique', ['b', 'a', 'b'], ['b', 'a']],
  ['RewriteLocationResponseHeader=AS_IN_REQUEST,X-R', ['https://in:9/v2/o?k'], ['https://gw.test/o?k']],
  [
    ['SetPath=/v1/x', 'RewriteLocationResponseHeader=AS_IN_REQUEST,X-R', 'SetPath=/x'],
    ['http://in/v2/o'],
    ['http://gw.test/v2/o'],
  ],
  ['RewriteLocationResponseHeader=NEVER_STRIP,X-R,out.test', ['http://in/v2/o'], ['http://out.test/v2/o']],
  ['RewriteLocationResponseHeader=ALWAYS_STRIP,X-R,out.test,https', ['http://in/v2/o'], ['http://in/v2/o']],
  ['RewriteLocationResponseHeader=ALWAYS_STRIP,X-R', ['/v2/o'], ['/v2/o']],
])('%j changes response headers %j', async (filters, sent, expected) => {
  upstreamHeaders = sent.flatMap((value) => ['X-R', value]);
  expect((await through(filters, '/u/7', { headers: { host: 'gw.test' } })).lines['x-r']).toEqual(expected);
});

it('SecureHeaders adds what is absent, and can be adjusted', async () => {
  upstreamHeaders = ['X-Frame-Options', 'SAMEORIGIN'];
  const { headers } = await through('SecureHeaders');
  expect(headers).toMatchObject({ 'x-frame-options': 'SAMEORIGIN', 'x-content-type-options': 'nosniff' });
  expect(headers['permissions-policy']).toBeUndefined();

  const args = { enable: 'permissions-policy', disable: ['x-download-options'], 'referrer-policy': 'origin' };
  const adjusted = (await through(named('SecureHeaders', args))).headers;
  expect(adjusted).toMatchObject({
    'referrer-policy': 'origin',
    'permissions-policy': expect.stringContaining('usb=()'),
  });
  expect(adjusted['x-download-options']).toBeUndefined();

  const bySetter = await through(named('SecureHeaders', { permissionPolicyHeaderValue: 'usb=*' }));
  expect(bySetter.headers['permissions-policy']).toBe('usb=*');
});

it('SetStatus changes the status and keeps the framing right', async () => {
  upstreamHeaders = ['Content-Length', '4'];
  expect(await through('SetStatus=unprocessable_entity')).toMatchObject({ status: 422, text: 'body' });
  const empty = await through('SetStatus=204');
  expect([empty.status, empty.headers['content-length']]).toEqual([204, undefined]);
});

it('RedirectTo answers by itself, without response filters', async () => {
  const { status, headers } = await through(['AddResponseHeader=X-R,1', 'RedirectTo=FOUND,/新?a=1#top,true'], '/?k=2');
  expect([status, headers.location, headers['x-r']]).toEqual([302, '/%E6%96%B0?a=1&k=2#top', undefined]);
  expect(received).toBeUndefined();
});

it('RequestSize refuses a longer body, whether or not it is chunked', async () => {
  for (const headers of [{}, { 'transfer-encoding': 'chunked' }]) {
    const post = (bytes) => through('RequestSize=1KB', '/', { method: 'POST', headers, body: 'a'.repeat(bytes) });
    expect((await post(1024)).status).toBe(200);
    received = undefined;
    expect(await post(1025)).toMatchObject({ status: 413, headers: { errormessage: expect.stringContaining('1024') } });
    expect(received?.complete).toBeFalsy();
  }
});

it('RequestHeaderSize counts a name with all its values', async () => {
  const filter = named('RequestHeaderSize', { maxSize: '40B', errorHeaderName: 'X-Why' });
  expect((await through(filter, '/', { headers: { 'x-a': 'a'.repeat(37), 'x-b': 'b'.repeat(37) } })).status).toBe(200);
  const refused = await through(filter, '/', { headers: { 'x-a': ['a'.repeat(19), 'a'.repeat(19)] } });
  expect(refused).toMatchObject({ status: 431, headers: { 'x-why': expect.stringContaining('x-a') } });
});

it('applies response filters to a route that calls nothing, which is how Spring blocks a path', async () => {
  proxy.load([
    {
      id: 'block',
      uri: 'no://op',
      predicates: 'Path=/**',
      filters: ['SetStatus=403', 'SetResponseHeader=X-Why,closed'],
    },
  ]);
  expect(await proxy.send('/internal')).toMatchObject({ status: 403, headers: { 'x-why': 'closed' }, text: '' });
});

it('ignores a value given to a filter that takes none', async () => {
  await through('PreserveHostHeader=true', '/', { headers: { host: 'shop.test' } });
  expect(received.headers.host).toBe('shop.test');
});

it.each([
  ['RemoveRequestHeader=X-Forwarded-Prefix', undefined],
  ['SetRequestHeader=X-Forwarded-Prefix,/mine', '/mine'],
])('lets %s have the last word', async (filter, prefix) => {
  await through([filter, 'StripPrefix'], '/a/b');
  expect(received.headers['x-forwarded-prefix']).toBe(prefix);
});

describe('a path with an empty segment', () => {
  const block = { id: 'block', uri: 'no://op', predicates: ['Path=/sec/admin/**'], filters: ['SetStatus=403'] };

  it.each([
    [['StripPrefix'], '/sec//admin'],
    [['StripPrefix'], '//sec/admin/x?k'],
    [['RewritePath=/sec/(?<rest>.*),/${rest}'], '/sec//admin'],
    // Tomcat and nginx merge slashes themselves.
    [[], '/sec///%61dmin/'],
    [[], '/sec/;v=1/admin'],
  ])('cannot slip past an earlier route: %j on %s', async (filters, path) => {
    proxy.load([block, to(upstream, { filters })]);
    expect(await proxy.send(path)).toMatchObject({ status: 400, text: expect.stringContaining('empty segment') });
    expect(received).toBeUndefined();
  });

  it('is passed on as it is if no earlier route is concerned', async () => {
    proxy.load([block, to(upstream, { id: 'exact', predicates: ['Path=/a//b'] }), to(upstream)]);
    for (const path of ['/sec/get/https://x.test/a', '/a//b']) {
      await proxy.send(path);
      expect(received.url).toBe(path);
    }
    expect((await proxy.send('/sec/admin//x')).status).toBe(403);
  });
});
