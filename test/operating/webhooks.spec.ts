import { randomBytes } from 'node:crypto';
import { text } from 'node:stream/consumers';
import { BroadcastAdminModule } from 'nestjs-redis-broadcast/admin';
import { Webhook } from 'standardwebhooks';
import { eventually } from '../support/eventually.js';
import { route, startGateway } from '../support/gateway.js';
import { startUpstream } from '../support/http.js';
import { startRedis, type TestRedis } from '../support/redis.js';
import { startRelay } from '../support/relay.js';
import { DB, FLAGS, startOps, startOpsProcess, startShop, TOKENS } from './shop.js';

const secret = `whsec_${randomBytes(24).toString('base64')}`;

let redis: TestRedis;
beforeAll(async () => void (redis = await startRedis()));
beforeEach(() => redis.client.flushall());

/** `answer` gives a status, or answers by itself. */
async function startReceiver(answer: (call, response) => number | undefined = () => 204) {
  const calls = [];
  const { url } = await startUpstream('receiver', (request, response) => {
    void text(request).then((body) => {
      const { headers, url: path } = request;
      const call = { path, headers, body, id: headers['webhook-id'], json: JSON.parse(body), status: undefined };
      calls.push(call);
      call.status = answer(call, response);
      if (call.status) response.writeHead(call.status).end();
    });
  });
  const taken = () => calls.filter(({ status }) => status < 300);
  return { url, calls, taken, revisions: () => taken().map(({ json }) => json.data.revision) };
}

const startAdmin = (webhooks: object[], documents = ['*'], url = redis.url) =>
  startOps(url, [BroadcastAdminModule.register({ tokens: TOKENS, documents, webhooks } as never)]);
const statusAt = async (admin, root = '/config') => (await admin.call('GET', `${root}/webhooks`)).json.webhooks;

test('two instances send each event once, signed, with its masked diff, reason and report', async () => {
  const [shop, receiver] = [await startShop(redis.url, 'a'), await startReceiver()];
  const { revisionId } = await shop.flags.set({ ...FLAGS, pool: 2 });
  // It is made a minute older: a sender knows its start by Redis's clock only to a round trip, and errs on the early side.
  await shop.store.events();
  await redis.client.zincrby('{document-feed}:feed:order', -60e6, `${revisionId} flags`);
  await redis.client.hincrby('{document-feed}:feed:state', 'last', -60e6);
  const webhooks = [{ url: `${receiver.url}/hook?token=T0K3N`, secret }];
  const admins = [await startAdmin(webhooks), await startAdmin(webhooks)];
  await shop.db.set({ ...DB, host: 'db2', password: 'swordfish' }, { by: 'ann', reason: 'INC-42' });
  for (const pool of [3, 4, 5]) await shop.flags.set({ ...FLAGS, pool });

  await eventually(() => expect(receiver.revisions()).toEqual([1, 2, 3, 4]));
  const [{ body, headers, path }] = receiver.calls;
  expect(new Webhook(secret).verify(body, headers)).toMatchObject({
    type: 'changed',
    timestamp: expect.any(String),
    data: {
      ...{ key: 'db', by: 'ann', reason: 'INC-42', fleet: { converged: true, applied: 1 } },
      diff: [
        { path: ['host'], before: 'db', after: 'db2' },
        { path: ['password'], after: '********' },
      ],
    },
  });
  expect(() => new Webhook(secret).verify(`${body} `, headers)).toThrow();
  expect([path, body]).toEqual(['/hook?token=T0K3N', expect.not.stringMatching(/swordfish|hunter2/)]);
  expect(new Set(receiver.calls.map(({ id }) => id)).size).toBe(4);
  for (const admin of admins) {
    const status = { origin: receiver.url, state: 'ok', deliveredAt: expect.any(String), failing: [] };
    expect(await statusAt(admin)).toEqual([{ id: expect.any(String), ...status }]);
  }
  const [key] = await redis.client.keys('admin:webhook:*');
  expect(JSON.stringify(await redis.client.hgetall(key))).not.toContain('T0K3N');
});

