// The feed: what has happened to every document, whoever did it and whoever has died since.
import { z } from 'zod';
import { FEED_BYTES, FEED_KEPT_MS, FeedStore } from '../../libs/redis-broadcast/src/stores/feed-store.js';
import { startCluster } from '../support/cluster.js';
import { eventually } from '../support/eventually.js';
import { startHolderProcess } from '../support/holder.js';
import { startInstance } from '../support/instance.js';
import { startRedis, type TestRedis } from '../support/redis.js';
import { startRelay } from '../support/relay.js';
import { startSentinel } from '../support/sentinel.js';

const MASK = '********';
const FEED = '{document-feed}:feed';
/** A writer's note is overdue after this and a heartbeat. */
const SOON_OVERDUE = { timing: { reportMs: 300 } };

let redis: TestRedis;
beforeAll(async () => void (redis = await startRedis()));
beforeEach(() => redis.client.flushall());

async function hold(id: string, options = {}, instanceOptions = {}) {
  const { store, ...instance } = await startInstance(redis.url, id, instanceOptions);
  const document = await store.open('settings', { initial: { pool: 1 }, ...options });
  return Object.assign(document, { store, instance });
}

const startReader = async (url = redis.url, options = {}) =>
  (await startInstance(url, 'cli', { app: 'ops', ...options })).store;
const eventsIn = async (store, query = {}) => (await store.events(query)).events;
const typesIn = async (store, query = {}) => (await eventsIn(store, query)).map(({ type }) => type);
const everythingInFeed = async () =>
  JSON.stringify([await redis.client.hgetall(`${FEED}:texts`), await redis.client.hgetall(`${FEED}:values`)]);

