import { BroadcastAdminModule } from 'nestjs-redis-broadcast/admin';
import { z } from 'zod';
import { DOCUMENT_SCHEMAS } from '../../libs/broadcast-admin/src/http/openapi/schemas.js';
import { KEY_A, leaksIn, MASK, startWatchedRedis, type WatchedRedis } from '../secrets/support.js';
import { startCluster } from '../support/cluster.js';
import { eventually } from '../support/eventually.js';
import { type Instance, startInstance } from '../support/instance.js';
import { launch } from '../support/process.js';
import { failure, shell } from './shell.js';
import { startOps } from './shop.js';

const tokenOf = (name: string) => `${name}-token-0123456789`;
const RIGHTS = { ann: {}, bob: {}, cy: {}, oncall: { mayBypass: true } };
const tokens = Object.fromEntries(
  Object.entries(RIGHTS).map(([name, more]) => [name, { token: tokenOf(name), role: 'write' as const, ...more }]),
);
const SETTINGS = { documents: ['*'], approval: ['prices:*'], tokens };
const PRICES = { tea: 3, cake: 5, password: 'marlin-old' };
const schema = z.object({ tea: z.number().positive(), cake: z.number().optional(), password: z.string() });
const secretKeys = { a: KEY_A };

let redis: WatchedRedis;
let shop: Instance;
let admins: Awaited<ReturnType<typeof startOps>>[];
let count = 0;

beforeAll(async () => {
  redis = await startWatchedRedis();
  shop = await startInstance(redis.url, 'a', { secretKeys });
  const start = (instanceId: string) =>
    startOps(redis.url, [BroadcastAdminModule.register(SETTINGS)], undefined, { instanceId, secretKeys });
  admins = [await start('ops1'), await start('ops2')];
});

/** Each test has a document of its own. Ann and the on-call go through one admin, and the others through the second. */
async function openPrices({ isStored = true, ...options }: Record<string, unknown> = {}) {
  const key = `prices:${++count}`;
  const tried = [];
  const apply = (value) => {
    tried.push(value.tea);
    if (value.tea === 13) throw new Error('13 is unlucky');
  };
  const prices = await shop.store.open(key, { schema, initial: PRICES, apply, ...options });
  if (isStored) await prices.set(PRICES, { immediate: true });
  tried.length = 0;
  const as = (name: string, line: string, body?: unknown, headers = {}) => {
    const [method, path] = line.replace('~', `/documents/${key}`).split(' ');
    const admin = admins[['ann', 'oncall'].includes(name) ? 0 : 1];
    return admin.call(method, `/config${path}`, body, { authorization: `Bearer ${tokenOf(name)}`, ...headers });
  };
  const ask = async (line: string, body?: unknown) => {
    const { status, json } = await as('ann', line, body);
    expect({ status, json }).toMatchObject({ status: 202, json: { request: { key } } });
    return json.request;
  };
  const approve = ({ id }, name = 'bob') => as(name, `POST /requests/${id}/approve`);
  const waiting = async () => (await as('bob', `GET /requests?key=${key}`)).json.requests;
  const events = async () => (await as('bob', `GET /events?keys=${key}`)).json.events;
  return { key, prices, tried, as, ask, approve, waiting, events };
}

const refused = (status: number, cause: string) => ({ status, json: { detail: expect.stringContaining(cause) } });

test('a change is checked and waits, and is made once a second name approves', async () => {
  const { prices, tried, as, ask, waiting, events } = await openPrices();
  expect(await as('ann', 'PATCH ~', { tea: -1 })).toMatchObject({ status: 422 });
  expect(await as('ann', 'PATCH ~?stages=abc', { tea: 4 })).toMatchObject(refused(400, 'the stage "abc"'));
  expect((await as('ann', 'PATCH ~?dryRun=true', { tea: 4 })).json.needsApproval).toBe(true);
  expect((await as('ann', 'GET ~/standing')).json.needsApproval).toBe(true);
  const request = await ask('PATCH ~?reason=costs', { tea: 4 });
  const diff = [{ path: ['tea'], before: 3, after: 4 }];
  expect(request).toMatchObject({ by: 'ann (127.0.0.1)', author: 'ann', reason: 'costs', diff, options: {} });
  expect(DOCUMENT_SCHEMAS.Request.parse(request)).toEqual(request);
  expect([await waiting(), tried, prices.revision]).toEqual([[request], [], 1]);

  const approval = `POST /requests/${request.id}/approve`;
  expect(await as('ann', approval, undefined, { 'x-changed-by': 'bob' })).toMatchObject(refused(403, 'its author'));
  expect((await as('bob', `${approval}?dryRun=true`)).json.diff).toEqual(diff);
  expect(await as('bob', `${approval}?reason=agreed`)).toMatchObject({ status: 200, json: { converged: true } });
  const names = { by: 'ann (127.0.0.1)', approvedBy: 'bob (127.0.0.1)', reason: 'costs' };
  expect([prices.value, (await prices.history())[0]]).toMatchObject([{ tea: 4 }, names]);
  expect(await waiting()).toEqual([]);
  const { decision } = (await as('ann', `GET /requests/${request.id}`)).json;
  expect(decision).toMatchObject({ outcome: 'approved', by: names.approvedBy, reason: 'agreed' });
  const ofRequest = (await events()).filter(({ requestId }) => requestId === request.id);
  expect(ofRequest).toMatchObject([
    { type: 'request.created', diff },
    { type: 'request.approved', ...names },
  ]);
  const page = (await as('ann', 'GET /events')).json;
  expect(DOCUMENT_SCHEMAS.Events.parse(page)).toEqual(page);
});