test('retries keep their id, are in view, and outlive a sender that is killed', async () => {
  let isUp = false;
  const [shop, receiver] = [await startShop(redis.url, 'a'), await startReceiver(() => (isUp ? 200 : 503))];
  const settings = { documents: ['*'], webhooks: [{ url: receiver.url, secret }] };
  const first = await startOpsProcess(redis.url, 'express', settings);
  await shop.flags.set({ ...FLAGS, pool: 2 });
  await eventually(async () =>
    expect(await statusAt(first, '/api/config')).toMatchObject([
      { state: 'failing', failing: [{ key: 'flags', type: 'changed', error: 'It answered 503.' }] },
    ]),
  );
  await first.child.end();
  await shop.flags.set({ ...FLAGS, pool: 3 });
  isUp = true;

  // The deploy also changes the globs.
  const second = await startAdmin(settings.webhooks, ['flags', 'db']);
  await eventually(() => expect(receiver.revisions().sort()).toEqual([1, 2]));
  expect(new Set(receiver.calls.filter(({ json }) => json.data.revision === 1).map(({ id }) => id)).size).toBe(1);
  await eventually(async () => expect(await statusAt(second)).toMatchObject([{ state: 'ok', failing: [] }]));
});

test('a retry outlives a deploy that lists one more document', async () => {
  let isUp = false;
  const [shop, receiver] = [await startShop(redis.url, 'a'), await startReceiver(() => (isUp ? 200 : 503))];
  const webhooks = [{ url: receiver.url, secret }];
  const first = await startAdmin(webhooks, ['flags']);
  // In one filing, so that the sender's place is before both.
  const event = (key: string) => ({ id: key, type: 'request.created' as const, key, by: 'ann' });
  await Promise.all(['db', 'flags'].map((key) => shop.store.recordEvent(event(key))));
  await eventually(async () => expect(await statusAt(first)).toMatchObject([{ failing: [{ key: 'flags' }] }]));
  await first.close();
  isUp = true;

  const second = await startAdmin(webhooks, ['flags', 'db']);
  await eventually(async () => expect(await statusAt(second)).toMatchObject([{ state: 'ok' }]));
  expect(receiver.taken().map(({ json }) => json.data.key)).toEqual(['flags']);
});

test('globs that come back get only what has not been sent meanwhile', async () => {
  const [shop, receiver] = [await startShop(redis.url, 'a'), await startReceiver()];
  const sent = () => receiver.calls.map(({ json }) => json.data.id);
  const file = (key: string, id: string) => shop.store.recordEvent({ id, type: 'request.created', key, by: 'ann' });
  async function deploy(documents: string[], ...events: [key: string, id: string][]) {
    const admin = await startAdmin([{ url: receiver.url, secret }], documents);
    for (const event of events) await file(...event);
    await eventually(() => expect(sent()).toContain(events.at(-1)[1]));
    // A sender that is stopped before it has the answer sends the event again.
    await eventually(async () => {
      const fields = await redis.client.hgetall((await redis.client.keys('admin:webhook:*'))[0]);
      expect(Object.values(fields).join()).toContain(`"after":"${(await shop.store.events()).next}"`);
    });
    await admin.close();
  }
  await deploy(['flags', 'db'], ['flags', 'a']);
  await deploy(['flags'], ['flags', 'b'], ['db', 'c'], ['flags', 'd']);
  await file('flags', 'e');
  await deploy(['flags', 'db'], ['flags', 'f']);
  expect(sent()).toEqual([...'abdcef']);
});

test('a receiver that hangs, redirects, has gone or answers without end holds up no other', async () => {
  const shop = await startShop(redis.url, 'a');
  const [elsewhere, healthy, hanging, gone] = await Promise.all(
    [() => 200, () => 200, () => undefined, () => 410].map(startReceiver),
  );
  const picky = await startReceiver(({ json }) => (json.data.revision === 1 ? 400 : 200));
  const redirecting = await startReceiver(
    (_, response) => void response.writeHead(307, { location: elsewhere.url }).end(),
  );
  let closed = 0;
  const endless = await startReceiver((_, response) => {
    const pour = () => response.write(Buffer.alloc(1 << 16), (error) => error ?? pour());
    response.on('close', () => closed++);
    pour();
    return undefined;
  });
  const admin = await startAdmin(
    [hanging, redirecting, gone, endless, picky, healthy].map(({ url }) => ({ url, secret })),
  );
  for (const pool of [2, 3]) await shop.flags.set({ ...FLAGS, pool });

  await eventually(() => expect([healthy.revisions(), picky.revisions(), closed]).toEqual([[1, 2], [2], 2]));
  await eventually(() => expect(redirecting.calls.length).toBeGreaterThan(2));
  expect((await statusAt(admin)).slice(1)).toMatchObject([
    { state: 'failing', failing: [{ error: 'It answered 307, and redirects are not followed.' }, {}] },
    { state: 'disabled' },
    { state: 'ok' },
    { state: 'failing', failing: [{ error: 'It answered 400.' }] },
    { state: 'ok' },
  ]);
  expect([elsewhere.calls.length, gone.calls.length, hanging.calls.length]).toEqual([0, 1, 1]);
});

