import { Injectable, Module, SetMetadata } from '@nestjs/common';
import { APP_GUARD, Reflector, RouterModule } from '@nestjs/core';
import express from 'express';
import { BroadcastAdminModule } from 'nestjs-redis-broadcast/admin';
import { DOCUMENT_SCHEMAS, FLEET_SCHEMAS } from '../../libs/broadcast-admin/src/http/openapi/schemas.js';
import { PUT_QUERY } from '../../libs/broadcast-admin/src/http/query.js';
import { eventually } from '../support/eventually.js';
import { startInstance, statuses } from '../support/instance.js';
import { startRedis, type TestRedis } from '../support/redis.js';
import { DB, FLAGS, type Shop, startOps, startOpsProcess, startShop, TOKENS } from './shop.js';

const MASK = '********';
const READER = { authorization: `Bearer ${TOKENS.oncall.token}` };
const JSON_TYPE = { 'content-type': 'application/json' };
const LISTED = { documents: ['flags', 'db', 'tenant:*'], broadcasts: ['clear*'] };

let redis: TestRedis;
let a: Shop;
let b: Shop;
let ops: Awaited<ReturnType<typeof startOps>>;

const call: typeof ops.call = (method, path, ...rest) => ops.call(method, `/api/config${path}`, ...rest);
const stored = async (key: string) => JSON.parse(await redis.client.get(key));

beforeAll(async () => {
  redis = await startRedis();
  [a, b] = [await startShop(redis.url, 'a'), await startShop(redis.url, 'b')];
  await (await a.store.open('unlisted', { initial: 0 })).set(1);
});
beforeEach(() => Promise.all([a.flags.set(FLAGS as never), a.db.set(DB)]));

