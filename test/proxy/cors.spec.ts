import { startUpstream } from '../support/http.js';
import { startProxy, to } from './gateway.js';

let proxy, calls;
beforeAll(async () => {
  const upstream = await startUpstream('a', (_, response) => {
    calls++;
    response
      .writeHead(200, {
        'access-control-allow-origin': '*',
        'access-control-allow-credentials': 'true',
        vary: 'Accept, origin',
      })
      .end();
  });
  const cors = {
    allowedOrigins: 'https://app.test/',
    'allowed-origin-patterns': ['https://*.shop.test:[*]'],
    allowedMethods: { 0: 'GET', 1: 'PUT' },
    allowedHeaders: 'X-A, X-B',
    exposedHeaders: ['X-Total'],
    allowCredentials: true,
    maxAge: 30,
  };
  const open = { allowedMethods: '*', allowedHeaders: '*' };
  proxy = await startProxy(
    [
      to(upstream, { predicates: ['Path=/own'], metadata: { cors } }),
      to(upstream, { id: 'plain', predicates: ['Path=/plain'] }),
    ],
    {
      defaultCors: [
        { ...open, allowedOrigins: ['https://app.test'], allowCredentials: true },
        { ...open, allowedOrigins: '*' },
      ],
    },
  );
});
beforeEach(() => void (calls = 0));

const from = (origin, path = '/own', method = 'GET') => proxy.send(path, { method, headers: { origin } });
const preflight = (origin, method, headers, path = '/own') =>
  proxy.send(path, {
    method: 'OPTIONS',
    headers: { origin, 'access-control-request-method': method, 'access-control-request-headers': headers },
  });

it('answers a preflight itself', async () => {
  expect(await preflight('https://a.shop.test:8443', 'PUT', 'x-a,x-other')).toMatchObject({
    status: 200,
    headers: {
      'access-control-allow-origin': 'https://a.shop.test:8443',
      'access-control-allow-methods': 'GET,PUT',
      'access-control-allow-headers': 'x-a',
      'access-control-allow-credentials': 'true',
      'access-control-max-age': '30',
    },
  });
  expect(calls).toBe(0);
});

it('refuses an origin, method or header that is not allowed', async () => {
  const refused = [
    await preflight('https://shop.test.evil.test', 'GET', ''),
    await preflight('https://app.test', 'DELETE', ''),
    await preflight('https://app.test', 'GET', 'x-other'),
    await from('https://evil.test'),
    await from('https://app.test', '/own', 'POST'),
  ];
  for (const { status, headers } of refused)
    expect([status, headers['access-control-allow-origin']]).toEqual([403, undefined]);
  expect(calls).toBe(0);
});

it('puts its headers in place of the upstream’s', async () => {
  expect((await from('https://app.test')).lines).toMatchObject({
    'access-control-allow-origin': ['https://app.test'],
    'access-control-allow-credentials': ['true'],
    'access-control-expose-headers': ['X-Total'],
    vary: ['Accept, origin', 'Access-Control-Request-Method, Access-Control-Request-Headers'],
  });
});

it('lets a request from the gateway’s own origin through', async () => {
  expect((await from(`http://127.0.0.1:${proxy.port}`, '/own', 'POST')).status).toBe(200);
});

it.each([
  ['/plain', 200],
  ['/no-route', 404],
])('applies the first default that allows the origin to %s', async (path, status) => {
  const granted = async (origin) => {
    const response = await from(origin, path);
    return [
      response.status,
      response.headers['access-control-allow-origin'],
      response.headers['access-control-allow-credentials'],
    ];
  };
  expect(await granted('https://app.test')).toEqual([status, 'https://app.test', 'true']);
  expect(await granted('https://other.test')).toEqual([status, '*', undefined]);
  expect((await preflight('https://other.test', 'DELETE', 'x-any', path)).headers['access-control-allow-headers']).toBe(
    'x-any',
  );
});