test('approvals that meet make it once', async () => {
  const { prices, ask, approve } = await openPrices();
  const request = await ask('POST ~/overrides', { values: { tea: 9 }, forMs: 60_000 });
  const answers = await Promise.all(['bob', 'oncall', 'cy', 'bob'].map((name) => approve(request, name)));
  expect([answers.map(({ status }) => status).sort(), prices.revision]).toEqual([[200, 409, 409, 409], 2]);
  expect(await approve(request)).toMatchObject(refused(409, 'has approved this request already'));
});

describe.each([true, false])('with a value stored: %s', (isStored) => {
  test.each(['PUT', 'PATCH'])('the approval of a %s makes only its diff, unless that is overtaken', async (method) => {
    const { prices, ask, approve, waiting } = await openPrices({ isStored });
    const [tea, cake, other] = [
      await ask(`${method} ~`, { ...PRICES, tea: 4 }),
      await ask(`${method} ~`, { ...PRICES, cake: 6 }),
      await ask(`${method} ~?force=true`, { ...PRICES, tea: 7 }),
    ];
    expect([(await approve(cake)).status, (await approve(tea)).status]).toEqual([200, 200]);
    expect(await approve(other)).toMatchObject(refused(409, 'Someone has changed tea since'));
    expect([prices.value, await waiting()]).toEqual([{ ...PRICES, tea: 4, cake: 6 }, [other]]);
  });
});

test('an approval is checked and tried again, and a refusal leaves the request waiting', async () => {
  const check = ({ tea, cake }) => (tea + cake > 20 ? Promise.reject(new Error('too dear')) : undefined);
  const { prices, as, ask, approve, waiting, events } = await openPrices({ check });
  const [unlucky, dear] = [await ask('PATCH ~', { tea: 13 }), await ask('PATCH ~', { tea: 14 })];
  expect(await approve(unlucky)).toMatchObject(refused(422, '13 is unlucky'));
  await prices.set({ ...PRICES, cake: 10 });
  expect(await approve(dear)).toMatchObject(refused(422, 'too dear'));
  expect((await as('ann', `POST /requests/${dear.id}/reject?reason=oops`)).json.decision.outcome).toBe('rejected');
  expect(await approve(dear)).toMatchObject(refused(409, 'has rejected'));
  expect([prices.value.tea, await waiting()]).toEqual([3, [unlucky]]);
  expect((await events()).find(({ type }) => type === 'request.rejected')).toMatchObject({ reason: 'oops' });
});

test('a rollback is one, and undoes nothing that has come since it was asked for', async () => {
  const { prices, ask, approve } = await openPrices();
  await prices.set({ ...PRICES, tea: 4 });
  await approve(await ask('POST ~/revisions/1/rollback'));
  expect([prices.value, (await prices.history())[0].rollbackOf]).toEqual([PRICES, 1]);
  const request = await ask('POST ~/revisions/2/rollback');
  await prices.set({ ...PRICES, cake: 9 });
  await approve(request);
  expect(prices.value).toEqual({ ...PRICES, tea: 4, cake: 9 });
});

