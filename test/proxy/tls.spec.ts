import { execFileSync } from 'node:child_process';
import { constants, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import https from 'node:https';
import { join } from 'node:path';
import { WebSocket, WebSocketServer } from 'ws';
import { eventually } from '../support/eventually.js';
import { request } from '../support/http.js';
import { listen } from '../support/ports.js';
import { launch } from '../support/process.js';
import { tempDir } from '../support/scope.js';
import { startProxy } from './gateway.js';

// Node reads NODE_EXTRA_CA_CERTS only as it starts.
const SERVE = `
  import { ProxyServer } from './dist/src/proxy/index.js';
  import { compileTable } from './dist/src/routing/index.js';
  const table = compileTable(JSON.parse(process.env.ROUTES));
  const instances = [{ origin: process.env.INSTANCE, weight: 1 }];
  const server = new ProxyServer({ table: () => table, services: { resolve: () => instances }, trustedProxies: [] });
  await server.listen(0, '127.0.0.1');
  console.log('port', server.port);
`;

const LARGE = randomBytes(4 * 1024 * 1024).toString('hex');

let upstreamPort, port;
beforeAll(async () => {
  const [key, cert] = ['key.pem', 'cert.pem'].map((name) => join(tempDir(), name));
  const options = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost';
  execFileSync('openssl', [...options.split(' '), '-keyout', key, '-out', cert], { stdio: 'pipe' });
  const server = https.createServer(
    { key: readFileSync(key), cert: readFileSync(cert) },
    ({ headers, socket, url }, response) => {
      if (url === '/resumed') response.setHeader('Connection', 'close').end(String(socket.isSessionReused()));
      else if (url === '/large') response.end(LARGE);
      else response.end(`${headers.host} ${socket.servername}`);
    },
  );
  new WebSocketServer({ server }).on('connection', (socket) => socket.send('hello'));
  upstreamPort = await listen(server);

  // Without tickets, a TLS 1.2 server is asked for each session by its id.
  const byId = { maxVersion: 'TLSv1.2', secureOptions: constants.SSL_OP_NO_TICKET } as const;
  const given = new Set();
  const forgetful = https
    .createServer({ key: readFileSync(key), cert: readFileSync(cert), ...byId }, (_, response) =>
      response.setHeader('Connection', 'close').end(),
    )
    .on('newSession', (id, _session, done) => (given.add(id.toString('hex')), done()))
    .on('resumeSession', (id, done) => done(given.has(id.toString('hex')) ? new Error('It is lost.') : null, null));

  const uris = {
    named: 'https://localhost:PORT',
    misnamed: 'https://127.0.0.1:PORT',
    resumed: 'https://localhost:PORT',
    large: 'https://localhost:PORT',
    forgetful: `https://localhost:${await listen(forgetful)}`,
    ws: 'wss://localhost:PORT',
    lb: 'lb:https://a',
  };
  const routes = Object.entries(uris).map(([id, uri]) => ({
    id,
    uri: uri.replace('PORT', upstreamPort),
    predicates: [`Path=/${id}`],
    filters: ['PreserveHostHeader'],
  }));
  const env = {
    NODE_EXTRA_CA_CERTS: cert,
    ROUTES: JSON.stringify(routes),
    INSTANCE: `http://localhost:${upstreamPort}`,
  };
  const child = launch(process.execPath, ['--input-type=module', '--eval', SERVE], { env });
  await eventually(() => expect(child.output).toMatch(/port \d+/));
  port = Number(/port (\d+)/.exec(child.output)[1]);
});

it('refuses a certificate that no trusted authority signed', async () => {
  const proxy = await startProxy([{ id: 'r', uri: `https://localhost:${upstreamPort}` }]);
  expect((await proxy.send()).status).toBe(502);
  await eventually(() => expect(proxy.finished[0].error).toContain('self-signed'));
});

it.each(['/named', '/lb'])('verifies the upstream of %s by its own name, whatever Host it is sent', async (path) => {
  expect((await request(port, { path, headers: { host: 'shop.test' } })).text).toBe('shop.test localhost');
});

it('does not let a client’s Host vouch for a certificate', async () => {
  expect((await request(port, { path: '/misnamed', headers: { host: 'localhost' } })).status).toBe(502);
});

it('resumes a TLS session on a new connection', async () => {
  await request(port, { path: '/resumed' });
  expect((await request(port, { path: '/resumed' })).text).toBe('true');
});

it('does not offer a TLS session again on which the upstream hung up', async () => {
  const status = async () => (await request(port, { path: '/forgetful' })).status;
  expect([await status(), await status(), await status()]).toEqual([200, 502, 200]);
});

it('keeps large responses apart that are read at the same time', async () => {
  const responses = await Promise.all([1, 2, 3, 4].map(() => request(port, { path: '/large' })));
  expect(responses.map(({ text }) => text === LARGE)).toEqual([true, true, true, true]);
});

it('relays wss://', async () => {
  const [greeting] = await once(new WebSocket(`ws://127.0.0.1:${port}/ws`), 'message');
  expect(String(greeting)).toBe('hello');
});
