// What an operator writes is stored as it was meant, or not at all.
import { BroadcastAdminModule } from 'nestjs-redis-broadcast/admin';
import { z } from 'zod';
import { eventually } from '../support/eventually.js';
import { startInstance } from '../support/instance.js';
import { startRedis, type TestRedis } from '../support/redis.js';
import { failure, shell } from './shell.js';
import { startOps, TOKENS } from './shop.js';

const APP = { beta: false, pool: 10, servers: [{ port: 80 }], 'log.level': 'INFO' };
const KILL = { payments: true };

let redis: TestRedis;
let ops: Awaited<ReturnType<typeof startOps>>;
let holder: Awaited<ReturnType<typeof startInstance>>;
/** `app` has no schema, and that of `kill` drops what it does not know. */
let app, kill;

const sh = (line: string, files = {}) =>
  shell(line, { files, env: { ADMIN_URL: `http://127.0.0.1:${ops.port}/config`, ADMIN_TOKEN: TOKENS.ci.token } });
const call = (method: string, path: string, body?: unknown, headers = {}) =>
  ops.call(method, `/config/documents/${path}`, body, headers);
const typed = (type: string) => ({ 'content-type': type });
const stored = async (key: string) => JSON.parse(await redis.client.get(key));

beforeAll(async () => {
  redis = await startRedis();
  holder = await startInstance(redis.url, 'a');
  app = await holder.store.open('app', { initial: APP });
  const schema = z.object({ payments: z.boolean(), search: z.boolean().optional() });
  kill = await holder.store.open('kill', { schema, initial: KILL });
  ops = await startOps(redis.url, [BroadcastAdminModule.register({ documents: ['*'], tokens: TOKENS })]);
});
beforeEach(() => Promise.all([app.set(APP), kill.set(KILL)]));

describe('a file', () => {
  test.each([
    ['app.json', '{\n  // connections\n  "pool": 5,\n}'],
    ['app.JSONC', '/* connections */ {"pool": 5}'],
    ['app.yaml', '{pool: 5} # connections'],
    ['app', '// connections\n{"pool": 5}'],
  ])('%s is read as its name says', async (name, text) => {
    expect((await sh(`cli apply app config/${name} --overwrite`, { [name]: text })).code).toBe(0);
    expect(await stored('app')).toEqual({ pool: 5 });
  });

  test.each([
    [
      'apply app config/app.json',
      'app.json',
      '{"beta": flase}',
      'config/app.json: Not valid JSON at line 1, column 10',
    ],
    ['apply app - < config/app.txt', 'app.txt', '{"beta": flase}', 'Not valid JSON'],
    ['apply app config/app.properties', 'app.properties', 'beta=true\npool=5\n', 'A .properties file cannot be read'],
    ['apply config', 'app.toml', 'beta = true', 'config/app.toml: A .toml file cannot be read'],
    ['apply app - < config/app.properties', 'app.properties', 'beta=true\npool=5\n', 'replace all of it with text'],
    ['apply config', 'app.yml', 'pool: .inf', 'config/app.yml: pool (line 1): JSON has no number'],
    ['apply config', 'kill.yml', 'payments: true\nserach: false', 'serach (the nearest is search)'],
  ])('%s is refused with %s', async (...[command, name, text, cause]) => {
    expect(await sh(`cli ${command}`, { [name]: text })).toEqual(failure(cause));
    expect([await stored('app'), await stored('kill')]).toEqual([APP, KILL]);
  });
});

