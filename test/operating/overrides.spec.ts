// Defaults and overrides, as an operator has them: in the command line and over REST.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { BroadcastAdminModule } from 'nestjs-redis-broadcast/admin';
import { z } from 'zod';
import { eventually } from '../support/eventually.js';
import { startInstance } from '../support/instance.js';
import { startRedis, type TestRedis } from '../support/redis.js';
import { tempDir } from '../support/scope.js';
import { failure, shell } from './shell.js';
import { startOps, TOKENS } from './shop.js';

const DEFAULTS = { pool: 10, beta: false, log: { level: 'info' }, hosts: ['a', 'b'], pin: 'default-pin', 'a.b': 1 };
const HOUR = 3600_000;

let redis: TestRedis;
let ops: Awaited<ReturnType<typeof startOps>>;
let instances: Awaited<ReturnType<typeof startInstance>>[];
/** Each test has a document of its own, with no schema, which `orders:eu` and `billing:us` hold. */
let [key, count] = ['', 0];
let eu, us;

const overHttp = () => ({ ADMIN_URL: `http://127.0.0.1:${ops.port}/config`, ADMIN_TOKEN: TOKENS.ci.token });
const overRedis = () => ({ REDIS_URL: redis.url });
const sh = (line: string, files = {}) => shell(line, { files, env: overHttp() });
const stored = async () => JSON.parse(await redis.client.get(key));
const openOnAll = (name: string, options: object) =>
  Promise.all(instances.map(({ store }) => store.open(name, options)));

async function call(method: string, path: string, body?: unknown, headers = {}) {
  const { status, text } = await ops.call(method, `/config/documents/${key}${path}`, body, headers);
  return { status, text, body: JSON.parse(text) };
}

beforeAll(async () => {
  redis = await startRedis();
  instances = await Promise.all([
    startInstance(redis.url, 'eu', { app: 'orders', labels: { region: 'eu', tier: 'gold' } }),
    startInstance(redis.url, 'us', { app: 'billing', labels: { region: 'us' } }),
  ]);
  ops = await startOps(redis.url, [BroadcastAdminModule.register({ documents: ['*'], tokens: TOKENS })]);
});

beforeEach(async () => {
  key = `app${++count}`;
  const check = ({ pool }) => {
    if (pool < 0) throw new Error('pool is negative');
  };
  [eu, us] = await openOnAll(key, { defaults: DEFAULTS, secrets: ['pin'], check });
});

describe.each([
  ['Redis', overRedis],
  ['REST', overHttp],
])('the command line over %s', (_, env) => {
  const cli = (line: string) => shell(`cli ${line}`, { env: env() });

  test('adds an override, shows and explains it, and removes it', async () => {
    const added = await cli(`set ${key} log.level=debug --to 'orders:*' --for 1h30m --reason INC-42`);
    expect(added).toMatchObject({ code: 0, err: '' });
    expect(added.out).toContain('Adds an override for orders:*, lasting 1h30m (INC-42).');
    const [{ id, until, at }] = eu.overrides;
    expect(added.out).toContain(`The override's id is ${id}.`);
    expect(Math.abs(Date.parse(until) - Date.parse(at) - 1.5 * HOUR)).toBeLessThan(60_000);
    expect([eu.value.log.level, us.value.log.level, await stored()]).toEqual(['debug', 'info', {}]);

    const [listed, got, explained] = await Promise.all([
      cli(`overrides ${key}`),
      cli(`get ${key} --as orders:eu --json`),
      cli(`explain ${key} log.level --as orders:eu`),
    ]);
    expect(listed.out).toMatch(new RegExp(`${id} +orders:\\* +log.level="debug" .* INC-42`));
    expect(JSON.parse(got.out)).toEqual({ ...DEFAULTS, log: { level: 'debug' }, pin: '********' });
    expect(explained.out).toMatch(new RegExp(`log.level +"debug" +override ${id}.*\\n +"info" +hidden: defaults`));

    const removed = await cli(`overrides remove ${key} ${id}`);
    expect(removed).toMatchObject({ code: 0, out: expect.stringContaining(`Removes override ${id}`) });
    expect(eu.value.log.level).toBe('info');
  });

  test('stores only the fields that are set, and hands them back', async () => {
    expect((await cli(`set ${key} pool=20 beta=false a.b=2`)).code).toBe(0);
    expect(await stored()).toEqual({ pool: 20, beta: false, 'a.b': 2 });
    const { code, out } = await cli(`unset ${key} pool a.b`);
    expect([code, await stored(), us.value.pool]).toEqual([0, { beta: false }, 10]);
    expect(out).toMatch(/The default now counts for pool, a\\\.b on (eu, us|us, eu)\./);
  });
});