test('a deletion, an unset and an override are made only with the effect that they show', async () => {
  const { prices, ask, approve } = await openPrices();
  const override = (tea: number) => ({ values: { tea }, to: 'shop:*' });
  const overtaken = [
    await ask('DELETE ~'),
    await ask('POST ~/unset', { paths: ['cake'] }),
    await ask('POST ~/overrides', override(8)),
  ];
  await prices.set({ ...PRICES, cake: 6 });
  const { overrideId } = (await approve(await ask('POST ~/overrides', override(9)))).json;
  for (const request of overtaken) expect(await approve(request)).toMatchObject({ status: 409 });
  const removals = [
    await ask(`DELETE ~/overrides/${overrideId}`),
    await ask(`DELETE ~/overrides/${overrideId}?force=true`),
  ];
  await approve(await ask('POST ~/unset', { paths: ['cake'] }));
  expect(prices.value).toEqual({ tea: 9, password: PRICES.password });
  expect([(await approve(removals[0])).status, (await approve(removals[1])).status]).toEqual([200, 409]);
  await approve(await ask('DELETE ~'));
  expect(prices.value).toEqual(PRICES);
});

test('a rollout starts only once it is approved, and its author can abort but not promote it', async () => {
  const { prices, tried, as, approve } = await openPrices({ rollout: { stages: [1], bakeMs: 1, manual: true } });
  for (const [tea, name, action] of [
    [4, 'ann', 'abort'],
    [6, 'bob', 'promote'],
  ] as const) {
    const { request } = (await as('ann', 'PATCH ~', { tea }, { 'x-changed-by': 'cy (1.2.3.4)' })).json;
    expect(tried).not.toContain(tea);
    expect(await approve(request)).toMatchObject({ status: 202, json: { rollout: {} } });
    expect(await as('ann', 'POST ~/rollout/promote')).toMatchObject(refused(403, 'other than its author'));
    expect(await as(name, `POST ~/rollout/${action}`)).toMatchObject({ status: 200 });
  }
  expect((await prices.history())[0]).toMatchObject({ revision: 2, approvedBy: 'bob (127.0.0.1)', rolledOut: true });
});

test('only mayBypass with immediate and a reason skips it, and that is an event', async () => {
  const { prices, as, events } = await openPrices();
  for (const [name, query] of [
    ['ann', 'immediate=true&reason=INC-1'],
    ['oncall', 'immediate=true&reason=%20'],
    ['oncall', 'force=true&reason=INC-1'],
  ]) {
    expect((await as(name, `PATCH ~?${query}`, { tea: 4 })).json).toHaveProperty('request');
  }
  expect(await as('oncall', 'PATCH ~?immediate=true&reason=INC-1', { tea: 6 })).toMatchObject({ status: 200 });
  expect([prices.value.tea, prices.revision]).toEqual([6, 2]);
  expect((await events()).filter(({ type }) => type === 'request.bypassed')).toMatchObject([
    { by: 'oncall (127.0.0.1)', reason: 'INC-1', diff: [{ path: ['tea'], after: 6 }] },
  ]);
});

test('a pipeline files a change once, files none for a file that is applied, and does not undo others', async () => {
  const { prices, as, ask, approve } = await openPrices();
  expect(await as('ann', 'PUT ~?apply=true', PRICES)).toMatchObject({ status: 200, json: { revision: 1 } });
  const file = { ...PRICES, tea: 4 };
  const request = await ask('PUT ~?apply=true', file);
  expect(await ask('PUT ~?apply=true', file)).toEqual(request);
  await prices.set({ ...PRICES, cake: 9 });
  expect(await approve(request)).toMatchObject({ status: 200 });
  expect(await as('ann', 'PUT ~?apply=true', file)).toMatchObject(refused(409, 'someone has changed cake'));
});

test("a request's secrets are masked and sealed, and are refused by an admin that cannot seal them", async () => {
  const { key, prices, ask, approve, waiting, events } = await openPrices();
  const requests = [
    await ask('PATCH ~', { password: 'marlin-new' }),
    await ask('POST ~/overrides', { values: { password: 'marlin-over' }, to: 'shop:*' }),
  ];
  expect(requests[0].diff).toMatchObject([{ before: MASK, after: MASK }]);
  const keyless = await startOps(redis.url, [BroadcastAdminModule.register(SETTINGS)]);
  const asAnn = { authorization: `Bearer ${tokenOf('ann')}` };
  for (const [method, path, body] of [
    ['PATCH', '', { password: 'marlin-clear' }],
    ['PATCH', '?force=true', { password: 'marlin-clear' }],
    ['POST', '/overrides?force=true', { values: { password: 'marlin-clear' } }],
  ] as const) {
    expect(await keyless.call(method, `/config/documents/${key}${path}`, body, asAnn)).toMatchObject(
      refused(422, 'no key'),
    );
  }
  const shown = JSON.stringify([await waiting(), await events()]);
  expect([leaksIn(shown), shown.includes('eyJ')]).toEqual([[], false]);
  await approve(requests[0]);
  expect(prices.value.password).toBe('marlin-new');
  await approve(requests[1]);
  expect([prices.value.password, leaksIn(redis.traffic())]).toEqual(['marlin-over', []]);
});

