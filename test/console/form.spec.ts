import type { Page } from 'playwright-core';
import { z } from 'zod';
import { type Apps, field, hold, save, startApps } from './apps.js';
import { button, describeInBrowser, dialog, shows } from './browser.js';

describeInBrowser("the console's form", () => {
  let apps: Apps;
  beforeAll(async () => void (apps = await startApps()));

  const row = (page: Page, name: string) => page.locator('.field', { has: page.getByLabel(name, { exact: true }) });
  const stored = async (key: string) => JSON.parse(await apps.redis.client.get(key));

  async function edit(key: string) {
    const page = await apps.open(key);
    await button(page, 'Edit').click();
    await button(page, 'YAML').waitFor();
    return page;
  }

  test('stores a text as it was typed, whatever YAML would make of it, also in a secret', async () => {
    const text = z.string().nullable();
    const schema = z.object({
      banner: text,
      note: text,
      password: text,
      pem: z.string(),
      id: z.union([z.string(), z.int()]),
    });
    const initial = { banner: null, note: 'old', password: 'hunter2', pem: '', id: 1 };
    const document = await hold(apps.a, 'texts', { schema, initial });
    const page = await edit('texts');
    const typed = { banner: 'Order #1 ships free', password: 'no: #1 [x', pem: 'one\ntwo\n', id: '007' };
    await field(page, 'password').fill('********x');
    await shows(dialog(page), 'Replace the whole mask');
    for (const [name, value] of Object.entries(typed)) await field(page, name).fill(value);
    await button(row(page, 'note'), 'Set to null').click();
    expect(await field(page, 'note').inputValue()).toBe('');
    await save(page);
    expect(document.value).toEqual({ ...typed, note: null });

    await button(page, 'Edit').click();
    await button(page, 'YAML').click();
    await page.getByLabel('Value (YAML)').fill('banner: Order #2\nnote: null\npassword: a\npem: a\nid: 1\n');
    await shows(dialog(page), 'In line 1, all from the # on is a comment');
  });

  test("shows the schema's defaults beside a secret, and keeps those of an object when one of them changes", async () => {
    const schema = z.object({
      login: z.string().default('marlin1'),
      retry: z.boolean().default(true),
      fraud: z.object({ block: z.boolean().optional(), threshold: z.number() }).default({ block: true, threshold: 80 }),
    });
    const document = await hold(apps.a, 'fraud', { schema, initial: {}, secrets: ['login'] });
    const page = await edit('fraud');
    expect([await field(page, 'retry').isChecked(), await field(page, 'block').isChecked()]).toEqual([true, true]);
    expect([await field(page, 'threshold').inputValue(), await field(page, 'login').inputValue()]).toEqual([
      '80',
      '********',
    ]);

    await button(page, 'YAML').click();
    await page.getByLabel('Value (YAML)').fill('fraud: { threshold: 90 }');
    await shows(dialog(page), 'For shop, this also changes fraud.block');
    await page.getByLabel('Value (YAML)').fill('{}');
    await button(page, 'Form').click();

    await field(page, 'threshold').fill('9o');
    await shows(dialog(page), 'Type a number');
    await field(page, 'threshold').fill('90');
    await save(page);
    expect(await stored('fraud')).toEqual({ fraud: { block: true, threshold: 90 } });
    expect(document.value).toEqual({ login: 'marlin1', retry: true, fraud: { block: true, threshold: 90 } });
  });

  test('an optional object goes when what was typed in it is erased', async () => {
    const schema = z.object({ pool: z.int(), proxy: z.object({ host: z.string(), port: z.int() }).optional() });
    await hold(apps.a, 'proxy', { schema, initial: { pool: 1 } });
    const page = await edit('proxy');
    await field(page, 'host').pressSequentially('h');
    await shows(dialog(page), /cannot be saved yet[^]*proxy\.port/);
    await page.keyboard.press('Backspace');
    await shows(dialog(page), 'No changes yet');
    await field(page, 'pool').fill('2');
    await page.keyboard.press('Enter');
    await button(page, 'Save').click();
    await shows(dialog(page), 'is live');
    expect(await stored('proxy')).toEqual({ pool: 2 });
  });

  test('two apps each have a form with their own fields and defaults, and an edit pins none of those', async () => {
    const log = z.object({ level: z.enum(['info', 'warn', 'debug']), json: z.boolean() });
    const shop = await hold(apps.a, 'http', {
      schema: z.object({ timeoutMs: z.int(), log }),
      defaults: { timeoutMs: 5000, log: { level: 'info', json: true } },
    });
    const billing = await hold(apps.billing, 'http', {
      schema: z.object({ timeoutMs: z.int(), currency: z.string().default('EUR'), apiKey: z.string() }),
      defaults: { timeoutMs: 9000, apiKey: 'marlin2' },
    });
    const page = await edit('http');
    const values = (...names: string[]) => Promise.all(names.map((name) => field(page, name).inputValue()));
    expect(await values('timeoutMs', 'currency', 'apiKey')).toEqual(['9000', 'EUR', '********']);
    await field(page, 'currency').fill('NOK');
    await page.getByLabel('As seen by').selectOption('shop');
    expect([await values('timeoutMs', 'level'), await field(page, 'json').isChecked()]).toEqual([
      ['5000', 'info'],
      true,
    ]);
    await shows(dialog(page), 'Not in this form, and left as it is: currency');
    await field(page, 'level').selectOption('debug');
    await save(page);
    expect(await stored('http')).toEqual({ currency: 'NOK', log: { level: 'debug' } });
    expect([shop.value.timeoutMs, billing.value.timeoutMs]).toEqual([5000, 9000]);

    await button(page, 'Edit').click();
    await button(row(page, 'currency'), 'Use default').click();
    expect(await values('currency')).toEqual(['EUR']);
    await save(page);
    expect(await stored('http')).toEqual({ log: { level: 'debug' } });
  });

  test('a document with defaults and no schema has a form of those', async () => {
    await hold(apps.a, 'plain', { defaults: { name: 'shop', cache: { on: true, size: 5 } } });
    const page = await edit('plain');
    await field(page, 'on').uncheck();
    await field(page, 'name').fill('no');
    await save(page);
    expect(await stored('plain')).toEqual({ name: 'no', cache: { on: false } });
  });
});
