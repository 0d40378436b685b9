// What the module asks of its stores, on Redis and on the memory that `/testing` runs on.
import fc from 'fast-check';
import { HealthState } from '../../libs/redis-broadcast/src/common/health-state.js';
import { sha1 } from '../../libs/redis-broadcast/src/common/sha1.js';
import { openRedisStores } from '../../libs/redis-broadcast/src/redis-stores/open-stores.js';
import { commitOf } from '../../libs/redis-broadcast/src/documents/record/commit.js';
import { Settings } from '../../libs/redis-broadcast/src/settings/settings.js';
import { lossNotice } from '../../libs/redis-broadcast/src/stores/log-store.js';
import { epochOf } from '../../libs/redis-broadcast/src/stores/position.js';
import { nextRevision } from '../../libs/redis-broadcast/src/stores/revision.js';
import { ropeOf } from '../../libs/redis-broadcast/src/stores/rope.js';
import { MemoryServer } from '../../libs/redis-broadcast/src/testing/memory-server.js';
import { memoryStores } from '../../libs/redis-broadcast/src/testing/memory-stores.js';
import { Records } from '../../libs/redis-broadcast/src/testing/records.js';
import { eventually } from '../support/eventually.js';
import { hasLua54, runScriptsOnLua54 } from '../support/lua.js';
import { startRedis, type TestRedis } from '../support/redis.js';
import { defer } from '../support/scope.js';

let redis: TestRedis;
beforeAll(async () => void (redis = await startRedis()));
let server: MemoryServer;
beforeEach(() => {
  server = new MemoryServer();
  return redis.client.flushall();
});

const contentOf = (text: string) => ({ bytes: ropeOf(text), hash: sha1(text) });