describe('what an event says', () => {
  test('a change has its author, reason, diff and how the fleet took it', async () => {
    const [a] = [await hold('a'), await hold('b')];
    const { revisionId } = await a.set({ pool: 2, hosts: ['x'] }, { by: 'ann', reason: 'INC-42', approvedBy: 'bob' });
    expect(await eventsIn(a.store)).toEqual([
      {
        ...{ id: revisionId, type: 'changed', key: 'settings', revision: 1, at: expect.any(String) },
        ...{ by: 'ann', reason: 'INC-42', approvedBy: 'bob' },
        diff: [
          { path: ['pool'], before: 1, after: 2 },
          { path: ['hosts'], after: ['x'] },
        ],
        fleet: { converged: true, holders: 2, applied: 2, unapplied: [] },
      },
    ]);
    expect(await a.history()).toMatchObject([{ by: 'ann', reason: 'INC-42', approvedBy: 'bob' }]);
    await expect(a.set({ pool: 3 }, { reason: 'x'.repeat(1001) })).rejects.toThrow('"reason" must be a text');
  });

  test('forced, immediate, rolled back, outside and deleted are told apart, and no change is no event', async () => {
    const a = await hold('a', { rollout: { bakeMs: 1 } });
    await a.set({ pool: 2 }, { force: true });
    await a.set({ pool: 2 }, { immediate: true });
    await a.set({ pool: 3 }, { immediate: true });
    await a.rollback(1);
    await redis.client.set('settings', '{"pool":9}');
    await eventually(() => expect(a.value).toEqual({ pool: 9 }));
    await a.delete();
    const events = await eventsIn(a.store);
    expect(events.map(({ type, how }) => [type, how?.[0]])).toEqual([
      ['changed', 'forced'],
      ['changed', 'immediate'],
      ['changed', 'rolled-back'],
      ['changed', 'outside'],
      ['deleted', undefined],
    ]);
    expect(events[3]).toMatchObject({ by: 'external', diff: [{ path: ['pool'], before: 2, after: 9 }] });
  });

  test('a refusal has its cause and paths, but no value', async () => {
    const schema = z.looseObject({ pool: z.number().max(10) });
    const a = await hold('a', { schema });
    await a.set({ pool: 2 });
    const operator = await (await startReader()).operate('settings');
    await expect(operator.set({ pool: 99, pasword: 'hunter2' }, { by: 'ann' })).rejects.toThrow('Refused');
    await eventually(async () => expect(await typesIn(a.store)).toEqual(['changed', 'refused']));
    await redis.client.set('settings', '{"pool":77}');
    await eventually(async () => expect(await typesIn(a.store)).toEqual(['changed', 'refused', 'refused']));
    expect((await eventsIn(a.store)).slice(1)).toMatchObject([
      {
        by: 'ann',
        cause: expect.stringContaining('Refused by shop:a'),
        diff: [{ path: ['pool'] }, { path: ['pasword'] }],
      },
      { by: 'external', cause: expect.stringContaining('pool') },
    ]);
    expect(await everythingInFeed()).not.toMatch(/hunter2|99\b,/);
  });

  test('a rollout has a start and an end, with who ended it', async () => {
    const [a] = [await hold('a'), await hold('b')];
    await a.set({ pool: 2 });
    const { next: after } = await a.store.events();
    const first = await a.rollout({ pool: 3 }, { manual: true, by: 'ann', reason: 'more' });
    await first.abort('too many', { by: 'bob' });
    const second = await a.rollout({ pool: 4 }, { manual: true, by: 'ann', reason: 'again' });
    await second.promote({ by: 'cy' });
    await eventually(async () =>
      expect(await eventsIn(a.store, { after })).toMatchObject([
        { type: 'rollout.started', rolloutId: first.id, by: 'ann', reason: 'more' },
        { type: 'rollout.aborted', cause: 'too many', endedBy: 'bob', diff: [{ path: ['pool'], before: 2, after: 3 }] },
        { type: 'rollout.started', rolloutId: second.id },
        { type: 'rollout.promoted', endedBy: 'cy' },
        { type: 'changed', how: ['rolled-out'], by: 'ann', reason: 'again', fleet: { converged: true, holders: 2 } },
      ]),
    );
    expect((await a.history()).map(({ reason }) => reason)).toEqual(['again', 'more', undefined]);
  });

  test("an override's start and end are events, by hand or by time", async () => {
    const a = await hold('a');
    await a.set({ pool: 2 });
    const turns = async () => (await eventsIn(a.store)).filter(({ type }) => type.startsWith('override.'));
    const { overrideId } = await a.override({ pool: 5 }, { to: 'shop:a', reason: 'debugging' });
    await a.removeOverride(overrideId, { by: 'bob' });
    const timed = await a.override({ pool: 6 }, { from: new Date(Date.now() + 500), forMs: 200 });
    await eventually(async () => expect(await turns()).toHaveLength(4));
    // This write removes the one that has ended, which must not end it again.
    await a.set({ pool: 3 });
    expect(await turns()).toMatchObject([
      {
        type: 'override.started',
        reason: 'debugging',
        override: { id: overrideId, to: 'shop:a' },
        diff: [{ after: 5 }],
      },
      { type: 'override.ended', by: 'bob', override: { id: overrideId } },
      { type: 'override.started', override: { id: timed.overrideId } },
      { type: 'override.ended', override: { id: timed.overrideId } },
    ]);
    expect((await eventsIn(a.store)).at(-1).diff).toEqual([{ path: ['pool'], before: 2, after: 3 }]);
  });

  test('a revision that Redis lost and another took the place of is displaced', async () => {
    const relay = await startRelay(redis.port);
    const { store } = await startInstance(relay.url, 'a');
    const a = await store.open('settings', { initial: { pool: 1 } });
    await a.set({ pool: 2 }, { by: 'ann' });
    relay.cut();
    await redis.client.multi().flushall().set('settings', '{"pool":7}').exec();
    relay.restore();
    await eventually(async () =>
      expect(await eventsIn(store)).toContainEqual(
        expect.objectContaining({ type: 'displaced', by: 'ann', diff: [{ path: ['pool'], before: 2, after: 7 }] }),
      ),
    );
  });

  test('secrets are masked, also those named later, and a purge drops the values', async () => {
    const a = await hold('a');
    await a.set({ db: { password: 'hunter2', url: 'postgres://u:hunter3@db/x' }, pin: 4711 });
    await a.update((old) => ({ ...old, db: { ...old.db, password: 'hunter4' } }));
    expect(await everythingInFeed()).not.toContain('hunter');
    const replaced = {
      path: ['db', 'password'],
      before: MASK,
      after: MASK,
      note: 'The secret is replaced with another.',
    };
    expect((await eventsIn(a.store))[1].diff).toEqual([replaced]);

    await hold('b', { secrets: ['pin'] });
    expect((await eventsIn(a.store))[0].diff).toContainEqual({ path: ['pin'], after: MASK });
    await (await a.store.operate('settings')).purgeHistory();
    expect(await everythingInFeed()).not.toContain('"after"');
    expect(await typesIn(a.store)).toEqual(['changed', 'changed']);
  });

  test('a document that is not searched for secrets gives only paths', async () => {
    const a = await hold('a', { secrets: false });
    await a.set({ pool: 1, header: 'X-Api-Key, hunter2' });
    expect((await eventsIn(a.store))[0].diff).toEqual([{ path: ['header'] }]);
  });

  test('a large change is cut short, and an insertion into a list is one place', async () => {
    const a = await hold('a');
    const list = Array.from({ length: 5000 }, (_, n) => ({ n }));
    await a.set({ list, text: '😀'.repeat(5000), ...Object.fromEntries(list.map(({ n }) => [`k${n}`, n])) });
    await a.update((old) => ({ ...old, list: old.list.toSpliced(100, 0, { n: -1 }) }));
    const [large, small] = await eventsIn(a.store);
    expect(large).toMatchObject({ isDiffCut: true, diff: { length: 20 } });
    expect(large.diff[1].after).toBe(`${'😀'.repeat(150)}…`);
    expect(JSON.stringify(large).length).toBeLessThan(2000);
    expect(small.diff).toEqual([{ path: ['list', 100], after: { n: -1 } }]);
  });
});

