// Goes through the calls that each admin API says it has. A new one fails here until it is in `CALLS`.
import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { RedisBroadcastModule } from 'nestjs-redis-broadcast';
import { BroadcastAdminModule } from 'nestjs-redis-broadcast/admin';
import { Gateway, GatewayModule } from 'nestjs-redis-broadcast/gateway';
import { eventually } from '../support/eventually.js';
import { request, startUpstream } from '../support/http.js';
import { QUICK_TIMING, startInstance, startInstanceProcess } from '../support/instance.js';
import { startRedis, type TestRedis } from '../support/redis.js';
import { defer, tempDir } from '../support/scope.js';
import { startOps } from './shop.js';

/** It is in the guarded document's key and value, and in the ids of its holders. */
const MARK = 'walrus';
const tokenOf = (name: string) => `${name}-token-0123456789`;
const tokens = {
  ann: { token: tokenOf('ann'), role: 'write' },
  bob: { token: tokenOf('bob'), role: 'write' },
  team: { token: tokenOf('team'), role: 'write', documents: ['team:*'], mayBypass: true },
  routes: { token: tokenOf('routes'), role: 'write', documents: [`${MARK}:routes`] },
  services: { token: tokenOf('services'), role: 'write', documents: ['gateway:services:*'] },
} as const;

const route = (id: string, uri = 'http://127.0.0.1:1') => ({ id, uri, predicates: [`Path=/${id}/**`] });

/**
 * `change`: files a request. `second`: the author is refused. `one`: is about the document, and changes no value. `all`: is about
 * every document. `none`: is about no document.
 */
type Sort = 'change' | 'second' | 'one' | 'all' | 'none';

/** In the order in which they are made. `{id}` is the fixture's of that name. */
const CALLS: Record<string, [Sort, { body?: unknown; id?: string }?]> = {
  ...{ openapi: ['none'], getCaller: ['none'], listDocuments: ['all'], listEvents: ['all'], listRequests: ['all'] },
  ...{ listInstances: ['all'], listWebhooks: ['all'], getRequest: ['one', { id: 'request' }] },
  ...{ getDocument: ['one'], describeDocument: ['one'], getDocumentStanding: ['one'], listOverrides: ['one'] },
  ...{ listDocumentRevisions: ['one'], getDocumentRevision: ['one'], getDocumentRollout: ['one'] },
  ...{ refreshDocument: ['one'], publish: ['one', { body: {} }] },
  setDocument: ['change', { body: { [MARK]: ['http://127.0.0.1:5'] } }],
  patchDocument: ['change', { body: { [MARK]: ['http://127.0.0.1:6'] } }],
  addOverride: ['change', { body: { values: { [MARK]: [] } } }],
  unsetFields: ['change', { body: { paths: [MARK] } }],
  ...{ removeOverride: ['change', { id: 'override' }], deleteDocument: ['change'], rollBackDocument: ['change'] },
  ...{ approveRequest: ['second', { id: 'request' }], promoteDocumentRollout: ['second'] },

  ...{ live: ['none'], ready: ['none'], metrics: ['none'], readFile: ['none', { body: { text: '[]' } }] },
  ...{ listRoutes: ['one'], getRoute: ['one', { id: 'route' }], getServices: ['one'], getSettings: ['one'] },
  ...{ getDiscovery: ['one'], getStatus: ['one'], listRevisions: ['one'], getRevision: ['one'], getRollout: ['one'] },
  ...{ refresh: ['one'], match: ['one', { body: { path: `/${MARK}` } }] },
  replaceRoutes: ['change', { body: [route('other')] }],
  putRoute: ['change', { id: 'route', body: route(MARK, 'http://127.0.0.1:2') }],
  replaceSettings: ['change', { body: { defaultFilters: ['AddRequestHeader=a, b'] } }],
  replaceServices: ['change', { body: {} }],
  ...{ deleteRoute: ['change', { id: 'route' }], rollback: ['change'], promoteRollout: ['second'] },

  ...{ dismissInstance: ['one', { id: 'lost' }], rejectRequest: ['one', { id: 'request' }] },
  ...{ abortRollout: ['one'], abortDocumentRollout: ['one'] },
};

const WAYS_ROUND = ['', 'force=true', 'immediate=true&reason=now', 'stages=1', 'manual=true'];

interface Subject {
  port: number;
  root: string;
  key: string;
  /** The keys in Redis that must stay as they are. */
  guarded: string[];
  ids: Record<string, string>;
  /** The calls that nobody can make here, and the status of that. */
  refusals?: Record<string, number>;
}

