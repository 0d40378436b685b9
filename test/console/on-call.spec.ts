import type { Page } from 'playwright-core';
import { eventually } from '../support/eventually.js';
import { TOKENS } from '../operating/shop.js';
import { startUpstream } from '../support/http.js';
import { type Apps, hold, review, startApps } from './apps.js';
import { button, describeInBrowser, dialog, main, outOfReach, shows, stopsShowing, visit } from './browser.js';

const ANN = 'anns-token-0123456789';
const DUTY = 'duty-token-0123456789';
const MARKUP = '<img src=x> INC-42';

describeInBrowser('the views across documents', () => {
  let apps: Apps;
  let receiverStatus = 204;

  beforeAll(async () => {
    const receiver = await startUpstream('receiver', (_, response) => response.writeHead(receiverStatus).end());
    apps = await startApps({
      tokens: { ...TOKENS, ann: { token: ANN, role: 'write' }, duty: { token: DUTY, role: 'write', mayBypass: true } },
      approval: ['price*'],
      webhooks: [{ url: `${receiver.url}/private-path`, format: 'slack', documents: ['hooked'] }],
    });
  });

  const region = (page: Page, name: string) => page.getByRole('region', { name, exact: true });
  const figures = (page: Page, ...counts: (number | string)[]) =>
    eventually(async () => expect(await page.locator('.figures dd').allInnerTexts()).toEqual(counts.map(String)));

  async function ask(key: string, patch: object, query = '') {
    const path = `/api/config/documents/${key}?reason=${encodeURIComponent(MARKUP)}${query}`;
    const { status, json } = await apps.call('PATCH', path, patch, { authorization: `Bearer ${ANN}` });
    expect(status).toBe(202);
    return json.request.id;
  }

  test('the first screen has what is unhealthy, rolling out, overridden and waiting, and is calm without them', async () => {
    const key = `search-${'long'.repeat(15)}`;
    const [search] = await Promise.all([apps.a, apps.b].map((app) => hold(app, key, { defaults: { size: 1 } })));
    const log = await hold(apps.a, 'log', { defaults: { level: 'info' } });
    await hold(apps.a, 'price', { defaults: { cents: 1 } });
    const pool = await hold(apps.a, 'pool', { initial: { size: 1 } });
    const apply = ({ size }) => (size === 13 ? Promise.reject(new Error('13 is unlucky')) : undefined);
    await hold(apps.billing, 'pool', { initial: { size: 1 }, apply });
    const page = await apps.openAt('');
    await shows(main(page), /4 documents on 3 instances[^]*Nothing needs attention/);

    const rollout = await search.rollout({ size: 2 }, { stages: [1], bakeMs: 1, manual: true, reason: 'Faster' });
    const { overrideId } = await log.override({ level: 'debug' }, { to: 'shop:a', forMs: 900_000, reason: MARKUP });
    const id = await ask('price', { cents: 2 });
    await pool.set({ size: 13 }, { force: true, by: 'deploy' });
    await figures(page, 1, 1, 1, 1);
    await shows(region(page, 'Unhealthy'), /billing:bill\s+Failed\s+pool: .*13 is unlucky/);
    await shows(region(page, 'Rolling out'), /Waiting to be promoted\s+Faster\s+On 1 of 2 instances/);
    await shows(region(page, 'Overridden'), `level for shop:a · 15m left\n\n${MARKUP}`);
    await shows(region(page, 'Waiting for approval'), /Change price[^]*INC-42\s+ann/);
    await shows(region(page, 'Recent changes'), /pool changed[^]*bill: failed[^]*deploy · revision 1 · forced/);

    await page.setViewportSize({ width: 320, height: 568 });
    for (const view of ['Documents', 'Fleet', 'Activity', 'Requests', 'Webhooks', 'Overview']) {
      await visit(page, view);
      await shows(page.getByRole('heading', { level: 1 }), view);
      await stopsShowing(main(page), 'Loading');
      expect([view, await outOfReach(page)]).toEqual([view, []]);
    }

    await Promise.all([rollout.abort('No'), log.removeOverride(overrideId), pool.set({ size: 2 })]);
    await apps.call('POST', `/api/config/requests/${id}/reject`);
    await shows(main(page), 'Nothing needs attention');
    await figures(page, 0, 0, 0, 0);

    await page.context().setOffline(true);
    await figures(page, '–', '–', '–', '–');
    expect(await main(page).innerText()).toMatch(/^No contact with the server(?![^]*Nothing needs attention)/);
    await page.context().setOffline(false);
    await stopsShowing(main(page), /No contact|Cannot/);
  });

  test('the activity has reasons and refusals, masks secrets, is searched by key, and goes back page by page', async () => {
    const counter = await hold(apps.a, 'feed:counter', { initial: { n: 0 } });
    for (let n = 1; n <= 55; n++) await counter.set({ n });
    const check = ({ host }) => (host === 'nowhere' ? Promise.reject(new Error('no such host')) : undefined);
    const db = await hold(apps.b, 'feed:db', { initial: { host: 'a', password: 'hunter2' }, check });
    await db.set({ host: 'a', password: 'hunter2' });
    const page = await apps.openAt('activity');
    const events = page.getByRole('list', { name: 'Events' }).locator('> li');
    await events.first().waitFor();

    await db.set({ host: 'b', password: 'marlin1' }, { by: 'deploy', reason: MARKUP });
    await shows(events.first(), /feed:db changed[^]*<img src=x> INC-42\s+host: "a" → "b"\s+password: /);
    await expect(db.set({ host: 'nowhere', password: 'marlin1' })).rejects.toThrow();
    await shows(events.first(), /change refused[^]*no such host/);
    expect(await page.content()).not.toMatch(/hunter2|marlin1/);

    await page.getByLabel('Search by document').fill('counter');
    await shows(events.first(), 'n: 54 → 55');
    await button(page, 'Older').click();
    await shows(events.first(), 'n: 4 → 5');
    expect(await events.count()).toBe(5);
    await events.first().getByRole('link').click();
    await region(page, 'Revision 5').waitFor();
  });

  test('one who may bypass the approval does so only when the button says it', async () => {
    const price = await hold(apps.a, 'price:duty', { initial: { cents: 1 }, rollout: { stages: [1] } });
    for (const cents of [2, 3]) await price.set({ cents }, { immediate: true });
    const page = await apps.open('price:duty', { tab: 'history', token: DUTY });
    await button(page, 'Undo this change').click();
    await dialog(page).getByLabel('Reason').fill('INC-42');
    await button(dialog(page), 'Request approval').click();
    await shows(dialog(page), 'waits for approval');
    await button(page, 'Done').click();
    expect(price.value).toEqual({ cents: 3 });

    await review(page, 'cents: 4');
    await dialog(page).getByLabel('Roll out in stages').uncheck();
    await dialog(page).getByLabel('Reason').fill('INC-42');
    await button(dialog(page), 'Save without approval').click();
    await shows(dialog(page), 'is live');
    expect(price.value).toEqual({ cents: 4 });
    const [{ id }] = (await apps.call('GET', '/api/config/requests?key=price:duty')).json.requests;
    await apps.call('POST', `/api/config/requests/${id}/reject`);
  });

  test('a request is approved by a second person, who sees how it will be made', async () => {
    const price = await hold(apps.a, 'price:a', { initial: { cents: 1 } });
    await price.set({ cents: 1, tax: 0 });
    const id = await ask('price:a', { cents: 2 }, '&force=true');
    const reader = await apps.openAt(`requests?id=${id}`, TOKENS.oncall.token);
    await shows(main(reader), 'Nothing is changed until it is approved. It lapses in 7 days');
    expect(await main(reader).getByRole('button').count()).toBe(0);

    const page = await apps.openAt('requests');
    await shows(page.getByRole('link', { name: 'Requests' }), /Requests\s+1/);
    await price.set({ cents: 1, tax: 7 });
    await button(page, 'Approve…').click();
    await shows(dialog(page), /INC-42\s+Forced[^]*against revision 2\s+cents: 1\s+cents: 2/);
    await page.getByLabel('Your note').fill('Agreed');
    await button(page, 'Approve').click();
    await shows(dialog(page), 'Revision 3 of price:a is live');
    expect(price.value).toEqual({ cents: 2, tax: 7 });
    await button(page, 'Done').click();
    await shows(main(page), 'No request is waiting');
    await shows(main(reader), /via ci .* has approved it\s+Agreed/);
  });

  test('a request whose field has changed can only be rejected, and its author can only withdraw one', async () => {
    const price = await hold(apps.a, 'price:b', { initial: { cents: 1 } });
    await price.set({ cents: 1 });
    const stale = await ask('price:b', { cents: 2 });
    await price.set({ cents: 3 });
    const page = await apps.openAt(`requests?id=${stale}`);
    await button(page, 'Approve…').click();
    await shows(dialog(page), /This cannot be approved[^]*cents/);
    expect(await button(page, 'Approve').isDisabled()).toBe(true);
    await button(page, 'Cancel').click();
    await button(page, 'Reject…').click();
    await page.getByLabel('Reason').fill('Too late');
    await page.keyboard.press('Enter');
    await shows(main(page), /has rejected it\s+Too late/);

    await ask('price:b', { cents: 4 });
    const author = await apps.openAt('requests', ANN);
    await button(author, 'Withdraw…').click();
    expect(await button(author, 'Approve…').count()).toBe(0);
    await button(author, 'Withdraw').click();
    await shows(main(author), 'No request is waiting');
    expect(price.value).toEqual({ cents: 3 });
  });

  test('a webhook that fails is on the first screen, with its deliveries, until it takes them', async () => {
    receiverStatus = 500;
    await (await hold(apps.a, 'hooked', { initial: { n: 0 } })).set({ n: 1 });
    const page = await apps.openAt('');
    await region(page, 'Unhealthy').getByRole('link', { name: 'The webhook at' }).click();
    await shows(page.getByRole('list', { name: 'Failing deliveries' }), /hooked changed[^]*500[^]*attempts?, the next/);
    expect(await page.content()).not.toContain('private-path');
    receiverStatus = 204;
    await shows(main(page), /Last delivery just now[^]*No failures/);
  });
});