describe('reading', () => {
  const record = (store, key: string, id: string) => store.recordEvent({ id, key, type: 'request.created', by: 'ann' });
  const idsOf = ({ events }) => events.map(({ id }) => id).join('');

  test('pages go by key, time and place, in either direction, and scan nothing', async () => {
    const store = await startReader();
    for (const [n, id] of [...'abcdef'].entries()) await record(store, n % 2 ? 'other' : `tenant:${n}`, id);
    await redis.client.config('RESETSTAT');
    const first = await store.events({ keys: 'tenant:*', limit: 2 });
    const second = await store.events({ keys: 'tenant:*', limit: 2, after: first.next });
    expect([first, second].map((page) => [idsOf(page), page.more, page.gap])).toEqual([
      ['ac', true, false],
      ['e', false, false],
    ]);
    await record(store, 'tenant:9', 'g');
    expect(idsOf(await store.events({ after: second.next }))).toBe('g');
    const newest = await store.events({ keys: ['other', 'tenant:9'], limit: 3, newestFirst: true });
    expect([newest, await store.events({ after: newest.next, newestFirst: true })].map(idsOf)).toEqual(['gfd', 'cba']);
    expect(idsOf(await store.events({ since: new Date(Date.now() - 60_000) }))).toBe('abcdefg');
    expect(idsOf(await store.events({ since: new Date(Date.now() + 60_000) }))).toBe('');
    expect(await redis.client.info('commandstats')).not.toMatch(/cmdstat_(scan|keys)/);
  });

  test.each([{ limit: 0 }, { since: '1h' }, { after: 'abc' }, { keys: [1] }, { key: 'a' }])(
    '%j is refused',
    async (query) => {
      await expect((await startReader()).events(query)).rejects.toMatchObject({ code: 'INVALID_OPTIONS' });
    },
  );

  test('a watcher hears each new event once, through an outage, and is no holder', async () => {
    const a = await hold('a');
    await a.set({ pool: 2 });
    const relay = await startRelay(redis.port);
    const [heard, gaps] = [[], []];
    const listener = ({ revision }) => {
      heard.push(revision);
      throw new Error('a listener that fails');
    };
    const watch = await (await startReader(relay.url)).watch('set*', listener, { onGap: () => gaps.push(1) });
    expect((await a.set({ pool: 3 })).instances).toHaveLength(1);
    await eventually(() => expect(heard).toEqual([2]));
    relay.cut();
    await a.set({ pool: 4 });
    await record(a.store, 'other', 'x');
    relay.restore();
    await eventually(() => expect(heard).toEqual([2, 3]));
    expect(gaps).toEqual([]);
    await redis.client.flushall();
    await eventually(() => expect(gaps).toEqual([1]));
    await watch.unsubscribe();
  });

  test("a busy document does not push out the others' events, and its readers are told of the gap", async () => {
    const { store, app } = await startInstance(redis.url, 'a');
    await record(store, 'quiet', 'first');
    const { next: after } = await store.events();
    const feed = app.get(FeedStore);
    const [text, values] = [
      JSON.stringify({ type: 'changed', by: 'x'.repeat(200) }),
      JSON.stringify({ cause: 'x'.repeat(200) }),
    ];
    for (let n = 0; n < 80; n++) {
      await feed.file(
        Array.from({ length: 500 }, (_, m) => ({ id: `${n}-${m}`.padStart(16, '0'), key: 'busy', text, values })),
      );
    }
    await record(store, 'quiet', 'last');
    expect(await store.events({ keys: 'quiet' })).toMatchObject({
      events: [{ id: 'first' }, { id: 'last' }],
      gap: false,
    });
    expect((await store.events({ after })).gap).toBe(true);
    const keys = await redis.client.keys(`${FEED}:*`);
    const sizes = await Promise.all(keys.map((key) => redis.client.call('MEMORY', 'USAGE', key, 'SAMPLES', 0)));
    const bytes = sizes.reduce((sum, size) => sum + size);
    expect(bytes).toBeLessThan(FEED_BYTES);
    expect(bytes).toBeGreaterThan(FEED_BYTES * 0.7);
  });

  test('events expire after 30 days', async () => {
    const store = await startReader();
    await record(store, 'doc', 'a');
    // Redis's clock cannot be set, so the event is moved back.
    const [[, place], [entry]] = await Promise.all([
      redis.client.zrange(`${FEED}:order`, 0, 0, 'WITHSCORES'),
      redis.client.zrange(`${FEED}:by-document`, 0, 0),
    ]);
    const earlier = Number(place) - FEED_KEPT_MS * 1000 - 1000;
    await redis.client
      .multi()
      .zadd(`${FEED}:order`, earlier, 'a doc')
      .zrem(`${FEED}:by-document`, entry)
      .zadd(`${FEED}:by-document`, 0, entry.slice(0, 16) + earlier)
      .exec();
    const since = new Date(Date.now() - 2 * FEED_KEPT_MS);
    expect(await store.events({ since })).toMatchObject({ events: [], gap: true });
    await record(store, 'doc', 'b');
    expect(await redis.client.hkeys(`${FEED}:texts`)).toEqual(['b doc']);
    expect(await store.events({ since })).toMatchObject({ events: [{ id: 'b' }], gap: true });
    expect(await store.events({ after: String(earlier) })).toMatchObject({ events: [{ id: 'b' }], gap: false });
  });

  test.each(['order', 'texts', 'by-document', 'sizes', 'state'])(
    'the feed goes on if Redis evicts its %s',
    async (name) => {
      const store = await startReader();
      await record(store, 'doc', 'a');
      const { next: after } = await store.events();
      await record(store, 'doc', 'b');
      await redis.client.del(`${FEED}:${name}`);
      await record(store, 'doc', 'c');
      expect(await store.events({ after })).toMatchObject({ events: [{ id: 'c' }], gap: true });
    },
  );
});

