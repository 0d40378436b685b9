import { eventually } from '../support/eventually.js';
import { startUpstream } from '../support/http.js';
import { connect, rawUpstream, startProxy, to } from './gateway.js';

let upstream, proxy;
beforeAll(async () => {
  upstream = await startUpstream('a');
  proxy = await startProxy([to({ url: `${upstream.url}/ignored?too` })]);
});

it.each([
  '/a%2fb/%7E%zz/%D6%D0;v=1',
  '//a//b/',
  '/a?z=1&a=2&z=3&b[]=%20+&c==&&',
  '/a?',
  '/a?next=/../b',
  '/.well-known/..a/...',
  '/a|b{c}',
])('passes %s unchanged', async (path) => expect((await proxy.send(path)).json.path).toBe(path));

it.each([
  '/a/../b',
  '/./a',
  '/a/..',
  '/a/%2e%2E/b',
  '/a/.%2e?x',
  '/a/..;x/b',
  '/a/..%2Fb',
  '/a%2f../b',
  '/a\\..\\b',
  '/a/..%5cb',
  '/a#b',
  '*',
])('refuses %s', async (path) =>
  expect((await proxy.send(path)).json).toMatchObject({ status: 400, title: 'Bad Request' }),
);

it.each([
  ['GET / HTTP/1.1\r\nHost: a\r\nHost: b', 400],
  ['GET / HTTP/1.1\r\nHost: a/b";for=1', 400],
  ['PUT / HTTP/1.1\r\nHost: a\r\nContent-Length: 1\r\nTransfer-Encoding: chunked', 400],
  ['PUT / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: gzip, chunked', 501],
])('refuses %j', async (head, status) => {
  const client = await connect(proxy.port, `${head}\r\n\r\n`);
  await eventually(() => expect(client.received).toContain(`HTTP/1.1 ${status}`));
});

it('routes an absolute target by its host, and sends it only where the route says', async () => {
  const byHost = await startProxy([to(upstream, { predicates: ['Host=shop.test'] })]);
  const { json } = await byHost.send('http://shop.test/a?b');
  expect(json).toMatchObject({ path: '/a?b', headers: { host: `127.0.0.1:${upstream.port}` } });
});

it.each(['Content-Length: 0\r\n', 'Content-Length: 2\r\n', ''])(
  'keeps the order, spelling and bytes of headers: %j',
  async (length) => {
    const name = Buffer.from('订单.pdf').toString('latin1');
    const lines = `Set-Cookie: a=1, b\r\nx-ODD: 1\r\nSet-Cookie: c=2\r\nx-odd: 2\r\nContent-Disposition: inline; filename=${name}\r\n`;
    let received;
    const raw = await rawUpstream((socket, request) => {
      received = request;
      socket.end(`HTTP/1.1 200 OK\r\n${length}${lines}\r\n${length.includes('0') ? '' : 'ok'}`, 'latin1');
    });
    const client = await connect(
      (await startProxy([to(raw)])).port,
      `GET / HTTP/1.1\r\nHost: a\r\nConnection: close\r\n${lines}\r\n`,
    );
    await client.closed;
    expect(received).toContain(lines);
    expect(client.received).toContain(lines);
  },
);

it('drops hop-by-hop headers in both directions', async () => {
  const hop = {
    'x-hop': '1',
    te: 'trailers',
    'proxy-authorization': 'a',
    'proxy-authenticate': 'b',
    'x-application-context': 'c',
  };
  const headers = { connection: 'close, X-Hop', ...hop, 'x-kept': '1' };
  const kept = (all) => Object.keys(all).filter((name) => name in hop || name === 'x-kept');
  expect(kept((await proxy.send('/', { headers })).json.headers)).toEqual(['x-kept']);
  const sender = await startUpstream('b', (_, response) => response.writeHead(200, headers).end());
  expect(kept((await (await startProxy([to(sender)])).send()).headers)).toEqual(['x-kept']);
});