test('the events of a document that is not searched for secrets have only paths', async () => {
  const { as, ask, approve, events } = await openPrices({
    secrets: false,
    initial: { tea: 3, password: '' },
    isStored: false,
  });
  await approve(await ask('PATCH ~', { tea: 4 }));
  await as('oncall', 'PATCH ~?immediate=true&reason=INC-1', { tea: 6 });
  const ofRequests = (await events()).filter(({ type }) => type.startsWith('request.'));
  expect(ofRequests.map(({ diff }) => diff)).toEqual(Array(3).fill([{ path: ['tea'] }]));
});

test('on a Cluster, under a namespace, a request is filed and approved', async () => {
  const { nodes } = await startCluster();
  const root = { redis: { cluster: nodes.map(({ port }) => ({ host: '127.0.0.1', port })) }, namespace: 'shop' };
  const prices = await (await startInstance(root.redis, 'a', root)).store.open('prices:0', { initial: { tea: 3 } });
  const { call } = await startOps('', [BroadcastAdminModule.register(SETTINGS)], undefined, root);
  const as = (name: string) => ({ authorization: `Bearer ${tokenOf(name)}` });
  const { request } = (await call('PATCH', '/config/documents/prices:0', { tea: 4 }, as('ann'))).json;
  expect((await call('GET', '/config/requests', undefined, as('bob'))).json.requests).toEqual([request]);
  await call('POST', `/config/requests/${request.id}/approve`, undefined, as('bob'));
  expect(prices.value).toEqual({ tea: 4 });
});

test('what is named a secret later is masked in a request too', async () => {
  const { key, ask, waiting } = await openPrices();
  await ask('PATCH ~', { tea: 4 });
  const other = await startInstance(redis.url, 'b', { secretKeys });
  await other.store.open(key, { schema, initial: PRICES, secrets: ['tea'] });
  expect((await waiting())[0].diff).toEqual([{ path: ['tea'], before: MASK, after: MASK }]);
});

test('a request lapses after 7 days, and is then as if it had never been', async () => {
  const { prices, as, ask, approve, waiting } = await openPrices();
  const request = await ask('PATCH ~', { tea: 4 });
  const [inRedis, week] = [`{admin:requests}:id:${request.id}`, 7 * 24 * 3600_000];
  expect((Date.parse(request.expiresAt) - Date.parse(request.at)) / week).toBeCloseTo(1);
  for (const name of await redis.client.keys('{admin:requests}*')) {
    expect((await redis.client.pttl(name)) / week).toBeCloseTo(1);
  }
  expect(await as('ann', `DELETE /documents/${encodeURIComponent(inRedis)}`)).toMatchObject(refused(404, 'not listed'));
  await redis.client.pexpireat(inRedis, 1);
  expect(await approve(request)).toMatchObject(refused(404, 'lapses'));
  expect([prices.revision, await waiting()]).toEqual([1, []]);
});

test.each([
  ['prices:0', '{prices:0}', undefined],
  ['prices:0', '{shop:prices:0}', 'shop'],
  ['{till:prices:0}', 'prices:0', 'till'],
  ['prices:0', 'prices:0:rollout', '{tagged}'],
])('the keys of %s cannot be reached as %s, in the namespace %s', async (key, other, namespace) => {
  const { store } = await startInstance(redis.url, 'c', { namespace });
  const prices = await store.open(key, { initial: { tea: 3 } });
  await prices.set({ tea: 4 });
  const module = BroadcastAdminModule.register({ ...SETTINGS, approval: [key] });
  const { call } = await startOps(redis.url, [module], undefined, { namespace });
  const [path, asAnn] = [
    `/config/documents/${encodeURIComponent(other)}`,
    { authorization: `Bearer ${tokenOf('ann')}` },
  ];
  const answers = [
    await call('GET', `${path}/revisions/1`, undefined, asAnn),
    await call('PUT', `${path}?force=true`, { tea: 1 }, asAnn),
  ];
  expect(prices.value).toEqual({ tea: 4 });
  expect(answers).toMatchObject([refused(404, 'not listed'), refused(404, 'not listed')]);
});

test('an override whose reason is too long to store is not filed', async () => {
  const { as, waiting } = await openPrices();
  const override = { values: { tea: 9 }, reason: 'x'.repeat(1001) };
  expect([await as('ann', 'POST ~/overrides', override), await waiting()]).toMatchObject([refused(400, 'reason'), []]);
});