describe.each([
  ['one server', async () => redis.url],
  ['Sentinel', async () => (await startSentinel()).url],
  ['a Cluster', async () => (await startCluster()).url],
])('on %s', (_, start) => {
  test('a change whose writer dies before its report is filed by another holder', async () => {
    const url = await start();
    const writer = await startHolderProcess(url, 'a');
    const { store } = await startInstance(url, 'b', { app: 'billing', ...SOON_OVERDUE });
    const b = await store.open('settings', { initial: { n: 0 } });
    await b.set({ n: 1 });
    // The writer waits for this holder's answer, which comes only after it has died.
    b.changes$.subscribe(({ n }) => n === 2 && writer.child.kill('SIGKILL'));
    await expect(writer.call('set', { n: 2 }, { reason: 'last words' })).rejects.toMatchObject({ message: 'dead' });
    await eventually(async () => expect(await typesIn(store)).toEqual(['changed', 'changed']));
    const { fleet, ...event } = (await eventsIn(store))[1];
    expect(event).toMatchObject({ by: 'shop:a', reason: 'last words', diff: [{ path: ['n'], before: 1, after: 2 }] });
    expect(fleet).toBeUndefined();
  });
});

test('with no holder left, a reader files the change of a writer that died', async () => {
  const relay = await startRelay(redis.port);
  const writer = await startHolderProcess(relay.url, 'a');
  const lost = relay.loseReplyTo('last words').then(() => (relay.cut(), writer.child.kill('SIGKILL')));
  await Promise.all([lost, writer.call('set', { n: 2 }, { reason: 'last words' }).catch(() => {})]);
  const store = await startReader(redis.url, SOON_OVERDUE);
  await eventually(async () =>
    expect(await eventsIn(store)).toMatchObject([{ type: 'changed', reason: 'last words' }]),
  );
  expect(await redis.client.exists('{settings}:outbox', `${FEED}:announced`)).toBe(0);
});

test('on a Cluster, a write does not wait for the node of the feed', async () => {
  const cluster = await startCluster();
  const feedNode = await cluster.ownerOf(`${FEED}:order`);
  const elsewhere = async (names: string[]) => {
    for (const name of names) if ((await cluster.ownerOf(name)) !== feedNode) return name;
  };
  const [key, channel] = [await elsewhere(['a', 'b', 'c']), await elsewhere(['x', 'y', 'z'])];
  const { store } = await startInstance(cluster.url, 'a', { channel, ...SOON_OVERDUE });
  const document = await store.open(key, { initial: { n: 0 } });
  await feedNode.client.call('CLIENT', 'PAUSE', 60_000, 'WRITE');
  expect((await document.set({ n: 1 })).revision).toBe(1);
  await feedNode.client.call('CLIENT', 'UNPAUSE');
  await eventually(async () => expect(await typesIn(store)).toEqual(['changed']));
});
