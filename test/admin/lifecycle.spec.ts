import { once } from 'node:events';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually } from '../support/eventually.js';
import { launchGateway, route, startFleet, startGateway } from '../support/gateway.js';
import { startUpstream } from '../support/http.js';
import { freePort } from '../support/ports.js';
import { tempDir } from '../support/scope.js';

let fleet: Awaited<ReturnType<typeof startFleet>>;

beforeAll(async () => (fleet = await startFleet(1)));

test('without ADMIN_TOKEN, one is made on the first start, kept private, used again and never logged', async () => {
  const env = { ADMIN_TOKEN: '', DATA_DIR: join(tempDir(), 'data'), LOG_LEVEL: 'debug' };
  const path = join(env.DATA_DIR, 'admin-token');
  let token: string;
  for (const id of ['first', 'second']) {
    const gateway = await startGateway(id, fleet.redis.url, env);
    token ??= readFileSync(path, 'utf8').trim();
    expect((await gateway.admin('GET', '/routes')).status).toBe(401);
    expect((await gateway.admin('GET', '/routes', undefined, { authorization: `Bearer ${token}` })).status).toBe(200);
    await gateway.end('SIGTERM');
    expect(gateway.output).toContain('Listening');
    expect(gateway.output).not.toContain(token);
  }
  expect(token).toMatch(/^[0-9a-f]{48}$/);
  expect(statSync(path).mode & 0o777).toBe(0o600);
  expect(readFileSync(join(env.DATA_DIR, '.gitignore'), 'utf8')).toBe('*\n');
});

test('every mistake in the settings is named at once, without the secrets in them', async () => {
  const env = {
    PORT: 'http',
    REDIS_URL: 'mysql://:hunter2@localhost',
    TRUSTED_PROXIES: '10/8/8',
    ADMIN_HOST: '0.0.0.0',
  };
  const gateway = launchGateway(['serve'], env);
  expect((await gateway.ended).code).toBe(1);
  const named = gateway.output.match(/(?<=^ {2})\w+(?=:)/gm);
  expect(named.sort()).toEqual(['ADMIN_TOKEN', 'PORT', 'REDIS_URL', 'TRUSTED_PROXIES']);
  expect(gateway.output).not.toContain('hunter2');
});

test.each([
  [{ HEARTBEAT_MS: 10_000 }, 'PRESENCE_MS must be at least twice HEARTBEAT_MS'],
  [{ ADMIN_TOKEN: 'x' }, 'ADMIN_TOKEN: must have at least 16 characters'],
  [{ DATA_DIR: '/dev/null/data' }, 'Set DATA_DIR to a folder that can be written'],
])('a start with %j fails, and names the setting', async (env, remedy) => {
  const gateway = launchGateway(['serve'], { REDIS_URL: fleet.redis.url, ...env });
  expect((await gateway.ended).code).toBe(1);
  expect(gateway.output).toContain(remedy);
  expect(gateway.output).not.toContain('timing.');
});

test.each([
  ['UTF-16', Buffer.from('\ufeffPORT=http\r\n', 'utf16le'), '.env is not UTF-8'],
  ['UTF-16 without a BOM', Buffer.from('PORT=http\r\n', 'utf16le'), '.env is not UTF-8'],
  ['UTF-8 with a BOM', Buffer.from('\ufeffPORT=http\r\n'), 'PORT: must be a whole number'],
])('a .env in %s is not passed over', async (_, bytes, cause) => {
  const cwd = tempDir();
  writeFileSync(join(cwd, '.env'), bytes);
  const gateway = launchGateway(['serve'], { REDIS_URL: fleet.redis.url, HOST: '127.0.0.1' }, cwd);
  expect((await gateway.ended).code).toBe(1);
  expect(gateway.output).toContain(cause);
});

