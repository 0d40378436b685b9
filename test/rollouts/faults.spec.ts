// Processes die and Redis fails in the middle of a rollout.
import { once } from 'node:events';
import { eventually } from '../support/eventually.js';
import { startHolderProcess } from '../support/holder.js';
import { startInstance } from '../support/instance.js';
import { startRedis } from '../support/redis.js';
import { startRelay } from '../support/relay.js';
import { HELD, hold, idsOn, NEXT, reaches, STABLE } from './fleet.js';

async function seeded() {
  const redis = await startRedis();
  await redis.client.set('settings', JSON.stringify(STABLE));
  return Object.assign(redis, { stored: async () => JSON.parse(await redis.client.get('settings')) });
}

/** Holds a rollout in a state, and gives the function that lets it go on. */
function pauseIn(state: string) {
  let resume;
  const gate = new Promise((resolve) => (resume = resolve));
  const wait = ({ n }) => (n === NEXT.n ? gate : undefined);
  return { resume, options: { checking: { check: wait }, baking: { apply: wait }, held: {} }[state] };
}

test.each([
  ['kills', { killsAfterMs: 0 }],
  ['hangs', { hangs: true }],
  ['kills, just before the bake ends,', { killsAfterMs: 1400 }],
])('a value that %s its canary is aborted, and the restarted instance has the stable value', async (_, behaviour) => {
  const redis = await seeded();
  const timing = { stallMs: 1500 };
  const [writer] = await Promise.all([
    hold(redis.url, 'writer', {}, { timing }),
    startHolderProcess(redis.url, 'canary'),
  ]);
  const rollout = await writer.rollout({ ...NEXT, ...behaviour }, { stages: [1], bakeMs: 1500 });
  expect(await rollout.done).toMatchObject({
    state: 'aborted',
    reason: expect.stringMatching(/shop:canary stopped answering/),
  });
  const again = await hold(redis.url, 'canary');
  expect([again.applied, writer.applied, await redis.stored()]).toEqual([[STABLE], [STABLE], STABLE]);
});

test.each(['checking', 'baking', 'held'])(
  'if the writer is killed while it is %s, the others bring it to one end',
  async (state) => {
    const redis = await seeded();
    const { options, resume } = pauseIn(state);
    const [writer, ...holders] = await Promise.all([
      startHolderProcess(redis.url, 'writer'),
      ...['a', 'b', 'c'].map((id) => hold(redis.url, id, options)),
    ]);
    await writer.call('rollout', NEXT, HELD);
    const handles = await Promise.all(holders.map((holder) => holder.currentRollout()));
    await reaches(handles[0], state);
    await writer.end();
    resume();
    await reaches(handles[0], 'held');

    // Two steer at once, in opposite directions.
    const results = await Promise.all([handles[0].promote(), handles[1].abort('no'), handles[2].done]);
    const [end, ...otherEnds] = new Set(results.map((result) => result.state));
    const expected = end === 'promoted' ? NEXT : STABLE;
    expect([otherEnds, await redis.stored(), (await holders[0].history()).length]).toEqual([[], expected, 2]);
    await eventually(() => expect(idsOn(expected, holders)).toEqual(['a', 'b', 'c']));
  },
);

describe.each(['checking', 'baking', 'held'])('while it is %s', (state) => {
  async function start() {
    const redis = await seeded();
    const { options, resume } = pauseIn(state);
    const holders = await Promise.all(['a', 'b', 'c'].map((id) => hold(redis.url, id, options)));
    const rollout = await holders[0].rollout(NEXT, HELD);
    await reaches(rollout, state);
    const restart = () => redis.stop().then(() => redis.start());
    async function allOn(value) {
      await eventually(async () =>
        expect([idsOn(value, holders), await redis.stored()]).toEqual([['a', 'b', 'c'], value]),
      );
    }
    return { redis, holders, rollout, resume, restart, allOn };
  }

  test('a Redis that comes back whole lets it go on', async () => {
    const { redis, rollout, resume, restart, allOn } = await start();
    await redis.client.save();
    await restart();
    resume();
    await reaches(rollout, 'held');
    expect((await rollout.promote()).state).toBe('promoted');
    await allOn(NEXT);
  });

  test('a wipe aborts it', async () => {
    const { redis, holders, rollout, resume, allOn } = await start();
    await redis.client.flushall();
    expect(await rollout.done).toMatchObject({ state: 'aborted', reason: expect.stringMatching(/Redis has lost/) });
    resume();
    await allOn(STABLE);
    expect((await (await holders[1].rollout({ n: 3 }, { stages: [1], bakeMs: 0 })).done).state).toBe('promoted');
  });

  test('a Redis that forgets the abort does not bring the candidate back', async () => {
    const { redis, holders, rollout, resume, restart, allOn } = await start();
    await redis.client.save();
    resume();
    await rollout.abort('no');
    await holders[0].refresh();
    for (const { applied } of holders) applied.length = 0;
    await restart();

    await eventually(async () =>
      expect(await holders[0].rolloutStatus()).toMatchObject({ state: 'aborted', reason: 'no' }),
    );
    await allOn(STABLE);
    expect(holders.flatMap(({ applied }) => applied)).toEqual([]);
  });
});