let redis: TestRedis;
let subject: Subject;

function call(name: string, method: string, path: string, body?: unknown) {
  const headers = { authorization: `Bearer ${tokenOf(name)}`, 'content-type': 'application/json' };
  return request(subject.port, { method, path: subject.root + path, headers, body: JSON.stringify(body) });
}

/** Ann asks, and Bob approves. */
async function agree(method: string, path: string, body?: unknown) {
  const { json } = await call('ann', method, path, body);
  const approved = await call('bob', 'POST', `/requests/${json.request.id}/approve`);
  expect(approved.json).not.toHaveProperty('detail');
  return approved.json;
}

const valueWith = (port: number) => ({ [MARK]: [`http://127.0.0.1:${port}`] });

/** Ann's rollout of the document, which waits to be promoted. */
async function holdRollout() {
  const path = `/documents/${subject.key}`;
  if ((await call('bob', 'GET', `${path}/rollout`)).json.state === 'held') return;
  await agree('PUT', `${path}?manual=true&stages=1&bakeMs=1&minSamples=0`, valueWith(3));
  await eventually(async () => expect((await call('bob', 'GET', `${path}/rollout`)).json.state).toBe('held'));
}

async function startModule(hook: string): Promise<Subject> {
  const key = `${MARK}:prices`;
  const shop = await startInstance(redis.url, `${MARK}-1`);
  await shop.collect('clear');
  const document = await shop.store.open(key, { initial: valueWith(1) });
  await (await (await startInstance(redis.url, 'theirs')).store.open('team:flags', { initial: 0 })).set(1);
  const settings = {
    documents: ['*'],
    broadcasts: ['*'],
    approval: [key],
    tokens,
    webhooks: [{ url: hook, format: 'slack' as const }],
  };
  const { port } = await startOps(redis.url, [BroadcastAdminModule.register(settings)]);
  await document.set(valueWith(1));
  await document.set(valueWith(2));
  const { overrideId } = await document.override({ other: 1 } as never, { add: true });
  const lost = await startInstanceProcess(redis.url, `${MARK}-lost`, { timing: { presenceMs: 600 } });
  await lost.end();
  await eventually(async () => expect(await shop.fleet.lost()).toHaveLength(1));
  return { port, root: '/config', key, guarded: [key], ids: { override: overrideId, lost: `${MARK}-lost` } };
}

@Module({})
class App {}

async function startEmbeddedGateway(hook: string): Promise<Subject> {
  const routesKey = `${MARK}:routes`;
  const admin = { port: 0, tokens, approval: ['*'] };
  const imports = [
    RedisBroadcastModule.forRoot({ redis: redis.url, app: 'edge', instanceId: `${MARK}-1`, timing: QUICK_TIMING }),
    GatewayModule.forRoot({
      host: '127.0.0.1',
      port: 0,
      dataDir: tempDir(),
      routesKey,
      admin,
      webhooks: [{ url: hook, format: 'slack' }],
    }),
  ];
  const app = await NestFactory.createApplicationContext(
    { module: App, imports },
    { logger: false, abortOnError: false },
  );
  defer(() => app.close());
  await eventually(() => expect(app.get(Gateway).ready).toBe(true));
  const key = `gateway:services:${routesKey}`;
  const refusals = { addOverride: 400, removeOverride: 404, dismissInstance: 404 };
  subject = {
    port: app.get(Gateway).ports.admin,
    root: '',
    key,
    guarded: [key, routesKey],
    ids: { route: MARK },
    refusals,
  };
  for (const id of ['first', MARK]) await agree('PUT', `/routes/${id}`, route(id));
  for (const port of [1, 2]) await agree('PUT', '/services', valueWith(port));
  return subject;
}

