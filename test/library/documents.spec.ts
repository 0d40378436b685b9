import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Injectable, Module } from '@nestjs/common';
import { getDocumentToken, InjectDocument, RedisBroadcastModule } from 'nestjs-redis-broadcast';
import { z } from 'zod';
import { eventually } from '../support/eventually.js';
import { logs, startInstance, statuses } from '../support/instance.js';
import { startRedis, type TestRedis } from '../support/redis.js';
import { tempDir } from '../support/scope.js';

let redis: TestRedis;
beforeAll(async () => void (redis = await startRedis()));
beforeEach(() => redis.client.flushall());

const schema = z.object({ n: z.number(), label: z.string().default('none') });

async function hold(id: string, options = {}, instanceOptions = {}) {
  const instance = await startInstance(redis.url, id, instanceOptions);
  return Object.assign(await instance.store.open('flags', { schema, initial: { n: 0 }, ...options }), { instance });
}

const stored = async () => JSON.parse(await redis.client.get('flags'));

describe('writing', () => {
  test('stores plain JSON, and every instance has it by the time the call returns', async () => {
    const [a, b] = [await hold('a'), await hold('b')];
    const changes = [];
    b.changes$.subscribe((value) => changes.push([value, b.revision]));
    const report = await a.set({ n: 1 });

    expect(report).toMatchObject({ converged: true, revision: 1, revisionId: b.status.revisionId });
    expect(statuses(report)).toEqual({ a: 'applied', b: 'applied' });
    expect(changes).toEqual([[{ n: 1, label: 'none' }, 1]]);
    expect(await redis.client.get('flags')).toBe('{"n":1}');
    expect((await a.instance.fleet.instances()).map(({ documents }) => documents.flags.revision)).toEqual([1, 1]);
  });

  test('lets the caller read its own write even if it does not wait', async () => {
    const a = await hold('a');
    await a.set({ n: 1 }, { timeoutMs: 0 });
    expect(a.value.n).toBe(1);
  });

  test('keeps every one of many concurrent edits', async () => {
    const holders = await Promise.all(['a', 'b', 'c'].map((id) => hold(id)));
    const edits = holders.flatMap((holder) =>
      Array.from({ length: 20 }, () => holder.update(({ n }) => ({ n: n + 1 }))),
    );
    const reports = await Promise.all(edits);
    expect(reports.filter(({ converged }) => !converged)).toEqual([]);
    expect(new Set(reports.map(({ revision }) => revision)).size).toBe(60);
    expect(holders.map(({ value }) => value.n)).toEqual([60, 60, 60]);
  });

  test('hands `update` the stored input, so that a transform runs once', async () => {
    const doubling = z.object({ n: z.number().transform((n) => n * 2), note: z.string().optional() });
    const a = await hold('a', { schema: doubling });
    await a.set({ n: 2 });
    await a.update((old) => ({ ...old, note: 'x' }));
    expect([a.value.n, (await stored()).n]).toEqual([4, 2]);
  });

  test('of an unchanged value makes no revision, and still reports', async () => {
    const [a] = [await hold('a'), await hold('b')];
    await a.set({ n: 1 });
    const report = await a.set({ n: 1 });
    expect([report.revision, statuses(report)]).toEqual([1, { a: 'applied', b: 'applied' }]);
  });

  test('of an unchanged value makes no revision, whoever laid it out', async () => {
    await redis.client.set('flags', '{ "n" : 1.0 }');
    const a = await hold('a');
    expect((await a.set({ n: 1 })).revision).toBe(1);
    expect((await a.set({ n: 2 })).revision).toBe(2);
  });

  test('is refused for an invalid, oversized, too deep or stale value', async () => {
    const a = await hold('a', { schema: schema.loose() }, { limits: { documentBytes: 100, documentDepth: 3 } });
    const { revisionId } = await a.set({ n: 1 });
    await a.set({ n: 2 }, { ifRevisionId: revisionId });
    const refusal = (write) => write.catch(({ code, message }) => `${code} ${message}`);

    expect(await refusal(a.set({ n: 'x' }))).toMatch(/^INVALID_VALUE .*"flags".* n: /);
    expect(await refusal(a.set({ n: NaN }))).toMatch(/^INVALID_VALUE/);
    expect(await refusal(a.update(() => undefined))).toMatch(/^INVALID_VALUE .*undefined/);
    expect(await refusal(a.set({ n: 3, label: 'x'.repeat(100) }))).toMatch(/^TOO_LARGE .*documentBytes \(100\)/);
    expect(await refusal(a.set({ n: 3, deep: [[[1]]] }))).toMatch(/^TOO_LARGE .*documentDepth \(3\)/);
    expect(await refusal(a.set({ n: 3 }, { ifRevisionId: revisionId }))).toMatch(/^CONFLICT .*revision 2/);
    expect(await stored()).toEqual({ n: 2 });
  });

  test('stores a value as it was when `set` was called, and in the order of the calls', async () => {
    const a = await hold('a');
    const value = { n: 1 };
    const first = a.set(value);
    value.n = 2;
    const second = a.set(value);
    value.n = 3;
    await Promise.all([first, second]);
    expect([(await a.at(1)).value, (await a.at(2)).value]).toEqual([{ n: 1 }, { n: 2 }]);
  });

  test('refuses a bad value at once, even while writes have to wait', async () => {
    const a = await hold('a', { required: false }, { timing: { absenceMs: 600_000 } });
    await expect(a.set({ n: 'x' })).rejects.toMatchObject({ code: 'INVALID_VALUE' });
  });

  test('names the limit for a value that is too deep to encode', async () => {
    const a = await hold('a');
    const endless = Array.from({ length: 100_000 }).reduce((inner) => [inner], []);
    await expect(a.set({ n: 1, endless })).rejects.toMatchObject({ code: 'TOO_LARGE' });
  });

  test('waits until an absent key is believed to be absent', async () => {
    const a = await hold('a', { required: false }, { timing: { absenceMs: 60_000 } });
    expect([a.value, a.revision, a.status.state]).toEqual([{ n: 0, label: 'none' }, 0, 'waiting']);
    const writing = a.update(({ n }) => ({ n: n + 1 }));
    await a.reload();
    await redis.client.set('flags', '{"n":41}');
    await writing;
    expect(await stored()).toEqual({ n: 42 });
  });
});

