// Documents in Git and in backups.
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { BroadcastAdminModule } from 'nestjs-redis-broadcast/admin';
import { eventually } from '../support/eventually.js';
import { startRedis } from '../support/redis.js';
import { tempDir } from '../support/scope.js';
import { failure, shell } from './shell.js';
import { DB, FLAGS, startOps, startShop, TOKENS } from './shop.js';

/** One environment: its Redis, an instance of the shop, and the admin module. */
async function startSite() {
  const redis = await startRedis();
  const shop = await startShop(redis.url, 'a');
  const ops = await startOps(redis.url, [BroadcastAdminModule.register({ documents: ['*'], tokens: TOKENS })]);
  const env = { ADMIN_URL: `http://127.0.0.1:${ops.port}/config`, ADMIN_TOKEN: TOKENS.ci.token };
  return { redis, shop, ops, env };
}

describe('apply', () => {
  let site: Awaited<ReturnType<typeof startSite>>;
  let flags: typeof site.shop.flags;

  const sh = (line: string, value: object) => shell(line, { files: { 'flags.json': JSON.stringify(value) }, ...site });
  const apply = async (value: object, query = '') =>
    (await site.ops.call('PUT', `/config/documents/flags?apply=true${query}`, value)).json;
  const onCall = (change: object) => flags.update((old) => ({ ...old, ...change }));
  const reaches = (state: string) => eventually(async () => expect((await flags.rolloutStatus()).state).toBe(state));

  beforeAll(async () => ({ flags } = (site = await startSite()).shop));
  beforeEach(async () =>
    expect(await apply({ ...FLAGS, beta: true }, '&overwrite=true')).toMatchObject({ converged: true }),
  );

  test("does not undo the on-call's switch, until the file has it or it is told to", async () => {
    await onCall({ beta: false });
    const fromGit = { ...FLAGS, beta: true, pool: 20 };
    for (const flag of ['', '--dry-run', '--force']) {
      expect(await sh(`cli apply config ${flag}`, fromGit)).toEqual(failure('someone has changed beta in another way'));
    }
    expect(flags.value).toEqual(FLAGS);

    expect((await sh('cli apply config', { ...fromGit, beta: false })).code).toBe(0);
    expect((await apply(fromGit)).converged).toBe(true);
    await onCall({ beta: false });
    expect([(await sh('cli apply config --overwrite', fromGit)).code, flags.value]).toEqual([0, fromGit]);
  });

  test('keeps digests, and no value', async () => {
    await site.ops.call('PUT', '/config/documents/db?apply=true', DB);
    const digest = expect.stringMatching(/^[\w-]{12}$/);
    expect(JSON.parse(await site.redis.client.get('admin:applied:db'))).toEqual({
      format: 1,
      applied: { host: digest, password: digest, replicas: digest },
    });
  });

  test.each(['abort', 'promote'])('counts as the last only if its rollout is promoted: %s', async (end) => {
    await apply({ ...FLAGS, beta: true, pool: 20 }, '&stages=1&bakeMs=0&manual=true');
    await reaches('held');
    await (await flags.currentRollout())[end]();
    // The value of the rollout, or the one before it, now comes from someone else.
    const [applied, other] = end === 'abort' ? [10, 20] : [20, 10];
    await (
      await flags.rollout({ ...flags.value, pool: other }, { stages: [1], bakeMs: 0, minSamples: 0 })
    ).done;
    expect((await apply({ ...FLAGS, beta: true, pool: 30 })).status).toBe(409);
    await onCall({ pool: applied });
    expect((await apply({ ...FLAGS, beta: true, pool: 30 })).converged).toBe(true);
  });

  test("of an unchanged file leaves someone's rollout running", async () => {
    const rollout = await flags.rollout({ ...flags.value, pool: 20 }, { stages: [1], bakeMs: 0, manual: true });
    await reaches('held');
    expect((await apply({ ...FLAGS, beta: true })).converged).toBe(true);
    expect((await flags.rolloutStatus()).state).toBe('held');
    await rollout.abort();
  });

  test('of the file before it ends the rollout that a file has begun', async () => {
    await apply({ ...FLAGS, beta: true, pool: 20 }, '&stages=1&bakeMs=0&manual=true');
    await reaches('held');
    expect(await apply({ ...FLAGS, beta: true })).toMatchObject({ abortedRollout: expect.any(String) });
  });

  test.each(['before', 'after'])("does not undo the on-call's switch from %s a flush of Redis", async (when) => {
    const document = await site.shop.store.open(when, { initial: { on: true, n: 0 } });
    const put = async (n: number, query = '') =>
      (await site.ops.call('PUT', `/config/documents/${when}?apply=true${query}`, { on: true, n })).json;
    await put(1);
    if (when === 'before') await document.set({ on: false, n: 1 });
    await site.redis.client.flushall();
    await eventually(async () => expect(await document.history()).toMatchObject([{ afterLoss: true }]));
    if (when === 'after') await document.set({ on: false, n: 1 });

    const refused = { status: 409, detail: expect.stringContaining("may undo someone's change of on, n.") };
    expect([await put(2), await put(2, '&dryRun=true')]).toMatchObject([refused, refused]);
    await shell(`cli history purge ${when}`, { env: { REDIS_URL: site.redis.url } });
    expect([await put(2), (await document.history()).length, document.value.on]).toMatchObject([refused, 1, false]);
    expect([(await put(2, '&overwrite=true')).revision, (await put(3)).revision]).toEqual([3, 4]);
  });

  test('replaces whatever is there the first time, also if the history is not whole', async () => {
    const document = await site.shop.store.open('first', { initial: { n: 0 } });
    for (const n of [1, 2]) await document.set({ n });
    await (await site.shop.store.operate('first')).purgeHistory();
    await site.ops.call('PUT', '/config/documents/first?apply=true', { n: 3 });
    expect(document.value).toEqual({ n: 3 });
  });

  test('has a diff that exits 3 on a difference, if asked to', async () => {
    const codes = `cli diff config; echo $?; cli diff config --exit-code; echo $?`;
    expect((await sh(codes, FLAGS)).out.match(/^\d$/gm)).toEqual(['0', '3']);
    expect((await sh(codes, { ...FLAGS, beta: true })).out.match(/^\d$/gm)).toEqual(['0', '0']);
  });
});

