import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join, resolve } from 'node:path';
import { eventually } from '../support/eventually.js';
import { route, startGateway } from '../support/gateway.js';
import { request, startUpstream } from '../support/http.js';
import { startInstance } from '../support/instance.js';
import { freePort, listen } from '../support/ports.js';
import { launch } from '../support/process.js';
import { startRedis, type TestRedis } from '../support/redis.js';
import { tempDir } from '../support/scope.js';

let redis: TestRedis;
beforeAll(async () => void (redis = await startRedis()));
beforeEach(() => redis.client.flushall());

const run = (name: string, env = {}, ...args: string[]) =>
  launch(process.execPath, [resolve(`dist/examples/${name}.js`), ...args], {
    env: { REDIS_URL: redis.url, ...env },
    cwd: tempDir(),
  });

async function serve(name: string, env = {}) {
  const port = await freePort();
  const program = run(name, { PORT: port, ...env });
  await eventually(() => expect(program.output).toContain('Ready'), 40_000);
  const headers = { 'content-type': 'application/json' };
  const call = (method: string, path: string, body?) =>
    request(port, { method, path, headers, body: JSON.stringify(body) });
  return Object.assign(program, { call });
}

test("route-watcher hears the gateway's changes, and does not spoil its reports", async () => {
  const [watcher, gateway] = await Promise.all([serve('route-watcher'), startGateway('g1', redis.url)]);
  await gateway.ready();
  const { status, json } = await gateway.admin('PUT', '/routes/a', route('a', await startUpstream('blue')));
  await eventually(() => expect(watcher.output).toMatch(/Routes refreshed by \S+:g1/));
  expect([status, json]).toMatchObject([200, { converged: true }]);

  await watcher.end('SIGTERM');
  expect(await redis.client.hlen('{broadcast}:fleet:members')).toBe(1);
});

test('cache-invalidation clears one entry on every instance', async () => {
  const [a, b] = await Promise.all([serve('cache-invalidation'), serve('cache-invalidation')]);
  const loadedAt = async (sku: string) => (await b.call('GET', `/prices/${sku}`)).json.loadedAt;
  const [apple, pear] = [await loadedAt('apple'), await loadedAt('pear')];
  const { json } = await a.call('DELETE', '/prices/apple');

  expect(json).toMatchObject({ converged: true, instances: [{ status: 'applied' }, { status: 'applied' }] });
  expect(await loadedAt('apple')).toBeGreaterThan(apple);
  expect(await loadedAt('pear')).toBe(pear);
});

test('feature-flags switches every instance', async () => {
  await redis.client.set('flags', '{"beta":false}');
  const [a, b] = await Promise.all([serve('feature-flags'), serve('feature-flags')]);
  expect((await b.call('GET', '/')).text).toBe('old checkout');
  expect((await a.call('PUT', '/beta/true')).json.converged).toBe(true);
  expect((await b.call('GET', '/')).text).toBe('new checkout');
});

test('pool-and-schedule moves every instance, and stays put on a bad expression or a dead origin', async () => {
  const [blue, green] = [await startUpstream('blue'), await startUpstream('green')].map(({ url }) => url);
  const hangsUp = `http://127.0.0.1:${await listen(createServer((socket) => socket.destroy()))}`;
  await redis.client.set('sync', JSON.stringify({ origin: blue, connections: 1, cron: '0 3 1 1 *' }));
  const [a, b] = await Promise.all([1, 2].map(() => serve('pool-and-schedule', { SUPPLIER_URL: blue })));
  const next = { origin: green, connections: 2, cron: '* * * * * *' };
  expect((await a.call('PUT', '/sync', next)).json.converged).toBe(true);

  const refused = await a.call('PUT', '/sync', { ...next, cron: 'often' });
  expect([refused.status, refused.json.message]).toEqual([422, expect.stringContaining('Not a cron expression')]);
  const dead = await a.call('PUT', '/sync', { ...next, origin: hangsUp });
  expect([dead.status, dead.json.message]).toEqual([422, expect.stringContaining('could not be applied')]);
  for (const program of [a, b]) {
    const { length } = program.output;
    await eventually(() => expect(program.output.slice(length)).toMatch(/Prices: .*green/));
  }
});

test('openfeature gives a share of the users a flag, on every instance', async () => {
  await redis.client.set('features', '{"flags":{}}');
  const [a, b] = await Promise.all([serve('openfeature'), serve('openfeature')]);
  const users = Array.from({ length: 20 }, (_, n) => `user-${n}`);
  const checkouts = ({ call }) =>
    Promise.all(users.map(async (user) => (await call('GET', `/checkout?user=${user}`)).text));
  expect(new Set(await checkouts(b))).toEqual(new Set(['old']));

  expect((await a.call('PUT', '/checkout/50')).json.converged).toBe(true);
  expect(new Set(await checkouts(b))).toEqual(new Set(['old', 'new']));
  expect(await checkouts(a)).toEqual(await checkouts(b));
});

test('rest-channels subscribes, publishes and unsubscribes', async () => {
  const app = await serve('rest-channels');
  await app.call('PUT', '/channels/news');
  expect((await app.call('GET', '/channels')).json).toContain('news');
  expect((await app.call('POST', '/channels/news', { text: 'hello' })).json).toEqual({ receivers: 1 });
  await eventually(() => expect(app.output).toContain('{"channel":"news","text":"hello"}'));
  await app.call('DELETE', '/channels/news');
  expect((await app.call('POST', '/channels/news', { text: 'anyone?' })).json).toEqual({ receivers: 0 });
});

test('archive-history goes on where it stopped, and notes what it missed', async () => {
  const { publisher } = await startInstance(redis.url, 'a', { retention: { messages: 150 } });
  const file = join(tempDir(), 'log.jsonl');
  const range = (from: number, length: number) => Array.from({ length }, (_, n) => from + n);
  for (const numbers of [range(0, 120), range(120, 160)]) {
    await Promise.all(numbers.map((n) => publisher.publish('count', { n })));
    expect(await run('archive-history', {}, file).ended).toMatchObject({ code: 0 });
  }
  const lines = readFileSync(file, 'utf8').trim().split('\n');
  const archived = lines.map((line) => JSON.parse(line)).map(({ gap, payload }) => gap ?? payload.n);
  expect(archived).toEqual([...range(0, 120), { cause: 'trimmed', missed: 10 }, ...range(130, 150)]);
});

test('log-level logs more where an override says so, and only until that ends', async () => {
  const [eu, us] = await Promise.all(['eu', 'us'].map((REGION) => serve('log-level', { REGION })));
  const log = await (await startInstance(redis.url, 'cli', { app: 'ops' })).store.operate('log');
  const answers = () => Promise.all([eu, us].map(async ({ call }) => (await call('GET', '/')).text));

  await log.override({ level: 'debug' }, { to: 'orders:*', where: { region: 'eu' }, forMs: 600_000 });
  expect(await answers()).toEqual(['logged', 'not logged']);
  await eventually(() => expect(eu.output).toContain('Listing the orders'));
  await log.override({ level: 'debug' }, { to: 'orders:*', where: { region: 'eu' }, forMs: 200 });
  await eventually(async () => expect(await answers()).toEqual(['not logged', 'not logged']));
  expect(us.output).not.toContain('Listing the orders');
});