test('identify gives the names, and a caller without one can neither ask nor approve', async () => {
  const { key, ask } = await openPrices();
  const identify = ({ headers }) => ({ name: headers['x-user'], role: 'write' as const });
  const guards = [{ canActivate: () => true }];
  const { call } = await startOps(redis.url, [
    BroadcastAdminModule.register({ ...SETTINGS, tokens: undefined, guards, identify }),
  ]);
  const approval = `/config/requests/${(await ask('PATCH ~', { tea: 4 })).id}/approve`;
  const nameless = refused(403, 'a caller with a name');
  expect(await call('PATCH', `/config/documents/${key}`, { tea: 4 })).toMatchObject(nameless);
  expect(await call('POST', approval, undefined, { 'x-changed-by': 'bob' })).toMatchObject(nameless);
  expect(await call('POST', approval, undefined, { 'x-user': 'ann' })).toMatchObject({ status: 403 });
  expect(await call('POST', approval, undefined, { 'x-user': 'dee' })).toMatchObject({ status: 200 });
});

test("identify gives a caller's documents, and one that gives them in the wrong form opens none", async () => {
  const { key } = await openPrices();
  const identify = ({ headers }) => ({ role: 'read' as const, documents: JSON.parse(headers['x-documents']) });
  const guards = [{ canActivate: () => true }];
  const { call } = await startOps(redis.url, [BroadcastAdminModule.register({ documents: ['*'], guards, identify })]);
  const read = (documents) =>
    call('GET', `/config/documents/${key}`, undefined, { 'x-documents': JSON.stringify(documents) });
  const answers = await Promise.all([['prices:*'], ['flags'], [], null, 'flags'].map(read));
  expect(answers.map(({ status }) => status)).toEqual([200, 404, 404, 500, 500]);
});

test.each([
  ['needs a second name', { tokens: undefined, guards: [{ canActivate: () => true }] }],
  ['needs a second name', { tokens: { ann: tokens.ann, bob: { ...tokens.bob, role: 'read' as const } } }],
  ['"price", which is not among its documents', { documents: ['prices'], approval: ['price'] }],
])('the boot fails: %s', (cause, settings) => {
  expect(() => BroadcastAdminModule.register({ ...SETTINGS, ...settings })).toThrow(cause);
});

describe('the command line', () => {
  const envOf = (name: string) => ({
    ADMIN_URL: `http://127.0.0.1:${admins[0].port}/config`,
    ADMIN_TOKEN: tokenOf(name),
  });
  const cli = (name: string, line: string) => shell(line, { env: { ...envOf(name), CHANGED_BY: name } });

  test('a waiting change exits 2 with its id, and "log --follow" shows what becomes of it', async () => {
    const { key, prices, waiting } = await openPrices();
    const log = launch(process.execPath, ['dist/admin/main.js', 'log', key, '--since', '1h', '-f'], {
      env: envOf('cy'),
    });
    const asked = await cli('ann', `cli set ${key} tea=4 --force -m 'costs\x1b[2J'`);
    const [{ id }] = await waiting();
    expect(asked).toMatchObject({ code: 2, out: expect.stringContaining(`approve ${id}`) });
    const approved = await cli('bob', `cli requests --key ${key} && cli approve ${id} && cli history ${key}`);
    expect(approved.out).toContain('Reason: costs\\u001b[2J\nWith --force\n- tea: 3\n+ tea: 4\n\n1 request to');
    expect(approved.out).toMatch(/ann via ann .*, approved by bob via bob .*costs/);
    expect([approved.code, prices.value.tea]).toEqual([0, 4]);
    await eventually(() =>
      expect(log.output).toMatch(/changed prices.*forced, approved by bob.*\n.*costs.*\n +tea: 3 → 4/),
    );
    expect(log.output.match(/asks for approval/g)).toHaveLength(1);
  });

  test('through Redis, a request can be rejected and purged, but not approved', async () => {
    const { key, as, ask } = await openPrices();
    const [first, second] = [await ask('PATCH ~', { tea: 4 }), await ask('PATCH ~', { tea: 6 })];
    const env = { REDIS_URL: redis.url, CHANGED_BY: 'bob' };
    const { err } = failure('Only an admin API');
    expect(await shell(`cli approve ${first.id}`, { env })).toMatchObject({ code: 1, err });
    const { out } = await shell(`cli reject ${first.id} -m no && cli history purge ${key}`, { env });
    expect(out).toContain('Purged 0 earlier values and 2 requests.');
    for (const { id } of [first, second]) expect(await as('bob', `GET /requests/${id}`)).toMatchObject({ status: 404 });
  });
});