describe('forwarding headers', () => {
  const headers = {
    host: 'gw.test:8080',
    'x-forwarded-for': ['198.51.100.1', '192.0.2.7, 10.0.0.1'],
    'x-forwarded-proto': 'https',
    'x-forwarded-host': 'shop.test',
    'x-forwarded-prefix': '/outer',
    'x-forwarded-user': 'root',
    forwarded: 'for=192.0.2.7',
  };
  const start = (trustedProxies) =>
    startProxy([to(upstream, { filters: ['StripPrefix'] })], {
      trustedProxies,
      requestHeaders: ({ sender }) => ({ 'X-Base': sender.baseUrl }),
    });

  it('are replaced when they come from anyone', async () => {
    const wary = await start(['10.0.0.0/8']);
    const { json } = await wary.send('/api/a?secret', {
      headers: { ...headers, 'x-base': 'forged', x_forwarded_for: '::1' },
    });
    expect(json.headers).toEqual({
      host: `127.0.0.1:${upstream.port}`,
      connection: 'keep-alive',
      via: '1.1 broadcast-gateway',
      'x-request-id': expect.any(String),
      'x-forwarded-for': '127.0.0.1',
      'x-forwarded-proto': 'http',
      'x-forwarded-host': 'gw.test:8080',
      'x-forwarded-port': '8080',
      'x-forwarded-prefix': '/api',
      forwarded: 'proto=http;host="gw.test:8080";for=127.0.0.1',
      'x-base': 'http://gw.test:8080',
    });
    const done = {
      routeId: 'r',
      method: 'GET',
      path: '/api/a',
      status: 200,
      clientAddress: '127.0.0.1',
      ms: expect.any(Number),
      requestId: json.headers['x-request-id'],
    };
    await eventually(() => expect(wary.finished).toEqual([done]));
  });

  it('follow the Host of each request on a connection', async () => {
    const client = await connect((await start([])).port);
    for (const host of ['a.test', 'b.test:81', 'a.test']) {
      client.received = '';
      client.socket.write(`GET / HTTP/1.1\r\nHost: ${host}\r\n\r\n`);
      await eventually(() => expect(client.received).toContain(`"x-base":"http://${host}"`));
      expect(client.received).toContain(`"x-forwarded-host":"${host}"`);
    }
    client.socket.write('GET / HTTP/1.1\r\nHost: a.test/b\r\n\r\n');
    await eventually(() => expect(client.received).toContain('one valid Host header'));
  });

  it('pass over empty values from a trusted proxy', async () => {
    const blank = { 'x-forwarded-for': ['', '192.0.2.7', ''], 'x-forwarded-proto': ['', ''], 'x-forwarded-host': '' };
    const { json } = await (await start(['127.0.0.1'])).send('/', { headers: { host: 'erp.test', ...blank } });
    expect(json.headers).toMatchObject({
      'x-forwarded-for': '192.0.2.7,127.0.0.1',
      'x-forwarded-proto': 'http',
      'x-forwarded-host': 'erp.test',
    });
  });

  it('all name the client first, even those that a trusted proxy did not write', async () => {
    const trusting = await start(['127.0.0.1']);
    const fromNginx = { host: 'erp.test', 'x-forwarded-for': '192.0.2.7', 'x-forwarded-proto': 'https' };
    expect((await trusting.send('/', { headers: fromNginx })).json.headers).toMatchObject({
      'x-forwarded-host': 'erp.test',
      'x-forwarded-port': '443,80',
      forwarded: 'proto=https;host=erp.test;for=192.0.2.7,proto=http;host=erp.test;for=127.0.0.1',
    });
    const { json } = await trusting.send('/', { headers: { ...fromNginx, 'x-forwarded-port': '8443' } });
    expect(json.headers['x-base']).toBe('https://erp.test:8443');
  });

  it('are believed and extended when they come from a trusted proxy', async () => {
    const trusting = await start(['10.0.0.0/8', '127.0.0.1']);
    expect((await trusting.send('/api/a', { headers })).json.headers).toMatchObject({
      'x-forwarded-for': '198.51.100.1,192.0.2.7, 10.0.0.1,127.0.0.1',
      'x-forwarded-proto': 'https,http',
      'x-forwarded-prefix': '/outer,/api',
      'x-forwarded-user': 'root',
      forwarded: 'for=192.0.2.7,proto=http;host="gw.test:8080";for=127.0.0.1',
      'x-base': 'https://shop.test',
    });
    await trusting.send('/', { headers: { forwarded: 'for=1.1.1.1, proto=https;For="[2001:db8::1]:80"' } });
    await eventually(() =>
      expect(trusting.finished.map((done) => done.clientAddress)).toEqual(['192.0.2.7', '2001:db8::1']),
    );
  });
});

