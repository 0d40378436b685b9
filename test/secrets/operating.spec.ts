// What operators see of secrets, and what they can do with them, through the admin API and the command line.
import { readFileSync } from 'node:fs';
import { BroadcastAdminModule } from 'nestjs-redis-broadcast/admin';
import { z } from 'zod';
import { failure, type Shell, shell } from '../operating/shell.js';
import { startOps, TOKENS } from '../operating/shop.js';
import { eventually } from '../support/eventually.js';
import { startInstance } from '../support/instance.js';
import { tempDir } from '../support/scope.js';
import { headerOf, KEY_A, KEY_B, leaksIn, MASK, startWatchedRedis, type WatchedRedis } from './support.js';

const DB = {
  pool: 1,
  password: 'marlin1',
  url: 'jdbc:postgresql://h/db?password=marlin2',
  keys: ['marlin-old', 'marlin-live'],
};
const READER = { authorization: `Bearer ${TOKENS.oncall.token}` };

let redis: WatchedRedis;
beforeEach(async () => void (redis = await startWatchedRedis()));

async function hold(id: string, root = {}, options = {}) {
  const { store, close } = await startInstance(redis.url, id, { timing: { absenceMs: 50 }, ...root });
  return Object.assign(await store.open<typeof DB>('db', { initial: {} as never, ...options }), { stop: close });
}

const serve = () => startOps(redis.url, [BroadcastAdminModule.register({ documents: ['*'], tokens: TOKENS })]);
const sh = (line: string, { env, ...more }: Shell = {}) =>
  shell(line, { env: { REDIS_URL: redis.url, ...env }, ...more });
const OK = { code: 0, err: '' };

test('a read token sees no secret of a document that names none, and all the rest', async () => {
  const plain = { sortKey: 'name', maxTokens: 100, passwordMinLength: 8 };
  const value = { ...DB, ...plain, 'db.password': 'marlin3', dsn: 'Server=h;Password=marlin4;', apiKeys: ['marlin5'] };
  const db = await hold('a', {}, { initial: DB, schema: z.looseObject({ token: z.string().default('marlin6') }) });
  const { call } = await serve();
  const get = (path: string) => call('GET', `/config/documents/db${path}`, undefined, READER);
  const answers = [await get('/description')];
  await db.set(DB);
  await db.set(value);
  answers.push(await get(''), await get('/revisions/1'), await get('/revisions/2'));
  expect([answers.map(({ status }) => status), leaksIn(answers.map(({ text }) => text).join())]).toEqual([
    [200, 200, 200, 200],
    [],
  ]);
  expect(answers[1].json).toMatchObject({
    value: { ...plain, pool: 1, keys: [MASK, MASK] },
    secrets: ['password', 'url', 'keys.*', 'db\\.password', 'dsn', 'apiKeys.*'],
  });

  const file = JSON.stringify({ ...value, smtp: { pass: 'marlin7' } });
  const { out } = await sh('cli diff config', { files: { 'db.json': file } });
  expect([out.includes('smtp'), leaksIn(out)]).toEqual([true, []]);
});

test("a codec's text is masked whole if it has a secret, and shown if not", async () => {
  const db = await hold(
    'a',
    {},
    { initial: '', codec: { encode: (text) => `${text}\n`, decode: (text) => text.trim() } },
  );
  const { call } = await serve();
  for (const [text, shown] of [
    ['pool: 1', 'pool: 1\n'],
    ['pool: 1\npassword: marlin', MASK],
  ]) {
    await db.set(text as never);
    expect((await call('GET', '/config/documents/db')).json.value).toBe(shown);
  }
});

test('with secrets: false nothing is masked', async () => {
  await (await hold('a', {}, { secrets: false })).set(DB);
  expect((await (await serve()).call('GET', '/config/documents/db')).json.value).toEqual(DB);
});

test('what get has printed cannot be forced into an empty Redis', async () => {
  const db = await hold('a');
  await db.set(DB);
  const cwd = tempDir();
  await sh('cli get db > db.yml', { cwd });
  await db.stop();
  await redis.client.flushall();
  expect(await sh('cli apply db db.yml --force', { cwd })).toEqual(failure('password has the mask'));
  expect(await redis.client.get('db')).toBeNull();
});

