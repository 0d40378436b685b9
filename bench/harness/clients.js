// The ways in which an operator reaches the admin API: HTTP, the command line and the console.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { chromium } from 'playwright-core';
import { installed } from './scope.js';

export const ADMIN_BIN = join(import.meta.dirname, '../../dist/admin/main.js');

export const runBin = (bin, args, env = {}) =>
  promisify(execFile)(process.execPath, [bin, ...args], { env, maxBuffer: Infinity });

export async function timed(work) {
  const startedAt = performance.now();
  await work();
  return performance.now() - startedAt;
}

/** `url` ends in a slash. */
export function clientOf(url, token) {
  async function call(method, path, body, status = 200) {
    const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
    const response = await fetch(url + path, { method, headers, body });
    const text = await response.text();
    assert.equal(response.status, status, text);
    return text;
  }
  const command = (...args) => runBin(ADMIN_BIN, args, { ADMIN_URL: url, ADMIN_TOKEN: token });
  return { link: `${url}#token=${token}`, call, command };
}

/** `work` gets a function that times a view, from its link to the frame that shows `selector`; or nothing, without a browser. */
export async function withConsole(link, work) {
  if (!installed('chromium', 'the console')) return work();
  const executablePath = (await promisify(execFile)('which', ['chromium'])).stdout.trim();
  const browser = await chromium.launch({ executablePath, args: ['--disable-gpu'] });
  try {
    const page = await browser.newPage();
    await page.goto(link);
    return await work((hash, selector) =>
      timed(async () => {
        await page.goto(new URL(hash, link).href);
        await page.locator(selector).first().waitFor();
        await page.evaluate('new Promise((done) => requestAnimationFrame(() => setTimeout(done)))');
      }),
    );
  } finally {
    await browser.close();
  }
}