describe('set', () => {
  test('takes several labels, and a start in any zone', async () => {
    const { code, out } = await sh(
      `cli set ${key} pool=1 --where region=eu --where tier=gold --at 2099-03-01T00:00+01:00 --for 30d`,
    );
    expect(code).toBe(0);
    expect(out).toContain('where region=eu and tier=gold, from 2099-02-28T23:00:00Z, until 2099-03-30T23:00:00Z.');
    expect((await call('GET', '/overrides')).body.overrides).toMatchObject([{ where: { region: 'eu', tier: 'gold' } }]);
    expect(eu.value.pool).toBe(10);
  });

  test.each([
    ['pool=1 --at 2099-03-01T00:00', 'no time zone'],
    ['pool=1 --at 2020-03-01T00:00Z', 'is in the past'],
    ['pool=1 --at 2099-02-30T00:00Z', 'no such day'],
    ['pool=1 --for 15', 'a number and a unit'],
    ['pool=1 --for 0s', 'end as it starts'],
    ['pool=1 --to orders', 'Write app:instance'],
    ['pool=1 --to orders:eu --to billing:us', 'only once'],
    ["pool=1 --to 'order:*'", 'No running holder'],
    ['pool=1 --where region', 'Write name=value'],
    ['pool=1 --where region=eu --where region=us', 'only one region'],
    ['pool=1 --for 1h --stages 1 --force', 'cannot be immediate or forced'],
    ['pool=-1 --for 1h', 'pool is negative'],
    ['pol=1 --for 1h', 'the nearest is pool'],
    ['pol=1', 'the nearest is pool'],
    ['beta=off --for 1h', 'beta is true or false'],
    ['beta=off', 'beta is true or false'],
    ['hosts.0=c --for 1h', 'Give the whole of hosts'],
    ['hosts.0=c', 'Give the whole of hosts'],
    ['pool.max=1', 'pool is not an object'],
  ])('refuses %s', async (rest, cause) => {
    expect(await sh(`cli set ${key} ${rest}`)).toEqual(failure(cause));
    expect(await stored()).toBeNull();
  });

  test('allows a new field with --add, and a target that is not running with --force', async () => {
    expect((await sh(`cli set ${key} fresh=1 --for 1h --add`)).code).toBe(0);
    expect((await sh(`cli set ${key} pool=1 --to 'search:*' --force`)).code).toBe(0);
    expect((await call('GET', '/overrides')).body.overrides).toMatchObject([{}, { to: 'search:*' }]);
    expect(us.value).toMatchObject({ fresh: 1, pool: 10 });
  });

  test('says where an override hides a change, and if that is everywhere', async () => {
    await eu.override({ pool: 1 }, { to: 'orders:*' });
    const partly = await sh(`cli set ${key} pool=20`);
    expect(partly).toMatchObject({ code: 0, out: expect.stringContaining('An override hides pool on eu.') });
    await eu.override({ pool: 2 }, { forMs: HOUR });
    const wholly = await sh(`cli set ${key} pool=30`);
    expect(wholly).toMatchObject({ code: 2, out: expect.stringContaining('changed the value on no instance') });
    const staged = await sh(`cli set ${key} pool=40 --stages 1 --bake 50ms --min-samples 0`);
    expect(staged).toMatchObject({ code: 2, out: expect.stringContaining('changed the value on no instance') });
  });

  test('rolls an override out', async () => {
    await eu.set({});
    const { code, out } = await sh(`cli set ${key} pool=5 --for 1h --stages 1 --bake 50ms --min-samples 0 --json`);
    const { overrideId, rollout } = JSON.parse(out);
    expect([code, rollout.state]).toEqual([0, 'promoted']);
    await eventually(() => expect([eu.value.pool, us.value.pool]).toEqual([5, 5]));
    expect(us.overrides).toMatchObject([{ id: overrideId, by: expect.stringContaining('ann') }]);
  });
});

