import { readFileSync } from 'node:fs';
import { eventually } from '../support/eventually.js';
import { type Gateway, route, startFleet, startGateway, TOKEN } from '../support/gateway.js';
import { request } from '../support/http.js';
import { button, consoleUrl, describeInBrowser, dialog, openConsole, rowsOf, shows, visit } from './browser.js';

let fleet: Awaited<ReturnType<typeof startFleet>>;
let gateway: Gateway;

beforeAll(async () => {
  fleet = await startFleet(1);
  [gateway] = fleet.gateways;
});

describe("the console's files", () => {
  test.each([
    ['/', 'text/html'],
    ['/console/main.js', 'text/javascript'],
    ['/console/main.css', 'text/css'],
    ['/console/icon.svg', 'image/svg+xml'],
  ])('%s is served without a token, under a strict policy', async (path, type) => {
    const { status, headers } = await request(gateway.adminPort, { path });
    expect(status).toBe(200);
    expect(headers['content-type']).toContain(type);
    expect(headers).toMatchObject({ 'x-content-type-options': 'nosniff', 'referrer-policy': 'no-referrer' });
    expect(headers['content-security-policy']).toMatch(/default-src 'none'.*frame-ancestors 'none'/);
    expect(headers['content-security-policy']).not.toContain('unsafe');
  });

  test('no other file is served', async () => {
    expect((await request(gateway.adminPort, { path: '/console/..%2Fmain.js' })).status).toBe(404);
  });

  test("the browser's packages have their notices", () => {
    const notices = readFileSync('dist/gateway/THIRD-PARTY-NOTICES.txt', 'utf8');
    for (const name of ['preact', 'diff', 'js-yaml']) expect(notices).toMatch(new RegExp(`^${name} \\d`, 'm'));
  });
});