test.each(['PORT', 'ADMIN_PORT'])('a %s that is in use is named', async (setting) => {
  const ports = { PORT: await freePort(), ADMIN_PORT: await freePort(), [setting]: fleet.blue.port };
  const gateway = launchGateway(['serve'], { HOST: '127.0.0.1', REDIS_URL: fleet.redis.url, ...ports });
  expect((await gateway.ended).code).toBe(1);
  expect(gateway.output).toMatch(new RegExp(`Port ${fleet.blue.port} is in use.* set ${setting} `));
});

test('on SIGTERM it fails readiness, finishes its requests, leaves the fleet and exits with 0', async () => {
  const [stayer] = fleet.gateways;
  const members = async () => (await stayer.admin('GET', '/instances')).json.instances.map(({ id }) => id);
  const slow = await startUpstream('slow', () => {});
  await stayer.admin('PUT', '/routes', [route('slow', slow)]);
  const leaver = await startGateway('leaver', fleet.redis.url);
  await leaver.ready();
  const answer = leaver.get('/slow/x');
  const [, response] = await once(slow.server, 'request');

  leaver.child.kill('SIGTERM');
  await eventually(async () => expect((await leaver.admin('GET', '/health/ready')).status).toBe(503));
  expect((await leaver.admin('GET', '/health/live')).status).toBe(200);
  expect(await members()).toEqual(['g1', 'leaver']);
  response.end('finished');

  expect(await answer).toMatchObject({ status: 200, text: 'finished' });
  expect(await leaver.ended).toEqual({ code: 0, signal: null });
  expect(await members()).toEqual(['g1']);
  expect((await stayer.admin('POST', '/refresh')).json).toMatchObject({ converged: true, lost: [] });
});

test('an instance that has never reached Redis is not ready, and does not pass for an empty table', async () => {
  const gateway = await startGateway('alone', `redis://127.0.0.1:${await freePort()}`, { COMMAND_MS: 200 });
  expect(await gateway.served('/shop')).toBe(503);
  expect((await gateway.admin('GET', '/routes')).json).toMatchObject({ routes: [], loaded: false, state: 'waiting' });
  expect((await gateway.admin('GET', '/status')).json).toMatchObject({ ready: false, redis: { status: 'down' } });

  const calls: [string, string, unknown?][] = [
    ['GET', '/health/ready'],
    ['GET', '/routes/shop'],
    ['DELETE', '/routes/shop?dryRun=true'],
    ['GET', '/services'],
    ['GET', '/revisions'],
    ['POST', '/match', { path: '/' }],
    ['POST', '/refresh'],
    ['PUT', '/routes', []],
    ['PUT', '/services', {}],
  ];
  for (const call of calls) expect([call, (await gateway.admin(...call)).json.status]).toEqual([call, 503]);
  expect(await gateway.end('SIGTERM')).toEqual({ code: 0, signal: null });
});

test('an instance on a key that has no table says so at its first request, and only then', async () => {
  const gateway = await startGateway('astray', fleet.redis.url, { ROUTES_KEY: 'misspelt' });
  await gateway.ready();
  expect(gateway.output).not.toContain('No routes are stored');
  expect([await gateway.served('/a'), await gateway.served('/b')]).toEqual([404, 404]);
  await gateway.end('SIGTERM');
  const warnings = gateway.output.split('\n').filter((line) => line.includes('No routes are stored'));
  expect(warnings.map((line) => JSON.parse(line).key)).toEqual(['misspelt']);
});

test('where another program owns the table, every change to it is a 409, while services can be set', async () => {
  const { admin } = await startGateway('guest', `${fleet.redis.url}/1`, { PROFILE: 'jeecg' });
  const { readOnlyReason } = (await admin('GET', '/status')).json;
  for (const call of ['PUT /routes', 'PUT /routes/a', 'DELETE /routes/a', 'POST /revisions/1/rollback']) {
    const [method, path] = call.split(' ');
    expect((await admin(method, path)).json).toMatchObject({ status: 409, detail: readOnlyReason });
  }
  expect((await admin('PUT', '/services', { shop: [fleet.blue.url] })).status).toBe(200);
});