describe('a write by another program', () => {
  test('becomes the next revision without any message', async () => {
    const [a, b] = [await hold('a'), await hold('b')];
    await a.set({ n: 1 });
    await redis.client.set('flags', '\uFEFF{ "n": 2 }\r\n');
    await eventually(() => expect([a.value.n, b.value.n]).toEqual([2, 2]));
    expect(await a.history()).toMatchObject([
      { revision: 2, by: 'external' },
      { revision: 1, by: 'shop:a' },
    ]);
  });

  test('makes no revision if only its layout differs', async () => {
    const a = await hold('a');
    await a.set({ n: 1 });
    await redis.client.set('flags', '{ "n" : 1 }');
    expect(await a.refresh()).toMatchObject({ converged: true, revision: 1 });
  });

  test.each([
    ['broken JSON', (client) => client.set('flags', '{"n":'), /JSON/],
    ['a wrong type', (client) => client.set('flags', '{"n":"x"}'), /n: /],
    ['nothing', (client) => client.set('flags', ''), /empty/],
    ['bad UTF-8', (client) => client.set('flags', Buffer.from('{"n":2,"label":"\xff"}', 'latin1')), /utf-8/],
    ['too much', (client) => client.set('flags', ' '.repeat(2000)), /documentBytes/],
    ['a list', (client) => client.multi().del('flags').rpush('flags', 'x').exec(), /holds a list/],
  ])('of %s leaves the last good value, even for a newcomer, and can be written over', async (_, spoil, cause) => {
    const limits = { documentBytes: 1000 };
    const a = await hold('a', {}, { limits });
    await a.set({ n: 1 });
    await spoil(redis.client);
    const b = await hold('b', {}, { limits });
    const failed = { status: 'failed', errors: [expect.stringMatching(cause)] };
    expect(await a.refresh()).toMatchObject({ converged: false, revision: 1, instances: [failed, failed] });
    expect([a.value.n, b.value.n]).toEqual([1, 1]);

    expect(await b.update(({ n }) => ({ n: n + 1 }))).toMatchObject({ converged: true, revision: 2 });
    expect(await stored()).toEqual({ n: 2 });
  });
});