test('a Redis that forgets the promotion is told of it', async () => {
  const redis = await seeded();
  const holders = await Promise.all(['a', 'b'].map((id) => hold(redis.url, id)));
  const rollout = await holders[0].rollout(NEXT, HELD);
  await reaches(rollout, 'held');
  await redis.client.save();
  await rollout.promote();
  await redis.stop();
  await redis.start();
  await eventually(async () =>
    expect([(await holders[0].rolloutStatus()).state, await redis.stored()]).toEqual(['promoted', NEXT]),
  );
  expect(holders.map(({ applied }) => applied)).toEqual(Array(2).fill([STABLE, NEXT]));
});

test('an abort does not count if a holder then writes back the promotion that Redis forgot', async () => {
  const redis = await seeded();
  const [holderLink, opsLink] = [await startRelay(redis.port), await startRelay(redis.port)];
  const holder = await hold(holderLink.url, 'a');
  const { store } = await startInstance(opsLink.url, 'ops', { timing: { absenceMs: 30_000 } });
  const ops = await store.operate('settings');
  const rollout = await ops.rollout(NEXT, HELD);
  await reaches(rollout, 'held');
  await redis.client.save();
  opsLink.cut();
  await (await holder.currentRollout()).promote();
  holderLink.cut();
  await redis.stop();
  await redis.start();

  opsLink.restore();
  const aborting = rollout.abort('too late');
  await eventually(async () => expect((await ops.rolloutStatus()).state).toBe('aborted'));
  holderLink.restore();
  await eventually(async () => expect(await redis.stored()).toEqual(NEXT));

  for (const end of [await aborting, await ops.rolloutStatus()]) {
    expect([end.state, end.reason]).toEqual(['promoted', undefined]);
  }
  expect((await ops.history()).filter(({ aborted }) => aborted)).toEqual([]);
  expect(await ops.at(rollout.id)).toMatchObject({ rolledOut: true, value: NEXT });
});

test('nor does the abort after a wipe, for a caller whose connection has held', async () => {
  const redis = await seeded();
  const [promoterLink, otherLink, opsLink] = await Promise.all([1, 2, 3].map(() => startRelay(redis.port)));
  const promoter = await hold(promoterLink.url, 'a');
  // Without notices, this caller looks at the rollout only when it aborts.
  const timing = { heartbeatMs: 120_000, stallMs: 600_000, presenceMs: 600_000, absenceMs: 60_000 };
  const ops = await (await startInstance(opsLink.url, 'ops', { timing })).store.operate('settings');
  const rollout = await ops.rollout(NEXT, { ...HELD, timeoutMs: 2000 });
  await reaches(await promoter.currentRollout(), 'held');
  const other = await hold(otherLink.url, 'b');
  await eventually(() => expect(other.candidate).toEqual(NEXT));
  opsLink.cut('subscriber');
  otherLink.cut();
  void (await promoter.currentRollout()).promote().catch(() => {});
  await eventually(() => expect(promoter.stableValue).toEqual(NEXT));
  promoterLink.cut();
  await redis.client.flushall();

  otherLink.restore();
  await eventually(async () => expect((await ops.rolloutStatus())?.reason).toMatch(/Redis has lost/));
  const aborting = rollout.abort('too late');
  await ops.history();
  promoterLink.restore();
  await eventually(() => expect(other.value).toEqual(NEXT));
  opsLink.restore();
  expect([(await rollout.abort('again')).state, (await aborting).state]).toEqual(['promoted', 'promoted']);
});

