import { z } from 'zod';
import { TOKENS } from '../operating/shop.js';
import { eventually } from '../support/eventually.js';
import { type Apps, expectToFit, field, hold, save, startApps } from './apps.js';
import { button, describeInBrowser, dialog, rowsOf, shows, visit } from './browser.js';

describeInBrowser('overrides in the console', () => {
  let apps: Apps;
  beforeAll(async () => void (apps = await startApps()));

  async function holdEverywhere(key: string) {
    const shop = {
      schema: z.object({ timeoutMs: z.int(), log: z.object({ level: z.enum(['info', 'debug']), json: z.boolean() }) }),
      defaults: { timeoutMs: 5000, log: { level: 'info', json: true } },
    };
    const billing = {
      schema: z.object({ timeoutMs: z.int().max(9000), apiKey: z.string() }),
      defaults: { timeoutMs: 9000, apiKey: 'marlin1' },
    };
    return Promise.all([hold(apps.a, key, shop), hold(apps.b, key, shop), hold(apps.billing, key, billing)]);
  }
  const showsRows = (page, table: string, ...rows: RegExp[]) =>
    eventually(async () => expect(await rowsOf(page, table)).toEqual(rows.map((row) => expect.stringMatching(row))));

  test('adds one in the form, extends it and ends it, in 320 px', async () => {
    const [a, b] = await holdEverywhere('http');
    const page = await apps.open('http', { tab: 'overrides', width: 320 });
    await button(page, 'Add override').click();
    await shows(dialog(page), 'No changes yet');
    await page.getByLabel('As seen by').selectOption('shop');
    await field(page, 'level').selectOption('debug');
    for (const [name, wrong, message, right] of [
      ['Instances', 'shop', 'app:instance', 'shop:*'],
      ['With the labels', 'eu', 'name=value', 'region=eu'],
      ['With the labels', 'region=mars', 'No running holder', 'region=eu'],
      ['Lasts', '15', 'length of time', '15m'],
    ]) {
      await field(page, name).fill(wrong);
      await shows(dialog(page), message);
      await field(page, name).fill(right);
    }
    await expectToFit(page);
    await button(page, 'Review change').click();
    await field(page, 'Reason, for the history').fill('INC-42');
    for (const name of ['Save', 'Done']) await button(page, name).click();
    expect([a.value.log, b.value.log]).toEqual([
      { level: 'debug', json: true },
      { level: 'info', json: true },
    ]);
    expect(a.overrides).toMatchObject([{ to: 'shop:*', where: { region: 'eu' } }]);
    expect(a.overrides[0].values).toEqual({ log: { level: 'debug' } });
    await showsRows(page, 'Overrides', /^shop:\* where region=eu INC-42 .*level: debug 15m left/);
    await expectToFit(page);

    const { until } = a.overrides[0];
    await page.getByRole('button', { name: /^Extend/ }).click();
    await save(page);
    expect(a.overrides.map((override) => Date.parse(override.until) - Date.parse(until))).toEqual([3_600_000]);
    await showsRows(page, 'Overrides', /INC-42 .*1h 1[45]m left/);

    await page.getByRole('button', { name: /^End/ }).click();
    await field(page, 'Reason, for the history').fill('Solved');
    await button(page, 'End override').click();
    await button(page, 'Done').click();
    await shows(page.locator('main'), 'No overrides');
    expect(a.value.log).toEqual({ level: 'info', json: true });
    expect((await a.history()).map(({ reason }) => reason)).toEqual(['Solved', 'INC-42', 'INC-42']);
  });

  test('warns of an edit that an override hides, and extends an override of a secret only with that secret', async () => {
    const [, , billing] = await holdEverywhere('hidden');
    await billing.override({ timeoutMs: 100, apiKey: 'marlin2' }, { to: 'billing:*', forMs: 600_000 });
    const page = await apps.open('hidden', { tab: 'overrides' });
    await page.getByRole('button', { name: /^Extend/ }).click();
    await shows(dialog(page), /cannot be saved yet[^]*apiKey/);
    await page.getByLabel('Fields to override').fill('{ timeoutMs: 100, apiKey: marlin2 }');
    await save(page);
    await showsRows(page, 'Overrides', /apiKey: '\*{8}' 1h (9|10)m left/);
    expect(billing.value).toEqual({ timeoutMs: 100, apiKey: 'marlin2' });

    await button(page, 'Edit').click();
    await field(page, 'timeoutMs').fill('8000');
    await shows(dialog(page), 'An override for billing:* sets timeoutMs too');
  });

  test("shows a reader where each field of an instance's value comes from, and follows the start of an override", async () => {
    const [a] = await holdEverywhere('layers');
    await a.update((old) => ({ ...old, timeoutMs: 7000 }));
    await a.override({ timeoutMs: 100 }, { to: 'billing:*' });
    await a.override({ timeoutMs: 200 }, { from: new Date(Date.now() + 7_200_000) });
    const page = await apps.open('layers', { token: TOKENS.oncall.token, width: 320 });
    await shows(page.locator('main'), '1 override in force');

    await page.getByLabel('Show').selectOption('billing:bill');
    const timeout = /^timeoutMs 100 Override for billing:\* · No end Hides 7000 \(stored\) Hides 9000 \(default\)$/;
    await showsRows(page, 'Fields', timeout, /^apiKey "\*{8}" Default$/);
    await expectToFit(page);

    await page.getByLabel('Show').selectOption('shop:a');
    await page.getByLabel('Search fields').fill('timeoutMs');
    await a.override({ timeoutMs: 300 }, { to: 'shop:a', from: new Date(Date.now() + 4000) });
    await showsRows(page, 'Fields', /^timeoutMs 300 Override for shop:a/);

    await visit(page, 'Overrides');
    await showsRows(
      page,
      'Overrides',
      /^shop:a .*No end$/,
      /^every instance .*Starts in (2h|1h 59m)/,
      /^billing:\* .*No end$/,
    );
    expect(await page.locator('main button').count()).toBe(0);
  });
});