describe('a body', () => {
  test.each([
    ['application/json; charset=utf-8', '{"pool": 5 /* connections */}'],
    ['application/vnd.api+json', '{"pool": 5}'],
    ['text/yaml', '{pool: 5}'],
    ['application/x-www-form-urlencoded', 'pool: 5'],
    ['text/plain;charset=UTF-8', '{"pool": 5}'],
  ])('of the type %s is read', async (type, body) => {
    expect([(await call('PUT', 'app', body, typed(type))).status, await stored('app')]).toEqual([200, { pool: 5 }]);
  });

  const operations = '[{"op": "replace", "path": "/beta", "value": true}]';
  test.each<[number, string, string, object, string]>([
    [415, 'PATCH', operations, typed('application/json-patch+json'), 'application/json-patch+json'],
    [422, 'PATCH', operations, typed('application/json'), 'replace all of it with a list'],
    [415, 'PUT', '{"beta": true}', typed('application/merge-patch+json'), 'application/merge-patch+json'],
    [415, 'PUT', 'beta=true\npool=5', typed('text/x-java-properties'), 'text/x-java-properties'],
    [415, 'PUT', '{}', { 'content-encoding': 'gzip' }, 'gzip'],
    [422, 'PUT', 'beta=true&pool=5', typed('application/x-www-form-urlencoded'), 'with text'],
    [400, 'PUT', '{"beta":true,"beta":false}', typed('application/json'), 'the key beta is repeated'],
    [400, 'PUT', '{"beta": flase}', {}, 'Not valid JSON'],
  ])('gets %i for %s %j with %j', async (...[status, method, body, headers, cause]) => {
    const { json } = await call(method, 'app', body, headers);
    expect([json, await stored('app')]).toMatchObject([{ status, detail: expect.stringContaining(cause) }, APP]);
  });

  test('may turn an object into something else by force', async () => {
    expect([(await call('PUT', 'app?force=true', [1])).status, await stored('app')]).toEqual([200, [1]]);
  });
});

describe('a new field', () => {
  test('is refused unless a schema has it, or it is added', async () => {
    for (const query of ['', '?dryRun=true']) {
      expect((await call('PATCH', `kill${query}`, { payment: false })).json).toMatchObject({
        status: 422,
        detail: expect.stringContaining('payment (the nearest is payments)'),
        newFields: ['payment'],
      });
    }
    expect((await call('PATCH', 'kill', { search: true })).status).toBe(200);
    expect((await call('PATCH', 'kill?add=true', { next: 1 })).status).toBe(200);
    expect((await call('PATCH', 'kill?add=true', { other: 1, payments: 'no' })).status).toBe(422);
    expect((await call('PATCH', 'kill', { next: 2 })).status).toBe(200);
    expect(await stored('kill')).toEqual({ payments: true, search: true, next: 2 });
  });

  test('is refused only by set where there is no schema', async () => {
    expect(await sh('cli set app bta=true')).toEqual(failure('bta (the nearest is beta)'));
    expect((await sh('cli set app gamma=1 --add')).code).toBe(0);
    expect((await call('PATCH', 'app', { delta: 2 })).status).toBe(200);
    expect(await stored('app')).toEqual({ ...APP, gamma: 1, delta: 2 });
  });
});

describe('set', () => {
  test('finds an item of a list, and a key with a dot in its name', async () => {
    expect((await sh(`cli set app 'servers[0].port=81' 'servers[1].port=82' log.level=DEBUG`)).code).toBe(0);
    expect(await stored('app')).toEqual({ ...APP, servers: [{ port: 81 }, { port: 82 }], 'log.level': 'DEBUG' });
  });

  test.each([
    ['kill payment=false', 'payment (the nearest is payments)'],
    ['kill payment=false --force', 'payment (the nearest is payments)'],
    [`app 'servers[0].prot=81'`, 'servers.0.prot (the nearest is servers.0.port)'],
    ['app log.levle=DEBUG', 'the nearest is log\\.level'],
    ['app beta=off', 'beta is true or false, and this is text'],
    [`app 'servers=[{"port": eighty}]'`, 'The value for servers: Not valid JSON'],
  ])('%s changes nothing', async (words, cause) => {
    expect(await sh(`cli set ${words}`)).toEqual(failure(cause));
    expect([await stored('app'), await stored('kill')]).toEqual([APP, KILL]);
  });
});

describe('If-Match', () => {
  const put = async (key: string, tags: string, query = '') =>
    (await call('PUT', key + query, { n: Math.random() }, { 'if-match': tags })).status;

  test('* needs a stored value', async () => {
    await holder.store.open('absent', { initial: { n: 0 } });
    expect([await put('absent', '*'), await put('absent', '*', '?dryRun=true')]).toEqual([412, 412]);
    expect([await stored('absent'), await put('absent', '"0"'), await put('absent', '*')]).toEqual([null, 200, 200]);
  });

  test('may be a list, and an empty one matches nothing', async () => {
    const tags = `"other", ${(await call('GET', 'app')).headers.etag}, W/"third"`;
    expect([await put('app', ''), await put('app', tags, '?dryRun=true')]).toEqual([412, 200]);
    expect([await put('app', tags), await put('app', tags)]).toEqual([200, 412]);
  });
});