describe.each(['express', 'fastify'] as const)('on %s, under a prefix, versions and an interceptor', (platform) => {
  beforeAll(async () => void (ops = await startOpsProcess(redis.url, platform, { ...LISTED, bodyBytes: 3_000_000 })));

  test('a change reaches the holders, and the history names the token', async () => {
    const { headers, json } = await call('GET', '/documents/flags');
    expect(json).toMatchObject({ key: 'flags', revision: a.flags.revision, value: FLAGS });
    const patch = { 'content-type': 'application/merge-patch+json', 'if-match': headers.etag, 'x-changed-by': 'ann' };
    const changed = await call('PATCH', '/documents/flags', '{"beta":true}', patch);
    expect([changed.status, statuses(changed.json), b.flags.value.beta]).toEqual([
      200,
      { a: 'applied', b: 'applied' },
      true,
    ]);
    expect((await call('PATCH', '/documents/flags', '{"beta":false}', patch)).status).toBe(412);
    const [entry] = (await call('GET', '/documents/flags/revisions')).json.revisions;
    expect(entry).toMatchObject({ by: 'ann via ci (127.0.0.1)', summary: 'changed beta' });

    expect((await call('POST', `/documents/flags/revisions/${json.revision}/rollback`)).status).toBe(200);
    const rollback = (await call('GET', `/documents/flags/revisions/${json.revision + 2}`)).json;
    const withoutValue = (await call('GET', `/documents/flags/revisions/${json.revision + 2}?diffOnly=true`)).json;
    expect([rollback.value, withoutValue]).toEqual([expect.any(Object), { ...rollback, value: undefined }]);
    expect(rollback).toMatchObject({
      rollbackOf: json.revision,
      diff: [{ path: ['beta'], before: true, after: false }],
    });
  });

  test("bodies get past the app's own parser: YAML, a large one, and a long integer", async () => {
    for (const headers of [{}, { 'content-type': 'application/x-www-form-urlencoded' }]) {
      expect(
        (await call('PUT', '/documents/flags', '\ufeffbeta: true\r\npool: 2\r\ntheme: dark', headers)).status,
      ).toBe(200);
    }
    expect((await call('PATCH', '/documents/flags?add=true', { note: 'x'.repeat(2_000_000) })).status).toBe(200);
    expect((await call('PATCH', '/documents/flags', { note: 'x'.repeat(3_000_000) })).json.detail).toContain(
      'bodyBytes',
    );

    const text = '{"beta":true,"pool":1,"theme":"dark","id":9007199254740993}';
    await redis.client.set('flags', text);
    const { value } = (await call('GET', '/documents/flags')).json;
    await call('PUT', '/documents/flags', { ...value, pool: 2 });
    await call('PUT', '/documents/flags', text.replace('"pool":1', '"pool":3'), JSON_TYPE);
    expect(await redis.client.get('flags')).toBe(text.replace('"pool":1', '"pool":3'));
  });

  test('a key may be long, and a path that is no call is still not found', async () => {
    const key = `tenant:${platform}/${'é'.repeat(50)}${'k'.repeat(200)}`;
    const document = await a.store.open(key, { initial: { n: 0 } });
    const path = `/documents/${encodeURIComponent(key)}`;
    expect((await call('PUT', path, 'n: 1', { 'content-type': 'application/yaml' })).status).toBe(200);
    expect((await call('GET', `${path}/revisions/1?diffOnly=true`)).json).toMatchObject({
      diff: [{ after: { n: 1 } }],
    });
    expect((await call('GET', path)).json).toMatchObject({ key, value: { n: 1 } });
    expect((await call('GET', path, undefined, { authorization: '' })).status).toBe(401);
    for (const other of [`${path}/nothing`, '/documents/flags/nothing'])
      expect((await call('GET', other)).status).toBe(404);
    await document.delete();
    await document.close();
  });

  test("the app's Swagger document has only its own calls", async () => {
    expect(Object.keys((await ops.call('GET', '/swagger-json')).json.paths)).toEqual(['/api/v1/own']);
  });

  test('behind a proxy that the app trusts, the history names the caller', async () => {
    await call('PATCH', '/documents/flags', { pool: 2 }, { 'x-forwarded-for': '10.0.0.1, 203.0.113.7' });
    expect((await a.flags.history())[0].by).toBe('ci (203.0.113.7)');
  });

  test('each call in openapi.json needs a token, and each change a write token', async () => {
    const { paths } = (await call('GET', '/openapi.json', undefined, { authorization: '' })).json;
    const calls = Object.entries(paths).flatMap(([path, item]) =>
      Object.keys(item)
        .filter((name) => name !== 'parameters' && path !== '/openapi.json')
        .map((name) => [name.toUpperCase(), path.replace('{key}', 'flags').replace(/\{\w+\}/, '1')]),
    );
    expect(calls).toHaveLength(28);
    for (const [method, path] of calls) {
      expect([method, path, (await call(method, path, undefined, { authorization: 'Bearer x' })).status]).toEqual([
        method,
        path,
        401,
      ]);
      const { status } = await call(method, path, undefined, READER);
      expect([method, path, status === 403]).toEqual([method, path, method !== 'GET']);
    }
  });

  test("the app's own routes keep their parser and their shape, and its filter gives a status", async () => {
    expect((await ops.call('POST', '/api/v1/own', FLAGS)).json).toMatchObject({ data: { converged: true } });
    const refused = await ops.call('POST', '/api/v1/own', { ...FLAGS, pool: 0 });
    expect(refused).toMatchObject({ status: 422, json: { detail: expect.stringContaining('must be positive') } });
  });
});

