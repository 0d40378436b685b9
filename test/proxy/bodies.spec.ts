import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { eventually } from '../support/eventually.js';
import { startUpstream } from '../support/http.js';
import { count, flood, FLOOD_BYTES } from './flood.js';
import { connect, openConnections, rawUpstream, startProxy, to } from './gateway.js';

const GET = 'GET / HTTP/1.1\r\nHost: a\r\n\r\n';
const mirror = () => startUpstream('mirror', (incoming, response) => incoming.pipe(response));

// A route with Retry holds each response back until its filter has seen it, which is another way through the proxy.
describe.each([[[]], [['Retry']]])('with the filters %j', (filters) => {
  const proxyTo = (upstream, options = {}) => startProxy([to(upstream, { filters })], options);

  it.each(['POST', 'GET', 'DELETE', 'OPTIONS', 'PROPFIND'])('passes the body of a %s byte for byte', async (method) => {
    const proxy = await proxyTo(await mirror());
    const body = randomBytes(300_000);
    for (const framing of [{ 'content-length': body.length }, { 'transfer-encoding': 'chunked' }]) {
      const { bytes } = await proxy.send('/', {
        method,
        body,
        headers: { 'content-type': 'application/json', ...framing },
      });
      expect(bytes.equals(body)).toBe(true);
    }
  });

  it('passes every byte value in a small body', async () => {
    const body = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
    const upstream = await startUpstream('a', (_, response) => response.end(body));
    expect((await (await proxyTo(upstream)).send()).bytes.equals(body)).toBe(true);
  });

  it('leaves a compressed body compressed', async () => {
    const zipped = gzipSync('text');
    const upstream = await startUpstream('a', (_, response) =>
      response.setHeader('content-encoding', 'gzip').end(zipped),
    );
    expect((await (await proxyTo(upstream)).send()).bytes.equals(zipped)).toBe(true);
  });

  it.each([
    ['HEAD', '200 OK\r\nContent-Length: 5\r\n\r\n', 200, '5', ''],
    ['GET', '304 Not Modified\r\nContent-Length: 5\r\n\r\n', 304, '5', ''],
    ['GET', '204 No Content\r\n\r\n', 204, undefined, ''],
    ['GET', '200 OK\r\nConnection: close\r\n\r\nuntil close', 200, undefined, 'until close'],
    ['GET', '103 Early Hints\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok', 200, '2', 'ok'],
  ])('relays the answer to a %s: %j', async (method, answer, status, length, text) => {
    const response = await (
      await proxyTo(await rawUpstream((socket) => socket.end(`HTTP/1.1 ${answer}`)))
    ).send('/', { method });
    expect([response.status, response.headers['content-length'], response.text]).toEqual([status, length, text]);
  });

  it('sends the headers of an event stream at once, and each event as it comes', async () => {
    let stream;
    const upstream = await startUpstream('a', (_, response) => {
      (stream = response).setHeader('content-type', 'text/event-stream').flushHeaders();
    });
    const client = await connect((await proxyTo(upstream)).port, GET);
    await eventually(() => expect(client.received).toContain('text/event-stream'));
    stream.write('data: 1\n\n');
    await eventually(() => expect(client.received).toContain('data: 1'));
    client.socket.destroy();
    await once(stream, 'close');
  });

  it.each(['Content-Length: 10\r\n\r\nhalf', 'Transfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n'])(
    'makes a body that breaks off an error for the client: %j',
    async (rest) => {
      const proxy = await proxyTo(await rawUpstream((socket) => socket.end(`HTTP/1.1 200 OK\r\n${rest}`)));
      await expect(proxy.send()).rejects.toThrow();
      await eventually(() => expect(proxy.finished).toMatchObject([{ error: expect.any(String) }]));
    },
  );

  it('reads from the upstream no faster than the client does', async () => {
    let flow;
    const upstream = await startUpstream('a', (_, response) => (flow = flood(response)));
    const [response] = await once(
      http.get({ port: (await proxyTo(upstream)).port, host: '127.0.0.1', agent: false }),
      'response',
    );
    expect(await flow.stalled()).toBeLessThan(FLOOD_BYTES / 2);
    expect(await count(response)).toBe(FLOOD_BYTES);
  });
});

it('reads from the client no faster than the upstream does', async () => {
  const upstream = await startUpstream('a', () => {});
  const { port } = await startProxy([to(upstream)]);
  const upload = http.request({ port, host: '127.0.0.1', method: 'PUT', agent: false });
  const flow = flood(upload);
  const [incoming, response] = await once(upstream.server, 'request');
  expect(await flow.stalled()).toBeLessThan(FLOOD_BYTES / 2);
  response.end(String(await count(incoming)));
  expect(String(await buffer((await once(upload, 'response'))[0]))).toBe(String(FLOOD_BYTES));
});

it('asks for an expected body only if the request is going through', async () => {
  const proxy = await startProxy([to(await mirror(), { filters: ['RequestSize=5'] })]);
  const announce = (length) =>
    connect(proxy.port, `PUT / HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\nContent-Length: ${length}\r\n\r\n`);
  const accepted = await announce(5);
  await eventually(() => expect(accepted.received).toBe('HTTP/1.1 100 Continue\r\n\r\n'));
  accepted.socket.write('hello');
  await eventually(() => expect(accepted.received).toMatch(/200 OK.*hello/s));
  const refused = await announce(6);
  await refused.closed;
  expect(refused.received).toMatch(/^HTTP\/1.1 413/);
});

