import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Browser, type BrowserContextOptions, chromium, type Locator, type Page } from 'playwright-core';
import { eventually } from '../support/eventually.js';
import { TOKEN } from '../support/gateway.js';
import { defer } from '../support/scope.js';

/** The headless shell comes first, because it needs far less CPU. */
const NAMES = ['chromium-headless-shell', 'chromium', 'chromium-browser', 'google-chrome'];
const MISSING = 'No Chromium found: put one on PATH, or set CHROMIUM_PATH';

const executablePath =
  process.env.CHROMIUM_PATH ||
  NAMES.flatMap((name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name))).find((path) =>
    existsSync(path),
  );

let browser: Browser;

/** Tests that share one Chromium. Without one they are skipped, except in CI. */
export function describeInBrowser(name: string, tests: () => void) {
  if (!executablePath && process.env.CI !== 'true') {
    process.stderr.write(`${MISSING}. Skipping the tests of ${name}.\n`);
    return describe.skip(name, tests);
  }
  describe(name, () => {
    beforeAll(async () => {
      if (!executablePath) throw new Error(MISSING);
      browser = await chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
      defer(() => browser.close());
    });
    tests();
  });
}

/** A tab with cookies of its own. */
export async function newPage() {
  const page = await browser.newPage();
  defer(() => page.close());
  return page;
}

/**
 * Opens the console in a new tab. Whatever the test does there, it fails on a script error, a CSP violation, a request
 * to anywhere but under `base`, or the token in a URL.
 */
export async function openConsole(base: string, hash = `#token=${TOKEN}`, options: BrowserContextOptions = {}) {
  const context = await browser.newContext({ reducedMotion: 'reduce', ...options });
  context.setDefaultTimeout(20_000);
  const page = await context.newPage();
  const requests: string[] = [];
  const faults: string[] = [];
  page.on('request', (request) => requests.push(request.url()));
  page.on('pageerror', (error) => faults.push(error.message));
  await page.exposeFunction('reportViolation', (directive: string) => faults.push(`CSP: ${directive}`));
  await page.addInitScript(`addEventListener('securitypolicyviolation', (e) => reportViolation(e.violatedDirective))`);
  defer(async () => {
    await context.close();
    expect(faults).toEqual([]);
    expect(requests.filter((url) => !url.startsWith(base) || url.includes(TOKEN))).toEqual([]);
  });
  await page.goto(base + hash);
  return Object.assign(page, { urls: requests, faults });
}

export const consoleUrl = ({ adminPort }: { adminPort: number }) => `http://127.0.0.1:${adminPort}/`;

export const button = (within: Page | Locator, name: string) => within.getByRole('button', { name, exact: true });

/** The dialog on top. */
export const dialog = (page: Page) => page.getByRole('dialog').last();

export const visit = (page: Page, name: string) =>
  page.getByRole('navigation').getByRole('link', { name }).first().click();

export const shows = (within: Locator, text: string | RegExp) =>
  eventually(async () => expect(await within.innerText()).toMatch(text));

/** The text of each row of a table, with single spaces. */
export async function rowsOf(page: Page, table: string) {
  const rows = await page.locator(`table[aria-label="${table}"] tbody tr`).allInnerTexts();
  return rows.map((row) => row.replace(/\s+/g, ' ').trim());
}

export const main = (page: Page) => page.locator('main');

export const stopsShowing = (within: Locator, text: string | RegExp) =>
  eventually(async () => expect(await within.innerText()).not.toMatch(text));

/** Presses the main button of a review, and closes the report. */
export async function save(page: Page, verb = 'Save') {
  await button(dialog(page), verb).click();
  await shows(dialog(page), 'is live');
  await button(page, 'Done').click();
}

/** The controls that stick out of the window or of a box that clips them, and whether the page scrolls sideways. */
export const outOfReach = (page: Page) =>
  page.evaluate(() => {
    const isOutside = (control: Element, box: Element) => {
      const [inner, outer] = [control.getBoundingClientRect(), box.getBoundingClientRect()];
      return inner.width > 0 && (inner.left < outer.left - 1 || inner.right > outer.right + 1);
    };
    const root = document.documentElement;
    const cut = [...document.querySelectorAll('a, button, input, select, textarea, .badge')].filter((control) =>
      [root, control.closest('.card, dialog, nav') ?? root].some((box) => isOutside(control, box)),
    );
    return [...cut.map(({ outerHTML }) => outerHTML), ...(root.scrollWidth > root.clientWidth ? ['the page'] : [])];
  });