describe('the API', () => {
  beforeAll(
    async () =>
      void (ops = await startOps(redis.url, [
        BroadcastAdminModule.register({ path: 'api/config', ...LISTED, tokens: TOKENS }),
      ])),
  );

  test.each<[number, string, string, unknown?]>([
    [422, 'PATCH /documents/flags', 'pool: must be positive', { pool: -1 }],
    [422, 'PATCH /documents/flags?dryRun=true', 'pool: must be positive', { pool: -1 }],
    [422, 'PATCH /documents/flags', '13 is unlucky', { pool: 13 }],
    [422, 'PUT /documents/flags', 'found 0', ''],
    [400, 'PATCH /documents/flags?dryrun=true', 'dryrun', { pool: 1 }],
    [400, 'PATCH /documents/flags?stages=soon', 'the stage "soon"', { pool: 1 }],
    [400, 'PATCH /documents/flags?stages=1&force=true', 'forced', { pool: 1 }],
    [400, 'DELETE /documents/flags?stages=1', 'cannot be rolled out'],
    [409, 'PATCH /documents/flags?expect=shop:*,orders:*', '"orders:*"', { pool: 1 }],
    [409, 'POST /documents/flags/rollout/promote', 'No rollout'],
    [404, 'GET /documents/unlisted', 'not listed'],
    [404, 'PUT /documents/tenant:1', 'No running holder', {}],
    [404, 'POST /broadcasts/other', 'not listed'],
    [422, 'POST /broadcasts/clearCache', 'object', []],
  ])('%i for %s: %s', async (...[status, line, cause, body]) => {
    const [method, path] = line.split(' ');
    expect(await call(method, path, body)).toMatchObject({
      status,
      json: { status, detail: expect.stringContaining(cause) },
    });
    expect([await stored('flags'), b.flags.value]).toEqual([FLAGS, FLAGS]);
  });

  test('shows only what is listed, and never itself as the fleet', async () => {
    expect((await call('PUT', '/documents/tenant:a%2Fb?force=true', { n: 1 })).status).toBe(202);
    await eventually(async () =>
      expect((await call('GET', '/documents')).json.documents).toMatchObject([
        { key: 'db', converged: true, holders: 2, applied: 2, by: 'shop:a' },
        { key: 'flags', revision: a.flags.revision, converged: true },
        { key: 'tenant:a/b', converged: false, holders: 0 },
      ]),
    );
    const { json, text } = await call('GET', '/instances');
    expect(json.instances).toMatchObject(
      ['a', 'b'].map((id) => ({ id, status: 'applied', broadcasts: ['clearCache'] })),
    );
    expect(text).not.toContain('unlisted');
    expect(statuses((await call('POST', '/broadcasts/clearCache?to=shop:b', { all: true })).json)).toEqual({
      b: 'applied',
    });
    expect([a.cleared, b.cleared]).toEqual([[], [{ all: true }]]);
  });

  test("while nothing is stored, a patch builds on the holders' initial value, and revision 0 is the way back", async () => {
    expect((await call('DELETE', '/documents/db')).status).toBe(200);
    expect((await call('GET', '/documents/db')).status).toBe(404);
    const described = await call('GET', '/documents/db/description');
    expect([described.json.initial.password, described.text.includes('hunter2')]).toEqual([MASK, false]);
    expect((await call('PATCH', '/documents/db', { host: 'new' })).status).toBe(200);
    expect(await stored('db')).toEqual({ ...DB, host: 'new' });
    expect((await call('POST', '/documents/db/revisions/0/rollback')).status).toBe(200);
    expect([await stored('db'), b.db.value]).toEqual([null, DB]);
  });

  test('no answer has a secret, and writing the mask back keeps it', async () => {
    const read = await call('GET', '/documents/db');
    const { value } = read.json;
    const next = { ...value, password: 'hunter3', replicas: value.replicas.toReversed() };
    const answers = [
      read,
      await call('PUT', '/documents/db?dryRun=true', next),
      await call('PUT', '/documents/db', next),
      await call('GET', `/documents/db/revisions/${read.json.revision + 1}`),
      await call('PUT', '/documents/db', '{"password":hunter4}', JSON_TYPE),
      await call('PATCH', '/documents/db', { replicas: [{ host: 'r3', password: MASK }] }),
    ];
    expect(answers.map(({ status }) => status)).toEqual([200, 200, 200, 200, 400, 422]);
    expect(answers[1].json.diff).toContainEqual({
      path: ['password'],
      before: MASK,
      after: MASK,
      note: 'The secret is replaced with another.',
    });
    expect(answers.map(({ text }) => text).join()).not.toMatch(/hunter|marlin/);
    expect(await stored('db')).toEqual({ ...DB, password: 'hunter3', replicas: DB.replicas.toReversed() });
  });

  test('a rollout is held on its canary, refuses a second, and is steered by its id', async () => {
    const begin = (pool: number) =>
      call('PATCH', '/documents/flags?stages=1&bakeMs=0&minSamples=0&manual=true', { pool });
    const held = () =>
      eventually(async () => expect((await call('GET', '/documents/flags/rollout')).json.state).toBe('held'));
    const first = await begin(20);
    await held();
    expect([first.status, (await begin(30)).status, await stored('flags')]).toEqual([202, 409, FLAGS]);
    const aborted = await call('POST', '/documents/flags/rollout/abort?reason=too+slow');
    expect(aborted.json).toMatchObject({ state: 'aborted', reason: 'Aborted by ci (127.0.0.1): too slow' });

    await begin(30);
    await held();
    expect((await call('POST', `/documents/flags/rollout/promote?id=${first.json.rollout.id}`)).status).toBe(409);
    expect((await call('POST', '/documents/flags/rollout/promote')).json.state).toBe('promoted');
    expect([a.flags.value.pool, b.flags.value.pool]).toEqual([30, 30]);
  });

  test('a policy makes a write a rollout, and a holder on another channel is in the standing', async () => {
    const { store } = await startInstance(redis.url, 'far', { channel: 'other' });
    const far = await store.open('tenant:far', { initial: { n: 0 }, rollout: { stages: [1], bakeMs: 0 } });
    expect((await call('PATCH', '/documents/tenant:far', { n: 1 })).json).toEqual({ rollout: expect.anything() });
    await eventually(() => expect(far.revision).toBe(1));
    expect((await call('PATCH', '/documents/tenant:far?immediate=true', { n: 2 })).status).toBe(200);
    expect((await call('GET', '/documents/tenant:far/standing')).json).toMatchObject({
      converged: true,
      instances: [{ id: 'far', revision: 2 }],
    });
  });

  test('keeps as much history as the holders do, and not as little as its own limits say', async () => {
    const { store } = await startInstance(redis.url, 'keeper', { limits: { historyRevisions: 4 } });
    const document = await store.open('tenant:kept', { initial: 0 });
    const operator = await startInstance(redis.url, 'operator', { limits: { historyRevisions: 2 } });
    for (const n of [1, 2, 3, 4, 5]) await (await operator.store.operate('tenant:kept')).set(n);
    expect((await document.history()).map(({ revision }) => revision)).toEqual([5, 4, 3, 2]);
  });

  test('a key that only matches a glob, and that nothing has ever held, is neither shown nor written', async () => {
    await redis.client.set('tenant:1:session', '{"user":"hunter"}');
    const path = '/documents/tenant:1:session';
    const answers = [await call('GET', path), await call('DELETE', path)];
    for (const query of ['force=true', 'force=true&dryRun=true'])
      answers.push(await call('PUT', `${path}?${query}`, {}));
    for (const { status, text } of answers)
      expect([status, text]).toEqual([404, expect.not.stringContaining('hunter')]);
    expect(await stored('tenant:1:session')).toEqual({ user: 'hunter' });
  });

  test('openapi.json has exactly the query that a change takes', async () => {
    const { paths, components } = (await call('GET', '/openapi.json')).json;
    const parameters = paths['/documents/{key}'].put.parameters.map(
      ({ $ref }) => components.parameters[$ref.split('/').at(-1)],
    );
    const names = parameters.filter((parameter) => parameter.in === 'query').map(({ name }) => name);
    expect(names.sort()).toEqual(Object.keys(PUT_QUERY.shape).sort());
  });

  test.each<[string, string, unknown?]>([
    ['Documents', 'GET /documents'],
    ['Document', 'GET /documents/db'],
    ['Standing', 'GET /documents/flags/standing'],
    ['DocumentPreview', 'PATCH /documents/flags?dryRun=true', { pool: 2 }],
    ['Report', 'PATCH /documents/flags?force=true', { pool: 3 }],
    ['Revisions', 'GET /documents/flags/revisions'],
    ['Report', 'POST /documents/flags/refresh'],
    ['Instances', 'GET /instances'],
    ['Problem', 'PATCH /documents/flags', { pool: 13 }],
  ])('describes every member of a %s', async (...[name, line, body]) => {
    const [method, path] = line.split(' ');
    const { json } = await call(method, path, body);
    expect({ ...DOCUMENT_SCHEMAS, ...FLEET_SCHEMAS }[name].parse(json)).toEqual(json);
  });
});

