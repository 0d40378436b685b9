// Each sample is as the release that introduced its format stores it. Never edit one: add a folder for a new format.
import { hash } from 'node:crypto';
import { cpSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { BroadcastHistory, WorkQueue } from 'nestjs-redis-broadcast';
import { BroadcastAdminModule } from 'nestjs-redis-broadcast/admin';
import { shell } from '../operating/shell.js';
import { startOps, TOKENS } from '../operating/shop.js';
import { eventually } from '../support/eventually.js';
import { startGateway } from '../support/gateway.js';
import { startUpstream } from '../support/http.js';
import { startInstance } from '../support/instance.js';
import { startRedis } from '../support/redis.js';
import { tempDir } from '../support/scope.js';

const VALUE = { n: 2, label: '北京' };

async function redisWith(name: string) {
  const redis = await startRedis();
  for (const command of JSON.parse(readFileSync(`test/formats/${name}.json`, 'utf8')))
    await redis.client.call(...command);
  return redis;
}

/** The samples' messages grow older with each day, and a log drops them after three. */
const retention = { ms: 100 * 365 * 86_400_000 };

const onSample = async (name: string) =>
  startInstance((await redisWith(name)).url, 'new', { namespace: 'eu', retention });

describe('format 1', () => {
  test('a document opens whole, and can be continued', async () => {
    const flags = await (await onSample('1/redis')).store.open('flags', { initial: {} });
    expect([flags.value, flags.status]).toEqual([
      VALUE,
      { state: 'applied', revision: 2, revisionId: '4e59a09c678295b4', errors: [] },
    ]);
    expect(await flags.history()).toMatchObject([
      { revision: 2, by: 'deploy', summary: '1 to 2', at: '2026-12-31T10:01:41.156Z', displaced: false },
      { revision: 1, by: 'shop:old', id: 'aaec1e0527e2a411', displaced: false },
    ]);
    expect([(await flags.rollback(1)).revision, flags.value]).toEqual([3, { n: 1 }]);
  });

  test('the log reads whole, and its chain can be continued', async () => {
    const { app, publisher } = await onSample('1/redis');
    await publisher.publish('count', { n: 2 });
    const { messages, gap } = await app.get(BroadcastHistory).read({ after: '1798711301069-0:226f1de5:0' });
    expect([messages.length, gap]).toEqual([4, undefined]);
    expect(messages[2]).toMatchObject({ id: 'order|7', handlerName: 'count', payload: { n: 1 }, sender: 'shop:old' });
  });

  test('a queue gives its waiting jobs, and those that are due again with their attempts', async () => {
    const jobs = [];
    const { app } = await onSample('1/queue');
    await app.get(WorkQueue).consume('mail', ({ to }, { attempt }) => void jobs.push([to, attempt]));
    await eventually(() => expect(Object.fromEntries(jobs)).toEqual({ retried: 3, waiting: 1 }));
  });

  test('a snapshot boots an instance while Redis is down', async () => {
    const snapshotDir = tempDir();
    cpSync('test/formats/1', snapshotDir, { recursive: true });
    const { store } = await startInstance({ path: 'redis.sock' }, 'new', { namespace: 'eu', snapshotDir });
    const flags = await store.open('flags', { initial: {} });
    expect([flags.value, flags.status.state, flags.revision]).toEqual([VALUE, 'snapshot', 2]);
  });
});

describe('format 2', () => {
  test('a document opens with its promoted revision, its aborted candidate and its secrets', async () => {
    const { store } = await onSample('2/redis');
    expect((await store.operate('flags')).traits.secrets).toEqual(['token']);
    const flags = await store.open('flags', { initial: {} });
    expect([flags.value, flags.status.revisionId]).toEqual([VALUE, '59e9bfc729841519']);
    expect(await flags.history()).toMatchObject([
      { id: '4a85b19b2d9c025e', aborted: { reason: 'Wrong sign.', canaries: ['old'] } },
      { revision: 2, by: 'deploy', rolledOut: true },
      { revision: 1, by: 'shop:old' },
    ]);
    expect((await flags.at('4a85b19b2d9c025e')).value).toEqual({ n: -1 });
    expect(await flags.rolloutStatus()).toMatchObject({ state: 'aborted', reason: 'Wrong sign.' });
    expect([(await flags.rollback(1)).revision, flags.value]).toEqual([3, { n: 1 }]);
  });

  test('a value takes no defaults until its first `unset`', async () => {
    const flags = await (await onSample('2/redis')).store.open('flags', { defaults: { n: 0, label: 'own', extra: 1 } });
    expect(flags.value).toEqual(VALUE);
    await flags.unset('label');
    expect(flags.value).toEqual({ n: 2, label: 'own', extra: 1 });
  });

  test('a route table opens with each of its settings, and can be rolled back to the list that it was', async () => {
    const gateway = await startGateway('new', (await redisWith('2/routes')).url, { NAMESPACE: 'eu' });
    expect((await gateway.admin('GET', '/routes')).json).toMatchObject({
      revision: 2,
      routes: [{ id: 'shop' }],
      timeouts: { connect: '2s', response: '30s' },
    });
    expect(await gateway.get('/shop/x', { origin: 'https://app.test' })).toMatchObject({
      status: 204,
      headers: { 'x-edge': '1', 'access-control-allow-origin': 'https://app.test' },
    });
    const { url } = await startUpstream('blue');
    await gateway.admin('PUT', '/services', { orders: [url], billing: [url] });
    expect([await gateway.served('/orders/1'), await gateway.served('/billing/1')]).toEqual(['blue', 404]);

    expect((await gateway.admin('POST', '/revisions/1/rollback')).json.revision).toBe(3);
    const { status, headers } = await gateway.get('/shop/x');
    expect([status, headers['x-edge'], await gateway.served('/orders/1')]).toEqual([204, undefined, 404]);
  });

  test('a rollout that Redis had lost stays aborted, and another can follow it', async () => {
    const settings = await (await onSample('2/lost-rollout')).store.open('settings');
    expect(await settings.history()).toMatchObject([
      { id: 'a4f65459724f6531', aborted: { reason: 'Redis has lost the rollout.' } },
      { id: '792adb0bcb3850af', revision: 1 },
    ]);
    const rollout = await settings.rollout({ n: 3 }, { stages: [1], bakeMs: 0 });
    expect([(await rollout.done).state, settings.value]).toEqual(['promoted', { n: 3 }]);
  });

  test('a table that is marked as having its own services gets no copy of the default ones', async () => {
    const { url, client } = await redisWith('2/own-services');
    await client.mset('eu:other:routes', '[]', 'eu:gateway:services', '{"shop":["http://127.0.0.1:1"]}');
    const gateway = await startGateway('new', url, { NAMESPACE: 'eu', ROUTES_KEY: 'other:routes', CHANNEL: 'other' });
    await eventually(async () =>
      expect(await gateway.admin('GET', '/services')).toMatchObject({ status: 200, text: '{}' }),
    );
  });

  test('a revision that is kept as a change comes back whole', async () => {
    const large = await (await onSample('2/redis')).store.open('large');
    await large.rollback(1);
    expect(large.value).toEqual({ pad: 'x'.repeat(65_536), n: 1 });
  });

  test("a spliced document's newest revision is in its copy, and can be continued", async () => {
    const redis = await redisWith('2/spliced');
    await redis.client.del('eu:large');
    const large = await (await startInstance(redis.url, 'new', { namespace: 'eu' })).store.open('large');
    await large.update((value) => ({ ...value, n: value.n + 1 }));
    for (const n of [1, 2, 3, 4]) expect((await large.at(n)).value).toEqual({ pad: 'x'.repeat(65_536), n });
  });

  test('a deleted document stays deleted, and can be brought back', async () => {
    const gone = await (await onSample('2/redis')).store.open('gone', { initial: { n: 0 } });
    expect([gone.value, gone.status.state]).toEqual([{ n: 0 }, 'absent']);
    expect([(await gone.rollback(1)).revision, gone.value]).toEqual([3, { n: 1 }]);
  });

  test('the log reads whole, and its chain can be continued', async () => {
    const { app, publisher } = await onSample('2/redis');
    await publisher.publish('count', { n: 2 });
    const { messages, gap } = await app.get(BroadcastHistory).read({ after: '1798790042035-0:e6369004:0' });
    expect([messages.map(({ payload }) => payload), gap]).toEqual([[{ n: 0 }, { n: 1 }, { n: 2 }], undefined]);
  });
});

describe('format 3', () => {
  test('a document opens with its overrides, over the defaults of its holder', async () => {
    const root = { namespace: 'eu', labels: { region: 'eu' } };
    const { store } = await startInstance((await redisWith('3/overrides')).url, 'new', root);
    const flags = await store.open('flags', { defaults: { n: 0, label: 'own', beta: false, extra: 1 } });
    expect(flags.value).toEqual({ ...VALUE, beta: false, extra: 1 });
    expect(flags.overrides).toMatchObject([
      { where: { region: 'eu' }, reason: 'INC-42' },
      { to: 'shop:*', until: '2100-01-01T00:00:00.000Z' },
      { values: { beta: true }, from: '2100-01-01T00:00:00.000Z' },
    ]);
    expect([(await flags.rollback(1)).revision, flags.value.label, flags.overrides.length]).toEqual([5, 'own', 2]);
  });

  // The sample's places are those of a Redis whose clock is decades ahead, or its events would expire.
  test('the feed reads whole, and can be continued', async () => {
    const { store } = await onSample('3/feed');
    const flags = await store.open('flags');
    await flags.rollback(1);
    const change = { revision: 2, by: 'ann', reason: 'INC-42', approvedBy: 'bob' };
    expect(await flags.history()).toMatchObject([{ revision: 3 }, change, { revision: 1 }]);
    expect(await store.events()).toMatchObject({
      gap: false,
      events: [
        { type: 'changed', key: 'flags', revision: 1 },
        { ...change, diff: [{ path: ['n'], before: 1, after: 2 }, { after: '北京' }], fleet: { applied: 1 } },
        { revision: 3, how: ['rolled-back'] },
      ],
    });
  });

  test('a sealed document opens, with a history that is under an older key', async () => {
    const [older, newer] = [1, 2].map((byte) => Buffer.alloc(32, byte));
    const root = { namespace: 'eu', secretKeys: { '2027b': newer, '2027a': older } };
    const db = await (await startInstance((await redisWith('3/sealed')).url, 'new', root)).store.open('db');
    const value = { host: 'db', password: 'second 北京', replicas: [{ 'log.in': { pin: 7 } }] };
    expect([db.value, db.status]).toMatchObject([value, { state: 'applied', revision: 2, errors: [] }]);
    expect([(await db.rollback(1)).revision, db.value]).toEqual([3, { ...value, password: 'first' }]);
  });
});

describe("format 3 of the admin's keys", () => {
  async function adminOn(url: string, settings: object = {}) {
    const admin = BroadcastAdminModule.register({ documents: ['*'], tokens: TOKENS, ...settings });
    const { call } = await startOps(url, [admin], undefined, { namespace: 'eu' });
    return async (method: string, path: string, body?: object) => (await call(method, `/config${path}`, body)).json;
  }

  test('the record of an apply tells its fields from those of others, also after a rollout or a loss', async () => {
    const { url } = await redisWith('3/applied');
    const { store } = await startInstance(url, 'new', { namespace: 'eu' });
    await Promise.all(['plain', 'aborted', 'lost', 'purged'].map((key) => store.open(key)));
    const call = await adminOn(url);
    const apply = (key: string, value: object) => call('PUT', `/documents/${key}?apply=true`, value);
    // Each was applied as { on: true, pool: { size: 1 } }, and someone has turned it off since.
    for (const key of ['plain', 'aborted']) {
      expect((await apply(key, { on: true, pool: { size: 3 } })).detail).toContain('has changed on in another way');
      expect((await apply(key, { on: false, pool: { size: 3 } })).converged).toBe(true);
    }
    for (const key of ['lost', 'purged']) {
      expect((await apply(key, { on: false, pool: { size: 3 } })).detail).toMatch(/^Redis has lost .* of pool.size\./);
    }
  });

  test('requests are listed with their diffs, and those that wait can be approved', async () => {
    const { url } = await redisWith('3/requests');
    const prices = await (await startInstance(url, 'new', { namespace: 'eu' })).store.open('prices');
    const tokens = { ...TOKENS, ann: { token: 'anns-token-0123456789', role: 'write' } };
    const call = await adminOn(url, { tokens, approval: ['prices'] });
    const { requests } = await call('GET', '/requests');
    expect(requests).toMatchObject([
      { kind: 'set', author: 'ann', reason: '北京', diff: [{ path: ['tea'], before: 3, after: 4 }, {}] },
      { kind: 'override', options: { force: true }, diff: [{ after: { cake: 9 } }] },
    ]);
    expect(await call('GET', '/requests/0a2907a301f13017')).toMatchObject({
      kind: 'delete',
      decision: { outcome: 'rejected', by: 'ci (127.0.0.1)', reason: 'In use.' },
    });
    for (const { id } of requests) await call('POST', `/requests/${id}/approve`);
    expect(prices.value).toEqual({ tea: 4, cake: 9, shops: [{ id: 'a' }, { id: 'b' }] });
  });

  test('a backup is restored whole', async () => {
    const [file, env] = [resolve('test/formats/3/backup.json'), { REDIS_URL: (await startRedis()).url }];
    const { out, err } = await shell(`cli restore "${file}" >&2 && cli backup -`, { env });
    expect(err.match(/ restored/g)).toHaveLength(6);
    expect(JSON.parse(out).documents).toEqual(JSON.parse(readFileSync(file, 'utf8')).documents);
  });

  // It goes with the sample of the feed. The webhook has had the first event, and has refused the second.
  test('a webhook goes on with its retry, and repeats nothing', async () => {
    const { url, client } = await redisWith('3/feed');
    const revisions = [];
    const receiver = await startUpstream('receiver', (request, response) => {
      void text(request).then((body) => response.end(void revisions.push(JSON.parse(body).data.revision)));
    });
    const [[command, , ...fields]] = JSON.parse(readFileSync('test/formats/3/webhook.json', 'utf8'));
    const address = hash('sha256', JSON.stringify([receiver.url, 'json'])).slice(0, 16);
    await client.call(command, `eu:admin:webhook:${address}`, ...fields);
    const call = await adminOn(url, { webhooks: [{ url: receiver.url, secret: `whsec_${'A'.repeat(32)}` }] });
    await eventually(async () => expect((await call('GET', '/webhooks')).webhooks).toMatchObject([{ state: 'ok' }]));
    await (await (await startInstance(url, 'new', { namespace: 'eu' })).store.open('flags')).rollback(1);
    await eventually(() => expect(revisions).toEqual([2, 3]));
  });
});