describe.each(['Redis', 'memory', ...(hasLua54() ? ['Lua 5.4'] : [])])('on %s', (backend) => {
  const kind = backend === 'memory' ? backend : 'Redis';
  if (backend === 'Lua 5.4') beforeEach(() => runScriptsOnLua54(redis.port));

  /** The stores of one more instance. */
  async function open(options = {}) {
    const settings = new Settings({ redis: redis.url, app: 'shop', instanceId: 'a', namespace: 'eu', ...options });
    const health = new HealthState();
    const stores =
      kind === 'Redis'
        ? await openRedisStores(settings, health)
        : memoryStores(settings, health, new Records(), undefined, server);
    defer(() => Promise.all([stores.subscriptions.close(), stores.connection.close()]));
    const { documents } = stores;
    return {
      ...stores,
      settings,
      /** As another program would. */
      setKey: (text: string) => (kind === 'Redis' ? redis.client.set('eu:doc', text) : documents.setKey('doc', text)),
      async listen(channel: string) {
        const heard = [];
        await stores.subscriptions.subscribe('channel', channel, (bytes) => heard.push(bytes.toString()));
        return heard;
      },
      /** The commit of the next revision, not yet sent. */
      async prepare(text: string, notes = {}, more = {}) {
        const seen = await documents.inspect('doc');
        const content = contentOf(text);
        const revision = nextRevision(seen.stored, content.hash, { by: 'test', ...notes });
        const base = seen.bytes && contentOf(seen.bytes.toString());
        return commitOf({ seen, version: { revision, content }, base, ...more }).commit;
      },
      async write(...change) {
        const commit = await this.prepare(...change);
        await documents.commit('doc', commit);
        await documents.trim('doc');
        return commit.revision;
      },
    };
  }

  describe('documents', () => {
    test('a commit is a compare-and-set that is safe to repeat, and tells the holders', async () => {
      const store = await open();
      const { documents } = store;
      await documents.addHolder(
        'doc',
        { processId: 'p1', app: 'shop', id: 'a', channel: 'c', kind: 'k' },
        Buffer.from('new'),
      );
      const heard = await store.listen(documents.channelOf('doc'));
      const [first, rival] = [await store.prepare('1'), await store.prepare('2')];

      expect([await documents.commit('doc', first), await documents.commit('doc', rival)]).toEqual([['p1'], undefined]);
      await store.write('3');
      expect(await documents.commit('doc', first)).toEqual(['p1']);
      await eventually(() => expect(heard).toHaveLength(2));

      const overtaken = await store.prepare('4');
      await store.setKey('foreign');
      expect(await documents.commit('doc', overtaken)).toBeUndefined();
      expect(await documents.inspect('doc')).toMatchObject({
        stored: { number: 2 },
        bytes: ropeOf('foreign'),
        fingerprint: sha1('foreign'),
      });
    });

    test('a look gives the same observation until something changes, and refuses an oversized key', async () => {
      const store = await open({ limits: { documentBytes: 10 } });
      await store.write('1');
      const seen = await store.documents.inspect('doc');
      expect(await store.documents.inspect('doc', seen)).toBe(seen);
      await store.setKey('x'.repeat(11));
      const { bytes, stored, unreadable } = await store.documents.inspect('doc', seen);
      expect([bytes, stored.id, unreadable]).toEqual([undefined, seen.stored.id, expect.stringMatching(/11 bytes/)]);
    });

    test('the history has parents, deletions and archived revisions, within its limit', async () => {
      const store = await open({ limits: { historyRevisions: 4 } });
      const { documents } = store;
      const [one, two, gone] = [
        await store.write('1'),
        await store.write('2'),
        await store.write('', { deleted: true }),
      ];
      expect([(await documents.inspect('doc')).fingerprint, await documents.bytesOf('doc', gone.id)]).toEqual([
        undefined,
        undefined,
      ]);
      const fork = { revision: nextRevision(one, sha1('fork'), { by: 'other' }), bytes: ropeOf('fork') };
      for (const stored of [fork, fork]) await documents.archive('doc', stored);
      const four = await store.write('4');

      const { entries, current } = await documents.history('doc');
      expect([await documents.current('doc'), await documents.current('none')]).toEqual([current, undefined]);
      expect(entries.map(({ id, parentId }) => [id, parentId])).toEqual([
        [four.id, gone.id],
        [fork.revision.id, one.id],
        [gone.id, two.id],
        [two.id, one.id],
      ]);
      expect([current.id, await documents.bytesOf('doc', one.id), `${await documents.bytesOf('doc', two.id)}`]).toEqual(
        [four.id, undefined, '2'],
      );
      expect([...(await documents.list())]).toEqual([['doc', expect.objectContaining({ id: four.id })]]);
    });

    test('the history keeps every revision of a large value that changes little', async () => {
      const store = await open({ limits: { historyBytes: 150_000 } });
      const textOf = (n: number) => `${'é'.repeat(25_000)}${n}${'x'.repeat(50_000)}`;
      const revisions = [];
      for (let n = 0; n < 100; n++) revisions.push(await store.write(textOf(n)));
      expect((await store.documents.history('doc')).entries).toHaveLength(100);
      for (const n of [0, 9, 10, 99])
        expect(`${await store.documents.bytesOf('doc', revisions[n].id)}`).toBe(textOf(n));
      expect(`${(await store.documents.inspect('doc')).bytes}`).toBe(textOf(99));
    });

    test('splices that grow, shrink or keep a large value, among whole writes, give every text back', async () => {
      const SIZE = 70_000;
      const offset = fc.oneof(fc.constantFrom(0, Infinity), fc.nat(SIZE));
      const cut = fc.record({ at: offset, length: fc.nat(4), text: fc.constantFrom('', '#', '####') });
      const step = fc.oneof(
        { weight: 5, arbitrary: fc.array(cut, { minLength: 1, maxLength: 3 }) },
        { weight: 1, arbitrary: fc.constant('whole') },
      );
      const store = await open();
      const steps = fc.sample(step, { seed: 20_270_101, numRuns: 80 });
      const wholeText = (seed: number) => Array.from({ length: SIZE / 40 }, (_, n) => sha1(`${seed} ${n}`)).join('');
      const texts = [wholeText(-1)];
      const revisions = [await store.write(texts[0])];
      for (const [n, cuts] of steps.entries()) {
        const before = texts.at(-1);
        let [from, text, splices] = [0, '', undefined];
        if (cuts !== 'whole') {
          splices = cuts
            .toSorted((a, b) => a.at - b.at || 0)
            .map((cut) => {
              const at = Math.min(Math.max(cut.at, from), before.length);
              text += before.slice(from, at) + cut.text;
              from = Math.min(at + cut.length, before.length);
              return { at, length: from - at, bytes: Buffer.from(cut.text) };
            });
        }
        texts.push(splices ? text + before.slice(from) : wholeText(n));
        revisions.push(await store.write(texts.at(-1), {}, { splices }));
        expect((await store.documents.inspect('doc')).bytes.sha1()).toBe(sha1(texts.at(-1)));
      }
      const kept = await Promise.all(revisions.map(({ id }) => store.documents.bytesOf('doc', id)));
      expect(kept.map((bytes) => bytes?.sha1())).toEqual(texts.map(sha1));
    });

    test("a splice does not go over another program's write of the same size, nor lose the revision under it", async () => {
      const store = await open();
      const textOf = (n: number, last = 'x') => `${n}${'x'.repeat(70_000)}${last}`;
      await store.write(textOf(1));
      const { id } = await store.write(textOf(2));
      const overtaken = await store.prepare(textOf(3));
      await store.setKey(textOf(2, 'y'));
      expect(await store.documents.commit('doc', overtaken)).toBeUndefined();
      expect((await store.documents.inspect('doc')).fingerprint).toBe(sha1(textOf(2, 'y')));
      expect((await store.documents.bytesOf('doc', id)).sha1()).toBe(sha1(textOf(2)));
    });

    test('the history stays within its bytes, whatever the sizes of the revisions', async () => {
      const store = await open({ limits: { historyRevisions: 5, historyBytes: 100 } });
      const kept = [];
      for (const size of [1, 2, 3, 4, 5, 6, 50, 40, 30, 7, 8, 9, 10, 200, 11, 12]) {
        await store.write('x'.repeat(size));
        kept.push((await store.documents.history('doc')).entries.length);
      }
      expect(kept).toEqual([1, 2, 3, 4, 5, 5, 5, 3, 2, 3, 4, 5, 5, 2, 2, 2]);
    });

    test('a holder with keys has to know of a plain one, and a path is news once', async () => {
      const { documents } = await open();
      const add = (key: string, kind: string) => documents.addHolder(key, { processId: kind, kind }, Buffer.from('{}'));
      await Promise.all([add('a', 'plain'), add('b', 'plain')]);
      expect([await add('a', 'any'), await add('b', 'keyed:any')]).toEqual([false, true]);
      expect([await documents.addSecrets('a', ['x']), await documents.addSecrets('a', ['x'])]).toEqual([true, false]);
    });

    test("a holder's entry is neither replaced nor removed by a command that it has overtaken", async () => {
      const { documents } = await open();
      const entry = { serial: 10, processId: 'p1', labels: { serial: '99' }, kind: 'new' };
      await documents.addHolder('doc', entry, Buffer.from('{}'));
      await documents.addHolder('doc', { serial: 9, processId: 'p1', kind: 'old' }, Buffer.from('{}'));
      await documents.removeHolders('doc', [{ processId: 'p1', serial: 9 }]);
      expect(await documents.holders('doc')).toEqual([entry]);
      await documents.removeHolders('doc', [{ processId: 'p1', serial: 10 }]);
      expect(await documents.holders('doc')).toEqual([]);
    });

    test('holders come and go, secrets only accumulate, and a proposal is no revision', async () => {
      const { documents } = await open();
      for (const processId of ['p1', 'p2', 'p1']) await documents.addHolder('doc', { processId });
      await documents.removeHolders('doc', [{ processId: 'p2' }]);
      for (const paths of [['a'], ['b', 'a']]) await documents.addSecrets('doc', paths);
      await documents.saveProposal('doc', 'p', ropeOf('1'), 60_000);
      expect([
        await documents.holders('doc'),
        (await documents.secrets('doc')).sort(),
        `${await documents.proposal('doc', 'p')}`,
      ]).toEqual([[{ processId: 'p1' }], ['a', 'b'], '1']);
      await documents.dropProposal('doc', 'p');
      expect([await documents.proposal('doc', 'p'), (await documents.list()).size]).toEqual([undefined, 0]);
    });
  });

  describe('rollouts', () => {
    const rollout = (stamp: string, state = 'active', id = 'r') => ({
      id,
      stamp,
      state,
      text: JSON.stringify({ id, stamp }),
    });
    const notice = Buffer.from('{}\n');

    test('a record changes by compare-and-set, and takes reports only while it is under way', async () => {
      const { rollouts, documents, settings } = await open();
      const save = (expected, next) => rollouts.save('doc', expected, next, notice);
      expect([await save('', rollout('1')), await save('', rollout('1')), await save('', rollout('x'))]).toEqual([
        true,
        true,
        false,
      ]);
      await rollouts.saveProgress('doc', 'r', 'so far', []);
      expect((await documents.inspect('doc')).rolloutId).toBe('r');
      expect(await rollouts.report('doc', 'r', '1', 'a b', 1000)).toMatchObject({
        text: undefined,
        progress: 'so far',
        reports: [{ processId: settings.processId, text: 'a b' }],
      });
      expect((await rollouts.report('doc', 'r', '1', 'leaving', 0)).reports).toBeUndefined();

      await save('1', rollout('2', 'aborted'));
      const { text, reports } = await rollouts.report('doc', 'r', '1', 'late', 1000);
      expect([reports, await rollouts.aborted('doc'), (await documents.inspect('doc')).rolloutId]).toEqual([
        undefined,
        [text],
        undefined,
      ]);
    });

    test('a commit without a ticket gives way to a rollout', async () => {
      const store = await open();
      const commit = await store.prepare('1', {}, { ticket: '' });
      await store.rollouts.save('doc', '', rollout('1'), notice);
      expect(await store.documents.commit('doc', commit)).toBeUndefined();
      await store.rollouts.save('doc', '1', rollout('2', 'aborted'), notice);
      expect(await store.documents.commit('doc', commit)).toEqual([]);
    });

    test('a promotion and an abort exclude each other', async () => {
      const store = await open();
      const { rollouts, documents } = store;
      const promotionAt = (expectedStamp) =>
        store.prepare('1', {}, { promotion: { expectedStamp, rollout: rollout('end', 'promoted') } });
      await rollouts.save('doc', '', rollout('1'), notice);
      expect(await documents.commit('doc', await promotionAt('stale'))).toBeUndefined();
      expect(await documents.commit('doc', await promotionAt('1'))).toEqual([]);
      expect([
        await rollouts.save('doc', '1', rollout('2', 'aborted'), notice),
        (await rollouts.read('doc')).stamp,
      ]).toEqual([false, 'end']);
    });
  });

  test('the log chains its entries, drops a repeated id, publishes only messages and keeps to its retention', async () => {
    const { log, settings, listen } = await open({ retention: { messages: 3 } });
    const heard = await listen(settings.channel);
    const draft = (id: string) => ({ id, before: `${id} `, after: '' });
    const start = (await log.read()).head;
    expect((await log.append([draft('a'), draft('b'), draft('a'), lossNotice('1-1:x:y')])).receivers).toEqual([
      1, 1, -1, 0,
    ]);
    const { head, entries } = await log.read(start);
    expect(entries.map(({ previous }) => previous)).toEqual([start, entries[0].position, entries[1].position]);
    expect([entries[2].position, entries[2].lost]).toEqual([head, '1-1:x:y']);
    await eventually(() => expect(heard).toEqual([entries[0].message, entries[1].message]));

    const after = await log.append([draft('c')]);
    expect((await log.readBack(after.head)).map(({ position }) => position)).toEqual([
      after.head,
      head,
      entries[1].position,
    ]);
  });

  test('a sign of life changes nothing once a later one or a goodbye has overtaken it', async () => {
    const { fleet, settings } = await open();
    const { processId } = settings;
    const [early, late] = [9, 10].map((serial) => ({
      processId,
      app: 'shop',
      id: 'a',
      handlers: [`h${serial}`],
      serial,
    }));
    await fleet.beat('', { member: late, documents: '"late"' });
    const { changes } = await fleet.beat('', { member: early, documents: '"early"' });
    expect([changes, await fleet.documents()]).toMatchObject([{ members: [late] }, { [processId]: '"late"' }]);

    await fleet.leave();
    for (const sign of [{}, { member: late, documents: '"late"' }]) {
      expect((await fleet.beat('', sign)).changes).toEqual({ members: [], lost: [], left: [processId] });
      expect([await fleet.documents(), await fleet.runningOn(settings.channel, [processId])]).toEqual([{}, []]);
    }
  });

  test('the fleet lists a process from its first sign of life until its goodbye, and keeps answers', async () => {
    const { fleet, settings, listen } = await open();
    const { processId } = settings;
    const member = { processId, app: 'shop', id: 'a', handlers: ['ping'] };
    const first = await fleet.beat('', { member, documents: '{}' });
    expect(first).toMatchObject({ wasUnlisted: true, changes: { members: [member], lost: [] } });
    expect(await fleet.beat(first.version, {})).toMatchObject({ wasUnlisted: false, changes: [], late: [] });
    await fleet.setDocuments('{"doc":1}');
    expect(await fleet.documents()).toEqual({ [processId]: '{"doc":1}' });
    await fleet.leave();
    expect([(await fleet.beat('')).changes, await fleet.documents()]).toEqual([
      { members: [], lost: [], left: [processId] },
      {},
    ]);

    const heard = await listen('eu:answers');
    await fleet.answer('eu:answers', 'kept', 'subject');
    await fleet.answer('eu:answers', 'not kept');
    await eventually(() => expect(heard).toEqual(['kept', 'not kept']));
    expect(await fleet.keptAnswers('subject')).toEqual(['kept']);
  });

  describe('the feed', () => {
    const event = (id: string, key = 'doc') => ({ id, key, text: `text ${id}`, values: `values ${id}` });
    const ALL = { above: 0, count: 100, graceMs: 60_000 };
    const idsIn = ({ events }) => events.map(({ id }) => id);

    test('files each event once, and lists them in order from any place', async () => {
      const { feed, listen } = await open();
      const heard = await listen(feed.channel);
      await feed.file([event('a'), event('b', 'with space')]);
      await feed.file([{ ...event('a'), text: 'again' }, event('c')]);
      const { events, last } = await feed.list(ALL);
      expect(events).toMatchObject([{ id: 'a' }, { id: 'b', key: 'with space' }, { id: 'c', place: last }]);
      expect(idsIn(await feed.list({ ...ALL, above: events[0].place, count: 1 }))).toEqual(['b']);
      expect(idsIn(await feed.list({ ...ALL, below: last, newestFirst: true }))).toEqual(['b', 'a']);
      expect(await feed.read([event('a'), event('z')])).toEqual([{ text: 'text a', values: 'values a' }, undefined]);
      expect((await feed.list({ ...ALL, seen: last })).hasLost).toBe(false);
      expect((await feed.list({ ...ALL, seen: last + 1 })).hasLost).toBe(true);
      await eventually(() => expect(heard).toHaveLength(2));
    });

    test("drops one document's values and keeps its events", async () => {
      const { feed } = await open();
      await feed.file([event('a'), event('b', 'other')]);
      await feed.dropValues('doc');
      const expected = [{ text: 'text a' }, { text: 'text b', values: 'values b' }];
      expect(await feed.read([event('a'), event('b', 'other')])).toEqual(expected);
    });

    test('an announced event is overdue until it is filed or withdrawn', async () => {
      const { feed } = await open();
      for (const id of ['a', 'b', 'c']) await feed.announce({ id, key: 'doc' });
      expect((await feed.list(ALL)).overdue).toEqual([]);
      await feed.file([event('a')]);
      await feed.withdraw([event('b')]);
      expect((await feed.list({ ...ALL, graceMs: 0 })).overdue).toEqual([{ id: 'c', key: 'doc' }]);
    });

    test('a commit leaves its entry in the outbox, and one that fails leaves none', async () => {
      const { documents, prepare } = await open();
      const [first, rival] = [await prepare('1'), await prepare('2')];
      for (const commit of [first, rival]) await documents.commit('doc', commit);
      const notes = await documents.notes('doc');
      expect([...notes.values()].map((text) => JSON.parse(text))).toMatchObject([
        { id: first.revision.id, by: 'test' },
      ]);
      await documents.dropNotes('doc', [...notes.keys()]);
      expect((await documents.notes('doc')).size).toBe(0);
    });
  });

  describe('several instances', () => {
    const BRIEF = { timing: { heartbeatMs: 20, presenceMs: 100 } };
    const wipe = () =>
      kind === 'Redis' ? redis.client.flushall() : Object.values(server.data).forEach((part) => part.clear());

    async function join(id: string, options = {}) {
      const instance = await open({ instanceId: id, ...options });
      const { processId } = instance.settings;
      const member = { processId, app: 'shop', id, handlers: [] };
      const { version } = await instance.fleet.beat('', { member, documents: `"${id}"` });
      return { ...instance, processId, member, version };
    }

    test('share documents and pub/sub, in which each counts once and closes only its own', async () => {
      const [a, b] = [await open(), await open()];
      const channel = a.documents.channelOf('doc');
      const heard = [await a.listen(channel), await b.listen(channel), await b.listen(channel)];
      const { id } = await a.write('1');
      expect((await b.documents.current('doc')).id).toBe(id);
      expect([await a.pubsub.publish(channel, 'hello'), await a.pubsub.subscriberCounts([channel])]).toEqual([2, [2]]);
      await eventually(() => expect(heard.map((messages) => messages[1])).toEqual(['hello', 'hello', 'hello']));
      await b.subscriptions.close();
      await eventually(async () => expect(await a.pubsub.subscriberCounts([channel])).toEqual([1]));
    });

    test('share the log of their channel, which has a new epoch after a wipe', async () => {
      const [a, b, apart] = [await open(), await open(), await open({ channel: 'other' })];
      const draft = { id: 'm', before: 'm ', after: '' };
      const { head } = await a.log.append([draft]);
      expect([await b.log.append([draft]), await apart.log.readBack(head)]).toEqual([{ head, receivers: [-1] }, []]);
      await wipe();
      expect(epochOf((await b.log.read()).head)).not.toBe(epochOf(head));
    });

    test('learn of arrivals and goodbyes one by one, and get the whole listing after a wipe', async () => {
      const [a, b] = [await join('a'), await join('b')];
      for (const { fleet, member } of [a, b]) await fleet.answer('eu:answers', member.id, 'subject');
      expect((await a.fleet.keptAnswers('subject')).sort()).toEqual(['a', 'b']);
      expect(await a.fleet.documents()).toEqual({ [a.processId]: '"a"', [b.processId]: '"b"' });
      await b.fleet.leave();
      const { changes, version } = await a.fleet.beat(a.version, {});
      expect(changes).toMatchObject([
        { kind: 'listed', member: b.member },
        { kind: 'left', processId: b.processId },
      ]);
      await wipe();
      expect(await a.fleet.beat(version, {})).toMatchObject({ wasUnlisted: true, ageMs: 0, changes: { members: [] } });
    });

    test('find one that misses its heartbeats late, while it still counts as running', async () => {
      const [a, b] = [await join('a'), await join('b', { timing: { heartbeatMs: 20 } })];
      await eventually(async () => expect((await a.fleet.beat(a.version, {})).late).toEqual([b.processId]));
      const apart = await open({ channel: 'other' });
      expect(await apart.fleet.runningOn(a.settings.channel, [b.processId, 'nobody'])).toEqual([b.processId]);
    });

    test('list one that stays silent as lost, until it is dismissed', async () => {
      const [a, b] = [await join('a'), await join('b', BRIEF)];
      await eventually(async () => expect((await a.fleet.beat('', {})).changes.lost).toMatchObject([b.member]));
      expect(await a.fleet.runningOn(a.settings.channel, [b.processId])).toEqual([]);
      await a.fleet.dismiss([b.processId]);
      expect((await a.fleet.beat('', {})).changes).toMatchObject({ members: [a.member], lost: [] });
      expect(await a.fleet.documents()).toEqual({ [a.processId]: '"a"' });
    });

    test('put back the lost that a wipe took, once each, unless their id has returned', async () => {
      const [gone, back] = [await join('gone'), await join('back')];
      await wipe();
      const { fleet, version } = await join('back');
      const losses = [gone, back].map(({ member }) => ({ member, leftMs: 60_000 }));
      await fleet.restoreLost(losses);
      expect((await fleet.beat(version, {})).changes).toMatchObject([
        { kind: 'lost', member: gone.member },
        { kind: 'forgotten', processId: back.processId },
      ]);
      await fleet.restoreLost(losses);
      expect((await fleet.beat('', {})).changes.lost).toMatchObject([gone.member]);
    });

    test('keep as much of the log as the app that asks for most', async () => {
      const keeping = (app: string, messages: number) => open({ app, retention: { messages } });
      const keptAfter = async ({ log }, ...ids: string[]) =>
        (await log.readBack((await log.append(ids.map((id) => ({ id, before: id, after: '' })))).head)).length;
      await (await keeping('archive', 10)).log.read();
      const shop = await keeping('shop', 2);
      expect(await keptAfter(shop, ...'abcdefghijkl')).toBe(10);
      await (await keeping('archive', 3)).log.read();
      expect(await keptAfter(shop, 'm')).toBe(3);
    });

    test('do not list as lost one whose id a newer process has', async () => {
      const old = await join('a', BRIEF);
      await eventually(async () => expect((await old.fleet.beat('')).ageMs).toBeGreaterThan(1));
      const { fleet, member } = await join('a');
      const listing = { members: [member], lost: [] };
      await eventually(async () => expect((await fleet.beat('', {})).changes).toMatchObject(listing));
    });

    test("take turns to decide a rollout, and the one whose turn it is gets everyone's report", async () => {
      const [a, b] = [await open(), await open()];
      await a.rollouts.save('doc', '', { id: 'r', stamp: '1', state: 'active', text: '{}' }, Buffer.from('{}\n'));
      const report = async ({ rollouts }, text: string, leaseMs: number) =>
        (await rollouts.report('doc', 'r', '1', text, leaseMs)).reports?.map(({ text }) => text).sort();
      expect([await report(a, 'a1', 60_000), await report(b, 'b1', 60_000), await report(a, 'a2', 60_000)]).toEqual([
        ['a1'],
        undefined,
        ['a2', 'b1'],
      ]);
      const { now, drivenAt } = await b.rollouts.read('doc');
      expect(drivenAt).toBeGreaterThan(now);
      // One gives the turn up, and the other lets it run out.
      expect([await report(a, 'a3', 0), await report(b, 'b2', 20)]).toEqual([undefined, ['a3', 'b2']]);
      await eventually(async () => expect(await report(a, 'a4', 60_000)).toEqual(['a4', 'b2']));
    });
  });

  test('a job is claimed in order, tried again with its attempts, and gone once it is done', async () => {
    const { jobs } = await open();
    for (const text of ['1', '2']) await jobs.push('mail', text);
    const claim = async (lease: string) => {
      const [found] = (await jobs.claim('mail', [lease])).claims;
      return found ? `${found.bytes} at ${found.attempt}` : 'none';
    };
    expect(await claim('a')).toBe('1 at 1');
    await jobs.settle('mail', 'a', { kind: 'again', attempts: 1, delayMs: 0 });
    // A late renewal does not hold it back.
    await jobs.renew('mail', ['a']);
    expect([await claim('b'), await claim('c')]).toEqual(['1 at 2', '2 at 1']);
    for (const lease of ['b', 'c']) await jobs.settle('mail', lease, { kind: 'done' });
    expect(await claim('d')).toBe('none');
  });

  test('jobs are claimed several at a time, each under its own lease', async () => {
    const { jobs } = await open();
    for (const text of ['1', '2', '3']) await jobs.push('mail', text);
    const claim = async (...leases: string[]) => {
      const { claims, waitMs } = await jobs.claim('mail', leases);
      return [...claims.map(({ bytes, attempt }) => `${bytes} at ${attempt}`), waitMs > 0 ? 'no more' : 'look again'];
    };
    expect(await claim('a', 'b')).toEqual(['1 at 1', '2 at 1', 'look again']);
    await jobs.settle('mail', 'b', { kind: 'again', attempts: 1, delayMs: 0 });
    expect(await claim('c', 'd', 'e')).toEqual(['2 at 2', '3 at 1', 'no more']);
  });
});