describe('from one Redis to another', () => {
  const ODD = '{"id":9007199254740993,"rate":1.50,"z":{},"2":["no","01",null,"a:\u00a0b\\n"]}';
  const KEYS = ['Tenant:a/b', 'db', 'flags', 'lines', 'tenant:a/b'];
  const lines = { encode: (items: string[]) => items.join('\n'), decode: (text: string) => text.split('\n') };
  let staging: Awaited<ReturnType<typeof startSite>>;

  const texts = ({ client }: typeof staging.redis) => client.mget(KEYS);

  beforeAll(async () => {
    const { shop, redis } = (staging = await startSite());
    await Promise.all([shop.flags.set({ ...FLAGS, beta: true } as never), shop.db.set({ ...DB, host: 'new' })]);
    await redis.client.set('tenant:a/b', ODD);
    await (await shop.store.open('tenant:a/b')).refresh();
    await (await shop.store.open('Tenant:a/b', { initial: 0 })).set(7);
    await (await shop.store.open('lines', { codec: lines, initial: ['a'] })).set(['a', '{b']);
    await shop.store.open('unstored', { initial: 0 });
  });

  test('export and then apply changes nothing, and a second export keeps the files as they are', async () => {
    const [cwd, before, revisions] = [tempDir(), await texts(staging.redis), await staging.shop.store.list()];
    const { code, out, err } = await shell('cli export config && cli diff config --exit-code && cli apply config', {
      cwd,
      ...staging,
    });
    expect([code, out.match(/Nothing differs/g).length, err]).toEqual([
      0,
      10,
      expect.stringContaining('Left out "unstored"'),
    ]);
    expect([await texts(staging.redis), await staging.shop.store.list()]).toEqual([before, revisions]);
    const names = readdirSync(join(cwd, 'config')).sort();
    expect(names).toEqual(['%54enant%3Aa%2Fb.yml', 'db.yml', 'flags.yml', 'lines.yml', 'tenant%3Aa%2Fb.yml']);
    expect(readFileSync(join(cwd, 'config/db.yml'), 'utf8')).not.toMatch(/hunter|marlin/);

    const files = { 'flags.yml': '# why\n{beta: true, pool: 10, theme: light}', 'db.json': '{}' };
    const again = tempDir();
    await shell('cli export config', { files, cwd: again, ...staging });
    const [flags, db] = Object.keys(files).map((name) => readFileSync(join(again, 'config', name), 'utf8'));
    expect([flags, JSON.parse(db).host]).toEqual([files['flags.yml'], 'new']);
  });

  test('a folder goes from staging to production, which keeps its own secrets', async () => {
    const [production, cwd] = [await startSite(), tempDir()];
    await production.shop.db.set({ ...DB, password: 'production' });
    await shell('cli export all && mv all/db.yml all/flags.yml config', {
      cwd,
      ...staging,
      env: { ...staging.env, PATH: process.env.PATH },
    });
    const { out } = await shell('cli diff config --exit-code || cli apply config', { cwd, ...production });
    expect(out).toContain('applied on 1 of 1');
    expect([production.shop.flags.value.beta, production.shop.db.value]).toEqual([
      true,
      { ...DB, host: 'new', password: 'production' },
    ]);
  });

  test('a backup comes back in an empty Redis, byte for byte, with its secrets masked and its last apply', async () => {
    const [empty, cwd] = [await startRedis(), tempDir()];
    const sh = (line: string, { url } = empty) => shell(line, { cwd, env: { REDIS_URL: url } });
    await staging.ops.call('PUT', '/config/documents/flags?apply=true', { ...FLAGS, beta: true });
    expect((await sh('cli backup all.json', staging.redis)).out).toContain('5 documents');
    expect(statSync(join(cwd, 'all.json')).mode & 0o777).toBe(0o600);

    const restored = await sh('cli restore all.json && cli get db');
    expect([restored.code, restored.out.match(/ restored/g).length]).toEqual([0, 5]);
    expect(restored.out).toMatch(/host: new\npassword: '\*{8}'/);
    expect(await texts(empty)).toEqual(await texts(staging.redis));
    expect(await empty.client.get('admin:applied:flags')).toBe(await staging.redis.client.get('admin:applied:flags'));

    const shop = await startShop(empty.url, 'b');
    expect([shop.db.value, (await shop.flags.history())[0].by]).toEqual([
      staging.shop.db.value,
      expect.stringMatching(/^ann /),
    ]);
    await Promise.all([shop.flags.set(FLAGS as never), shop.db.delete()]);
    expect(await sh('cli restore all.json')).toEqual(failure('another value as "flags". Nothing is restored'));
    expect((await sh('cli restore all.json --skip-existing')).out).toMatch(/db +restored\nflags +left as it is/);
    expect([shop.flags.value, shop.db.value.host]).toEqual([FLAGS, 'new']);
  });

  test.each([
    ['{"format": 1, "at": "", "documents": [', 'is cut short'],
    ['{"format": 2}', 'a backup of format 2'],
    ['{"format": 1, "at": "", "documents": [{"key": "a", "text": "1", "secrets": [], "more": 1}]}', 'documents.0: '],
    ['{"format": 1, "at": "", "documents": []}', 'Set REDIS_URL, and not ADMIN_URL'],
  ])('restore refuses %s', async (text, cause) => {
    const cwd = tempDir();
    writeFileSync(join(cwd, 'all.json'), text);
    expect(await shell('cli restore all.json', { cwd, ...staging })).toEqual(failure(cause));
  });
});