test('a canary that loses Redis returns to the stable value by itself, and does not take the candidate again', async () => {
  const redis = await seeded();
  const relay = await startRelay(redis.port);
  const canary = await hold(relay.url, 'canary', {}, { timing: { presenceMs: 2000 } });
  const rollout = await (await (await startInstance(redis.url, 'ops')).store.operate('settings')).rollout(NEXT, HELD);
  await reaches(rollout, 'held');
  relay.cut();
  await eventually(() => expect(canary.value).toEqual(STABLE));
  relay.restore();
  expect(await rollout.done).toMatchObject({
    state: 'aborted',
    reason: expect.stringMatching(/lost touch with Redis/),
  });
  expect(canary.applied).toEqual([STABLE, NEXT, STABLE]);
});

test('a full Redis does not keep a rollout from ending', async () => {
  const redis = await seeded();
  const canary = await hold(redis.url, 'canary', {}, { timing: { presenceMs: 2000 } });
  const rollout = await canary.rollout(NEXT, HELD);
  await reaches(rollout, 'held');
  await redis.client.config('SET', 'maxmemory', '1');
  expect([(await rollout.done).state, canary.value]).toEqual(['aborted', STABLE]);
});

test('one whose last holder has left is aborted, and not promoted by the next to start', async () => {
  const redis = await seeded();
  const holder = await hold(redis.url, 'a');
  const { store } = await startInstance(redis.url, 'ops', { timing: { presenceMs: 2000 } });
  const rollout = await (await store.operate('settings')).rollout(NEXT, HELD);
  await reaches(rollout, 'held');
  await holder.instance.close();
  expect((await rollout.done).reason).toMatch(/No holder has carried it on/);
});

test('a canary that closes has the stable value, although its apply has not gone back in time', async () => {
  const redis = await seeded();
  const apply = (_, { previous, signal }) => (previous?.n === NEXT.n ? once(signal, 'abort') : undefined);
  const canary = await hold(redis.url, 'canary', { apply }, { timing: { shutdownMs: 200 } });
  await reaches(await canary.rollout(NEXT, HELD), 'held');
  await canary.close();
  expect([canary.value, canary.status.candidate]).toEqual([STABLE, undefined]);
});

test('a rollout whose start got no reply is reported as it ended, although another has begun since', async () => {
  const redis = await seeded();
  const relay = await startRelay(redis.port);
  const holder = await hold(redis.url, 'a');
  const ops = await (await startInstance(relay.url, 'cli', { app: 'ops' })).store.operate('settings');
  // Redis has the script from then on.
  await (
    await holder.rollout({ n: 0 }, { stages: [1], bakeMs: 0 })
  ).done;

  const lost = relay.loseReplyTo('"state":"checking"').then(() => relay.cut());
  const starting = ops.rollout(NEXT, { stages: [1], bakeMs: 0 });
  await lost;
  await eventually(async () => expect(await redis.stored()).toEqual(NEXT));
  await holder.rollout({ n: 3 }, HELD);
  relay.restore();
  expect(await (await starting).done).toMatchObject({ state: 'promoted' });
});

test("a canary gives an aborted candidate up while it waits for another app's trial of a later write", async () => {
  const redis = await seeded();
  let resume;
  const gate = new Promise((resolve) => (resume = resolve));
  const canary = await hold(redis.url, 'a');
  await hold(redis.url, 'b', { apply: ({ n }) => (n === 3 ? gate : undefined) }, { app: 'billing' });
  const rollout = await canary.rollout(NEXT, HELD);
  await reaches(rollout, 'held');
  const writing = canary.set({ n: 3 });
  await eventually(() => expect(canary.applied.at(-1)).toEqual({ n: 3 }));

  void rollout.abort();
  await eventually(() => expect(canary.value).toEqual(STABLE));
  resume();
  expect([(await writing).converged, canary.value, canary.applied.at(-1)]).toEqual([true, { n: 3 }, { n: 3 }]);
});
