import type { Page } from 'playwright-core';
import { startOpsProcess, TOKENS } from '../operating/shop.js';
import { type Instance, startInstance } from '../support/instance.js';
import { startRedis, type TestRedis } from '../support/redis.js';
import { defer } from '../support/scope.js';
import { button, dialog, openConsole, shows } from './browser.js';

/** Two instances of `shop` and one of `billing`, and an admin module beside them. Each test opens documents of its own. */
export async function startApps(settings: object = {}) {
  const redis: TestRedis = await startRedis();
  const [a, b, billing, { port, call }] = await Promise.all([
    startInstance(redis.url, 'a', { labels: { region: 'eu' } }),
    startInstance(redis.url, 'b', { labels: { region: 'us' } }),
    startInstance(redis.url, 'bill', { app: 'billing' }),
    startOpsProcess(redis.url, 'express', { documents: ['*'], ...settings }),
  ]);

  /** `place` is what follows `#/`. */
  async function openAt(place: string, token: string = TOKENS.ci.token, width = 1280) {
    const base = `http://127.0.0.1:${port}/api/config`;
    const page = await openConsole(base, `#token=${token}`, { viewport: { width, height: 800 } });
    await page.getByRole('heading', { level: 1 }).waitFor();
    await page.goto(`${base}#/${place}`);
    return page;
  }

  async function open(key: string, { tab = 'value', token = TOKENS.ci.token as string, width = 1280 } = {}) {
    const page = await openAt(`documents?${new URLSearchParams({ key, tab })}`, token, width);
    await page.getByRole('heading', { name: key, level: 1 }).waitFor();
    return page;
  }
  return { redis, a, b, billing, call, open, openAt };
}

export type Apps = Awaited<ReturnType<typeof startApps>>;

/** Opens a document until the test ends. */
export async function hold({ store }: Pick<Instance, 'store'>, key: string, options: object) {
  const document = await store.open<Record<string, unknown>>(key, options);
  defer(() => document.close());
  return document;
}

/** From the editor to the end of the report. */
export async function save(page: Page, verb = 'Save') {
  await button(page, 'Review change').click();
  await button(dialog(page), verb).click();
  await shows(dialog(page), 'is live');
  await button(page, 'Done').click();
}

export const field = (page: Page, name: string) => dialog(page).getByLabel(name, { exact: true });

/** Replaces the value in the editor, and goes on to the review. */
export async function review(page: Page, yaml: string) {
  await button(page, 'Edit').click();
  await page.getByLabel('Value (YAML)').fill(yaml);
  await button(page, 'Review change').click();
  await shows(dialog(page), 'Your change');
}

/** Nothing reaches past the right edge of the window, or is cut off by a card. */
export async function expectToFit(page: Page) {
  const beyond = await page.evaluate(() =>
    [...document.querySelectorAll('main :is(a, button, input, select, textarea, th, td, li, p)')]
      .filter((element) => {
        const edge = (element.closest('dialog, .card') ?? document.documentElement).getBoundingClientRect().right;
        return element.getBoundingClientRect().right > Math.min(edge, innerWidth) + 0.5;
      })
      .map((element) => element.outerHTML.slice(0, 80)),
  );
  expect(beyond).toEqual([]);
}