describe('apply', () => {
  test('is awaited before the value changes, and decides the status', async () => {
    const during = [];
    const a = await hold('a', {
      async apply({ n }) {
        await redis.client.ping();
        if (n > 0) during.push(a.value.n);
        if (n === 2) throw new Error('unlucky');
        return n === 3 ? ['half done'] : [];
      },
    });
    await a.set({ n: 1 });
    expect((await a.set({ n: 2 }, { force: true })).instances).toMatchObject([
      { status: 'failed', errors: [expect.stringMatching(/unlucky/)] },
    ]);
    expect([a.value.n, a.revision, during[0]]).toEqual([1, 1, 0]);
    expect((await a.set({ n: 3 })).instances).toMatchObject([{ status: 'partial', errors: ['half done'] }]);
    expect((await a.refresh()).instances).toMatchObject([{ status: 'partial', errors: ['half done'] }]);
    expect([a.value.n, a.revision]).toEqual([3, 3]);
  });

  test('is tried again after a passing failure', async () => {
    let broken = true;
    const a = await hold('a', { apply: ({ n }) => (n && broken ? Promise.reject(new Error('not now')) : undefined) });
    await a.set({ n: 1 }, { force: true });
    broken = false;
    await eventually(() => expect(a.status).toMatchObject({ state: 'applied', revision: 1, errors: [] }));
  });

  test('runs few times for a burst, and never for an older value', async () => {
    const applied = [];
    let release;
    const gate = new Promise<void>((resolve) => (release = resolve));
    const a = await hold('a');
    const b = await hold('b', { apply: ({ n }) => (n ? (applied.push(n), gate) : undefined) });
    await a.set({ n: 1 }, { timeoutMs: 0, force: true });
    await eventually(() => expect(applied).toEqual([1]));
    for (let n = 2; n <= 30; n++) await a.set({ n }, { timeoutMs: 0, force: true });
    // A holder passes a dry run only once it has heard of the newest revision.
    await eventually(async () => expect((await a.check({ n: 31 })).converged).toBe(true));
    release();
    await a.refresh();
    expect([applied, b.value.n]).toEqual([[1, 30], 30]);
  });
});

describe('an edit on an instance that could not use the newest revision', () => {
  const refuse = (bad: number) => ({
    apply: ({ n }) => (n === bad ? Promise.reject(new Error('not here')) : undefined),
  });

  test('still builds on it if another instance could', async () => {
    const [a, b] = [await hold('a'), await hold('b', refuse(2))];
    const { revisionId } = await a.set({ n: 1 });
    await a.set({ n: 2, label: 'from a' }, { force: true });
    await expect(b.set({ n: 9 }, { ifRevisionId: revisionId })).rejects.toMatchObject({ code: 'CONFLICT' });
    await b.update((old) => ({ ...old, n: old.n + 10 }));
    expect(await stored()).toEqual({ n: 12, label: 'from a' });
  });

  test('never starts from `initial` instead', async () => {
    await redis.client.set('flags', '{"n":2,"label":"kept"}');
    await (await hold('a', { ...refuse(2), required: false })).update((old) => ({ ...old, n: 3 }));
    expect(await stored()).toEqual({ n: 3, label: 'kept' });
  });

  test('builds on it even if nobody could', async () => {
    const [a, b] = [await hold('a', refuse(2)), await hold('b', refuse(2))];
    await a.set({ n: 1 });
    await a.set({ n: 2, label: 'for the next release' }, { force: true });
    await b.update((old) => ({ ...old, n: old.n + 10 }), { timeoutMs: 0 });
    expect([await stored(), b.value.n]).toEqual([{ n: 12, label: 'for the next release' }, 12]);
  });
});

test('an update that never settles does not block the next', async () => {
  const a = await hold('a', {}, { timing: { handlerMs: 1000 } });
  const [hung, next] = [a.update(() => new Promise(() => {})), a.set({ n: 1 }, { timeoutMs: 0 })];
  await expect(hung).rejects.toMatchObject({ code: 'TIMEOUT' });
  expect((await next).revision).toBe(1);
});

test('shutdown aborts an apply that hangs', async () => {
  let hanging;
  const apply = ({ n }, { signal }) => (n ? new Promise(() => (hanging = signal)) : undefined);
  const a = await hold('a', { apply }, { timing: { shutdownMs: 1 } });
  await redis.client.set('flags', '{"n":1}');
  await eventually(() => expect(hanging.aborted).toBe(false));
  await a.instance.close();
  expect(hanging.aborted).toBe(true);
});

