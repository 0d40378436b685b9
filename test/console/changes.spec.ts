import assert from 'node:assert';
import { z } from 'zod';
import { TOKENS } from '../operating/shop.js';
import { eventually } from '../support/eventually.js';
import { defer } from '../support/scope.js';
import { type Apps, expectToFit, field, hold, review, startApps } from './apps.js';
import { button, describeInBrowser, dialog, rowsOf, shows, visit } from './browser.js';

describeInBrowser("a document's changes in the console", () => {
  let apps: Apps;
  const ann = { token: 'token-of-ann-0123456789', role: 'write' };
  beforeAll(async () => void (apps = await startApps({ approval: ['prices'], tokens: { ...TOKENS, ann } })));

  const holdTwice = (key: string, options: object) =>
    Promise.all([hold(apps.a, key, options), hold(apps.b, key, options)]);
  const isDisabled = async (page, name: string) =>
    (await button(dialog(page), name).getAttribute('aria-disabled')) === 'true';
  const stagesOf = (page) =>
    page
      .getByRole('list', { name: 'Stages' })
      .getByRole('listitem')
      .evaluateAll((items) => items.map((item) => `${item.className}: ${item.lastChild.textContent}`));

  test('an early promotion shows which stages it skipped, and a holder that fails after it', async () => {
    let isBroken = true;
    const options = { initial: { n: 0 }, schema: z.object({ n: z.int() }) };
    const apply = ({ n }) => (n === 1 && isBroken ? Promise.reject(new Error('no room')) : undefined);
    const a = await hold(apps.a, 'early', options);
    const b = await hold(apps.b, 'early', { ...options, apply });
    const page = await apps.open('early', { tab: 'rollout' });
    await a.rollout({ n: 1 }, { stages: ['shop:a', '50%', '100%'], bakeMs: 600_000, reason: 'INC-7' });
    await shows(page.locator('main'), /Baking[^]*Reason\s+INC-7/);
    await button(page, 'Promote…').click();
    await shows(dialog(page), 'observed no work');
    await button(page, 'Promote').click();

    await shows(page.locator('main'), /Promoted to revision \d by console[^]*not judged[^]*b: .*no room/);
    const skipping = ['good: Passed', 'warn: Cut short', 'off: Skipped', 'off: Skipped'];
    expect(await stagesOf(page)).toEqual([...skipping, 'bad: Applied on 1 of 2 instances']);

    isBroken = false;
    await b.refresh();
    await eventually(async () =>
      expect(await stagesOf(page)).toEqual([...skipping, 'good: Applied on 2 of 2 instances']),
    );
    expect(await page.locator('main').innerText()).not.toContain('no room');
  });

  test('shows the evidence of two apps by signal, and how the rollout ended to one who comes too late', async () => {
    const holders = [
      ...(await holdTwice('judged', { initial: { n: 0 }, schema: z.object({ n: z.int() }) })),
      await hold(apps.billing, 'judged', { initial: { n: 0 }, schema: z.object({ n: z.number() }) }),
    ];
    const [a, b, billing] = holders;
    const page = await apps.open('judged', { tab: 'rollout', width: 320 });
    const rollout = await a.rollout({ n: 1 }, { stages: [1], bakeMs: 600_000 });
    await eventually(() => expect([Number(a.value.n) + Number(b.value.n), billing.value.n]).toEqual([1, 1]));
    const [canary, other] = a.value.n === 1 ? [a, b] : [b, a];
    await shows(page.locator('main'), 'Baking');
    for (const result of ['ok', 'ok', 'ok', 'rejection'] as const) canary.track({ signal: 'checkout' }).end(result);
    for (const result of ['ok', 'error'] as const) other.track({ signal: 'checkout' }).end(result);
    billing.observe(true, { signal: 'invoices' });
    await eventually(async () =>
      expect(await rowsOf(page, 'Evidence')).toEqual([
        'shop · checkout',
        'Canaries 4 0 25% 1 0',
        'Others 2 50% 1 0 0',
        'billing · invoices',
        'Canaries 1 0 0 0',
        'Others 0 – – –',
      ]),
    );
    await expectToFit(page);

    await button(page, 'Promote…').click();
    await rollout.abort('Not today.');
    await shows(dialog(page), /already ended[^]*Aborted, and nothing is stored\s+Not today/);
    await button(page, 'Done').click();

    const next = await a.rollout({ n: 2 }, { stages: [1], bakeMs: 600_000 });
    await button(page, 'Abort…').click();
    await next.promote({ by: 'ann' });
    await shows(dialog(page), /already ended[^]*Promoted to revision \d by ann/);
  });

  test("a colleague's rollout is aborted only with a tick, also if it begins during the review", async () => {
    const [a] = await holdTwice('busy', { initial: { n: 0, m: 0 } });
    await a.set({ n: 0, m: 0 });
    const page = await apps.open('busy');
    await review(page, '{ n: 0, m: 1 }');
    const settings = { stages: [1], bakeMs: 600_000 };
    const first = await a.rollout({ n: 1, m: 0 }, { ...settings, by: 'ann' });
    await page.keyboard.press('Control+Enter');
    await shows(dialog(page), /A rollout by ann is under way[^]*would abort it/);
    expect(await isDisabled(page, 'Save')).toBe(true);

    await page.getByLabel('Abort the rollout').check();
    await page.getByLabel('Roll out in stages').check();
    await shows(dialog(page), 'Yours cannot start');
    expect(await isDisabled(page, 'Start rollout')).toBe(true);
    await page.getByLabel('Roll out in stages').uncheck();

    expect((await first.abort('By its author.')).reason).toBe('By its author.');
    await eventually(async () => expect(await dialog(page).innerText()).not.toContain('under way'));
    const second = await a.rollout({ n: 2, m: 0 }, { ...settings, by: 'bob' });
    await shows(dialog(page), 'A rollout by bob');
    expect(await isDisabled(page, 'Save')).toBe(true);
    await page.getByLabel('Abort the rollout').check();
    await button(page, 'Save').click();
    await shows(dialog(page), 'It has aborted the rollout');
    expect([(await second.done).state, a.value]).toEqual(['aborted', { n: 0, m: 1 }]);
  });

  test('a secret in a list that a colleague has changed is a conflict, also if its item moves', async () => {
    const users = (one: string, two: string) => [
      { name: 'one', password: one },
      { name: 'two', password: two },
    ];
    const document = await hold(apps.a, 'users', { initial: { users: [] }, secrets: ['users.*.password'] });
    await document.set({ users: users('marlin1', 'marlin2') });
    const page = await apps.open('users');
    await review(page, "users: [{ name: two, password: mine-2 }, { name: one, password: '********' }]");
    await document.set({ users: users('marlin1', 'theirs-2') });
    await button(page, 'Save').click();
    await shows(dialog(page), /Someone else saved first[^]*would replace their change to users/);
    expect([await isDisabled(page, 'Save anyway'), document.value.users[1].password]).toEqual([true, 'theirs-2']);

    await button(page, 'Back to draft').click();
    await page
      .getByLabel('Value (YAML)')
      .fill("users: [{ name: two, password: '********' }, { name: one, password: '********' }]");
    await button(page, 'Review change').click();
    await button(page, 'Save').click();
    await shows(dialog(page), 'is live');
    expect(document.value).toEqual({ users: users('marlin1', 'theirs-2').reverse() });
  });

  test('an apply that outlasts the report is shown as not done, and then as failed', async () => {
    let [calls, fail] = [0, () => {}];
    const failing = new Promise((_, reject) => (fail = () => reject(new Error('too slow'))));
    failing.catch(() => {});
    defer(fail);
    await holdTwice('slow', { initial: { n: 0 }, apply: ({ n }) => (n === 1 && ++calls > 1 ? failing : undefined) });
    const page = await apps.open('slow');
    await review(page, 'n: 1');
    await page.route(/documents\/slow\?/, (route) => route.continue({ url: `${route.request().url()}&timeoutMs=500` }));
    await button(page, 'Save').click();
    await shows(dialog(page), /not fully applied[^]*Applied on 1 of 2[^]*may yet apply it or fail[^]*Not done yet/);
    fail();
    await shows(dialog(page), /Failed\s+.*too slow\s+late/);
    expect(await dialog(page).innerText()).not.toMatch(/Silent|Not done yet|may yet/);
  });

  test('deleting a document that nobody holds warns, and can be undone', async () => {
    const document = await hold(apps.a, 'orphan', { initial: { n: 0 } });
    await document.set({ n: 1 });
    await document.close();
    const page = await apps.open('orphan');
    await shows(page.locator('main'), 'No holder');
    await button(page, 'Delete').click();
    await shows(dialog(page), /No running instance holds this document[^]*fail to boot/);
    await field(page, 'Reason, for the history').fill('Unused');
    await button(dialog(page), 'Delete').click();
    await shows(dialog(page), 'orphan is deleted');
    expect(await apps.redis.client.get('orphan')).toBeNull();

    await page.reload();
    await shows(page.locator('main'), /Deleted by console[^]*Unused/);
    await button(page, 'Bring back revision 1').click();
    await shows(dialog(page), 'stored unchecked');
    await button(page, 'Bring back').click();
    await shows(dialog(page), /is stored[^]*No running instance holds it/);
    expect(JSON.parse(await apps.redis.client.get('orphan'))).toEqual({ n: 1 });
  });

  test("a first change is shown against each app's initial value", async () => {
    const shop = await hold(apps.a, 'first', { initial: { kept: 'same', n: 0 } });
    await hold(apps.billing, 'first', { initial: { kept: 'same', n: 5 }, schema: z.looseObject({ n: z.int() }) });
    await shop.set({ kept: 'same', n: 1 });
    const page = await apps.open('first', { tab: 'history' });
    const revision = page.getByRole('region', { name: 'Revision 1' });
    await shows(revision, /that billing now has.\s+'?n'?: 5\s+'?n'?: 1[^]*that shop now has.\s+'?n'?: 0\s+'?n'?: 1/);
    expect(await revision.innerText()).not.toContain('kept');
  });

  test('a change under approval says that it waits, and the history has its reason and its approver', async () => {
    const document = await hold(apps.a, 'prices', { initial: { vat: 19 } });
    const page = await apps.open('prices', { tab: 'history' });
    await review(page, 'vat: 21');
    await field(page, 'Reason, for the history').fill('New law <b>');
    await button(page, 'Back to draft').click();
    await button(page, 'Review change').click();
    await button(page, 'Request approval').click();
    await shows(dialog(page), /waits for approval[^]*Nothing has changed yet[^]*vat: 21/);
    expect(await dialog(page).getByRole('link', { name: 'Requests' }).getAttribute('href')).toBe('#/requests');
    expect(document.value).toEqual({ vat: 19 });
    await button(page, 'Done').click();

    const [{ id }] = (await apps.call('GET', '/api/config/requests')).json.requests;
    await apps.call('POST', `/api/config/requests/${id}/approve`, undefined, { authorization: `Bearer ${ann.token}` });
    await shows(page.getByRole('list', { name: 'Revisions' }), /approved by .*ann[^]*New law <b>/);
    await shows(page.getByRole('region', { name: 'Revision 1' }), /Reason\s+New law <b>\s+Approved by\s+.*ann/);
  });

  test('a refusal of a draft clears when the holder that refused it has gone', async () => {
    await hold(apps.a, 'stale', { initial: { n: 0 } });
    const check = ({ n }) => void (n > 0 && assert.fail('too many'));
    const strict = await hold(apps.billing, 'stale', { initial: { n: 0 }, check });
    const page = await apps.open('stale');
    await button(page, 'Edit').click();
    await page.getByLabel('Value (YAML)').fill('n: 1');
    await shows(dialog(page), 'too many');
    await strict.close();
    await shows(dialog(page), 'Valid');
  });

  test('the arrows choose a revision and one Tab leads to its action, and every tab fits in 320 px', async () => {
    const schema = z.object({ size: z.int(), banner: z.string().nullable() });
    const document = await hold(apps.a, 'keys', { schema, initial: { size: 0, banner: null } });
    for (let size = 1; size <= 6; size++) await document.set({ size, banner: 'long'.repeat(30) });
    const page = await apps.open('keys', { tab: 'history', width: 320 });
    await page.getByRole('link', { name: /^6/ }).focus();
    await page.keyboard.press('ArrowDown');
    await page.getByRole('region', { name: 'Revision 5' }).waitFor();
    await expectToFit(page);
    for (const key of ['Tab', 'Enter']) await page.keyboard.press(key);
    await shows(dialog(page), /Roll back to revision 5[^]*Your change/);
    await page.getByLabel('Roll out in stages').check();
    await expectToFit(page);
    await button(page, 'Cancel').click();

    for (const [tab, text] of [
      ['Instances', 'No errors'],
      ['Value', 'size: 6'],
    ]) {
      await visit(page, tab);
      await shows(page.locator('main'), text);
      await expectToFit(page);
    }
    await button(page, 'Edit').click();
    await field(page, 'size').waitFor();
    await expectToFit(page);
  });
});