test('a dry run shows the change, and stores nothing', async () => {
  await eu.set({ pool: 20 });
  const { overrideId, revisionId } = await eu.override({ beta: true });
  const { code, out } = await sh(
    `for change in 'set ${key} pool=1 --for 15m' 'unset ${key} pool' 'overrides remove ${key} ${overrideId}'; ` +
      'do cli $change --dry-run || exit; done',
  );
  expect(code).toBe(0);
  expect(out).toMatch(/\+ pool: 1\n! Adds an override[^]*- pool: 20[^]*- beta: true\n! Removes override/);
  expect(out.match(/Checked by 2 instances. Nothing was changed./g)).toHaveLength(3);
  expect((await call('GET', '')).body.revisionId).toBe(revisionId);
});

test('list, get, diff and history show that overrides are in force, and apply leaves them alone', async () => {
  await eu.set({ pool: 20 });
  const { overrideId } = await eu.override({ beta: true }, { forMs: HOUR });
  const files = { 'same.yml': 'pool: 20', 'other.yml': 'pool: 30' };
  const [list, get, diff, history, revision] = await Promise.all(
    ['list', `get ${key}`, `diff ${key} config/same.yml --exit-code`, `history ${key}`, `history ${key} 2`].map(
      (line) => sh(`cli ${line}`, files),
    ),
  );
  const note = expect.stringContaining('has 1 override');
  expect(list.out).toMatch(new RegExp(`OVERRIDES[^]*${key} +2 +\\d of 2 +1 `));
  expect(get).toEqual({ code: 0, out: 'pool: 20\n', err: note });
  expect(diff).toEqual({ code: 0, out: 'Nothing differs.\n', err: note });
  expect(history.out).toContain(`added override ${overrideId} of beta (with 1 override)`);
  expect(revision.out).toContain(`+ beta: true\n! Adds override ${overrideId}`);

  expect((await sh(`cli apply ${key} config/same.yml && cli apply ${key} config/other.yml`, files)).code).toBe(0);
  expect(us.value).toMatchObject({ pool: 30, beta: true });
  expect(us.status.revision).toBe(3);
});

test.each(['', '--stages 1 --bake 50ms --min-samples 0'])(
  'a rollback shows the overrides that it changes, and changes those %s',
  async (flags) => {
    await eu.set({ pool: 20 });
    const { overrideId } = await eu.override({ pool: 1 });
    await eu.override({ beta: true }, { forMs: HOUR });
    const { code, out } = await sh(`cli rollback ${key} 1 ${flags}`);
    expect(code).toBe(0);
    expect(out).toMatch(new RegExp(`^- pool: 1\\n! Removes override ${overrideId}.*\\n\\n`));
    await eventually(() => expect(us.value).toMatchObject({ pool: 20, beta: true }));
  },
);

