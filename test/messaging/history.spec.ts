import { setTimeout as sleep } from 'node:timers/promises';
import { BroadcastHistory, jacksonCodec } from 'nestjs-redis-broadcast';
import { eventually } from '../support/eventually.js';
import { logs, startInstance } from '../support/instance.js';
import { startRedis, type TestRedis } from '../support/redis.js';

let redis: TestRedis;
beforeAll(async () => void (redis = await startRedis()));
beforeEach(() => redis.client.flushall());

const range = (from: number, to: number) => Array.from({ length: to - from + 1 }, (_, n) => from + n);
const numbers = ({ messages }) => messages.map(({ payload }) => payload.n);

async function start(options?, server = redis) {
  const instance = await startInstance(server.url, 'a', options);
  const publish = (from: number, to = from) =>
    Promise.all(range(from, to).map((n) => instance.publisher.publish(n % 100 ? 'often' : 'rare', { n })));
  return { ...instance, history: instance.app.get(BroadcastHistory), publish };
}

test.each([undefined, jacksonCodec])('describes a message (%#)', async (codec) => {
  const { history, publisher } = await start({ codec, namespace: 'eu' });
  const { id } = await publisher.publish('clear', { region: 'eu' }, { to: 'other:*' });
  const page = await history.read({ last: 5 });
  const message = { id, handlerName: 'clear', payload: { region: 'eu' }, sender: 'shop:a', to: 'other:*' };
  expect(page).toEqual({
    messages: [{ ...message, at: expect.any(String), cursor: page.cursor }],
    cursor: expect.any(String),
    more: false,
  });
  expect(Math.abs(Date.parse(page.messages[0].at) - Date.now())).toBeLessThan(60_000);
});

test('gives the last messages, oldest first, of any name or of one', async () => {
  const { history, publish } = await start();
  expect(numbers(await history.read({ last: 3 }))).toEqual([]);
  await publish(1, 350);
  expect(numbers(await history.read({ last: 3 }))).toEqual([348, 349, 350]);
  expect(numbers(await history.read({ last: 1000 }))).toEqual(range(1, 350));
  expect(numbers(await history.read({ last: 2, handlerName: 'rare' }))).toEqual([200, 300]);
});

test('pages after a cursor, which also works later', async () => {
  const { history, publish } = await start();
  let page = await history.read({ last: 1 });
  const first = page.cursor;
  await publish(1, 300);
  const pages = [];
  do pages.push((page = await history.read({ after: page.cursor, limit: 150 })));
  while (page.more);
  expect(pages.map(numbers)).toEqual([range(1, 150), range(151, 300)]);
  expect(pages.some(({ gap }) => gap)).toBe(false);

  expect(await history.read({ after: page.cursor })).toEqual({ messages: [], cursor: page.cursor, more: false });
  await publish(301);
  expect(numbers(await history.read({ after: page.cursor }))).toEqual([301]);
  expect(numbers(await history.read({ after: pages[0].messages[9].cursor, limit: 1 }))).toEqual([11]);
  expect(numbers(await history.read({ after: first, handlerName: 'rare' }))).toEqual([100, 200, 300]);
});

test('gives those since a time, that time included', async () => {
  const { history, publish } = await start();
  await publish(1, 2);
  await sleep(3);
  await publish(3, 4);
  const at = new Date((await history.read({ last: 2 })).messages[0].at);

  expect(await history.read({ since: at })).toEqual(await history.read({ last: 2 }));
  expect(await history.read({ since: 0 })).toEqual(await history.read({ last: 4 }));
  expect(await history.read({ since: Date.now() + 60_000 })).toMatchObject({ messages: [], more: false });
});

test('says when a cursor or a time has been trimmed by count', async () => {
  const { history, publish } = await start({ retention: { messages: 3 } });
  await publish(1);
  const { cursor } = await history.read({ last: 1 });
  await publish(2, 10);

  const page = await history.read({ after: cursor });
  expect([numbers(page), page.gap]).toEqual([[8, 9, 10], { cause: 'trimmed', missed: 6 }]);
  expect((await history.read({ since: 0 })).gap).toEqual({ cause: 'trimmed' });
  expect((await history.read({ after: page.cursor })).gap).toBeUndefined();
});

test('forgets by age on an idle channel', async () => {
  const { history, publish } = await start({ retention: { ms: 200 } });
  const { cursor } = await history.read({ last: 1 });
  await publish(1, 2);
  await eventually(async () => expect(await redis.client.xlen('{broadcast}:log')).toBe(0));
  expect(numbers(await history.read({ last: 5 }))).toEqual([]);
  expect(await history.read({ after: cursor })).toMatchObject({ messages: [], gap: { cause: 'trimmed', missed: 2 } });
});

test('forgets old messages while newer ones keep the log alive', async () => {
  const { history, publish } = await start({ retention: { ms: 1000 } });
  await publish(1);
  await eventually(async () => {
    await publish(2);
    expect(numbers(await history.read({ since: 0 }))[0]).toBe(2);
  });
});

