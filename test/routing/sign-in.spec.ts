// The manual's recipe as it is written, with the real oauth2-proxy and a browser. Only the provider is a stand-in.
import { spawnSync } from 'node:child_process';
import { generateKeyPairSync } from 'node:crypto';
import { readFileSync } from 'node:fs';
import express from 'express';
import { SignJWT } from 'jose';
import { load } from 'js-yaml';
import { describeInBrowser, newPage } from '../console/browser.js';
import { startProxy } from '../proxy/gateway.js';
import { eventually } from '../support/eventually.js';
import { request, startUpstream } from '../support/http.js';
import { freePort } from '../support/ports.js';
import { launch } from '../support/process.js';

async function startProvider() {
  const { publicKey, privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const app = express();
  const { url } = await startUpstream('provider', app);
  const endpoints = { authorization_endpoint: `${url}/login`, token_endpoint: `${url}/token`, jwks_uri: `${url}/keys` };
  app.get('/.well-known/openid-configuration', (_, response) => response.json({ issuer: url, ...endpoints }));
  app.get('/keys', (_, response) => response.json({ keys: [publicKey.export({ format: 'jwk' })] }));
  app.get('/login', ({ query }, response) =>
    response.send(`<a href="${query.redirect_uri}?code=1&state=${encodeURIComponent(`${query.state}`)}">I am Ada</a>`),
  );
  app.post('/token', async (_, response) => {
    const claims = { iss: url, aud: 'shop', sub: 'ada', email: 'ada@example.com', email_verified: true };
    const token = new SignJWT(claims).setProtectedHeader({ alg: 'RS256' }).setExpirationTime('1h');
    const tokens = { id_token: await token.sign(privateKey), access_token: 'a', refresh_token: 'r' };
    response.json({ ...tokens, token_type: 'Bearer', expires_in: 3600 });
  });
  return url;
}

const isInstalled = !spawnSync('oauth2-proxy', ['--version']).error;
if (!isInstalled) process.stderr.write('No oauth2-proxy on PATH. Skipping the test of signing in.\n');

(isInstalled ? describeInBrowser : describe.skip)('signing in', () => {
  it('leads a visitor through the provider to the page, and keeps the session fresh', async () => {
    const [provider, shop, authPort] = [await startProvider(), await startUpstream('shop'), await freePort()];
    const gateway = await startProxy();
    const site = `127.0.0.1:${gateway.port}`;
    const recipe = readFileSync('docs/gateway/authentication.md', 'utf8')
      .replace(/^.*### Sign in from a browser/s, '')
      .replaceAll('4180', `${authPort}`)
      .replace('http://shop\n', `${shop.url}\n`)
      .replaceAll('https://login.example.com', provider)
      .replaceAll('https://shop.example.com', `http://${site}`)
      .replaceAll('shop.example.com', site)
      .replace('--cookie-refresh=5m', '--cookie-refresh=1s');
    const [, command, routes] = /```sh\n(.*?)```\s*```yaml\n(.*?)```/s.exec(recipe);
    gateway.load(load(routes));
    const env = { OAUTH2_PROXY_CLIENT_SECRET: 'secret', OAUTH2_PROXY_COOKIE_SECRET: 'c'.repeat(32) };
    launch('oauth2-proxy', [...command.match(/--\S+/g), '--cookie-secure=false'], {
      env: { ...env, PATH: process.env.PATH },
    });
    await eventually(async () => expect((await request(authPort, { path: '/ping' })).status).toBe(200));

    const page = await newPage();
    await page.goto(`http://${site}/orders/7?tab=items`);
    await page.getByRole('link', { name: 'I am Ada' }).click();
    await page.waitForURL(`http://${site}/orders/7?tab=items`);
    expect(await (await page.reload()).json()).toMatchObject({
      headers: { 'x-auth-request-email': 'ada@example.com' },
    });

    const session = async () => (await page.context().cookies()).find(({ name }) => name === '_oauth2_proxy').value;
    const first = await session();
    await eventually(async () => {
      await page.reload();
      expect(await session()).not.toBe(first);
    });
    const script = { accept: 'application/json', 'x-auth-request-email': 'ada@example.com' };
    expect((await gateway.send('/orders/7', { headers: script })).status).toBe(401);
  });
});
