import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { Agent, get } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { WebSocket, WebSocketServer } from 'ws';
import { eventually } from '../support/eventually.js';
import { startUpstream } from '../support/http.js';
import { freePort } from '../support/ports.js';
import { count, flood, FLOOD_BYTES } from './flood.js';
import { connect, openConnections, rawUpstream, startProxy, to } from './gateway.js';

const HANDSHAKE = 'GET / HTTP/1.1\r\nHost: a\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n';
const ACCEPTED = 'HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n';

async function echoServer() {
  const upstream = await startUpstream('ws');
  const sockets = new WebSocketServer({ server: upstream.server, perMessageDeflate: true });
  sockets.on('connection', (socket, { url, headers }) => {
    socket.send(`${url} ${headers['x-a']}`);
    socket.on('message', (data) => socket.send(data));
  });
  return { ...upstream, sockets };
}

async function open({ port }, path = '/') {
  const socket = new WebSocket(`ws://127.0.0.1:${port}${path}`, ['chat']);
  const [greeting] = await once(socket, 'message');
  return Object.assign(socket, { greeting: String(greeting) });
}

async function echoes(socket) {
  const message = randomBytes(200_000);
  socket.send(message);
  return message.equals((await once(socket, 'message'))[0]);
}

const isUnused = ({ server }) => eventually(async () => expect(await openConnections(server)).toBe(0));

it.each(['ws://HOST', 'http://HOST', 'lb:ws://chat', 'lb://chat'])('relays a WebSocket over %s', async (uri) => {
  const upstream = await echoServer();
  const instances = [{ origin: upstream.url, weight: 1 }];
  const filters = ['StripPrefix', 'AddRequestHeader=X-A,1', 'Retry'];
  const proxy = await startProxy([{ id: 'r', uri: uri.replace('HOST', `127.0.0.1:${upstream.port}`), filters }], {
    services: { resolve: () => instances },
  });
  const socket = await open(proxy, '/ws/room?k');
  expect([socket.greeting, socket.protocol, await echoes(socket)]).toEqual(['/room?k 1', 'chat', true]);
  socket.close(4001, 'bye');
  expect((await once(socket, 'close')).map(String)).toEqual(['4001', 'bye']);
  await isUnused(upstream);
  expect(proxy.finished).toMatchObject([{ status: 101, error: undefined }]);
});

it('is disturbed neither by a reload nor by silence', async () => {
  const proxy = await startProxy([to(await echoServer())], { timeouts: { clientMs: 300, responseMs: 1000 } });
  const socket = await open(proxy);
  proxy.load([]);
  await new Promise((done) => setTimeout(done, 1100));
  expect(await echoes(socket)).toBe(true);
});

it('passes on bytes that came along with either half of the handshake', async () => {
  const upstream = await rawUpstream((socket, received) =>
    socket.write(received.startsWith('GET') ? `${ACCEPTED}hello ` : received),
  );
  const client = await connect((await startProxy([to(upstream)])).port, `${HANDSHAKE}early`);
  await eventually(() => expect(client.received).toMatch(/^HTTP\/1.1 101.*hello early$/s));
});

it('reads from the upstream no faster than the client does', async () => {
  let flow;
  const upstream = await rawUpstream((socket) => {
    socket.write(ACCEPTED);
    flow = flood(socket);
  });
  const { port } = await startProxy([to(upstream)]);
  const headers = { connection: 'upgrade', upgrade: 'websocket' };
  const [, socket, first] = await once(get({ port, host: '127.0.0.1', headers, agent: false }), 'upgrade');
  expect(await flow.stalled()).toBeLessThan(FLOOD_BYTES / 2);
  expect(first.length + (await count(socket))).toBe(FLOOD_BYTES);
});

it('relays the upstream’s refusal whole', async () => {
  const body = 'no'.repeat(200_000);
  const upstream = await startUpstream('a', (_, response) =>
    response.writeHead(401, { 'www-authenticate': 'Bearer' }).end(body),
  );
  const socket = new WebSocket(`ws://127.0.0.1:${(await startProxy([to(upstream)])).port}`);
  const [, response] = await once(socket, 'unexpected-response');
  expect([response.statusCode, response.headers['www-authenticate']]).toEqual([401, 'Bearer']);
  expect(String(await buffer(response))).toBe(body);
});

it('refuses like any other request, and then closes', async () => {
  const proxy = await startProxy([{ id: 'r', uri: `ws://127.0.0.1:${await freePort()}`, predicates: ['Path=/'] }]);
  for (const [path, status] of [
    ['/', 502],
    ['/other', 404],
  ]) {
    const client = await connect(proxy.port, HANDSHAKE.replace('/', path));
    await client.closed;
    expect(client.received).toContain(`HTTP/1.1 ${status}`);
  }
  await eventually(() => expect(proxy.finished.map(({ status }) => status)).toEqual([502, 404]));
});

it.each(['end', 'resetAndDestroy'])(
  'lets go of the upstream on a client’s %s, before or after the handshake',
  async (leave) => {
    for (const answer of ['', ACCEPTED]) {
      let asked = false;
      const upstream = await rawUpstream((socket) => (asked = socket.write(answer)));
      const client = await connect((await startProxy([to(upstream)])).port, HANDSHAKE);
      await eventually(() => expect([asked, client.received]).toEqual([true, answer]));
      client.socket[leave]();
      await client.closed;
      await isUnused(upstream);
    }
  },
);

it('hangs up on a handshake that is pipelined behind an unanswered request', async () => {
  const upstream = await rawUpstream((socket, received) => received.includes('websocket') && socket.write(ACCEPTED));
  const client = await connect(
    (await startProxy([to(upstream)])).port,
    `GET / HTTP/1.1\r\nHost: a\r\n\r\n${HANDSHAKE}`,
  );
  await client.closed;
  expect(client.received).toBe('');
});

it('closes the client’s socket when the upstream dies', async () => {
  const upstream = await echoServer();
  const socket = await open(await startProxy([to(upstream)]));
  for (const peer of upstream.sockets.clients) peer.terminate();
  expect((await once(socket, 'close'))[0]).toBe(1006);
});

it('ends WebSockets when the time to drain is over', async () => {
  const upstream = await echoServer();
  const proxy = await startProxy([to(upstream)]);
  const socket = await open(proxy);
  await Promise.all([proxy.server.close(50), once(socket, 'close')]);
  await isUnused(upstream);
});

it('serves a request that offers another upgrade as plain HTTP, body and all', async () => {
  const proxy = await startProxy([to(await startUpstream('a'))]);
  const headers = { connection: 'Upgrade, HTTP2-Settings', upgrade: 'h2c', 'http2-settings': 'AAMAAABk' };
  const agent = new Agent({ keepAlive: true });
  for (const body of ['', 'short', 'long'.repeat(100_000), 'on the same connection']) {
    const { json } = await proxy.send('/', { method: 'POST', headers, body, agent });
    expect([json.body === body, json.headers.upgrade, json.headers['http2-settings']]).toEqual([
      true,
      undefined,
      undefined,
    ]);
  }
});
