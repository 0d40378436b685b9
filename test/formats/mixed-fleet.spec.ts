// A fleet in the middle of an upgrade: an instance of the last release beside instances of this one.
import { eventually } from '../support/eventually.js';
import { startHolderProcess } from '../support/holder.js';
import { publishRange, startInstance, statuses } from '../support/instance.js';
import { startRedis } from '../support/redis.js';
import { startRelay } from '../support/relay.js';
import { releasedLibrary } from '../support/released.js';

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

test('the last release replays the batches of this one, once and in order', async () => {
  const redis = await startRedis();
  const relay = await startRelay(redis.port);
  const old = await startHolderProcess(relay.url, 'old', { library: releasedLibrary() });
  const instance = await startInstance(redis.url, 'new');
  relay.cut();
  const sent = await publishRange(instance, 1, 1500);
  relay.restore();
  await eventually(async () => expect((await old.call('state')).heard).toEqual(sent.map(({ n }) => n)));
});

test('an override is refused while the last release holds the document', async () => {
  const { settings } = await start();
  await expect(settings.override({ n: 2 }, { force: true })).rejects.toThrow(/older release holds it: shop:old/);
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

test('either writes a wiped document back, and a foreign write reaches both', async () => {
  const { redis, old, settings, oldValue } = await start();
  await settings.set({ n: 2 });
  await redis.client.flushall();
  await eventually(async () => expect(await redis.client.get('settings')).toBe('{"n":2}'));
  await eventually(async () => expect(statuses(await old.call('refresh'))).toEqual(BOTH));
  await redis.client.set('settings', '{"n":3}');
  await eventually(async () => expect([settings.value, await oldValue()]).toEqual([{ n: 3 }, { n: 3 }]));
});

test('the old one is passed over in a check and a trial, hears neither, and is named', async () => {
  const { old, instance, settings } = await start();
  const notAsked = { id: 'old', errors: [expect.stringMatching(/older release/)] };
  expect(await settings.check({ n: 2 })).toMatchObject({ converged: false, instances: [{ id: 'new' }, notAsked] });
  await settings.close();
  const apply = ({ n }) => (n < 0 ? Promise.reject(new Error('negative')) : undefined);
  await instance.store.open('settings', { apply });
  const operator = await instance.store.operate('settings');

  await expect(operator.set({ n: -1 })).rejects.toMatchObject({ instances: [{ id: 'new' }] });
  expect(await operator.set({ n: 2 })).toMatchObject({ converged: true, instances: [{ id: 'new' }, notAsked] });
  expect(old.applied).toEqual([{ n: 1 }, { n: 2 }]);
});

test.each([
  ['this release', false],
  ['the old one', true],
])('a rollout is aborted by name if the old one starts during it, and %s has the turn', async (_, oldHasTurn) => {
  const redis = await startRedis();
  const relay = await startRelay(redis.port);
  await redis.client.set('settings', '{"n":1}');
  const timing = { presenceMs: 60_000 };
  const settings = await (await startInstance(relay.url, 'new', { timing })).store.open('settings', { initial: {} });
  const rollout = await settings.rollout({ n: 2 }, { stages: [1], bakeMs: 0, manual: true, minSamples: 0 });
  await eventually(() => expect(rollout.status.state).toBe('held'));
  const driver = () => redis.client.hget('{settings}:rollout', 'driver');
  const own = await driver();

  if (oldHasTurn) relay.cut();
  await startHolderProcess(redis.url, 'old', { library: releasedLibrary(), timing });
  if (oldHasTurn) await eventually(async () => expect(await driver()).not.toBe(own));
  relay.restore();
  expect(await rollout.done).toMatchObject({ state: 'aborted', reason: expect.stringContaining('shop:old') });
  expect([settings.value, await redis.client.get('settings')]).toEqual([{ n: 1 }, '{"n":1}']);
});

test('a rollout is refused by name while the old one runs', async () => {
  const { old, settings } = await start();
  const quick = { stages: [1], bakeMs: 0 };
  await expect(settings.rollout({ n: 2 }, quick)).rejects.toThrow(/older release holds it: shop:old/);
  await old.call('close');
  expect((await (await settings.rollout({ n: 2 }, quick)).done).state).toBe('promoted');
});

test('the change of a writer that dies gets its event, although only the last release holds the document then', async () => {
  const redis = await startRedis();
  await redis.client.set('settings', '{"n":1}');
  await startHolderProcess(redis.url, 'old', { library: releasedLibrary() });
  const relay = await startRelay(redis.port);
  const writer = await startHolderProcess(relay.url, 'new');
  // Redis has to know the script, or the lost reply would only say that it does not.
  await writer.call('set', { n: 0 });
  const lost = relay.loseReplyTo('last words').then(() => (relay.cut(), writer.child.kill('SIGKILL')));
  await Promise.all([lost, writer.call('set', { n: 2 }, { reason: 'last words' }).catch(() => {})]);
  const { store } = await startInstance(redis.url, 'reader', { timing: { reportMs: 200 } });
  const reasons = async () => (await store.events()).events.map(({ reason }) => reason);
  await eventually(async () => expect(await reasons()).toContain('last words'));
});