it('gives each response on an upstream connection its own headers, whatever filters did to the last', async () => {
  const heads = ['X-A: ab\r\nX-B: 1', 'X-A: ab\r\nX-B: 1', 'x-a: ac', 'X-B: \r\nX-A: a\xe9', 'X-A: a'];
  const unsent = [...heads];
  const raw = await rawUpstream((socket) =>
    socket.write(`HTTP/1.1 200 OK\r\n${unsent.shift()}\r\nX-Gone: 1\r\nContent-Length: 0\r\n\r\n`, 'latin1'),
  );
  const client = await connect((await startProxy([to(raw, { filters: ['RemoveResponseHeader=X-Gone'] })])).port);
  for (const head of heads) {
    client.received = '';
    client.socket.write('GET / HTTP/1.1\r\nHost: a\r\n\r\n');
    await eventually(() => expect(client.received).toContain(`200 OK\r\n${head}\r\nContent-Length: 0\r\n`));
  }
});

it('refuses a response in a transfer coding that it cannot pass on', async () => {
  const coded = await rawUpstream((socket) =>
    socket.write('HTTP/1.1 200 OK\r\nTransfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n'),
  );
  expect((await (await startProxy([to(coded)])).send()).status).toBe(502);
});

it('does not take a reset for the end of a body that ends with its connection', async () => {
  let upstreamSocket;
  const raw = await rawUpstream((socket) =>
    (upstreamSocket = socket).write('HTTP/1.1 200 OK\r\nConnection: close\r\n\r\npart'),
  );
  const client = await connect((await startProxy([to(raw)])).port, 'GET / HTTP/1.1\r\nHost: a\r\n\r\n');
  await eventually(() => expect(client.received).toContain('part'));
  upstreamSocket.resetAndDestroy();
  await client.closed;
  expect(client.received).toMatch(/part\r\n$/);
});

it("adds a route's exposed headers to the upstream's", async () => {
  const paged = await startUpstream('a', (_, response) =>
    response.setHeader('access-control-expose-headers', 'X-Total').end(),
  );
  const cors = { allowedOrigins: '*', exposedHeaders: 'X-A' };
  const { lines } = await (
    await startProxy([to(paged, { metadata: { cors } })])
  ).send('/', { headers: { origin: 'http://app.test' } });
  expect(lines['access-control-expose-headers']).toEqual(['X-Total', 'X-A']);
});

it.each([
  ['Host=shop.test', 'Shop.Test.'],
  ['Host=shop.test:81', 'shop.test.:81'],
  ['Host=**.test', 'a.shop.test.'],
  ['Host=shop.test.', 'shop.test'],
  ['Host=shop.test.', 'shop.test.'],
])('takes a final dot for the same host: %s and %s', async (predicate, host) => {
  const byHost = await startProxy([to(upstream, { predicates: [predicate] })]);
  expect((await byHost.send('/', { headers: { host } })).status).toBe(200);
});

it('adds itself to Via, and ends a loop with 508', async () => {
  expect((await proxy.send('/', { headers: { via: '1.0 edge' } })).json.headers.via).toBe(
    '1.0 edge, 1.1 broadcast-gateway',
  );

  const [first, second] = [await startProxy(), await startProxy()];
  first.load([to({ url: `http://127.0.0.1:${second.port}` })]);
  second.load([to({ url: `http://127.0.0.1:${first.port}` })]);
  expect((await first.send()).json).toMatchObject({ status: 508, detail: expect.stringContaining('coming back') });
  await eventually(() => expect(first.finished.length + second.finished.length).toBe(9));
});

describe('X-Request-Id', () => {
  const UUID = expect.stringMatching(/^[\da-f-]{36}$/);

  it.each([
    [{}, [], UUID],
    [{ 'x-request-id': '' }, [], UUID],
    [{ 'x-request-id': 'mine' }, [], 'mine'],
    [{ 'x-request-id': 'mine' }, ['RemoveRequestHeader=X-Request-Id'], UUID],
    [{ 'x-trace': 'traced' }, ['MapRequestHeader=X-Trace,X-Request-Id'], 'traced'],
  ])('is the same for the upstream and the log, given %j and %j', async (headers, filters, expected) => {
    const own = await startProxy([to(upstream, { filters })]);
    const sent = (await own.send('/', { headers })).json.lines['x-request-id'];
    expect(sent).toEqual([expected]);
    await eventually(() => expect(own.finished).toMatchObject([{ requestId: sent[0] }]));
  });

  it('differs between requests, also those that go nowhere', async () => {
    const empty = await startProxy();
    await Promise.all([empty.send(), empty.send()]);
    await eventually(() => expect(new Set(empty.finished.map(({ requestId }) => requestId)).size).toBe(2));
  });
});