test("the app's own guard lets its users in by cookie, but not another site's page", async () => {
  @Injectable()
  class Users {
    find = ({ cookie }) =>
      ({ ann: { name: 'ann', role: 'write', hash: 'x' }, bob: { name: 'bob', role: 'read' } })[cookie];
  }
  @Module({ providers: [Users], exports: [Users] })
  class UsersModule {}
  @Injectable()
  class LoginGuard {
    constructor(private readonly users: Users) {}
    canActivate = (context) => !!this.users.find(context.switchToHttp().getRequest().headers);
  }
  const admin = BroadcastAdminModule.registerAsync({
    path: 'ops/config',
    guards: [LoginGuard],
    imports: [UsersModule],
    inject: [Users],
    useFactory: (users: Users) => ({ ...LISTED, identify: ({ headers }: { headers: never }) => users.find(headers) }),
  });
  const { call } = await startOps(redis.url, [
    admin,
    RouterModule.register([{ path: 'in', module: BroadcastAdminModule }]),
  ]);
  const patch = async (headers: object, body: unknown = { pool: 2 }) =>
    (await call('PATCH', '/in/ops/config/documents/flags', body, { authorization: '', ...JSON_TYPE, ...headers }))
      .status;

  expect([await patch({}), await patch({ cookie: 'bob' })]).toEqual([403, 403]);
  expect(await patch({ cookie: 'ann', 'sec-fetch-site': 'cross-site' })).toBe(403);
  expect(await patch({ cookie: 'ann', origin: 'http://other.test' })).toBe(403);
  expect(await patch({ cookie: 'ann' }, '{"pool":3,"pool":4}')).toBe(400);
  expect(await patch({ cookie: 'ann', 'sec-fetch-site': 'same-origin' })).toBe(200);
  expect((await a.flags.history())[0].by).toBe('ann (127.0.0.1)');
  expect((await call('GET', '/in/ops/config/caller', undefined, { cookie: 'ann' })).json).toEqual({
    name: 'ann',
    role: 'write',
  });
});

