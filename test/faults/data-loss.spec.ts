// Redis goes away, and comes back with all, some or none of its data.
import { eventually } from '../support/eventually.js';
import { healthy, logs, offline, publishRange, startMember, statuses } from '../support/instance.js';
import { startRedis } from '../support/redis.js';
import { startRelay } from '../support/relay.js';
import { tempDir } from '../support/scope.js';

/** Two instances, each behind a relay of its own, so that a test decides who returns first. */
async function pair() {
  const redis = await startRedis();
  const start = async (id: string) => {
    const relay = await startRelay(redis.port);
    const member = await startMember(relay.url, id);
    const leave = () => (relay.cut(), offline(member));
    return { ...member, leave, comeBack: () => (relay.restore(), healthy(member)) };
  };
  const restart = async () => {
    await redis.stop();
    await redis.start();
  };
  return { redis, restart, a: await start('a'), b: await start('b') };
}

const causes = ({ gaps }) => gaps.map(({ cause }) => cause);

test('down at boot: the app starts on its snapshot, and is told of a gap when it joins', async () => {
  const redis = await startRedis();
  const snapshotDir = tempDir();
  const first = await startMember(redis.url, 'a', { snapshotDir });
  await first.flags.set({ n: 1 });
  await first.close();
  await redis.stop();

  const again = await startMember(redis.url, 'a', { snapshotDir });
  expect([again.flags.value, again.flags.status.state]).toEqual([{ n: 1 }, 'snapshot']);
  expect(again.health.status).toMatchObject({ status: 'down', cause: expect.stringMatching(/ECONNREFUSED/) });

  await redis.start();
  await healthy(again);
  expect(await again.flags.refresh()).toMatchObject({ converged: true, revision: 1 });
  expect(again.gaps).toEqual([{ cause: 'offline' }]);
});

test('restarted with its data: replay, and no gap', async () => {
  const { redis, restart, a, b } = await pair();
  await b.leave();
  const sent = await publishRange(a, 1, 3);
  await a.flags.set({ n: 1 }, { timeoutMs: 0 });
  await redis.client.save();
  await restart();
  await b.comeBack();

  expect(await a.flags.refresh()).toMatchObject({ converged: true, revision: 1 });
  expect([b.seen, a.gaps, b.gaps]).toEqual([sent, [], []]);
});

test.each(['restarted empty', 'flushed'])('%s: one gap each, and the revision stands', async (fault) => {
  const { redis, restart, a, b } = await pair();
  await a.flags.set({ n: 1 });
  const { revisionId } = await a.flags.set({ n: 2 });
  await (fault === 'flushed' ? redis.client.flushall() : restart());

  await eventually(async () => expect(await redis.client.get('flags')).toBe('{"n":2}'));
  await healthy(a, b);
  expect(await b.flags.refresh()).toMatchObject({ converged: true, revision: 2, revisionId });
  await eventually(() => expect([causes(a), causes(b)]).toEqual([['wiped'], ['wiped']]));
});

test('an edit right after a wipe builds on the lost revision', async () => {
  const redis = await startRedis();
  const a = await startMember(redis.url, 'a');
  await a.flags.set({ n: 41 });
  await redis.client.flushall();
  expect(await a.flags.update(({ n }) => ({ n: n + 1 }))).toMatchObject({ revision: 2, converged: true });
  expect([a.flags.value, (await a.flags.history()).length]).toEqual([{ n: 42 }, 2]);
});

test('a wipe shows even if the log was empty when the instance last looked', async () => {
  const { redis, a, b } = await pair();
  await b.leave();
  await publishRange(a, 1, 1);
  await redis.client.flushall();
  await b.comeBack();
  expect([b.seen, causes(b)]).toEqual([[], ['wiped']]);
});

describe('restored from an older dump', () => {
  test('reused sequence numbers are a gap, their messages arrive, and the revision stands', async () => {
    const { redis, restart, a, b } = await pair();
    await a.flags.set({ n: 1 });
    await redis.client.save();
    await a.flags.set({ n: 2 });
    const undone = await publishRange(a, 1, 5);
    await eventually(() => expect(b.seen).toEqual(undone));
    await b.leave();
    await restart();
    const reusing = await publishRange(a, 6, 20);
    await b.comeBack();

    expect(await b.flags.refresh()).toMatchObject({ converged: true, revision: 2 });
    expect([b.seen, causes(b), await redis.client.get('flags')]).toEqual([
      [...undone, ...reusing],
      ['rewound'],
      '{"n":2}',
    ]);
  });

  test('an instance that was away at just that point hears of the loss from the others', async () => {
    const { redis, restart, a, b } = await pair();
    await b.leave();
    await redis.client.save();
    await publishRange(a, 1, 3);
    await restart();
    await b.comeBack();
    await eventually(() => expect([causes(a), causes(b)]).toEqual([['rewound'], ['rewound']]));
    expect(b.seen).toEqual([]);
  });

  test('a message that only its publisher knew of is not lost in silence', async () => {
    const redis = await startRedis();
    const relay = await startRelay(redis.port);
    const a = await startMember(relay.url, 'a', { timing: { heartbeatMs: 60_000, presenceMs: 120_000 } });
    relay.cut('subscriber');
    await redis.client.save();
    await publishRange(a, 1, 1);
    await redis.stop();
    await redis.start();
    await eventually(() => expect(causes(a)).toEqual(['rewound']));
    expect(a.seen).toEqual([]);
  });
});