describeInBrowser('the console page', () => {
  test('signs in by form, for this tab only, and signs out', async () => {
    const page = await openConsole(consoleUrl(gateway), '');
    await page.getByLabel('Admin token').fill('错 wrong');
    await page.keyboard.press('Enter');
    await shows(dialog(page), 'does not accept this token');
    await page.getByLabel('Admin token').fill(` ${TOKEN} `);
    await page.keyboard.press('Enter');
    await shows(page.locator('main'), '1 of 1');
    await page.reload();
    await shows(page.locator('main'), '1 of 1');
    expect(await page.context().storageState()).toEqual({ cookies: [], origins: [] });
    await button(page, 'Sign out').click();
    await page.getByLabel('Admin token').waitFor();
    expect(await page.evaluate(() => sessionStorage.length)).toBe(0);
  });

  test("takes a link's token out of the address bar and the tab's history", async () => {
    const page = await openConsole(consoleUrl(gateway), '#token=stale');
    await shows(dialog(page), 'does not accept this token');
    await page.goto(`${consoleUrl(gateway)}#token=${TOKEN}`);
    await shows(page.locator('main'), '1 of 1');
    const { entries } = await (await page.context().newCDPSession(page)).send('Page.getNavigationHistory');
    expect(entries.map(({ url }) => url)).toEqual(['about:blank', consoleUrl(gateway), consoleUrl(gateway)]);
  });

  test("keeps other people's text as text, and lists whatever another program stored", async () => {
    const markup = '<img src=x onerror=alert(1)><script>alert(2)</script>';
    const routes = [route('a', fleet.blue, { id: markup, filters: [`AddRequestHeader=X-A,${markup}`] })];
    await gateway.admin('PUT', '/routes', routes, { 'x-changed-by': markup });
    await gateway.admin('PUT', '/services?force=true', { [markup]: [] });
    const oddities = [null, 7, { id: 'odd', uri: markup, order: {}, predicates: { name: 1 }, filters: [[null]] }];
    await fleet.redis.client.set('gateway:routes', JSON.stringify([...routes, ...oddities]));
    await gateway.admin('POST', '/refresh');

    const page = await openConsole(consoleUrl(gateway));
    for (const view of ['Fleet', 'History', 'Services', 'Tester', 'Routes']) {
      await visit(page, view);
      await page.getByRole('heading', { name: view, level: 1 }).waitFor();
      if (view === 'Tester')
        await page
          .getByLabel('Path or URL')
          .fill('/a/1')
          .then(() => page.keyboard.press('Enter'));
      await shows(page.locator('main'), markup);
      expect(await page.locator('main img, main script').count()).toBe(0);
    }
    expect(await rowsOf(page, 'Routes')).toHaveLength(4);
    await shows(page.getByRole('row', { name: /^odd/ }), 'Invalid');
    await button(page, `Delete ${markup}`).click();
    await shows(dialog(page).locator('figure').first(), markup);
    expect(await page.locator('dialog img, dialog script').count()).toBe(0);

    // The control: markup that did get in would be stopped, and these tests would see it.
    await expect(page.evaluate(() => void (document.body.innerHTML = '<b>'))).rejects.toThrow('TrustedHTML');
    await eventually(() => expect(page.faults).toEqual(['CSP: require-trusted-types-for']));
    page.faults.pop();
  });

  test('pages and searches 10,000 routes, reads them once, and rests while hidden', async () => {
    const routes = Array.from({ length: 10_000 }, (_, n) => route(`service-${n}`, fleet.blue));
    await gateway.admin('PUT', '/routes', routes);
    const page = await openConsole(consoleUrl(gateway));
    await visit(page, 'Routes');
    await shows(page.locator('main'), '10,000 routes, page 1 of 200');
    await button(page, 'Next').click();
    expect(await rowsOf(page, 'Routes')).toEqual(
      routes.slice(50, 100).map(({ id }) => expect.stringContaining(`${id} `)),
    );
    await page.getByLabel('Search routes').fill('PATH=/service-9876/');
    expect(await rowsOf(page, 'Routes')).toEqual([expect.stringContaining('service-9876 ')]);
    await visit(page, 'History');
    await shows(page.locator('main'), '10,000 added');
    expect(await page.locator('figure').count()).toBe(20);

    await page.waitForResponse(/status$/);
    expect(page.urls.filter((url) => url.endsWith('/routes'))).toHaveLength(1);

    // A headless tab is never hidden, so the page is told that it is, and its clock is run on.
    const setHidden = (value: boolean) =>
      page.evaluate(async (value) => {
        Object.defineProperty(document, 'hidden', { value, configurable: true });
        document.dispatchEvent(new Event('visibilitychange'));
      }, value);
    await page.clock.install();
    await Promise.all([page.waitForResponse(/status$/), page.waitForResponse(/instances$/)]);
    await setHidden(true);
    await page.clock.runFor(2000);
    await page.evaluate(() => fetch('health/live').then(() => {}));
    const count = page.urls.length;
    await page.clock.runFor(60_000);
    await page.evaluate(() => fetch('health/live').then(() => {}));
    expect(page.urls.slice(count)).toEqual([`${consoleUrl(gateway)}health/live`]);
    await Promise.all([page.waitForResponse(/status$/), setHidden(false)]);
  });

  test('works behind a path prefix, in a narrow dark window', async () => {
    await gateway.admin('PUT', '/routes', [route('long'.repeat(40), fleet.blue)]);
    const front = await startGateway('front', fleet.redis.url, { NAMESPACE: 'front' });
    const behind = route('ops', { url: consoleUrl(gateway) }, { filters: ['StripPrefix=1'] });
    expect((await front.admin('PUT', '/routes', [behind])).status).toBe(200);

    const options = { colorScheme: 'dark', viewport: { width: 360, height: 700 } } as const;
    const page = await openConsole(`http://127.0.0.1:${front.port}/ops/`, undefined, options);
    for (const view of ['Routes', 'History', 'Fleet']) {
      await visit(page, view);
      await shows(page.locator('main'), new RegExp(`^${view}[^]*longlong`));
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
    }
    expect(await page.evaluate(() => getComputedStyle(document.body).backgroundColor)).toBe('rgb(15, 17, 22)');
  });

  test('is read-only under PROFILE=jeecg and says why, as it does when Redis or the gateway goes', async () => {
    const { redis, gateways, blue } = await startFleet(1, { PROFILE: 'jeecg' });
    const page = await openConsole(consoleUrl(gateways[0]));
    const main = page.locator('main');
    await shows(main, /Instances applied\s+0 of 1[^]*Routes\s+–/);
    await visit(page, 'Routes');
    await shows(main, /read-only here\s+JeecgBoot owns the route table[^]*Waiting for the route table/);

    for (const path of ['/sys/**', '/system/**']) {
      const predicates = JSON.stringify([{ name: 'Path', args: [path] }]);
      const rows = [{ routerId: 'system', uri: blue.url, status: 1, predicates }];
      await redis.client.set('sys:cache:cloud:gateway_routes', JSON.stringify(JSON.stringify(rows)));
      await gateways[0].admin('POST', '/refresh');
    }
    await shows(main, '/system/**');
    expect(await main.locator('button').allInnerTexts()).toEqual(['Export', 'system']);
    await button(page, 'system').click();
    await shows(dialog(page), 'id: system');
    expect(await dialog(page).getByRole('textbox').count()).toBe(0);
    await page.keyboard.press('Escape');
    await visit(page, 'History');
    await shows(main, /read-only here[^]*\/sys\/\*\*/);
    expect(await main.locator('button').count()).toBe(0);
    await visit(page, 'Services');
    await button(page, 'Edit services').waitFor();

    await redis.stop();
    await shows(main, 'This instance cannot use Redis');
    await gateways[0].end();
    await shows(main, 'No contact with the gateway');
  });
});
