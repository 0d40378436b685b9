import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../support/eventually.js';
import { startUpstream } from '../support/http.js';
import { connect, openConnections, rawUpstream, startProxy, to } from './gateway.js';

const isUnused = ({ server }) => eventually(async () => expect(await openConnections(server)).toBe(0));

it.each([
  [{ connectMs: 100 }, {}],
  [{ connectMs: 600_000 }, { 'connect-timeout': '100' }],
])('answers 504 when a connection is not made in time: %j %j', async (timeouts, metadata) => {
  // A TLS handshake that gets no answer is a connection that is never made.
  const mute = await rawUpstream(() => {});
  const proxy = await startProxy([{ id: 'r', uri: mute.url.replace('http', 'https'), metadata }], { timeouts });
  expect((await proxy.send()).status).toBe(504);
  await isUnused(mute);
});

it.each([
  [{ responseMs: 100 }, {}],
  [{ responseMs: 600_000 }, { 'response-timeout': 100 }],
])('answers 504 when the response does not begin in time: %j %j', async (timeouts, metadata) => {
  const mute = await rawUpstream(() => {});
  const proxy = await startProxy([to(mute, { metadata })], { timeouts });
  expect((await proxy.send()).status).toBe(504);
  expect((await proxy.send('/', { method: 'POST', body: 'a' })).status).toBe(504);
  await isUnused(mute);
});

it('waits without limit if the route says so', async () => {
  const slow = await startUpstream('a', (_, response) => setTimeout(() => response.end('late'), 100));
  const proxy = await startProxy([to(slow, { metadata: { 'response-timeout': -1 } })], { timeouts: { responseMs: 1 } });
  expect((await proxy.send()).text).toBe('late');
});

it('counts neither a slow upload nor a slow response body against the response timeout', async () => {
  const upstream = await startUpstream('a', (incoming, response) => {
    incoming.resume().on('end', () => {
      response.write('first');
      setTimeout(() => response.end('last'), 700);
    });
  });
  const proxy = await startProxy([to(upstream)], { timeouts: { responseMs: 500 } });
  const client = await connect(proxy.port, 'PUT / HTTP/1.0\r\nContent-Length: 2\r\n\r\na');
  await sleep(700);
  client.socket.write('b');
  await client.closed;
  expect(client.received).toMatch(/^HTTP\/1.1 200.*firstlast$/s);
});

it.each([
  ['headers', 'GET / HTTP/1.1\r\nHost'],
  ['body', 'PUT / HTTP/1.1\r\nHost: a\r\nContent-Length: 2\r\n\r\na'],
])('answers 408 to a client that stops in its %s', async (_, sent) => {
  const upstream = await startUpstream('a');
  const client = await connect((await startProxy([to(upstream)], { timeouts: { clientMs: 200 } })).port, sent);
  await client.closed;
  expect(client.received).toMatch(/^HTTP\/1.1 408/);
  await isUnused(upstream);
});

it.each([
  ['never sends a request', ''],
  ['never finishes a body that was refused', 'PUT / HTTP/1.1\r\nHost: a\r\nContent-Length: 2\r\n\r\na'],
])(
  'drops a client that %s',
  async (_, sent) => {
    const client = await connect((await startProxy([], { timeouts: { clientMs: 200 } })).port, sent);
    await client.closed;
    expect(client.received).toMatch(sent ? /^HTTP\/1.1 404/ : /^$|^HTTP\/1.1 408/);
  },
  10_000,
);

it('drops a client that stops reading', async () => {
  const upstream = await startUpstream('a', (_, response) => response.end(Buffer.alloc(64 << 20)));
  const proxy = await startProxy([to(upstream)], { timeouts: { clientMs: 200 } });
  (await connect(proxy.port, 'GET / HTTP/1.1\r\nHost: a\r\n\r\n')).socket.pause();
  await eventually(() => expect(proxy.finished).toMatchObject([{ error: expect.stringContaining('read nothing') }]));
  await isUnused(upstream);
});