describe('a body that comes along with its headers', () => {
  const chunked = (path) => `PUT ${path} HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n`;
  const SIX_BYTES = '3\r\none\r\n3\r\ntwo\r\n0\r\n\r\n';

  it.each([
    [SIX_BYTES, '6', 'onetwo'],
    ['0\r\n\r\n', '0', ''],
  ])('is sent whole, with its length: %j', async (sent, length, body) => {
    const received = [];
    const upstream = await startUpstream('a', async (incoming) =>
      received.push([incoming.headers['content-length'], String(await buffer(incoming))]),
    );
    await connect((await startProxy([to(upstream)])).port, chunked('/') + sent);
    await eventually(() => expect(received).toEqual([[length, body]]));
  });

  it('is refused before any call if it is too long', async () => {
    const upstream = await mirror();
    const proxy = await startProxy([to(upstream, { filters: ['RequestSize=5'] })]);
    const client = await connect(proxy.port, chunked('/') + SIX_BYTES);
    await eventually(() => expect(client.received).toMatch(/^HTTP\/1.1 413/));
    expect(await openConnections(upstream.server)).toBe(0);
  });

  it("is held to the limit of a fallback's route", async () => {
    const broken = await rawUpstream((socket) => socket.destroy());
    const breaker = { name: 'CircuitBreaker', args: { fallbackUri: 'forward:/small' } };
    const proxy = await startProxy([
      to(broken, { id: 'main', predicates: ['Path=/main'], filters: [breaker] }),
      to(await mirror(), { predicates: ['Path=/small'], filters: ['RequestSize=5'] }),
    ]);
    const client = await connect(proxy.port, chunked('/main') + SIX_BYTES);
    await eventually(() => expect(client.received).toMatch(/^HTTP\/1.1 413/));
  });
});

it('copes with an upstream that says 100 Continue unasked', async () => {
  const upstream = await startUpstream('a', (incoming, response) => {
    response.writeContinue();
    incoming.pipe(response);
  });
  const proxy = await startProxy([to(upstream)]);
  for (const body of ['one', 'HTTP/1.1 100 Continue\r\n\r\n']) {
    expect(await proxy.send('/', { method: 'POST', body })).toMatchObject({ status: 200, text: body });
  }
});

it('relays an answer that comes before the whole body, and keeps the connection usable', async () => {
  const upstream = await startUpstream('a', (_, response) => response.writeHead(401).end());
  const proxy = await startProxy([to(upstream)]);
  const client = await connect(proxy.port, 'PUT / HTTP/1.1\r\nHost: a\r\nContent-Length: 4\r\n\r\nab');
  await eventually(() => expect(client.received).toMatch(/^HTTP\/1.1 401/));
  client.socket.write(`cd${GET}`);
  await eventually(() => expect(client.received.match(/HTTP\/1.1 401/g)).toHaveLength(2));
});

it('passes on response trailers', async () => {
  const answer = 'HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\nX-Sum: 1\r\n\r\n';
  const client = await connect((await startProxy([to(await rawUpstream((socket) => socket.end(answer)))])).port, GET);
  await eventually(() => expect(client.received).toContain('0\r\nX-Sum: 1\r\n\r\n'));
});

it('passes on what came before a fault in the same packet, and does not end it', async () => {
  const upstream = await rawUpstream((socket) =>
    socket.write('HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\ngood\r\nno chunk'),
  );
  const client = await connect((await startProxy([to(upstream)])).port, 'GET / HTTP/1.1\r\nHost: a\r\n\r\n');
  await client.closed;
  expect(client.received).toMatch(/^HTTP\/1.1 200 OK.*\r\n4\r\ngood\r\n$/s);
});

it('resets an HTTP/1.0 client whose body breaks off, as a close would mean success', async () => {
  let stream;
  const upstream = await startUpstream('a', (_, response) => (stream = response).write('half'));
  const client = await connect((await startProxy([to(upstream)])).port, 'GET / HTTP/1.0\r\n\r\n');
  await eventually(() => expect(client.received).toContain('half'));
  stream.destroy();
  expect(await client.closed).toBe(true);
});

it.each([
  ['waiting for the answer', GET],
  ['sending its body', 'PUT / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n'],
  ['waiting for pipelined requests', GET + GET + GET],
])('cancels the upstream when a client leaves while %s', async (_, sent) => {
  const upstream = await startUpstream('a', () => {});
  const proxy = await startProxy([to(upstream)]);
  const arrived = once(upstream.server, 'request');
  const client = await connect(proxy.port, sent);
  const [incoming] = await arrived;
  client.socket.destroy();
  await eventually(async () => expect(await openConnections(upstream.server)).toBe(0));
  expect(incoming.complete).toBe(sent.startsWith('GET'));
  expect(proxy.finished).toMatchObject([{ status: 499 }]);
});

it('answers pipelined requests in order', async () => {
  const proxy = await startProxy([to(await mirror())]);
  const put = (body) => `PUT / HTTP/1.1\r\nHost: a\r\nContent-Length: 3\r\n\r\n${body}`;
  const client = await connect(proxy.port, put('one') + put('two') + put('six'));
  await eventually(() => expect(client.received).toMatch(/one.*two.*six/s));
});
