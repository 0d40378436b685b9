import { text } from 'node:stream/consumers';
import type { Page } from 'playwright-core';
import { eventually } from '../support/eventually.js';
import { type Gateway, route, startFleet, TOKEN } from '../support/gateway.js';
import { startUpstream } from '../support/http.js';
import { button, consoleUrl, describeInBrowser, dialog, main, openConsole, outOfReach } from './browser.js';
import { rowsOf, save, shows, stopsShowing, visit } from './browser.js';

const READ_TOKEN = 'read-token-0123456789';
const EDGE = ['AddResponseHeader=X-Edge,1'];

describeInBrowser("the gateway's views", () => {
  let fleet: Awaited<ReturnType<typeof startFleet>>;
  let gateway: Gateway;
  let page: Page;
  let shop: object;

  beforeAll(async () => {
    fleet = await startFleet(2, { PRESENCE_MS: 3000, ADMIN_READ_TOKEN: READ_TOKEN });
    [gateway] = fleet.gateways;
    shop = route('shop', fleet.blue);
  });

  async function put(path: string, body: unknown) {
    expect((await gateway.admin('PUT', path, body)).json).toMatchObject({ converged: true });
  }

  async function open(view: string, table: object = {}, services: object = {}) {
    await put('/routes', { routes: [shop], defaultFilters: [], ...table });
    await put('/services', services);
    page = await openConsole(consoleUrl(gateway));
    await visit(page, view);
  }

  const editor = () => page.getByLabel(/\(YAML\)/).last();
  const replaceInEditor = async (from: string, to: string) =>
    editor().fill((await editor().inputValue()).replace(from, to));
  const stored = async () => JSON.parse(await fleet.redis.client.get('gateway:routes'));
  const verdict = () => page.locator('main > .notice').last();

  async function tryRequest(url: string) {
    await page.getByLabel('Path or URL').fill(url);
    await button(page, 'Test request').click();
  }

  async function applyFile(name: string, content: string | Buffer) {
    const [chooser] = await Promise.all([page.waitForEvent('filechooser'), button(page, 'Apply file').click()]);
    await chooser.setFiles({ name, mimeType: 'text/plain', buffer: Buffer.from(content) });
  }

  describe('a route that a colleague has', () => {
    async function review() {
      await open('Routes');
      await button(page, 'Edit shop').click();
      await replaceInEditor(fleet.blue.url, fleet.green.url);
      await button(page, 'Review change').click();
      await shows(dialog(page), 'Your change');
    }

    test.each([
      ['renamed', {}],
      ['renamed and moved to another path', { predicates: ['Path=/store/**'] }],
    ])('%s is edited under its new id', async (_, more) => {
      await review();
      await put('/routes/store?replaces=shop', { ...shop, id: 'store', ...more });
      await button(page, 'Save').click();
      await shows(page.getByLabel('Their change', { exact: true }), 'id: store');
      await save(page);
      expect(await stored()).toEqual([{ ...shop, id: 'store', uri: fleet.green.url, ...more }]);
    });

    test('replaced with another comes back only with consent, and leaves the other alone', async () => {
      await review();
      const other = { id: 'all', uri: 'no://op', predicates: ['Path=/**'] };
      await put('/routes', [other]);
      await button(page, 'Save').click();
      await shows(dialog(page), /replace their change[^]*"all" is tried first/);
      await page.getByLabel('Replace their change').check();
      await save(page, 'Save anyway');
      expect(await stored()).toEqual([other, route('shop', fleet.green)]);
    });
  });

  describe('a conflict does not claim that every route goes', () => {
    async function meetColleague(verb: string, ...added: string[]) {
      await shows(dialog(page), 'Your change');
      for (const id of added) await put(`/routes/${id}`, route(id, fleet.blue));
      await button(dialog(page), verb).click();
      await shows(dialog(page), 'Someone else saved first');
    }

    test('while a file is applied', async () => {
      await open('Routes');
      await applyFile('routes.json', JSON.stringify([route('shop', fleet.green)]));
      await meetColleague('Apply', 'blog');
      await shows(dialog(page), '1 removed, 1 changed');
      expect(await dialog(page).innerText()).not.toContain('every route');
    });

    test('in a rollback', async () => {
      await open('History');
      await put('/routes/shop', route('shop', fleet.green));
      await shows(main(page).locator('.split > section'), fleet.green.url);
      await button(page, 'Undo this change').click();
      await meetColleague('Roll back', 'blog', 'news');
      await shows(dialog(page), '2 removed, 1 changed');
      expect(await dialog(page).innerText()).not.toContain('every route');
    });

    test('but says so if it does, and what discovery leaves', async () => {
      await open('Routes', { discovery: true });
      await applyFile('routes.yml', 'routes: []');
      await shows(dialog(page), 'This removes every route. Only those from discovery stay.');
    });
  });

  test('the tester is not green before a guard that it cannot ask, and follows the services', async () => {
    const auth = await startUpstream('auth', (_, response) => response.writeHead(401).end());
    const guarded = route('admin', fleet.blue, { filters: [`ForwardAuth=${auth.url}`] });
    await open('Tester', { routes: [guarded, route('shop', { url: 'lb://shop' })] }, { shop: [fleet.blue.url] });
    await tryRequest('/admin/1');
    await shows(verdict(), /a guard may refuse this request[^]*ForwardAuth/);
    expect([await verdict().getAttribute('class'), await gateway.served('/admin/1')]).toEqual(['notice warn', 401]);

    await tryRequest('/shop/1');
    await shows(page.locator('.notice.good'), 'lb://shop/shop/1');
    await put('/services', { shop: [] });
    await shows(page.locator('.notice.bad'), /The gateway answers\s+503/);
    expect(await gateway.served('/shop/1')).toBe(503);
  });

  test('with discovery on, its routes are listed, and follow the services', async () => {
    await open('Routes', { routes: [], discovery: true }, { orders: [fleet.blue.url] });
    await shows(main(page), 'discovery:orders');
    await put('/services', { orders: [fleet.blue.url], users: [fleet.green.url] });
    await shows(main(page), '2 routes');
    expect((await rowsOf(page, 'Routes'))[1]).toBe(
      'discovery:users from discovery Path=/users/** StripPrefix=1 lb://users',
    );
    expect(await gateway.served('/users/1')).toBe('green');

    await put('/routes/admin', route('admin', { url: 'lb://users' }, { filters: [`ForwardAuth=${fleet.blue.url}`] }));
    await visit(page, 'Services');
    await eventually(async () =>
      expect(await rowsOf(page, 'Services')).toEqual([
        `orders ${fleet.blue.url} Discovery`,
        `users ${fleet.green.url} 1 route`,
      ]),
    );
    await visit(page, 'Settings');
    await shows(page.getByRole('region', { name: 'Discovery' }), /adds 1 route now. It leaves users closed/);
  });

  test('warns before a shadowed route, and before a service in use is removed', async () => {
    await open(
      'Routes',
      { routes: [route('shop', { url: 'lb://Shop' })] },
      { shop: [fleet.blue.url], idle: [fleet.blue.url] },
    );
    await button(page, 'Add route').click();
    await page.getByLabel('Route id').fill('cart');
    await replaceInEditor('/example/', '/shop/cart/');
    await shows(dialog(page), 'route "cart", predicates: "shop" is tried first');
    await replaceInEditor('uri:', 'order: -1\nuri:');
    await shows(page.locator('.verdict .good'), 'Valid');
    page.once('dialog', (question) => void question.accept());
    await button(page, 'Cancel').click();

    await visit(page, 'Services');
    await button(page, 'Edit services').click();
    await editor().fill('{}');
    await button(page, 'Review change').click();
    await shows(
      dialog(page),
      /The service "shop" is left with no address. Requests will fail on 1 route: shop.[^]*Your/,
    );
    expect(await dialog(page).innerText()).not.toContain('"idle"');
  });

  test('shows and edits the settings, keeps a route that is added meanwhile, and warns of a dropped filter', async () => {
    await open('Settings', { defaultFilters: EDGE });
    await shows(main(page), /X-Edge,1[^]*No rule[^]*Off/);
    await button(page, 'Edit settings').click();
    await replaceInEditor('# timeouts', 'timeout');
    await shows(dialog(page), /timeout \(line \d\): unknown setting/);
    await editor().fill((await editor().inputValue()).replace('timeout:', 'timeouts:').replaceAll('# ', ''));
    await button(page, 'Review change').click();
    await shows(dialog(page), 'Your change');
    const blog = route('blog', fleet.blue);
    await put('/routes/blog', blog);
    await save(page);
    expect(await stored()).toEqual({
      routes: [shop, blog],
      defaultFilters: EDGE,
      cors: { '/api/**': { allowedOrigins: ['https://app.example.com'] } },
      timeouts: { connect: '2s', response: '30s' },
      discovery: { exclude: ['billing'] },
    });
    await shows(page.getByRole('region', { name: 'Timeouts' }), 'response: 30s');

    await button(page, 'Edit settings').click();
    await editor().fill('');
    await button(page, 'Review change').click();
    await shows(dialog(page), /drops AddResponseHeader from every route[^]*Your change/);
    await save(page);
    expect(await stored()).toEqual([shop, blog]);
  });

  test("applies a .properties file with a profile and a placeholder's value, which no URL carries", async () => {
    await open('Routes', { defaultFilters: EDGE });
    const lines = (profile: string, uri: string) =>
      [
        `spring.config.activate.on-profile=${profile}`,
        'spring.cloud.gateway.routes[0].id=订单',
        `spring.cloud.gateway.routes[0].uri=${uri}`,
        'spring.cloud.gateway.routes[0].predicates[0]=Path=/orders/**',
        'spring.cloud.gateway.httpclient.connect-timeout=1000',
      ].join('\r\n');
    const file = `\uFEFF${lines('dev', 'no://op')}\r\n#---\r\n${lines('prod', '${orders.url}')}`;
    await applyFile('application.properties', Buffer.from(file, 'utf16le'));
    await shows(dialog(page), /depend on the Spring profile.*dev, prod/);
    await page.getByLabel('Spring profiles').fill('prod');
    await shows(dialog(page), '${orders.url} has no value');
    await page.getByLabel('Values of placeholders').fill('ORDERS_URL');
    await shows(dialog(page), 'Write line 1 of the values as NAME=value');
    await page.getByLabel('Values of placeholders').fill(`ORDERS_URL=${fleet.green.url}\nUNUSED=${TOKEN}`);
    await button(page, 'Review change').click();
    await shows(dialog(page), /drops AddResponseHeader[^]*1 removed, 1 added/);
    await save(page, 'Apply');
    expect([(await stored()).routes[0].id, await gateway.served('/orders/1')]).toEqual(['订单', 'green']);
  });

  test('exports a file that changes nothing when it is applied', async () => {
    const filters = ['RewritePath=/odd/(?<rest>.*), /${rest}'];
    const odd = route('odd', fleet.blue, { filters, metadata: { version: '1.10', note: 'no', name: '中文 ${x}' } });
    await open('Routes', { routes: [shop, odd], defaultFilters: EDGE, discovery: true }, { users: [fleet.blue.url] });
    const [download] = await Promise.all([page.waitForEvent('download'), button(page, 'Export').click()]);
    expect(download.suggestedFilename()).toMatch(/^routes-\d+\.yaml$/);
    await applyFile(download.suggestedFilename(), await text(await download.createReadStream()));
    await button(page, 'Review change').click();
    await shows(dialog(page), 'No route differs');
  });

  test('a bad table leads from the first screen to its bad routes, and the notice goes with them', async () => {
    await open('Fleet');
    await fleet.redis.client.set('gateway:routes', JSON.stringify([shop, route('bad', { url: 'nowhere' })]));
    await page.getByRole('link', { name: 'the invalid routes' }).click();
    await shows(main(page), '1 of 2 routes');
    await button(page, 'Delete bad').click();
    await save(page, 'Delete');
    await stopsShowing(main(page), 'has problems');
  });

  test('the errors of an outage go when it ends', async () => {
    await open('Tester');
    await page.context().setOffline(true);
    await tryRequest('/shop/1');
    await shows(main(page), 'Cannot test this request');
    await page.context().setOffline(false);
    await shows(page.locator('.notice.good'), 'A route matches');

    await visit(page, 'Fleet');
    await page.context().setOffline(true);
    await button(page, 'Refresh fleet').click();
    await shows(main(page), /No contact[^]*The fleet was not refreshed/);
    await page.context().setOffline(false);
    await stopsShowing(main(page), /No contact|not refreshed|Cannot/);
  });

  describe('the next user of the tab', () => {
    async function signIn(token: string) {
      await page.getByLabel('Admin token').fill(token);
      await page.keyboard.press('Enter');
      await page.getByLabel('Admin token').waitFor({ state: 'detached' });
    }

    const typed = () =>
      page.evaluate(() => {
        const fields = [...document.querySelectorAll<HTMLInputElement>('input, textarea')];
        return JSON.stringify([location.href, { ...sessionStorage }, fields.map(({ value }) => value)]);
      });

    async function draftUntilRefused() {
      await open('Routes');
      await button(page, 'Edit shop').click();
      await editor().fill('# private');
      await page.evaluate(() => sessionStorage.setItem('token:/', 'revoked'));
      await shows(dialog(page), 'does not accept this token');
    }

    test('finds nothing that was typed before the sign-out', async () => {
      await open('Tester');
      await page.getByText('Headers and client address').click();
      await page.getByLabel('Headers, one a line').fill('Authorization: Bearer private');
      await tryRequest('/shop/private');
      await shows(main(page), 'A route matches');
      await visit(page, 'Routes');
      await page.getByLabel('Search routes').fill('private');
      await button(page, 'Sign out').click();
      await signIn(TOKEN);
      expect(await typed()).not.toContain('private');
      await visit(page, 'Tester');
      await shows(main(page), 'Try a request');
      expect(await typed()).not.toContain('private');
    });

    test('finds a draft only as the caller whose token stopped working', async () => {
      await draftUntilRefused();
      await signIn(TOKEN);
      expect(await editor().inputValue()).toBe('# private');

      await draftUntilRefused();
      await signIn(READ_TOKEN);
      await shows(page.locator('.sidebar'), 'Read-only access');
      expect(await typed()).not.toContain('private');

      await draftUntilRefused();
      await button(dialog(page), 'Sign out').click();
      await signIn(TOKEN);
      expect(await typed()).not.toContain('private');
    });
  });

  test('every control of every view is within reach at 320 px', async () => {
    const long = 'long'.repeat(20);
    const routes = [route(long, { url: `lb://${long}` }, { filters: EDGE, enabled: false }), shop];
    await open('Fleet', { routes, defaultFilters: EDGE, discovery: true }, { orders: [fleet.blue.url] });
    await page.setViewportSize({ width: 320, height: 568 });
    for (const view of await page.getByRole('navigation', { name: 'Views' }).getByRole('link').allInnerTexts()) {
      await visit(page, view);
      await shows(page.getByRole('heading', { level: 1 }), view);
      await stopsShowing(main(page), 'Loading');
      expect([view, await outOfReach(page)]).toEqual([view, []]);
    }
    await visit(page, 'Routes');
    await button(page, `Delete ${long}`).click();
    await shows(dialog(page), 'Your change');
    expect(await outOfReach(page)).toEqual([]);
  });

  // Last, because the fleet is smaller afterwards.
  test('a lost gateway takes the green from the header of the services', async () => {
    await open('Services');
    await shows(page.locator('.page-header .good'), 'Applied on 2 of 2');
    await fleet.gateways[1].end();
    await shows(page.locator('.page-header .warn'), 'Applied on 1 of 1, 1 lost');
    expect((await gateway.admin('GET', '/documents')).json.documents).toMatchObject([{ lost: 1 }, { lost: 1 }]);
  });
});