test('first patches that meet all survive', async () => {
  await holder.store.open('counts', { initial: { a: 0, b: 0, c: 0 } });
  const answers = await Promise.all([...'abc'].map((name) => call('PATCH', 'counts', { [name]: 1 })));
  expect([answers.map(({ status }) => status), await stored('counts')]).toEqual([
    [200, 200, 200],
    { a: 1, b: 1, c: 1 },
  ]);
});

describe('with several holders', () => {
  let other: typeof holder;
  beforeAll(async () => void (other = await startInstance(redis.url, 'b')));

  test("a first edit does not give all of them one's initial value, but a whole value may", async () => {
    await holder.store.open('db', { initial: { pool: 1, host: 'a' } });
    await other.store.open('db', { initial: { pool: 1, host: 'b' } });
    for (const line of ['cli set db pool=2 --dry-run', 'cli set db pool=2']) {
      expect(await sh(line)).toEqual(failure('initial values differ at host'));
    }
    expect([(await call('PATCH', 'db', { pool: 2 })).status, await stored('db')]).toEqual([422, null]);
    expect((await call('PUT', 'db', { pool: 2, host: 'a' })).status).toBe(200);
  });

  test('a refusal says who refused and why, and force gets past it', async () => {
    const refusing = (why: string) => ({
      initial: { n: 0 },
      check: ({ n }) => (n > 0 ? Promise.reject(new Error(why)) : undefined),
    });
    await holder.store.open('limit', refusing('too high'));
    await other.store.open('limit', refusing('not today'));
    expect((await call('PUT', 'limit', { n: 1 })).json.instances).toMatchObject([{ id: 'a' }, { id: 'b' }]);
    expect((await sh('cli set limit n=1')).err).toMatch(/\na: .*too high\nb: .*not today\n$/);
    const { out } = await sh('cli set limit n=1 --force; cli delete limit --force; cli history limit');
    expect(out).toContain('It is stored, but has failed on 2 instances, where the last good value stays in use.');
    expect(out).toMatch(/\n2 .*deleted \(forced\)\n1 .*\(forced\)/);
  });

  test('a whole value that waits for its turn does not undo a forced write', async () => {
    let release: () => void;
    const apply = ({ n }) => (n === 1 ? new Promise<void>((done) => (release = done)) : undefined);
    const document = await other.store.open('slow', { initial: { n: 0, on: true }, apply });
    await call('PUT', 'slow', { n: 0, on: true });
    const waiting = call('PUT', 'slow', { n: 1, on: true });
    await eventually(() => expect(release).toBeDefined());
    await call('PATCH', 'slow?force=true&timeoutMs=0', { on: false });
    release();
    expect((await waiting).json).toMatchObject({ status: 409, detail: expect.stringContaining('has forced') });
    await eventually(() => expect(document.value).toEqual({ n: 0, on: false }));
  });

  test('a promotion keeps its reason', async () => {
    await kill.rollout({ payments: false }, { stages: [1], bakeMs: 0, manual: true });
    expect((await sh('cli rollout promote kill -m "no traffic"')).out).toMatch(/Promoted to .* \(no traffic\)\./);
    await eventually(async () =>
      expect((await holder.store.events({ keys: 'kill', newestFirst: true, limit: 2 })).events).toMatchObject([
        { type: 'changed', cause: 'no traffic' },
        { type: 'rollout.promoted', cause: 'no traffic' },
      ]),
    );
  });

  test('a change that ends a rollout says so', async () => {
    const { id } = await kill.rollout({ payments: false }, { stages: [1], bakeMs: 0, manual: true });
    expect((await sh('cli set kill search=true')).out).toContain(`It has aborted the rollout ${id}.`);
  });
});
