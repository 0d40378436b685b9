import { once } from 'node:events';
import http from 'node:http';
import { compileTable } from '../../src/routing/index.js';
import { eventually } from '../support/eventually.js';
import { startUpstream } from '../support/http.js';
import { freePort, listen } from '../support/ports.js';
import { openConnections, rawUpstream, startProxy, to } from './gateway.js';

describe('a kept-alive connection that the upstream closes', () => {
  /** Answers once on each connection, and meets the next request on it with `close`. */
  async function oneShot(close) {
    const used = new WeakSet();
    const methods = [];
    const upstream = await startUpstream('a', ({ socket, method }, response) => {
      methods.push(method);
      if (used.has(socket)) close(socket);
      else response.end('ok');
      used.add(socket);
    });
    const proxy = await startProxy([to(upstream)]);
    await proxy.send();
    methods.length = 0;
    return { proxy, methods };
  }

  it.each([
    ['GET', 'end'],
    ['DELETE', 'resetAndDestroy'],
  ])('costs a %s nothing (%s)', async (method, close) => {
    const { proxy, methods } = await oneShot((socket) => socket[close]());
    expect([(await proxy.send('/', { method })).text, methods]).toEqual(['ok', [method, method]]);
  });

  it.each([[{ method: 'POST' }], [{ method: 'PUT', body: 'a' }]])('never gets %j sent twice', async (sent) => {
    const { proxy, methods } = await oneShot((socket) => socket.end());
    expect([(await proxy.send('/', sent)).status, methods]).toEqual([502, [sent.method]]);
  });

  it('is no reason to repeat a request whose answer had begun', async () => {
    const { proxy, methods } = await oneShot((socket) => socket.end('HTTP/1.1 200'));
    expect([(await proxy.send()).status, methods]).toEqual([502, ['GET']]);
  });
});

it('does not repeat a request that broke a new connection', async () => {
  let calls = 0;
  const proxy = await startProxy([to(await rawUpstream((socket) => (calls++, socket.end())))]);
  expect([(await proxy.send()).status, calls]).toEqual([502, 1]);
});

it('keeps a connection across a reload, and closes it once no route uses it', async () => {
  const upstream = await startUpstream('a');
  upstream.server.keepAliveTimeout = 600_000;
  let opened = 0;
  upstream.server.on('connection', () => opened++);
  const proxy = await startProxy([to(upstream)]);
  await proxy.send();
  proxy.load([to(upstream), to(upstream, { id: 'another' })]);
  await proxy.send('/', { method: 'POST', body: 'a' });
  expect(opened).toBe(1);
  proxy.load([]);
  await eventually(async () => expect(await openConnections(upstream.server)).toBe(0));
});

it('answers 502 with a problem that keeps the address to the logs', async () => {
  const port = await freePort();
  const garbled = await rawUpstream((socket) => socket.end('not HTTP\r\n\r\n'));
  const proxy = await startProxy([
    to(garbled, { id: 'g', predicates: ['Path=/g'] }),
    to({ url: `http://127.0.0.1:${port}` }),
  ]);
  const { headers, json, text } = await proxy.send();
  expect([headers['content-type'], json.status, json.title]).toEqual(['application/problem+json', 502, 'Bad Gateway']);
  expect(text).not.toContain(String(port));
  await eventually(() => expect(proxy.finished[0].error).toContain(`ECONNREFUSED 127.0.0.1:${port}`));
  expect((await proxy.send('/g')).status).toBe(502);
});

describe('lb://', () => {
  const balanced = (resolve) => startProxy([{ id: 'r', uri: 'lb://shop' }], { services: { resolve } });
  const instance = ({ url }, weight = 1) => ({ origin: url, weight });
  async function names(proxy, count, sent = {}) {
    let seen = '';
    while (count-- > 0) seen += (await proxy.send('/', sent)).json.name;
    return seen;
  }

  it('takes turns by weight', async () => {
    const [a, b, c] = await Promise.all([...'abc'].map((name) => startUpstream(name)));
    const instances = [instance(a, 2), instance(b, 1), instance(c, 0)];
    expect(await names(await balanced(() => instances), 6)).toBe('abaaba');
  });

  it('passes over an instance that refuses connections, body and all, until it is back', async () => {
    const port = await freePort();
    const instances = [instance({ url: `http://127.0.0.1:${port}` }), instance(await startUpstream('b'))];
    const proxy = await balanced(async () => instances);
    expect((await proxy.send('/', { method: 'POST', body: 'order' })).json).toMatchObject({ name: 'b', body: 'order' });
    expect(await names(proxy, 4)).toBe('bbbb');

    const back = http.createServer((_, response) =>
      response.setHeader('content-type', 'application/json').end('{"name":"a"}'),
    );
    await listen(back, port);
    await eventually(async () => expect(await names(proxy, 4)).toMatch(/abab|baba/));
  });

  it('answers 502 if every instance refuses, and tries them again at once', async () => {
    const port = await freePort();
    const instances = [port, await freePort()].map((one) => instance({ url: `http://127.0.0.1:${one}` }));
    const proxy = await balanced(() => instances);
    expect((await proxy.send()).status).toBe(502);
    await listen(
      http.createServer((_, response) => response.end()),
      port,
    );
    expect((await proxy.send()).status).toBe(200);
  });

  it.each([[() => []], [() => Promise.reject(new Error('away'))]])(
    'answers 503 without an instance',
    async (resolve) => {
      expect((await (await balanced(resolve)).send()).status).toBe(503);
    },
  );
});

it('calls nothing for no://op', async () => {
  expect(await (await startProxy([{ id: 'r', uri: 'no://op' }])).send()).toMatchObject({ status: 200, text: '' });
});

it('answers 503 without a table, and for a route that never was valid', async () => {
  let table = undefined;
  const proxy = await startProxy([], { table: () => table });
  expect((await proxy.send()).status).toBe(503);
  table = compileTable([
    { id: 'bad', uri: '?', predicates: ['Path=/bad'] },
    { id: 'all', uri: 'no://op' },
  ]);
  expect([(await proxy.send('/bad')).status, (await proxy.send('/other')).status]).toEqual([503, 200]);
});

it('lets open requests finish when it closes, and takes no new ones', async () => {
  const upstream = await startUpstream('a', () => {});
  const proxy = await startProxy([to(upstream)]);
  const pending = proxy.send('/', { headers: { connection: 'keep-alive' } });
  const [, response] = await once(upstream.server, 'request');
  const closed = proxy.server.close(600_000);
  await expect(proxy.send()).rejects.toThrow('ECONNREFUSED');
  response.end('done');
  expect(await pending).toMatchObject({ text: 'done', headers: { connection: 'close' } });
  await closed;
  await eventually(async () => expect(await openConnections(upstream.server)).toBe(0));
});

it('ends what is still open when the time to drain is over', async () => {
  const upstream = await startUpstream('a', () => {});
  const proxy = await startProxy([to(upstream)]);
  const failed = expect(proxy.send()).rejects.toThrow();
  await once(upstream.server, 'request');
  await Promise.all([proxy.server.close(20), failed]);
  await eventually(async () => expect(await openConnections(upstream.server)).toBe(0));
});