test('no answer has the secret of an override', async () => {
  await eu.set({ pool: 20 });
  const values = { pin: 'hunter2', log: { password: 'hunter3' } };
  const post = (query: string, more = {}) => call('POST', `/overrides?add=true&${query}`, { values, ...more });
  const answers = [await post('dryRun=true'), await post('')];
  const { overrideId } = answers[1].body;
  const begun = await post('manual=true&stages=1&minSamples=0', { forMs: HOUR });
  const reads = ['', '/overrides', '/revisions', '/revisions/2', '/revisions/2?diffOnly=true', '/description'];
  const more = [`/revisions/${begun.body.rollout.id}`, '?as=orders:eu&explain=', '?as=orders:eu&explain=pin'];
  const masked = await Promise.all([...reads, ...more].map((path) => call('GET', path)));
  masked.push(await call('DELETE', `/overrides/${overrideId}?dryRun=true`));
  masked.push(await call('POST', '/revisions/1/rollback?dryRun=true'), await call('DELETE', '?dryRun=true'));
  answers.push(begun, ...masked, await call('GET', '/standing'), await call('GET', '/rollout'));
  answers.push(await call('POST', '/rollout/abort'), await call('GET', '/revisions'));
  for (const { text } of masked) expect(text).toContain('********');
  for (const { status, text } of answers)
    expect([status < 300, text]).toEqual([true, expect.not.stringMatching(/hunter/)]);

  await eu.set({ pool: 30 });
  const purged = await shell(`cli history purge ${key} --dry-run --json`, { env: overRedis() });
  expect(purged).toMatchObject({ code: 0, out: expect.not.stringContaining('hunter') });
});

describe('over REST', () => {
  test('an override is added, listed, explained and removed', async () => {
    const added = await call('POST', '/overrides', { values: { pool: 1 }, where: { region: 'us' } });
    const { overrideId: id } = added.body;
    expect([added.status, eu.value.pool, us.value.pool]).toEqual([200, 10, 1]);
    expect((await call('GET', '/overrides')).body).toMatchObject({ key, overrides: [{ id, values: { pool: 1 } }] });
    expect((await call('GET', '?as=billing:*&explain=pool')).body).toMatchObject({
      instance: 'billing:us',
      value: { pool: 1 },
      explanations: [{ path: 'pool', winner: { override: { id } }, hides: [{ layer: 'defaults', value: 10 }] }],
    });
    expect((await call('DELETE', `/overrides/${id}`, undefined, { 'if-match': '"old"' })).status).toBe(412);
    expect((await call('DELETE', `/overrides/${id}`)).status).toBe(200);
    expect((await call('DELETE', `/overrides/${id}`)).status).toBe(404);
    expect(us.value.pool).toBe(10);
  });

  test.each([
    [{ pool: 1 }, 400, 'values'],
    [{ values: {} }, 400, 'needs an object'],
    [{ values: { pool: 1 }, too: 'orders:*' }, 400, 'too'],
    [{ values: { pool: 1 }, from: '2099-01-01T00:00' }, 400, 'no time zone'],
    [{ values: { pool: 1 }, until: '2020-01-01T00:00Z' }, 400, 'in the past'],
    [{ values: { pool: 1 }, until: '2099-01-01T00:00Z', forMs: 1 }, 400, 'not both'],
    [{ values: { pool: 1 }, where: { region: 'mars' } }, 404, 'No running holder'],
    [{ values: { pool: -1 }, from: '2099-01-01T00:00Z' }, 422, 'pool is negative'],
    [{ values: { pin: '********' } }, 422, 'asterisks'],
  ])('%j is refused', async (body, status, cause) => {
    for (const query of ['', '?dryRun=true']) {
      const answer = await call('POST', `/overrides${query}`, body);
      expect(answer.body).toMatchObject({ status, detail: expect.stringContaining(cause) });
    }
    expect(await stored()).toBeNull();
  });

  test('a field that the schema drops is refused', async () => {
    key = 'typed';
    await openOnAll(key, { schema: z.object({ pool: z.number() }), defaults: { pool: 1 } });
    expect((await call('POST', '/overrides', { values: { pol: 1 } })).body).toMatchObject({ newFields: ['pol'] });
  });

  test('a read token changes no layer, and a bad read is refused', async () => {
    const reader = { authorization: `Bearer ${TOKENS.oncall.token}` };
    const answers = await Promise.all([
      call('POST', '/overrides', { values: { pool: 1 } }, reader),
      call('POST', '/unset', { paths: ['pool'] }, reader),
      call('GET', '?as=orders:eu', undefined, reader),
      call('GET', '?explain=pool'),
      call('GET', '?as=search:*'),
      call('POST', '/unset', { paths: ['pool'] }),
    ]);
    expect(answers.map(({ status }) => status)).toEqual([403, 403, 200, 400, 404, 404]);
  });
});

