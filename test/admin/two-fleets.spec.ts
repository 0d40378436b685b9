import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { eventually } from '../support/eventually.js';
import { route, startGateway } from '../support/gateway.js';
import { startUpstream } from '../support/http.js';
import { startRedis } from '../support/redis.js';
import { path, row, stored } from '../jeecg/fixtures.js';

const OTHER = { ROUTES_KEY: 'other:routes', CHANNEL: 'other' };
const SHOP = route('shop', { url: 'lb://shop' });

test('fleets with their own routes have their own services and rate buckets, also after a restart', async () => {
  const [redis, blue] = [await startRedis(), await startUpstream('blue')];
  // Two requests' worth, which take minutes to come back.
  const routes = [SHOP, route('limited', blue, { filters: ['RequestRateLimiter=1,1000,500'] })];
  const first = await startGateway('first', redis.url);
  await first.admin('PUT', '/services', { shop: [blue.url] });
  await first.admin('PUT', '/routes', routes);
  const earlier = await startGateway('second', redis.url, OTHER);
  await earlier.admin('PUT', '/routes', routes);
  await earlier.end('SIGTERM');
  const second = await startGateway('second', redis.url, { ...OTHER, RATE_LIMIT_WAIT_MS: 20_000 });
  await second.ready();

  expect([await first.served('/shop'), await second.served('/shop')]).toEqual(['blue', 503]);
  await second.admin('PUT', '/services', { mine: [blue.url] });
  expect(JSON.parse(await redis.client.get('gateway:services'))).toEqual({ shop: [blue.url] });
  for (const gateway of [first, first, second, second]) expect(await gateway.served('/limited')).toBe('blue');
  expect(await second.served('/limited')).toBe(429);
});

test.each([
  [{}, 'gateway:routes', JSON.stringify([SHOP])],
  [OTHER, 'other:routes', JSON.stringify([SHOP])],
  [
    { PROFILE: 'jeecg' },
    'sys:cache:cloud:gateway_routes',
    stored([row('shop', { uri: 'lb://shop', predicates: [path('/shop')] })]),
  ],
])(
  'a fleet with %j keeps the services that version 0.1 stored, after the step in the changelog',
  async (env, key, table) => {
    const [redis, blue] = [await startRedis(), await startUpstream('blue')];
    const services = JSON.stringify({ shop: [blue.url] });
    await redis.client.mset(key, table, 'gateway:services', services);
    const [step] = /^ *redis-cli .*gateway:services:.*$/m.exec(readFileSync('CHANGELOG.md', 'utf8'));
    if (key !== 'gateway:routes')
      execFileSync('sh', ['-c', step], { env: { ...process.env, REDIS_URL: redis.url, ROUTES_KEY: key } });
    for (const gateway of await Promise.all(['g1', 'g2'].map((id) => startGateway(id, redis.url, env)))) {
      await eventually(async () => expect(await gateway.served('/shop')).toBe('blue'));
    }
    expect(await redis.client.get('gateway:services')).toBe(services);
  },
);
