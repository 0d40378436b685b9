import { RedisConnection } from 'nestjs-redis-broadcast';
import { startCluster } from '../support/cluster.js';
import { eventually } from '../support/eventually.js';
import { publishRange, startMember } from '../support/instance.js';
import { freePort } from '../support/ports.js';
import { fromRedis } from '../support/redis.js';
import { startSentinel } from '../support/sentinel.js';

type Member = Awaited<ReturnType<typeof startMember>>;

const pairOn = async (redis) => [await startMember(redis, 'a'), await startMember(redis, 'b')];

/** The next write and the next message reach both, and the write builds on `n`. */
async function expectBusinessAsUsual(a: Member, b: Member, n: number) {
  await a.flags.update((old) => ({ n: old.n + 1 }), { timeoutMs: 0 });
  await b.publisher.publish('count', { n: 'after' });
  await eventually(() => {
    for (const { flags, seen } of [a, b]) expect([flags.value.n, seen.at(-1)]).toEqual([n + 1, { n: 'after' }]);
  });
  await eventually(async () => expect((await b.flags.refresh({ timeoutMs: 2000 })).converged).toBe(true));
}

/** Waits until a replica has all that its primary has now. */
async function replicated({ client }) {
  await client.set('{flags}:mark', 1);
  await eventually(async () => expect(await client.wait(1, 1000)).toBe(1));
}

describe('Sentinel', () => {
  test('the primary dies', async () => {
    const { primary, port } = await startSentinel();
    const [a, b] = await pairOn({ sentinels: [{ host: '127.0.0.1', port }], name: 'main' });
    await a.flags.set({ n: 1 });
    const sent = await publishRange(a, 1, 5);
    await replicated(primary);
    await primary.stop();

    await expectBusinessAsUsual(a, b, 1);
    expect([b.seen, b.gaps]).toEqual([[...sent, { n: 'after' }], []]);
  });

  test.each(['dead', 'still up'])('a replica that is behind takes over, with the old primary %s', async (old) => {
    const sentinel = await startSentinel();
    const { primary, replica } = sentinel;
    const [a, b] = await pairOn(sentinel.url);
    await a.flags.set({ n: 1 });
    await replicated(primary);
    // The replica still looks eligible, but can no longer log in to its primary.
    await replica.client.config('SET', 'masterauth', 'wrong');
    await primary.client.client('KILL', 'TYPE', 'replica');
    await a.flags.set({ n: 2 });
    const undone = await publishRange(a, 1, 5);
    await eventually(() => expect(b.seen).toEqual(undone));
    await (old === 'dead' ? primary.stop() : sentinel.failover());

    await eventually(async () => expect(await replica.client.get('flags')).toBe('{"n":2}'));
    await eventually(() => expect([a.gaps, b.gaps]).toEqual([[{ cause: 'rewound' }], [{ cause: 'rewound' }]]));
    const reusing = await publishRange(a, 6, 15);
    await expectBusinessAsUsual(a, b, 2);
    expect([b.seen, b.flags.revision]).toEqual([[...undone, ...reusing, { n: 'after' }], 3]);
  });

  fromRedis(6).test('a failover is followed even if the old primary is never told', async () => {
    const { url, primary, replica, failover } = await startSentinel();
    const [a, b] = await pairOn(url);
    await a.flags.set({ n: 1 });
    await replicated(primary);
    await primary.client.call('ACL', 'SETUSER', 'default', '-slaveof', '-replicaof', '-client');
    await failover();

    await eventually(async () => expect((await replica.client.pubsub('NUMSUB', 'broadcast'))[1]).toBe(2));
    await expectBusinessAsUsual(a, b, 1);
    expect([await primary.client.get('flags'), await replica.client.get('flags')]).toEqual(['{"n":1}', '{"n":2}']);
  });

  test('down at boot is no error, but a wrong name is', async () => {
    const nobody = await startMember(`redis+sentinel://127.0.0.1:${await freePort()}/main`, 'a', { required: false });
    expect(nobody.health.status.status).toBe('down');
    const { port } = await startSentinel();
    await expect(startMember(`redis+sentinel://127.0.0.1:${port}/other`, 'a')).rejects.toThrow(/Cannot use Redis/);
  });
});

fromRedis(7).describe('Cluster', () => {
  test('the primary of the log and of a document dies', async () => {
    const cluster = await startCluster({ replicas: true });
    const options = { channel: 'flags' };
    const [a, b] = [await startMember(cluster.url, 'a', options), await startMember(cluster.url, 'b', options)];
    await a.flags.set({ n: 1 });
    const sent = await publishRange(a, 1, 5);
    const owner = await cluster.ownerOf('flags');
    await replicated(owner);
    await owner.stop();

    await expectBusinessAsUsual(a, b, 1);
    expect([b.seen, b.gaps]).toEqual([[...sent, { n: 'after' }], []]);
  });

  test('a command that follows a moving slot may fail, and ends no process', async () => {
    const cluster = await startCluster();
    const { app } = await startMember(cluster.url, 'a');
    const from = await cluster.ownerOf('moving');
    const to = cluster.nodes.find((node) => node !== from);
    const slot = await from.client.cluster('KEYSLOT', 'moving');
    await to.client.call('CLUSTER', 'SETSLOT', slot, 'IMPORTING', from.id);
    await from.client.call('CLUSTER', 'SETSLOT', slot, 'MIGRATING', to.id);
    const read = () => app.get(RedisConnection).send((client) => client.get('moving'));
    expect(await read()).toBeNull();

    // Jest fails a test on a rejection that nobody handles.
    await to.client.call('CLIENT', 'PAUSE', 1500);
    const reading = read().catch(({ code }) => code);
    await eventually(() => {
      const link = app
        .get(RedisConnection)
        .client.nodes()
        .find(({ options }) => options.port === to.port);
      expect(link.commandQueue.toArray().map(({ command }) => command.name)).toContain('asking');
      link.stream.destroy();
    });
    expect(await reading).toBe('REDIS_UNAVAILABLE');
    await eventually(async () => expect(await read()).toBeNull());
  });

  test('the slots move under load', async () => {
    const cluster = await startCluster();
    const [a, b] = await pairOn({ cluster: [{ host: '127.0.0.1', port: cluster.nodes[0].port }] });
    await a.flags.set({ n: 0 });
    const sent = [];
    let moving = true;
    const load = async () => {
      while (moving) {
        sent.push(...(await publishRange(a, sent.length, sent.length)));
        await b.flags.update(({ n }) => ({ n: n + 1 }), { timeoutMs: 0 });
      }
    };
    const move = async () => {
      for (const key of ['broadcast', 'flags', 'broadcast']) await cluster.moveSlotOf(key);
    };
    await Promise.all([load(), move().finally(() => (moving = false))]);

    await expectBusinessAsUsual(a, b, sent.length);
    expect([b.seen, b.gaps]).toEqual([[...sent, { n: 'after' }], []]);
  });

  test('the wrong kind of URL fails the boot', async () => {
    const cluster = await startCluster();
    const owner = await cluster.ownerOf('broadcast');
    const notOwner = cluster.nodes.find((node) => node !== owner);
    await expect(startMember(notOwner.url, 'a')).rejects.toThrow(/Cannot use Redis.*MOVED/);
  });
});