test('a backup brings back the overrides that have not ended, and a whole value as whole', async () => {
  await eu.set({ pool: 20 });
  await eu.override({ pin: 'hunter2' }, { to: 'orders:*', forMs: HOUR, reason: 'INC-42' });
  await eu.override({ beta: true }, { forMs: HOUR });
  const cwd = tempDir();
  expect((await shell('cli backup all.json', { cwd, env: overRedis() })).code).toBe(0);
  const backup = JSON.parse(readFileSync(join(cwd, 'all.json'), 'utf8'));
  const entry = backup.documents.find((each) => each.key === key);
  expect(entry).toMatchObject({ isWhole: false, overrides: eu.overrides });
  entry.overrides[1].until = '2020-01-01T00:00:00.000Z';
  // As a release with no defaults wrote it.
  const old = { key: 'old', text: '{"pool":1,"beta":true}', secrets: [] };
  writeFileSync(join(cwd, 'all.json'), JSON.stringify({ ...backup, documents: [entry, old] }));

  const env = { ...overRedis(), NAMESPACE: 'fresh' };
  const restored = await shell('cli restore all.json && cli restore all.json', { cwd, env });
  expect(restored).toMatchObject({ code: 0, out: expect.stringMatching(/restored[^]*already there/) });
  const { store } = await startInstance(redis.url, 'new', { app: 'orders', namespace: 'fresh' });
  const [app, whole] = await Promise.all([key, 'old'].map((name) => store.open(name, { defaults: DEFAULTS })));
  expect(app.value).toEqual({ ...DEFAULTS, pool: 20, pin: 'hunter2' });
  expect((await (await store.operate(key)).read()).overrides).toEqual([entry.overrides[0]]);
  expect(whole.value).toEqual({ pool: 1, beta: true });

  const unset = await shell('cli unset old pool', { env });
  expect(unset).toMatchObject({ code: 0, err: expect.stringContaining('fill in each field that is not stored') });
  expect(whole.value).toEqual({ ...DEFAULTS, beta: true });
});

test('the secret of an override is sealed, and stays so through a backup that has no key', async () => {
  const secretKeys = `k1:${Buffer.alloc(32, 7).toString('base64')}`;
  const openIn = async (namespace: string) => {
    const { store } = await startInstance(redis.url, namespace, { namespace, secretKeys });
    return store.open(key, { defaults: DEFAULTS, secrets: ['pin'] });
  };
  const [, cwd] = [await openIn('sealed'), tempDir()];
  const cli = (line: string, more = {}) =>
    shell(`cli ${line}`, { cwd, env: { ...overRedis(), NAMESPACE: 'sealed', ...more } });
  expect(await cli(`set ${key} pin=hunter2 --for 1h`)).toEqual(failure('has no key'));
  const added = await cli(`set ${key} pin=hunter2 --for 1h`, { SECRET_KEYS: secretKeys });
  expect(added).toMatchObject({ code: 0, out: expect.not.stringContaining('hunter2') });
  expect((await cli('backup all.json')).code).toBe(0);
  expect(readFileSync(join(cwd, 'all.json'), 'utf8')).not.toContain('hunter2');
  expect(await cli('restore all.json', { NAMESPACE: 'copy' })).toMatchObject({ code: 0 });
  expect((await openIn('copy')).value.pin).toBe('hunter2');
});