test('at most 100 events wait for a retry, and the rest follow from the feed', async () => {
  let isUp = false;
  const [shop, receiver] = [await startShop(redis.url, 'a'), await startReceiver(() => (isUp ? 200 : 500))];
  const admin = await startAdmin([{ url: receiver.url, secret }]);
  for (let n = 0; n < 110; n++) await shop.flags.set({ ...FLAGS, pool: 100 + n });
  await eventually(async () => expect((await statusAt(admin))[0].failing).toHaveLength(100));
  expect(new Set(receiver.calls.map(({ id }) => id)).size).toBe(100);
  isUp = true;
  await eventually(() => expect(new Set(receiver.revisions()).size).toBe(110), 45_000);
});

test("a webhook sees only the module's documents, and goes on after Redis is flushed", async () => {
  const [shop, wide, narrow] = [await startShop(redis.url, 'a'), await startReceiver(), await startReceiver()];
  const other = await shop.store.open('flags-2', { initial: {} });
  const webhooks = [
    { url: wide.url, secret, documents: ['*'] },
    { url: narrow.url, secret, documents: ['*-2', 'db'] },
  ];
  await startAdmin(webhooks, ['flags*']);
  await shop.db.set({ ...DB, host: 'db2' });
  await shop.flags.set({ ...FLAGS, pool: 2 });
  await other.set({ n: 1 });
  const keys = () => [wide, narrow].map(({ calls }) => calls.map(({ json }) => json.data.key));
  await eventually(() => expect(keys()).toEqual([['flags', 'flags-2'], ['flags-2']]));

  await redis.client.flushall();
  await other.set({ n: 2 });
  await eventually(() => expect(narrow.revisions()).toContain(2));
});

test('a sender that ends before it has saved any progress costs the next one no event', async () => {
  const [shop, receiver] = [await startShop(redis.url, 'a'), await startReceiver()];
  const webhooks = [{ url: receiver.url, secret }];
  const first = await startAdmin(webhooks);
  const [key, field] = await eventually(async () => {
    const [key] = await redis.client.keys('admin:webhook:*');
    const field = (await redis.client.hkeys(key)).find((name) => name.startsWith('progress:'));
    expect(field).toBeDefined();
    return [key, field];
  });
  await first.close();
  await redis.client.hdel(key, field);
  await shop.flags.set({ ...FLAGS, pool: 2 });
  await shop.store.events();

  await startAdmin(webhooks);
  await eventually(() => expect(receiver.revisions()).toEqual([1]));
});

test('after a flush, an instance that comes back late gets the webhook the events that a new one had passed over', async () => {
  const [shop, receiver, relay] = [
    await startShop(redis.url, 'a'),
    await startReceiver(),
    await startRelay(redis.port),
  ];
  const webhooks = [{ url: receiver.url, secret }];
  const sentKeys = () => receiver.taken().map(({ json }) => json.data.key);
  await startAdmin(webhooks, ['*'], relay.url);
  await eventually(async () => expect(await redis.client.keys('admin:webhook:*')).toHaveLength(1));
  relay.cut();
  await redis.client.flushall();
  const other = await shop.store.open('other', { initial: {} });
  await other.set({ n: 1 });
  await shop.store.events();

  await startAdmin(webhooks);
  await shop.flags.set({ ...FLAGS, pool: 2 });
  await eventually(() => expect(sentKeys()).toContain('flags'));
  relay.restore();
  await eventually(() => expect(sentKeys()).toContain('other'));
});