describe.each([
  ['the admin module', startModule],
  ['an embedded gateway', startEmbeddedGateway],
])('%s', (_, start) => {
  let calls: { name: string; sort: Sort; method: string; path: string; body?: unknown }[];
  let listed: string[];

  beforeAll(async () => {
    redis = await startRedis();
    subject = await start((await startUpstream('hook', (_, response) => response.writeHead(500).end())).url);
    await holdRollout();
    const { request } = (await call('ann', 'PUT', `/documents/${subject.key}`, valueWith(4))).json;
    const ids = { ...subject.ids, request: request.id };
    await eventually(async () => expect((await call('bob', 'GET', '/webhooks')).text).toContain(MARK));

    const { paths } = (await call('ann', 'GET', '/openapi.json')).json;
    const described = Object.entries(paths).flatMap(([path, item]) =>
      Object.entries(item)
        .filter(([method]) => method !== 'parameters')
        .map(([method, { operationId }]) => ({ name: operationId, method, path })),
    );
    listed = described.map(({ name }) => name);
    calls = Object.entries(CALLS).flatMap(([name, [sort, { body, id } = {}]]) =>
      described
        .filter((each) => each.name === name)
        .map(({ method, path }) => {
          const parts = { key: subject.key, revision: '1', name: 'clear', id: ids[id] ?? 'none' };
          return {
            name,
            sort,
            body,
            method: method.toUpperCase(),
            path: path.replace(/\{(\w+)\}/g, (_, part) => parts[part]),
          };
        }),
    );
  });

  const stored = () =>
    Promise.all(subject.guarded.flatMap((key) => [redis.client.get(key), redis.client.dump(`{${key}}:history`)]));

  test('every call in its openapi.json is known here', () => {
    expect(calls.map(({ name }) => name).sort()).toEqual(listed.sort());
  });

  test("none shows or touches a document outside its caller's", async () => {
    const state = async () => [await stored(), (await call('bob', 'GET', '/requests')).json];
    const before = await state();
    for (const { name, sort, method, path, body } of calls.filter(({ name }) => name !== 'metrics')) {
      const ways = sort === 'change' ? [...WAYS_ROUND, 'dryRun=true'] : [''];
      for (const query of name === 'listEvents' ? ['', 'keys=*', `keys=${subject.key}`] : ways) {
        const { status, text } = await call('team', method, `${path}?${query}`, body);
        // A refusal may name the key that was asked for.
        const shown = status === 404 ? subject.guarded.reduce((rest, key) => rest.replace(key, ''), text) : text;
        expect([name, status]).toEqual([name, sort === 'all' || sort === 'none' ? 200 : 404]);
        if (name !== 'dismissInstance') expect([name, shown]).toEqual([name, expect.not.stringContaining(MARK)]);
      }
      if (sort === 'all')
        expect([name, (await call('ann', method, path)).text]).toEqual([name, expect.stringContaining(MARK)]);
    }
    expect(await state()).toEqual(before);
    expect((await call('bob', 'GET', `/documents/${subject.key}/rollout`)).json.state).toBe('held');
  });

  test('none changes a document on one name', async () => {
    const before = await stored();
    expect(before).not.toContain(null);
    for (const { name, sort, method, path, body } of calls) {
      if (name.startsWith('abort')) await holdRollout();
      const ways = name === 'deleteDocument' ? WAYS_ROUND.slice(0, 3) : sort === 'change' ? WAYS_ROUND : [''];
      for (const query of ways) {
        const { status, json } = await call('ann', method, `${path}?${query}`, body);
        const expected = subject.refusals?.[name] ?? { change: 202, second: 403 }[sort] ?? 200;
        expect([name, query, status, json?.detail]).toEqual([
          name,
          query,
          expected,
          status < 400 ? undefined : json.detail,
        ]);
        if (expected === 202) expect(json).toEqual({ request: expect.objectContaining({ author: 'ann' }) });
        expect([name, query, await stored()]).toEqual([name, query, before]);
      }
    }
  });
});

test("a warning tells of the gateway's other document only to those who see that", async () => {
  redis = await startRedis();
  await startEmbeddedGateway((await startUpstream('hook', (_, response) => response.end())).url);
  await agree('PUT', '/routes/shop', route('shop', `lb://${MARK}`));
  for (const [name, path, body, warning] of [
    ['services', '/services', {}, 'Requests will fail on 1 route: shop.'],
    ['routes', '/routes/till', route('till', 'lb://till'), '"till" has no address'],
  ] as const) {
    const { id, warnings: atFiling } = (await call(name, 'PUT', path, body)).json.request;
    const { id: ofAnn } = (await call('ann', 'PUT', path, body)).json.request;
    const shownTo = async (reader: string, request: string) => [
      (await call(reader, 'PUT', `${path}?dryRun=true`, body)).json.warnings,
      (await call(reader, 'GET', '/requests')).json.requests.find((each) => each.id === request).warnings,
      (await call(reader, 'GET', `/requests/${request}`)).json.warnings,
      (await call(reader, 'POST', `/requests/${request}/approve?dryRun=true`)).json.warnings,
    ];
    expect([atFiling, ...(await shownTo(name, ofAnn))]).toEqual(Array(5).fill([]));
    expect(await shownTo('bob', id)).toEqual(Array(4).fill([expect.stringContaining(warning)]));
  }
});