test('a rotation by masks and a damaged mask are refused, and set replaces one item', async () => {
  const db = await hold('a');
  await db.set(DB);
  const { call, port } = await serve();
  for (const part of [{ keys: [MASK, 'next'] }, { password: '*******' }, { url: '*******' }]) {
    for (const query of ['dryRun=true', 'force=true']) {
      const { status, json } = await call('PATCH', `/config/documents/db?${query}`, part);
      expect([status, json.detail]).toEqual([422, expect.stringContaining('Write the secret itself')]);
    }
  }
  const env = { ADMIN_URL: `http://127.0.0.1:${port}/config`, ADMIN_TOKEN: TOKENS.ci.token };
  expect(await sh('cli set db "keys[0]=next"', { env })).toMatchObject(OK);
  expect(db.value).toEqual({ ...DB, keys: ['next', 'marlin-live'] });
});

test('a rollback says that it brings a secret back', async () => {
  const db = await hold('a');
  await db.set(DB);
  await db.set({ ...DB, password: 'marlin3' });
  expect(await sh('cli rollback db 1 --dry-run')).toMatchObject({
    out: expect.stringContaining(`+ password: '${MASK}'\n! The secret is replaced with another.`),
    err: expect.stringContaining('brings back an earlier secret at password'),
  });
});

test("the manual's steps turn sealing on, rotate the key and turn it off, on a live fleet", async () => {
  const [OLD, NEW] = [`2027a:${KEY_A}`, `2027b:${KEY_B}`];
  const manual = readFileSync('docs/secrets.md', 'utf8');
  /** The shell lines under a heading of the manual. */
  const stepsOf = (heading: string) =>
    /```sh\n([^`]*)```/
      .exec(manual.slice(manual.indexOf(`### ${heading}`)))[1]
      .replaceAll('npx nestjs-redis-broadcast', 'cli');
  const run = (line: string, keys: string, more?: Shell) =>
    sh(`set -e\n${line}`, { env: { SECRET_KEYS: keys }, ...more });
  const files = { 'db.json': JSON.stringify(DB) };
  const fleet = [await hold('a'), await hold('b')];
  let [pool, started] = [1, 0];
  /** A rolling deploy, during which both sides can write. */
  async function deploy(secretKeys?: string) {
    for (const n of fleet.keys()) {
      await fleet[n].stop();
      fleet[n] = await hold(`new-${started++}`, { secretKeys });
      for (const writer of fleet) await writer.update((old) => ({ ...old, pool: ++pool }));
      for (const { value } of fleet) expect(value).toEqual({ ...DB, pool });
    }
  }
  const keyIds = async () => [...(await redis.dump()).matchAll(/eyJ[\w-]+/g)].map(([text]) => headerOf(text).kid);

  expect(await sh('cli apply config', { files })).toMatchObject(OK);
  expect(await run('cli secrets seal db', OLD)).toEqual(failure('The key "2027a" is missing'));
  await deploy(OLD);
  expect(leaksIn(await redis.dump())).not.toEqual([]);
  expect(await run(stepsOf('Turning it on'), OLD)).toMatchObject(OK);
  expect(leaksIn(await redis.dump())).toEqual([]);

  await deploy(`${OLD},${NEW}`);
  await deploy(`${NEW},${OLD}`);
  const rotated = await run(stepsOf('Rotating a key'), `${NEW},${OLD}`);
  expect(rotated).toMatchObject({
    ...OK,
    out: expect.stringMatching(/Would seal 4 secrets:\n {2}password\n.*Sealed 4.*Purged/s),
  });
  expect(new Set(await keyIds())).toEqual(new Set(['2027b']));
  await deploy(NEW);

  const { out } = await run(stepsOf('Turning it off').replace(/\| redis-cli.*/, ''), NEW);
  await redis.client.set('db', out);
  await fleet[0].refresh();
  await deploy();
  expect(await redis.stored()).toEqual({ ...DB, pool });
});

