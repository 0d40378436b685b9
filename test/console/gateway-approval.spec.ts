import { eventually } from '../support/eventually.js';
import { route } from '../support/gateway.js';
import { request, startUpstream } from '../support/http.js';
import { freePort } from '../support/ports.js';
import { launch } from '../support/process.js';
import { startRedis } from '../support/redis.js';
import { tempDir } from '../support/scope.js';
import { button, consoleUrl, describeInBrowser, dialog, main, openConsole, shows, visit } from './browser.js';

const tokens = {
  ann: { token: 'ann-token-0123456789', role: 'write' },
  bob: { token: 'bob-token-0123456789', role: 'write' },
  team: { token: 'team-token-0123456789', role: 'write', documents: ['gateway:services'] },
} as const;

describeInBrowser("an embedded gateway's console", () => {
  let port: number;
  let adminPort: number;

  beforeAll(async () => {
    const [redis, shop] = [await startRedis(), await startUpstream('shop')];
    await redis.client.set('gateway:routes', JSON.stringify([route('shop', shop), route('old', shop)]));
    [port, adminPort] = [await freePort(), await freePort()];
    const admin = { port: adminPort, tokens, approval: ['gateway:routes'] };
    const setup = { redis: redis.url, host: '127.0.0.1', port, dataDir: tempDir(), admin };
    launch(process.execPath, ['test/console/gateway-process.js', JSON.stringify(setup)]);
    await eventually(
      async () => expect((await request(adminPort, { path: '/health/ready' })).status).toBe(200),
      40_000,
    );
  });

  const openAs = (name: keyof typeof tokens) => openConsole(consoleUrl({ adminPort }), `#token=${tokens[name].token}`);
  const statusOfOld = async () => (await request(port, { path: '/old' })).status;

  test('says that a change of the routes only waits, and leads a second person to it', async () => {
    const ann = await openAs('ann');
    await visit(ann, 'Routes');
    await button(ann, 'Delete old').click();
    await ann.getByLabel('Reason').fill('Retired');
    await button(ann, 'Request approval').click();
    await shows(dialog(ann), /waits for approval[^]*Nothing has changed yet/);
    expect(await statusOfOld()).toBe(200);

    const bob = await openAs('bob');
    await bob.getByRole('link', { name: 'Change gateway:routes' }).click();
    await button(bob, 'Approve…').click();
    await shows(dialog(bob), /Retired[^]*id: old/);
    await button(bob, 'Approve').click();
    await shows(dialog(bob), 'is live');
    await button(bob, 'Done').click();
    expect(await statusOfOld()).toBe(404);

    await visit(bob, 'Activity');
    await bob.getByRole('link', { name: 'gateway:routes changed' }).first().click();
    await shows(main(bob), /^History[^]*Retired[^]*Approved by\s+console via bob/);
  });

  test('tells a caller who may not see the routes so, and not that the gateway is away', async () => {
    await shows(main(await openAs('team')), /^This token does not cover the routes/);
  });

  test('has a rollout of the services on its first screen', async () => {
    const [path, headers] = ['/services?stages=1&manual=true', { authorization: `Bearer ${tokens.bob.token}` }];
    await request(adminPort, { method: 'PUT', path, headers, body: '{ "shop": ["http://127.0.0.1:1"] }' });
    const page = await openAs('ann');
    await shows(main(page), /A rollout of the services by bob .* is under way/);
    await page.getByRole('link', { name: 'Follow it' }).click();
    await shows(main(page), 'Rollout of the services');
  });
});