test('is not cut short by the retention of an app that only reads', async () => {
  const { history, publish } = await start();
  await publish(1, 2);
  const [seconds, micros] = await redis.client.time();
  const publishedBy = seconds * 1000 + micros / 1000;
  await eventually(() => expect(Date.now()).toBeGreaterThan(publishedBy + 2));
  await start({ retention: { ms: 1 } });
  expect(numbers(await history.read({ last: 5 }))).toEqual([1, 2]);
});

test('is not cut short by a publisher that sets no retention', async () => {
  const retention = { messages: 20_000, ms: 30 * 86_400_000 };
  const { history, publish } = await start({ retention });
  await publish(1, 10_050);
  await (await start()).publish(10_051);
  expect(await redis.client.xlen('{broadcast}:log')).toBe(10_051);
  expect(await redis.client.pttl('{broadcast}:log')).toBeGreaterThan(29 * 86_400_000);

  await (await start({ retention: { messages: 2 } })).publish(10_052);
  await (await start()).publish(10_053);
  expect(numbers(await history.read({ last: 5 }))).toEqual([10_051, 10_052, 10_053]);
});

describe('among apps that differ in their retention', () => {
  const [brief, KEY] = [{ app: 'brief', retention: { messages: 2, ms: 60_000, bytes: 1000 } }, '{broadcast}:retention'];
  const kept = () => redis.client.xlen('{broadcast}:log');

  test.each([[{ messages: 50 }], [undefined]])(
    'the last publisher does not cut short a publisher with %j',
    async (retention) => {
      await (await start({ retention })).publish(1, 20);
      await (await start(brief)).publish(21, 30);
      expect(await kept()).toBe(30);
      expect(await redis.client.pttl('{broadcast}:log')).toBeGreaterThan(86_400_000);
    },
  );

  test('nor an app that only reads, and has stopped', async () => {
    await (await start({ app: 'archive', retention: { messages: 25 } })).close();
    await (await start(brief)).publish(1, 30);
    expect(await kept()).toBe(25);
  });

  test('nor what an earlier release was told to keep', async () => {
    await redis.client.set(KEY, '25 600000 1000000', 'PX', 600_000);
    await (await start(brief)).publish(1, 30);
    expect([await kept(), await redis.client.get(KEY)]).toEqual([25, expect.stringMatching(/^25 600000 1000000\n/)]);
  });

  test('a reader that asks for longer gets it before anyone publishes again', async () => {
    await (await start(brief)).publish(1);
    await start({ app: 'archive', retention: { ms: 3_600_000 } });
    expect(await redis.client.pttl('{broadcast}:log')).toBeGreaterThan(3_000_000);
  });

  test("the command line's own messages are kept no longer than the apps'", async () => {
    await (await start(brief)).publish(1, 3);
    await (await start({ app: 'nestjs-redis-broadcast' })).publish(4, 6);
    expect(await kept()).toBe(2);
    expect(await redis.client.pttl('{broadcast}:log')).toBeLessThanOrEqual(brief.retention.ms);
  });

  test('an app that has long gone counts no more, and the command line never does', async () => {
    await redis.client.set(KEY, `25 1000 1000000\n${Date.now() - 1000} set 25 1000 1000000 "gone"`);
    await (await start({ app: 'nestjs-redis-broadcast' })).publish(1, 10);
    await (await start(brief)).publish(11, 30);
    expect(await kept()).toBe(2);
  });
});

test('logs a trim that fails, once, and reads on', async () => {
  const { history, publish } = await start();
  await publish(1);
  logs.length = 0;
  await redis.client.set('{broadcast}:sizes', 'taken by another program');
  for (let n = 0; n < 3; n++) expect(numbers(await history.read({ last: 1 }))).toEqual([1]);
  expect(logs.filter((line) => /could not be trimmed.*WRONGTYPE/.test(line))).toHaveLength(1);
});

test('says when a restart has rewound or wiped the log, and returns only messages', async () => {
  const own = await startRedis();
  const { history, publish, gaps } = await start({}, own);
  await publish(1);
  const saved = (await history.read({ last: 1 })).cursor;
  await own.client.save();
  await publish(2, 3);
  const lost = (await history.read({ last: 1 })).cursor;
  await own.stop();
  await own.start();
  await eventually(async () => expect([gaps.length, await own.client.xlen('{broadcast}:log')]).toEqual([1, 2]));
  await publish(4, 6);

  for (const after of [saved, lost]) {
    const page = await history.read({ after });
    expect([numbers(page), page.gap]).toEqual([[4, 5, 6], { cause: 'rewound' }]);
  }
  expect(numbers(await history.read({ last: 4 }))).toEqual([1, 4, 5, 6]);

  await own.client.flushall();
  await publish(7);
  const page = await history.read({ after: lost });
  expect([numbers(page), page.gap]).toEqual([[7], { cause: 'wiped' }]);
});

test('refuses a query that makes no sense', async () => {
  const { history } = await start();
  const queries = [{}, { last: 1, since: 0 }, { last: 0 }, { after: 'x' }, { since: new Date('?') }, { since: '2020' }];
  for (const query of [...queries, { since: null }, { since: 0, limit: 1.5 }]) {
    await expect(history.read(query as never)).rejects.toMatchObject({ code: 'INVALID_OPTIONS' });
  }
});