test('a codec decides what counts as a change', async () => {
  const codec = { encode: (names) => [...names].join(), decode: (text) => new Set(text.split(',')) };
  const a = await hold('a', { codec, schema: undefined, initial: new Set(['nobody']) });
  await a.set(new Set(['ann', 'bob']));
  expect([(await a.set(new Set(['ann']))).revision, await redis.client.get('flags')]).toEqual([2, 'ann']);
});

test('a change is announced under its refreshHandler, and a holder answers for it once', async () => {
  const a = await hold('a', { refreshHandler: 'refresh' });
  const outcomes = [];
  await a.instance.registry.register('refresh', async (_, context) => void outcomes.push(await a.reload(context)));
  expect((await a.set({ n: 1 })).instances).toMatchObject([{ status: 'applied', result: { revision: 1 } }]);
  await eventually(() => expect(outcomes).toMatchObject([{ status: 'applied', result: { revision: 1 } }]));
  expect(await redis.client.keys('{broadcast}:answers:*')).toEqual([]);
});

describe('history', () => {
  test('lists revisions, and a rollback makes a new one', async () => {
    const a = await hold('a', { summarize: (before, after) => `${before.n} to ${after.n}` });
    await a.set({ n: 1 }, { by: 'deploy' });
    await a.set({ n: 2 });
    expect(await a.rollback(1)).toMatchObject({ converged: true, revision: 3 });
    expect((await a.history()).map(({ summary }) => summary)).toEqual(['2 to 1', '1 to 2', '0 to 1']);
    expect(await a.at(1)).toMatchObject({ by: 'deploy', value: { n: 1 }, displaced: false });
    await expect(a.rollback(9)).rejects.toMatchObject({ code: 'NOT_FOUND' });
  });

  test.each([
    [{ historyRevisions: 3 }, [5, 4, 3]],
    [{ historyBytes: 28 }, [5, 4, 3, 2]],
    [{ historyBytes: 1 }, [5, 4]],
  ])('is bounded by %o', async (limits, kept) => {
    const a = await hold('a', {}, { limits });
    for (let n = 1; n <= 5; n++) await a.set({ n });
    expect((await a.history()).map(({ revision }) => revision)).toEqual(kept);
    expect(await redis.client.hlen('{flags}:values')).toBe(kept.length);
  });
});

describe('a deleted key', () => {
  test('is written back under the same number', async () => {
    const a = await hold('a');
    await a.set({ n: 1 });
    await redis.client.del('flags');
    await eventually(async () => expect(await stored()).toEqual({ n: 1 }));
    expect(await a.refresh()).toMatchObject({ converged: true, revision: 1 });
  });

  test('stays gone with `restore: false`, and is reported', async () => {
    const a = await hold('a', { restore: false });
    await a.set({ n: 1 });
    await redis.client.del('flags');
    expect((await a.refresh()).instances).toMatchObject([{ status: 'failed', errors: ['The key is missing.'] }]);
    expect([await stored(), a.value.n]).toEqual([null, 1]);
  });

  test('of a read-only document is never written', async () => {
    await redis.client.set('flags', '{"n":1}');
    const a = await hold('a', { readOnly: true });
    await expect(a.set({ n: 2 })).rejects.toMatchObject({ code: 'READ_ONLY' });
    await redis.client.flushall();
    expect(statuses(await a.refresh())).toEqual({ a: 'failed' });
    expect([await stored(), a.value.n]).toEqual([null, 1]);

    await redis.client.set('flags', '{"n":1}');
    expect(await a.refresh()).toMatchObject({ converged: true, revision: 1 });
  });
});

