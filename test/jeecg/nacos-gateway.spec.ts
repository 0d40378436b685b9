import { eventually } from '../support/eventually.js';
import { route, startFleet, startGateway } from '../support/gateway.js';
import { host, startNacos } from './nacos-stand-in.js';

it('balances lb:// over Nacos, under the service document, and through an outage and a restart', async () => {
  const nacos = await startNacos('3.2', { username: 'gateway', password: 'nacos-secret' });
  const env = {
    NACOS_URL: nacos.url,
    NACOS_USERNAME: 'gateway',
    NACOS_PASSWORD: 'nacos-secret',
    NACOS_POLL_MS: 100,
    LOG_LEVEL: 'debug',
  };
  const { redis, blue, green, gateways } = await startFleet(1, env);
  const [gateway] = gateways;
  nacos.register('Shop', [host(blue, { weight: 3 }), host(green)]);
  nacos.register('unused', [host(green)]);
  await gateway.admin('PUT', '/routes', [route('shop', { url: 'lb://Shop' }), route('unused', { url: 'lb://unused' })]);
  await eventually(() => expect(gateway.output.match(/Nacos list applied/g)).toHaveLength(2));

  const turns = async () => (await Promise.all([1, 2, 3, 4].map(() => gateway.served('/shop')))).sort();
  expect(await turns()).toEqual(['blue', 'blue', 'blue', 'green']);
  await gateway.admin('PUT', '/services', { shop: [green.url] });
  expect(await turns()).toEqual(['green', 'green', 'green', 'green']);

  nacos.fault = 'reset';
  await eventually(() => expect(gateway.output).toContain('Nacos look-up failed'));
  await gateway.admin('PUT', '/services', {});
  expect(await turns()).toEqual(['blue', 'blue', 'blue', 'green']);
  expect(await gateway.served('/unused')).toBe('green');

  nacos.fault = 'hang';
  expect(await gateway.end('SIGTERM')).toEqual({ code: 0, signal: null });
  for (const secret of ['nacos-secret', ...nacos.tokens]) expect(gateway.output).not.toContain(secret);

  const restarted = await startGateway('g2', redis.url, {
    ...env,
    NACOS_TIMEOUT_MS: 200,
    DATA_DIR: gateway.env.DATA_DIR,
  });
  await restarted.ready();
  expect(await restarted.served('/unused')).toBe('green');
}, 120_000);