test('the command line needs the key only to write or show a secret, and a backup has none in clear', async () => {
  const root = { secretKeys: { a: KEY_A } };
  const db = await hold('a', root);
  const cwd = tempDir();
  const keyed = { cwd, env: { SECRET_KEYS: `a:${KEY_A}` }, files: { 'db.json': JSON.stringify(DB) } };
  const said = [await sh('cli apply config && cli apply config', keyed)];
  expect([said[0], db.revision]).toMatchObject([OK, 1]);
  said.push(
    await sh('cli set db pool=2 && cli get db && cli history db 2 && cli backup backup.json && cat backup.json', {
      cwd,
    }),
  );
  expect([said[1], db.value]).toMatchObject([OK, { ...DB, pool: 2 }]);
  expect(await sh('cli set db password=marlin3')).toEqual(failure('SECRET_KEYS'));
  expect(await sh('cli secrets show db')).toEqual(failure('not among the secretKeys here'));
  expect(JSON.parse((await sh('cli secrets show db --json', keyed)).out)).toEqual(db.value);

  await db.stop();
  await redis.client.flushall();
  expect(await sh('cli restore backup.json', { cwd })).toMatchObject(OK);
  expect((await hold('b', root)).value).toEqual({ ...DB, pool: 2 });
  expect(leaksIn(JSON.stringify(said) + redis.traffic())).toEqual([]);
});

test('an apply after sealing is no conflict, and a backup from before is sealed as it is restored', async () => {
  const cwd = tempDir();
  const keyed = { cwd, env: { SECRET_KEYS: `a:${KEY_A}` } };
  const plain = await hold('a');
  await sh('cli apply config && cli backup backup.json', { cwd, files: { 'db.json': JSON.stringify(DB) } });
  await plain.stop();
  const db = await hold('b', { secretKeys: { a: KEY_A } });
  const files = { 'db.json': JSON.stringify({ ...DB, password: 'marlin3' }) };
  expect(
    await sh('cli secrets seal db && cli apply config && cli delete db && cli history purge db', { ...keyed, files }),
  ).toMatchObject(OK);
  expect(await redis.client.get('admin:applied:db')).toBe(
    '{"format":1,"applied":{"pool":"","password":"","url":"","keys":""}}',
  );

  expect(await sh('cli restore backup.json', { cwd })).toMatchObject({
    code: 1,
    out: expect.stringContaining('SECRET_KEYS'),
  });
  expect(await sh('cli restore backup.json', keyed)).toMatchObject(OK);
  expect([db.value, leaksIn(await redis.dump())]).toEqual([DB, []]);
  const again = await sh('cli restore backup.json', keyed);
  expect(again).toMatchObject({ ...OK, out: expect.stringContaining('already there') });
});

test('a secret that is known by its label stays masked in a layer that has the value alone', async () => {
  const defaults = { own: { name: 'DB_PASSWORD', value: '' }, banner: { name: 'top', value: 'Hello' } };
  const db = await hold('a', {}, { initial: undefined, defaults });
  const { call } = await serve();
  await db.update((old) => ({ ...old, own: { ...defaults.own, value: 'marlin1' } }));
  await db.update((old) => ({ ...old, stored: { key: 'API_TOKEN', value: 'marlin2' } }));
  const values = { own: { value: 'marlin3' }, stored: { value: 'marlin4' }, banner: { value: 'Sale' } };
  expect((await call('POST', '/config/documents/db/overrides', { values })).json.converged).toBe(true);
  expect(db.value).toMatchObject(values);

  const paths = ['', '/overrides', '/revisions', '/revisions/1', '/revisions/3', '?as=*:a&explain='];
  const read = async (path: string) => (await call('GET', `/config${path}`, undefined, READER)).json;
  await eventually(async () => expect(JSON.stringify(await read('/events'))).toContain('Sale'));
  const answers = await Promise.all(['/events', ...paths.map((path) => `/documents/db${path}`)].map(read));
  expect(answers.filter(({ detail }) => detail)).toEqual([]);
  expect(leaksIn(JSON.stringify(answers))).toEqual([]);
});
