// A fleet in the middle of an upgrade: an instance of the release of format 1 beside instances of this one.
import { eventually } from '../support/eventually.js';
import { startHolderProcess } from '../support/holder.js';
import { startInstance, statuses } from '../support/instance.js';
import { fromRedis, startRedis } from '../support/redis.js';
import { startRelay } from '../support/relay.js';
import { releasedLibrary } from '../support/released.js';

// Release 0.1 needs it.
const { test } = fromRedis(6.2);

const BOTH = { new: 'applied', old: 'applied' };

async function start(value: object = { n: 1 }) {
  const redis = await startRedis();
  await redis.client.set('settings', JSON.stringify(value));
  const old = await startHolderProcess(redis.url, 'old', { library: releasedLibrary() });
  const instance = await startInstance(redis.url, 'new');
  const settings = await instance.store.open('settings', { initial: {} });
  return { redis, old, instance, settings, oldValue: async () => (await old.call('state')).value };
}

test('each hears the other, and counts it in its reports', async () => {
  const { old, instance, settings, oldValue } = await start();
  const heard = await instance.collect('count');
  expect(statuses(await old.call('count', 1))).toEqual(BOTH);
  expect(statuses(await instance.publisher.publishAndWait('count', { n: 2 }))).toEqual(BOTH);
  expect([heard, (await old.call('state')).heard]).toEqual([
    [{ n: 1 }, { n: 2 }],
    [1, 2],
  ]);

  expect([statuses(await old.call('merge', { a: 1 })), settings.value]).toEqual([BOTH, { n: 1, a: 1 }]);
  expect([statuses(await settings.update((value) => ({ ...value, b: 2 }))), await oldValue()]).toEqual([
    BOTH,
    { n: 1, a: 1, b: 2 },
  ]);
  expect([statuses(await old.call('rollback', 2)), settings.value]).toEqual([BOTH, { n: 1, a: 1 }]);
  for (const listed of [await old.call('instances'), await instance.fleet.instances()]) {
    expect(listed.map(({ documents }) => documents.settings.revision)).toEqual([4, 4]);
  }
});

test('concurrent edits of a large document all survive, and its history stays whole', async () => {
  const { old, settings, oldValue } = await start({ padding: 'x'.repeat(100_000) });
  const edits = Array.from({ length: 10 }, (_, n) => [
    old.call('merge', { [`old${n}`]: n }),
    settings.update((value) => ({ ...value, [`new${n}`]: n })),
  ]);
  expect((await Promise.all(edits.flat())).filter(({ converged }) => !converged)).toEqual([]);
  expect([Object.keys(settings.value).length, await oldValue()]).toEqual([21, settings.value]);
  for (let revision = 1; revision <= 21; revision++)
    expect(Object.keys((await settings.at(revision)).value)).toHaveLength(revision);
});

test('a large revision that the old one writes back is in the history once, and whole', async () => {
  const redis = await startRedis();
  const padding = 'x'.repeat(100_000);
  await redis.client.set('settings', JSON.stringify({ padding, n: 1 }));
  await startHolderProcess(redis.url, 'old', { library: releasedLibrary() });
  const settings = await (await startInstance(redis.url, 'new')).store.open('settings', { restore: false });
  await settings.set({ padding, n: 2 });
  await redis.client.del('settings');
  await eventually(async () => expect(await redis.client.exists('settings')).toBe(1));

  await settings.set({ padding, n: 3 });
  expect((await settings.history()).map(({ revision }) => revision)).toEqual([3, 2, 1]);
  for (const n of [1, 2, 3]) expect((await settings.at(n)).value).toEqual({ padding, n });
});

test("the old one's edit keeps a large revision that it missed, though the key is gone", async () => {
  const redis = await startRedis();
  const [padding, relay] = ['x'.repeat(100_000), await startRelay(redis.port)];
  await redis.client.set('settings', JSON.stringify({ padding }));
  const old = await startHolderProcess(relay.url, 'old', { library: releasedLibrary() });
  const settings = await (await startInstance(redis.url, 'new')).store.open('settings', { restore: false });
  relay.cut();
  await settings.update((value) => ({ ...value, missed: true }), { timeoutMs: 0 });
  await redis.client.del('settings');
  relay.restore();

  await eventually(() => old.call('merge', { later: true }));
  expect(Object.keys(JSON.parse(await redis.client.get('settings')))).toEqual(['padding', 'missed', 'later']);
});

test('either writes a wiped document back, and a foreign write reaches both', async () => {
  const { redis, old, settings, oldValue } = await start();
  await settings.set({ n: 2 });
  await redis.client.flushall();
  await eventually(async () => expect(await redis.client.get('settings')).toBe('{"n":2}'));
  await eventually(async () => expect(statuses(await old.call('refresh'))).toEqual(BOTH));
  await redis.client.set('settings', '{"n":3}');
  await eventually(async () => expect([settings.value, await oldValue()]).toEqual([{ n: 3 }, { n: 3 }]));
});

test('the old one gets no candidate, is named as not asked, and keeps the document from being deleted', async () => {
  const { old, settings, oldValue } = await start();
  const notAsked = { id: 'old', status: 'silent', errors: [expect.stringMatching(/^Not asked/)] };
  expect(await settings.check({ n: 2 })).toMatchObject({ converged: false, instances: [{ id: 'new' }, notAsked] });

  const rollout = await settings.rollout({ n: 2 }, { stages: ['100%'], bakeMs: 0, manual: true });
  await eventually(() =>
    expect(rollout.status).toMatchObject({ state: 'held', canaries: ['new'], instances: [notAsked] }),
  );
  await old.call('refresh');
  expect(old.applied).toEqual([{ n: 1 }]);
  expect((await rollout.promote()).instances[1]).toMatchObject({ ...notAsked, status: 'applied' });
  expect(await oldValue()).toEqual({ n: 2 });
  await expect(settings.delete()).rejects.toThrow('shop:old would write the key back');
});

test("the old one's write aborts a rollout", async () => {
  const { old, settings } = await start();
  const rollout = await settings.rollout({ n: 2 }, { stages: [1], bakeMs: 0, manual: true });
  await eventually(() => expect(settings.value).toEqual({ n: 2 }));
  expect([statuses(await old.call('merge', { kill: true })), settings.value]).toEqual([BOTH, { n: 1, kill: true }]);
  expect((await rollout.done).state).toBe('aborted');
});