describe('after a wipe', () => {
  test('a newcomer waits for the holders instead of writing over them', async () => {
    const { redis, a, b } = await pair();
    await a.flags.set({ n: 41 });
    await Promise.all([a.leave(), b.leave()]);
    await redis.client.flushall();
    const newcomer = await startMember(redis.url, 'new', { timing: { absenceMs: 60_000 }, required: false });
    const writing = newcomer.flags.update(({ n }) => ({ n: n + 1 }));
    expect((await newcomer.flags.reload()).status).toBe('failed');

    await Promise.all([a.comeBack(), b.comeBack()]);
    expect((await writing).revision).toBe(2);
    await eventually(() => expect([a, b, newcomer].map(({ flags }) => flags.value.n)).toEqual([42, 42, 42]));
  });

  /** `a` holds revision 2 and `b` revision 1; Redis is empty, and `b` is back first. */
  async function diverged() {
    const { redis, a, b } = await pair();
    await a.flags.set({ n: 1 });
    await b.leave();
    await a.flags.set({ n: 2 }, { timeoutMs: 0 });
    await a.leave();
    await redis.client.flushall();
    await b.comeBack();
    await eventually(async () => expect(await redis.client.get('flags')).toBe('{"n":1}'));
    return { a, b };
  }

  test('the newest revision wins, whoever returns first', async () => {
    const { a, b } = await diverged();
    await a.comeBack();
    await eventually(() => expect(b.flags.status).toMatchObject({ revision: 2, errors: [] }));
    expect([a.flags.value, b.flags.value]).toEqual([{ n: 2 }, { n: 2 }]);
  });

  test('in a real fork the key wins, and the other side is reported and kept', async () => {
    const { a, b } = await diverged();
    await b.flags.set({ n: 3 }, { timeoutMs: 0 });
    await a.comeBack();
    const report = await b.flags.refresh();

    expect([a.flags.value, report.converged]).toEqual([{ n: 3 }, true]);
    expect(report.instances[0].errors).toEqual([expect.stringMatching(/Revision 2 .* was displaced by revision 2/)]);
    expect(logs).toContainEqual(expect.stringMatching(/^warn .*displaced/));
    const sides = (await b.flags.history()).filter(({ revision }) => revision === 2);
    expect(sides.map(({ displaced }) => displaced)).toEqual([true, false]);
    expect((await b.flags.at(2)).value).toEqual({ n: 3 });
    await b.flags.rollback(sides[0].id);
    expect([a.flags.value, a.flags.status.errors]).toEqual([{ n: 2 }, []]);
  });

  test('an instance that booted during the outage gives the others time to return before it reports', async () => {
    const redis = await startRedis();
    const relay = await startRelay(redis.port);
    const veteran = await startMember(relay.url, 'veteran');
    relay.cut();
    await redis.stop();
    const newcomer = await startMember(redis.url, 'new', { timing: { heartbeatMs: 1000 }, required: false });
    await redis.start();
    await healthy(newcomer);

    const report = newcomer.publisher.publishAndWait('count', { n: 1 });
    await eventually(() => expect(newcomer.seen).toEqual([{ n: 1 }]));
    relay.restore();
    expect(statuses(await report)).toEqual({ new: 'applied', veteran: 'applied' });
    expect(veteran.seen).toEqual([{ n: 1 }]);
  });

  test('an empty roster cannot fake a success', async () => {
    const { redis, a, b } = await pair();
    await a.publisher.publishAndWait('count', { n: 1 });
    await b.leave();
    await redis.client.flushall();
    const report = await a.publisher.publishAndWait('count', { n: 2 }, { timeoutMs: 100 });
    expect([report.converged, statuses(report).b]).toEqual([false, 'silent']);
    expect(await a.fleet.instances()).toMatchObject([{ id: 'a' }, { id: 'b', silent: true }]);
  });
});
