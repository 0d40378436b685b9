// Instances freeze, die, share a name, share a Redis and shut down.
import { Receiver } from '../../libs/redis-broadcast/src/broadcast/receiver.js';
import { eventually } from '../support/eventually.js';
import { startInstanceProcess, startMember, statuses } from '../support/instance.js';
import { startRedis } from '../support/redis.js';

test('a frozen instance is silent, then lost, and applies everything once it thaws', async () => {
  const redis = await startRedis();
  const a = await startMember(redis.url, 'a');
  const frozen = await startInstanceProcess(redis.url, 'frozen', { timing: { presenceMs: 3000 } });
  frozen.child.kill('SIGSTOP');
  const early = await a.publisher.publishAndWait('count', { n: 1 }, { timeoutMs: 100 });
  expect([early.converged, statuses(early).frozen, early.lost]).toEqual([false, 'silent', []]);

  await eventually(async () => expect(await a.fleet.instances()).toHaveLength(1));
  expect(await a.publisher.publishAndWait('count', { n: 2 })).toMatchObject({ converged: true, lost: ['frozen'] });

  frozen.child.kill('SIGCONT');
  await eventually(async () => expect(await a.fleet.instances()).toHaveLength(2));
  expect(await a.publisher.publishAndWait('seen')).toMatchObject({ instances: [{ result: [1, 2] }], lost: [] });
});

test('two processes with one id count as two, and a killed one is not covered by its twin', async () => {
  const redis = await startRedis();
  const a = await startMember(redis.url, 'twin');
  const twin = await startInstanceProcess(redis.url, 'twin');
  expect((await a.flags.set({ n: 1 })).instances).toMatchObject([{ status: 'applied' }, { status: 'applied' }]);

  await twin.end('SIGKILL');
  const report = await a.flags.set({ n: 2 }, { timeoutMs: 300 });
  expect([report.converged, report.instances.length, report.instances.at(-1).status]).toEqual([false, 2, 'silent']);
});

test('waiting ends when the one that owes an answer says goodbye', async () => {
  const redis = await startRedis();
  const a = await startMember(redis.url, 'a');
  const b = await startMember(redis.url, 'b');
  b.app.get(Receiver).stop();
  const waiting = a.publisher.publishAndWait('count', { n: 1 }, { timeoutMs: 600_000 });
  await eventually(() => expect(a.seen).toHaveLength(1));
  await b.close();
  expect(await waiting).toMatchObject({ converged: true, instances: [{ id: 'a' }], lost: [] });
});

test.each([
  ['namespaces', '', { namespace: 'other' }],
  ['databases', '/1', {}],
])('two %s on one Redis neither apply nor report on each other', async (_, path, options) => {
  const redis = await startRedis();
  const [ours, theirs] = [await startMember(redis.url, 'ours'), await startMember(redis.url + path, 'theirs', options)];
  for (const [member, id] of [
    [ours, 'ours'],
    [theirs, 'theirs'],
    [ours, 'ours'],
    [theirs, 'theirs'],
  ] as const) {
    expect(statuses(await member.publisher.publishAndWait('count', { id }))).toEqual({ [id]: 'applied' });
  }
  expect(statuses(await ours.flags.set({ n: 1 }))).toEqual({ ours: 'applied' });
  await theirs.flags.reload();

  expect([ours.seen, ours.gaps]).toEqual([[{ id: 'ours' }, { id: 'ours' }], []]);
  expect([theirs.seen, theirs.gaps, theirs.flags.value]).toEqual([[{ id: 'theirs' }, { id: 'theirs' }], [], { n: 0 }]);
});

describe('shutdown ends, and leaves no handle open,', () => {
  test.each([
    ['gone', (redis) => redis.stop()],
    ['frozen', (redis) => redis.signal('SIGSTOP')],
  ])('with Redis %s', async (_, fault) => {
    const redis = await startRedis();
    const child = await startInstanceProcess(redis.url, 'a', { timing: { stallMs: 600_000, commandMs: 600_000 } });
    await fault(redis);
    expect(await child.end('SIGTERM')).toEqual({ code: 0, signal: null });
  });

  test('with a handler hanging, which is aborted and reported', async () => {
    const redis = await startRedis();
    const a = await startMember(redis.url, 'a');
    const child = await startInstanceProcess(redis.url, 'b', { timing: { shutdownMs: 500, handlerMs: 600_000 } });
    const report = a.publisher.publishAndWait('hang');
    await eventually(() => expect(child.output).toContain('hanging'));

    expect(await child.end('SIGTERM')).toEqual({ code: 0, signal: null });
    expect(child.output).toContain('aborted');
    expect((await report).instances).toMatchObject([
      { status: 'failed', errors: [expect.stringMatching(/shutting down/)] },
    ]);
  });
});