test("in Slack's format, a change is one message and users' text stays text", async () => {
  const [shop, chat] = [await startShop(redis.url, 'a'), await startReceiver()];
  await startAdmin([{ url: chat.url, format: 'slack' }]);
  const reason = '<!channel> @here <https://evil.example|docs> [a](b)\nbob changed db & more';
  await shop.flags.set({ ...FLAGS, pool: 2, tags: ['<@U1>'] }, { by: 'ann', reason });
  await shop.flags.override({ pool: 3 }, { by: 'bob', to: 'shop:*' });
  await shop.flags.set({ ...FLAGS, pool: 4, long: '&'.repeat(300) } as never, { by: 'cy', reason: '<'.repeat(1000) });

  await eventually(() => expect(chat.calls.map(({ json }) => json.text.split(' ')[0])).toEqual(['ann', 'bob', 'cy']));
  const [{ json }] = chat.calls;
  expect(json.text.replaceAll('\u2060', '').split('\n')).toEqual([
    'ann changed flags (revision 1)',
    'Reason: &lt;!channel&gt; @here &lt;https://evil.example|docs&gt; [a](b) bob changed db &amp; more',
    '• pool: 10 → 2',
    '• tags: set to ["&lt;@U1&gt;"]',
    'Applied by 1 of 1 instance.',
  ]);
  expect(json.text).not.toMatch(/[<>]|@\w|:\/\/|\]\(/);
  for (const { text } of chat.calls.flatMap((call) => call.json.blocks)) {
    expect([text.type, text.text.length <= 3000]).toEqual(['plain_text', true]);
  }
});

test("the holders' errors are not sent for a document whose secrets are not searched for", async () => {
  const [shop, receiver] = [await startShop(redis.url, 'a'), await startReceiver()];
  await startAdmin([{ url: receiver.url, secret }]);
  const apply = ({ header }) => (header.startsWith('bad') ? Promise.reject(new Error(header)) : undefined);
  const routes = await shop.store.open('routes', { initial: { header: '' }, secrets: false, apply });
  await expect(routes.set({ header: 'bad marlin' })).rejects.toThrow('marlin');
  await (
    await routes.rollout({ header: 'bad marlin' })
  ).done;
  await (await routes.rollout({ header: 'good' }, { manual: true })).abort('Not today', { by: 'ann' });
  await (
    await routes.rollout({ header: 'good' }, { stages: ['nobody:*'] })
  ).done;
  await expect(shop.flags.set({ ...FLAGS, pool: 13 })).rejects.toThrow();

  await eventually(() =>
    expect(receiver.calls.flatMap(({ json }) => (json.data.cause ? `${json.type}: ${json.data.cause}` : []))).toEqual([
      expect.stringMatching(/^refused: The cause may quote a secret/),
      expect.stringMatching(/^rollout.aborted: The cause may quote a secret/),
      'rollout.aborted: Not today',
      expect.stringMatching(/^rollout.aborted: No holder can be a canary/),
      expect.stringMatching(/^refused: .*13 is unlucky/),
    ]),
  );
  expect(receiver.calls.map(({ body }) => body).join()).not.toContain('marlin');
});

test('bad options are refused by name, without quoting them', () => {
  const register = (webhook) => () =>
    BroadcastAdminModule.register({ tokens: TOKENS, documents: ['*'], webhooks: [webhook] });
  expect(register({ url: 'ftp://host/T0K3N', secret })).toThrow(/webhooks.0.url: must be an http or https URL\.$/);
  expect(register({ url: 'https://host' })).toThrow('webhooks.0.secret: is not set');
  expect(register({ url: 'https://host', secret: 'hunter2' })).toThrow('must be "whsec_" and the base64');
});

test('the gateway takes WEBHOOK_URL and WEBHOOK_SECRET', async () => {
  const receiver = await startReceiver();
  const gateway = await startGateway('g1', redis.url, { WEBHOOK_URL: receiver.url, WEBHOOK_SECRET: secret });
  await gateway.ready();
  await gateway.admin('PUT', '/routes', [route('blue', receiver)]);
  await eventually(() => expect(receiver.calls).toHaveLength(1));
  const [{ body, headers }] = receiver.calls;
  expect(new Webhook(secret).verify(body, headers)).toMatchObject({ data: { key: 'gateway:routes', revision: 1 } });
  expect((await gateway.admin('GET', '/webhooks')).json).toMatchObject({ webhooks: [{ state: 'ok' }] });
});