describe('a snapshot', () => {
  async function snapshotOf(n: number) {
    const snapshotDir = tempDir();
    const a = await hold('a', {}, { snapshotDir });
    await a.set({ n });
    await a.instance.close();
    await redis.client.flushall();
    return { snapshotDir, file: join(snapshotDir, readdirSync(snapshotDir)[0]) };
  }

  test('is private, and restores a key that Redis lost meanwhile', async () => {
    const { snapshotDir, file } = await snapshotOf(7);
    expect(statSync(file).mode & 0o777).toBe(0o600);
    const again = await hold('a', {}, { snapshotDir });
    expect([await stored(), again.status.state, again.revision]).toEqual([{ n: 7 }, 'applied', 1]);
  });

  test('is used but never written back once it is old', async () => {
    const { snapshotDir } = await snapshotOf(7);
    const again = await hold('a', {}, { snapshotDir, timing: { snapshotTrustMs: 1 } });
    await again.reload();
    expect([await stored(), again.value.n, again.status.state]).toEqual([null, 7, 'failed']);
  });

  test('that is old makes an edit wait for the holders, as if there were none', async () => {
    const { snapshotDir } = await snapshotOf(7);
    const again = await hold('a', {}, { snapshotDir, timing: { snapshotTrustMs: 1, absenceMs: 60_000 } });
    const writing = again.update(({ n }) => ({ n: n + 1 }));
    for (let looks = 0; looks < 5; looks++) await again.reload();
    await redis.client.set('flags', '{"n":41}');
    await writing;
    expect(await stored()).toEqual({ n: 42 });
  });

  test('does not count for another namespace or database', async () => {
    const { snapshotDir } = await snapshotOf(7);
    expect((await hold('a', {}, { snapshotDir, namespace: 'other' })).value.n).toBe(0);
    expect((await hold('a', {}, { snapshotDir, redis: `${redis.url}/1` })).value.n).toBe(0);
  });

  test('is ignored if damaged', async () => {
    const { snapshotDir, file } = await snapshotOf(7);
    writeFileSync(file, readFileSync(file, 'utf8').replace('"n":7', '"n":8'));
    expect((await hold('a', {}, { snapshotDir })).value.n).toBe(0);
    expect(logs).toContainEqual(expect.stringMatching(/Ignored the snapshot .* damaged/));
  });
});

describe('forFeature', () => {
  test('has the value by the time a provider is made, and is shared between modules', async () => {
    await redis.client.set('flags', '{"n":5}');
    const feature = () => RedisBroadcastModule.forFeature({ key: 'flags', schema, initial: { n: 0 } });
    const seen = [];
    @Injectable()
    class Reader {
      constructor(@InjectDocument('flags') flags) {
        seen.push([flags, flags.value.n]);
      }
    }
    @Module({ imports: [feature()], providers: [Reader] })
    class Other {}
    await startInstance(redis.url, 'a', { imports: [feature(), Other], providers: [Reader] });
    expect(seen.map(([, n]) => n)).toEqual([5, 5]);
    expect(seen[0][0]).toBe(seen[1][0]);
  });

  test('has a write that landed while the app was starting', async () => {
    const a = await hold('a');
    await a.set({ n: 1 });
    const slowStart = { provide: 'slow', inject: [getDocumentToken('flags')], useFactory: () => a.set({ n: 2 }) };
    const imports = [RedisBroadcastModule.forFeature({ key: 'flags', schema, initial: { n: 0 } })];
    const timing = { heartbeatMs: 60_000, presenceMs: 120_000 };
    const { app } = await startInstance(redis.url, 'b', { imports, providers: [slowStart], timing });
    expect(app.get(getDocumentToken('flags')).value.n).toBe(2);
  });

  test('refuses an invalid `initial`, and a second definition of a key', async () => {
    const { store } = await startInstance(redis.url, 'a');
    await expect(store.open('flags', { schema, initial: {} })).rejects.toThrow(/"initial".* n: /);
    await store.open('flags', { schema, initial: { n: 0 } });
    await expect(store.open('flags', { schema, initial: { n: 1 } })).rejects.toThrow(/other options/);
  });
});

test('in an idle fleet, one look at the key serves every holder', async () => {
  const holders = await Promise.all(['a', 'b', 'c', 'd', 'e', 'f'].map((id) => hold(id)));
  await holders[0].set({ n: 1 });
  const monitor = await redis.client.monitor();
  const counts = { beats: 0, reads: 0 };
  monitor.on('monitor', (_, [command, key]) => {
    if (command === 'ZADD' && key.endsWith('deadlines')) counts.beats++;
    if (command === 'GET' && key === 'flags') counts.reads++;
  });
  await eventually(() => expect(counts.beats).toBeGreaterThan(120));
  monitor.disconnect();
  // One look in two heartbeats is one for twelve beats. A holder that seems late may get a stand-in for a while.
  expect(counts.reads).toBeGreaterThan(0);
  expect(counts.reads).toBeLessThan(counts.beats / 4);
});
