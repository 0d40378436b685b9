// `watch`, which keeps a file for a program that is not a holder.
import { randomBytes } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { BroadcastAdminModule } from 'nestjs-redis-broadcast/admin';
import { z } from 'zod';
import { eventually } from '../support/eventually.js';
import { startInstance } from '../support/instance.js';
import { launch } from '../support/process.js';
import { startRedis, type TestRedis } from '../support/redis.js';
import { tempDir } from '../support/scope.js';
import { failure, shell } from './shell.js';
import { startOps, TOKENS } from './shop.js';

const MASK = '********';
const KEY = randomBytes(32).toString('base64');

let redis: TestRedis;
let instances: Awaited<ReturnType<typeof startInstance>>[];
let overHttp: object;

beforeAll(async () => {
  redis = await startRedis();
  instances = await Promise.all(['a', 'b'].map((id) => startInstance(redis.url, id, { secretKeys: { k: KEY } })));
  const { port } = await startOps(redis.url, [BroadcastAdminModule.register({ documents: ['*'], tokens: TOKENS })]);
  overHttp = { ADMIN_URL: `http://127.0.0.1:${port}/config`, ADMIN_TOKEN: TOKENS.oncall.token };
});

const openOnAll = (key: string, options: object) => Promise.all(instances.map(({ store }) => store.open(key, options)));

function watch(words: string[], env: object = { REDIS_URL: redis.url }, file = join(tempDir(), 'value.json')) {
  const command = [resolve('dist/admin/main.js'), 'watch', ...words, '--output', file];
  const program = launch(process.execPath, command, { env: env as never });
  const read = () => JSON.parse(readFileSync(file, 'utf8'));
  const has = (value: unknown) => eventually(() => expect([read(), program.output]).toEqual([value, program.output]));
  const says = (text: string) => eventually(() => expect(program.output).toContain(text));
  return Object.assign(program, { file, read, has, says });
}

test('the file has the defaults, the stored value and an override while it lasts, and never a refused value', async () => {
  const schema = z.object({ size: z.number().max(9), host: z.string(), password: z.string() });
  const [pool] = await openOnAll('pool', { schema, defaults: { size: 1, host: 'db', password: 'hunter2' } });
  const watcher = watch(['pool'], overHttp);
  await watcher.has({ size: 1, host: 'db', password: MASK });
  await watcher.says('has a mask in place of each secret');
  const { mode, ino } = statSync(watcher.file);
  expect(mode & 0o777).toBe(0o600);

  await pool.update((old) => ({ ...old, size: 2 }));
  await watcher.has({ size: 2, host: 'db', password: MASK });
  expect([statSync(watcher.file).ino === ino, readdirSync(dirname(watcher.file))]).toEqual([false, ['value.json']]);

  await pool.override({ host: 'spare' }, { forMs: 4000 });
  await watcher.has({ size: 2, host: 'spare', password: MASK });
  await redis.client.set('pool', '{"size":99}');
  expect((await pool.refresh()).converged).toBe(false);
  await watcher.has({ size: 2, host: 'db', password: MASK });
});

test('it passes over a canary and an instance with its own override, unless --as names that one', async () => {
  const [flags] = await openOnAll('flags', { defaults: { beta: false, level: 'info' } });
  await flags.override({ level: 'debug' }, { to: '*:a' });
  const [any, a, b] = [watch(['flags']), watch(['flags', '--as', '*:a']), watch(['flags', '--as', '*:b'])];
  await Promise.all([any.has({ beta: false, level: 'info' }), a.has({ beta: false, level: 'debug' })]);

  const rollout = await flags.rollout({ beta: true }, { stages: [1], bakeMs: 0, manual: true, minSamples: 0 });
  // The writer is the last to be chosen, so the canary is the instance that `any` has followed.
  await b.has({ beta: true, level: 'info' });
  await any.has({ beta: false, level: 'debug' });
  await rollout.abort();
  await Promise.all([any, b].map(({ has }) => has({ beta: false, level: 'info' })));
});

test('--show-secrets opens those of the stored value and of overrides, and names one that only the holders have', async () => {
  const [db] = await openOnAll('db', { defaults: { apiKey: 'from-env' }, secrets: ['login'] });
  const replicas = [{ host: 'r1', password: 'marlin' }];
  await db.set({ password: 'first', replicas, login: { user: 'ann', pin: '1' } });
  await db.override({ password: 'second', login: { pin: '2' } });
  const env = { REDIS_URL: redis.url, SECRET_KEYS: `k:${KEY}` };
  const watcher = watch(['db', '--show-secrets'], env);
  await watcher.has({ apiKey: MASK, password: 'second', replicas, login: { user: 'ann', pin: '2' } });
  await watcher.says('only the holders have the secret at apiKey');
  expect(watcher.output).not.toMatch(/second|marlin/);

  const line = 'cli watch db --show-secrets -o db.json';
  expect(await shell(line, { env: { REDIS_URL: redis.url } })).toEqual(failure('sealed'));
  expect(await shell(line, { env: overHttp })).toEqual(failure('gives no secrets'));
});

test('it waits for a holder, leaves the file through an outage, and then goes on', async () => {
  const own = await startRedis();
  const file = join(tempDir(), 'limits.yml');
  writeFileSync(file, 'most: 0\n');
  const watcher = watch(['limits'], { REDIS_URL: own.url }, file);
  const holds = (text: string) => eventually(() => expect(readFileSync(file, 'utf8')).toBe(text));
  await watcher.says('No running holder of "limits"');
  await holds('most: 0\n');
  const limits = await (await startInstance(own.url, 'a')).store.open('limits', { defaults: { most: 1 } });
  await limits.set({ most: 2 });
  await holds('most: 2\n');

  const { ino } = statSync(file);
  watcher.output = '';
  await own.stop();
  await watcher.says('is left as it is');
  await own.start();
  await watcher.says('has the value of');
  expect(statSync(file).ino).toBe(ino);
  await limits.set({ most: 3 });
  await holds('most: 3\n');
});

test('a mistake in the command ends it', async () => {
  await openOnAll('mistakes', { initial: {} });
  const cwd = tempDir();
  mkdirSync(join(cwd, 'folder'));
  const run = (words: string, env = {}) => shell(`cli watch mistakes ${words}`, { cwd, env: { ...overHttp, ...env } });
  expect(await Promise.all([run(''), run('-o folder'), run('-o x', { ADMIN_TOKEN: 'wrong' })])).toEqual([
    failure('--output'),
    failure('not a plain file'),
    failure('token'),
  ]);
});