test("the app's own mark lets a token past its global guard", async () => {
  @Injectable()
  class JwtGuard {
    constructor(private readonly reflector: Reflector) {}
    canActivate = (context) =>
      this.reflector.getAllAndOverride('isPublic', [context.getHandler(), context.getClass()]) ??
      context.switchToHttp().getRequest().headers.authorization === 'Bearer jwt';
  }
  @Module({ providers: [{ provide: APP_GUARD, useClass: JwtGuard }] })
  class AuthModule {}
  const { call } = await startOps(redis.url, [
    AuthModule,
    BroadcastAdminModule.register({ ...LISTED, tokens: TOKENS, decorators: [SetMetadata('isPublic', true)] }),
    BroadcastAdminModule.register({ ...LISTED, tokens: TOKENS, path: 'unmarked' }),
  ]);
  const statusOf = async (path: string, headers = {}) => (await call('GET', path, undefined, headers)).status;
  expect(await statusOf('/config/documents/flags')).toBe(200);
  expect(await statusOf('/config/openapi.json', { authorization: '' })).toBe(200);
  expect(await statusOf('/config/documents/flags', { authorization: 'Bearer jwt' })).toBe(401);
  expect(await statusOf('/unmarked/documents/flags')).toBe(403);
});

test('a body that the host has parsed already is taken, unless that may have changed it', async () => {
  const admin = BroadcastAdminModule.register({ ...LISTED, tokens: TOKENS });
  const { call } = await startOps(redis.url, [admin], express().use(express.json()));
  const patch = (body: string) => call('PATCH', '/config/documents/flags', body, JSON_TYPE);
  expect((await patch('{"pool":9007199254740993}')).json.detail).toContain('too many digits');
  expect([(await patch('{"pool":2}')).status, b.flags.value.pool]).toEqual([200, 2]);
});

test.each([
  [{ documents: ['a'] }, '"tokens" or "guards"'],
  [{ documents: ['a'], tokens: {}, guards: [{}] }, '"tokens" or "guards"'],
  [{ documents: ['a'], tokens: { ci: { token: undefined, role: 'write' } } }, 'tokens.ci.token: is not set'],
  [{ documents: ['a'], tokens: { ci: { token: 'short', role: 'write' } } }, '16 or more'],
  [{ documents: ['a'], tokens: { ci: TOKENS.ci, too: { ...TOKENS.ci, role: 'read' } } }, 'the same'],
  [{ documents: ['a'], tokens: TOKENS, broadcast: ['b'] }, '"broadcast"'],
  [{ tokens: TOKENS }, 'list what it may show'],
])('it refuses to start with %j', (options, cause) => {
  expect(() => BroadcastAdminModule.register(options as never)).toThrow(cause);
});

test("a glob reaches none of the module's own keys, and a document of such a name can be listed", async () => {
  const redis = await startRedis();
  const shop = await startShop(redis.url, 'a');
  await shop.db.set({ ...DB, host: 'x'.repeat(70_000) });
  await shop.db.update((old) => ({ ...old, port: 1 }));
  await shop.publisher.publish('clearCache');
  const documents = ['*', '{app}:secrets'];
  const { call } = await startOps(redis.url, [BroadcastAdminModule.register({ tokens: TOKENS, documents })]);
  const own = (await redis.client.keys('*')).filter((key) => key !== 'db');
  expect(own).toContain('{db}:copy');
  for (const key of own) {
    const path = `/config/documents/${encodeURIComponent(key)}`;
    const answers = [await call('GET', path), await call('PUT', `${path}?force=true`, {})];
    expect([key, ...answers.map(({ status }) => status)]).toEqual([key, 404, 404]);
  }
  await (await shop.store.open('{app}:secrets', { initial: {} })).set({ n: 1 });
  expect((await call('GET', `/config/documents/${encodeURIComponent('{app}:secrets')}`)).status).toBe(200);
});
