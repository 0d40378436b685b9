import type { Page } from 'playwright-core';
import { button, describeInBrowser, dialog, openConsole, rowsOf, shows, visit } from '../console/browser.js';
import { eventually } from '../support/eventually.js';
import { launch } from '../support/process.js';
import { startRedis, type TestRedis } from '../support/redis.js';
import { defer } from '../support/scope.js';
import { FLAGS, type Shop, startOpsProcess, startShop, TOKENS } from './shop.js';

describeInBrowser('the console for documents', () => {
  let redis: TestRedis;
  let a: Shop;
  let b: Shop;
  let base: string;

  beforeAll(async () => {
    redis = await startRedis();
    [a, b] = [await startShop(redis.url, 'a'), await startShop(redis.url, 'b')];
    const { port } = await startOpsProcess(redis.url, 'fastify', { documents: ['*'] });
    base = `http://127.0.0.1:${port}/api/config`;
  });
  beforeEach(() => a.flags.set(FLAGS as never));

  async function openFlags(token: string = TOKENS.ci.token, slash = '') {
    const page = await openConsole(base, `${slash}#token=${token}`);
    await visit(page, 'Documents');
    await page.getByRole('link', { name: 'flags', exact: true }).click();
    await shows(page.getByLabel('Value', { exact: true }), 'pool: 10');
    return page;
  }

  async function review(page: Page, pool: number) {
    await button(page, 'Edit').click();
    await page.getByLabel('pool').fill(`${pool}`);
    await button(page, 'Review change').dblclick();
    await shows(dialog(page), 'Your change');
  }

  const changeElsewhere = (change: object) => b.flags.update((old) => ({ ...old, ...change }), { by: 'deploy' });

  test('change a flag in the form, be refused a bad one with its line, and roll back', async () => {
    const page = await openFlags();
    await button(page, 'Edit').click();
    await page.getByLabel('beta').check();
    await page.getByLabel('theme').selectOption('dark');
    await page.getByLabel('pool').fill('-1');
    await shows(dialog(page), /Refused by shop:a, shop:b.*pool: must be positive/);
    await button(page, 'YAML').click();
    await shows(dialog(page), 'pool (line 2): must be positive');
    await page.getByLabel('Value (YAML)').fill('beta: true\npool: 10\ntheme: dark\n');
    await button(page, 'Review change').click();
    await button(page, 'Save').click();
    await shows(dialog(page), 'Applied on 2 of 2 instances');
    expect(b.flags.value).toEqual({ beta: true, pool: 10, theme: 'dark' });
    await button(page, 'Done').click();

    await visit(page, 'History');
    await shows(page.getByRole('listitem').first(), /changed beta, theme[^]*console via ci/i);
    await button(page, 'Undo this change').click();
    await button(page, 'Roll back').click();
    await button(page, 'Done').click();
    await shows(page.getByRole('listitem').first(), new RegExp(`rollback to revision ${b.flags.revision - 2}`, 'i'));
    expect(b.flags.value).toEqual(FLAGS);
    expect(await page.evaluate(() => document.activeElement.tagName)).not.toBe('BODY');
  });

  test('a field that no holder reads is saved only once it is ticked', async () => {
    const page = await openFlags();
    await button(page, 'Edit').click();
    await button(page, 'YAML').click();
    await page.getByLabel('Value (YAML)').fill('beta: false\npool: 10\ntheme: light\ntag: [a]\n');
    await shows(dialog(page), 'tag (the nearest is tags)');
    await page.getByLabel('Add the new fields all the same').check();
    await shows(dialog(page), 'Valid');
    await button(page, 'Review change').click();
    await button(page, 'Save').click();
    await shows(dialog(page), 'Applied on 2 of 2 instances');
    expect(b.flags.value).toEqual({ ...FLAGS, tag: ['a'] });
  });

  test('shows the start of a large value and of its diff, and the whole value on request', async () => {
    await a.flags.set({ ...FLAGS, tags: Array.from({ length: 6000 }, (_, n) => `tag-${n}`) } as never);
    const page = await openFlags();
    const value = page.getByLabel('Value', { exact: true });
    expect(await value.innerText()).not.toContain('tag-5999');
    await button(page, 'Show all').click();
    await shows(value, 'tag-5999');
    await visit(page, 'History');
    await shows(page.locator('figure'), /tag-0[^]*too large to show/);
  });

  test('merges with a change to another field, and replaces one to the same field only with consent', async () => {
    const page = await openFlags();
    await review(page, 20);
    await changeElsewhere({ beta: true });
    await button(page, 'Save').dblclick();
    await shows(dialog(page), /Someone else saved first[^]*keeps both[^]*by deploy/);

    await changeElsewhere({ pool: 30 });
    await button(page, 'Save').click();
    await shows(dialog(page), 'It would replace their change to pool');
    for (const key of ['Control+Enter', 'Enter']) await page.keyboard.press(key);
    await page.getByLabel('Replace their change').check();

    await changeElsewhere({ pool: 40 });
    await button(page, 'Save anyway').dblclick();
    await shows(page.getByLabel('Their change', { exact: true }), 'pool: 40');
    await shows(dialog(page), 'Someone has saved again');
    expect([await page.getByLabel('Replace their change').isChecked(), a.flags.value.pool]).toEqual([false, 40]);

    await page.getByLabel('Replace their change').check();
    await button(page, 'Save anyway').click();
    await shows(dialog(page), 'is live');
    expect(a.flags.value).toEqual({ ...FLAGS, beta: true, pool: 20 });
  });

  test('follows a rollout with its errors, which a read token sees with the actions off', async () => {
    const timer = setInterval(() => [a, b].forEach(({ flags }) => flags.observe(true)), 20);
    defer(() => clearInterval(timer));
    const page = await openFlags();
    await review(page, 20);
    await page.getByLabel('Roll out in stages').check();
    await page.getByLabel('Stages', { exact: true }).fill('1');
    await page.getByLabel('Seconds for each').fill('0');
    await page.getByLabel('Wait to be promoted').check();
    await button(page, 'Start rollout').click();
    await shows(page.locator('main'), /Waiting to be promoted[^]*Canaries: 0 errors in \d+/);
    await shows(page.getByLabel('The change'), /pool: 10[^]*pool: 20/);
    await page.getByRole('img', { name: 'Share of errors over time' }).waitFor();
    expect([a.flags.value.pool, b.flags.value.pool].sort()).toEqual([10, 20]);

    const reader = await openFlags(TOKENS.oncall.token, '/');
    for (const [tab, text] of [
      ['Instances', 'Canary'],
      ['History', 'Revision'],
      ['Rollout', 'Stage 1'],
    ]) {
      await visit(reader, tab);
      await shows(reader.locator('main'), text);
      expect(await reader.locator('main button').count()).toBe(0);
    }

    await button(page, 'Promote…').click();
    await button(page, 'Promote').click();
    await shows(page.locator('main'), 'Promoted to revision');
    await eventually(() => expect([a.flags.value.pool, b.flags.value.pool]).toEqual([20, 20]));
  });

  test('the command line serves it for a Redis: find one of many, keep the search, and mend its key', async () => {
    const pipeline = redis.client.pipeline();
    const record = await redis.client.dumpBuffer('{flags}:revision');
    for (let n = 0; n < 2000; n++) pipeline.restore(`{tenant:${n}}:revision`, 0, record);
    await pipeline.set('flags', 'garbage').exec();
    const { revision } = a.flags;

    const cli = launch(process.execPath, ['dist/admin/main.js', 'console'], { env: { REDIS_URL: redis.url } });
    await eventually(() => expect(cli.output).toContain('#token='), 40_000);
    const [, root, hash] = /(http:.*)(#.*)/.exec(cli.output);
    const page = await openConsole(root, hash);
    await shows(page.locator('main'), /2,002 documents on 2 instances[^]*shop:a\s+Failed/);
    await visit(page, 'Documents');
    await shows(page.locator('main'), '2,002 documents, page 1 of 41');
    await page.getByLabel('Search documents').fill('is:unconverged');
    await page.reload();
    await eventually(async () =>
      expect(await rowsOf(page, 'Documents')).toEqual([expect.stringMatching(/^flags Applied on 0 of 2/)]),
    );

    await page.getByRole('link', { name: 'flags' }).click();
    await button(page, `Store revision ${revision} again`).click();
    await button(page, 'Store').click();
    await shows(dialog(page), 'Applied on 2 of 2');
    expect([JSON.parse(await redis.client.get('flags')), a.flags.revision]).toEqual([FLAGS, revision]);
  });
});
