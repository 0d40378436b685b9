// Each sample is as the release that introduced its format stores it. Never edit one: add a folder for a new format.
import { cpSync, readFileSync } from 'node:fs';
import { BroadcastHistory, WorkQueue } from 'nestjs-redis-broadcast';
import { eventually } from '../support/eventually.js';
import { startInstance } from '../support/instance.js';
import { startRedis } from '../support/redis.js';
import { tempDir } from '../support/scope.js';

const VALUE = { n: 2, label: '北京' };

describe('format 1', () => {
  async function onSample(name = 'redis') {
    const redis = await startRedis();
    for (const command of JSON.parse(readFileSync(`test/formats/1/${name}.json`, 'utf8')))
      await redis.client.call(...command);
    return startInstance(redis.url, 'new', { namespace: 'eu' });
  }

  test('a document opens whole, and can be continued', async () => {
    const flags = await (await onSample()).store.open('flags', { initial: {} });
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
    const { app, publisher } = await onSample();
    await publisher.publish('count', { n: 2 });
    const { messages, gap } = await app.get(BroadcastHistory).read({ after: '1798711301069-0:226f1de5:0' });
    expect([messages.length, gap]).toEqual([4, undefined]);
    expect(messages[2]).toMatchObject({ id: 'order|7', handlerName: 'count', payload: { n: 1 }, sender: 'shop:old' });
  });

  test('a queue gives its waiting jobs, and those that are due again with their attempts', async () => {
    const jobs = [];
    const { app } = await onSample('queue');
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
