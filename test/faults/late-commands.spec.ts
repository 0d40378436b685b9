// A command on a connection that its instance has given up may still reach Redis, after those of the next connection.
import { ADD_HOLDER, REMOVE_HOLDERS } from '../../libs/redis-broadcast/src/redis-stores/holder-scripts.js';
import { eventually } from '../support/eventually.js';
import { healthy, startInstance, statuses } from '../support/instance.js';
import { startRedis } from '../support/redis.js';
import { startRelay } from '../support/relay.js';

const LIMITS = { key: 'limits', initial: { n: 1 } };

async function nearAndFar() {
  const redis = await startRedis();
  const relay = await startRelay(redis.port);
  const near = await startInstance(redis.url, 'near');
  const far = await startInstance(relay.url, 'far', { timing: { stallMs: 500 } });
  const document = await near.store.open(LIMITS);
  const listed = async () => (await redis.client.hvals('{limits}:holders')).map((each) => JSON.parse(each).id).sort();
  return { redis, relay, near, far, document, listed };
}

test('a holder that has closed and reopened a document still checks it, and is in its reports', async () => {
  const { redis, relay, near, far, document, listed } = await nearAndFar();
  await redis.client.script('LOAD', REMOVE_HOLDERS.source);
  const first = await far.store.open(LIMITS);
  const deliveries = [relay.delay('"handlers":[]'), relay.delay(REMOVE_HOLDERS.sha)];
  await first.close();
  await eventually(async () => expect(await listed()).toEqual(['near']));
  await healthy(far);
  await far.store.open({ ...LIMITS, check: ({ n }) => (n < 0 ? Promise.reject(new Error('negative')) : undefined) });
  await eventually(async () => expect(await listed()).toEqual(['far', 'near']));

  for (const deliver of deliveries) await deliver();
  expect(await listed()).toEqual(['far', 'near']);
  expect(await near.fleet.instances()).toMatchObject([{ id: 'far', handlers: ['document:limits'] }, { id: 'near' }]);
  await expect(document.set({ n: -1 })).rejects.toThrow('Refused by shop:far');
  expect(statuses(await document.set({ n: 2 }))).toEqual({ far: 'applied', near: 'applied' });
});

test('an instance that has closed a document does not stay listed as its holder', async () => {
  const { relay, far, document, listed } = await nearAndFar();
  const deliver = relay.delay(ADD_HOLDER.sha);
  const opened = await far.store.open(LIMITS);
  await eventually(async () => expect(await listed()).toEqual(['far', 'near']));
  await healthy(far);
  await opened.close();

  await deliver();
  await eventually(async () => expect(await listed()).toEqual(['near']));
  expect(statuses(await document.set({ n: 2 }))).toEqual({ near: 'applied' });
});
