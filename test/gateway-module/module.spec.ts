import { Controller, Get, Inject, Injectable, Module, Scope } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { ExpressAdapter } from '@nestjs/platform-express';
import { ConfigStore, RedisBroadcastModule } from 'nestjs-redis-broadcast';
import {
  defineFilter,
  definePredicate,
  Gateway,
  GatewayFilter,
  GatewayKeyResolver,
  GatewayModule,
  Reply,
} from 'nestjs-redis-broadcast/gateway';
import { z } from 'zod';
import { eventually } from '../support/eventually.js';
import { launchGateway, route, TOKEN } from '../support/gateway.js';
import { request, startUpstream } from '../support/http.js';
import { startRedis } from '../support/redis.js';
import { defer, tempDir } from '../support/scope.js';

const USERS = { provide: 'users', useFactory: async () => new Map([['key-1', 'ada']]) };

@GatewayFilter('ApiKey', { args: { header: z.string().default('X-Api-Key') } })
class ApiKey {
  constructor(@Inject('users') private readonly users: Map<string, string>) {}

  async request({ headers }, { header }) {
    const user = this.users.get(headers.get(header));
    if (!user) return new Reply(401, 'Unknown key.');
    headers.set('X-User', user);
  }
}

@GatewayKeyResolver('tenant')
class Tenant {
  async resolve({ headers }) {
    return headers.get('x-tenant');
  }
}

@Controller()
class Own {
  @Get('routes')
  routes() {
    return "the app's own";
  }
}

@Module({})
class App {}

async function create(redis: string, options = {}, providers = []) {
  const imports = [
    RedisBroadcastModule.forRoot({ redis, app: 'edge', timing: { absenceMs: 1 } }),
    GatewayModule.forRootAsync({
      useFactory: async () => ({ host: '127.0.0.1', port: 0, dataDir: tempDir(), ...options }),
    }),
  ];
  const root = { module: App, imports, providers, controllers: [Own] };
  const app = await NestFactory.create(root, new ExpressAdapter(), { logger: false, abortOnError: false });
  defer(() => app.close());
  return app;
}

async function start(redis: string, options = {}, providers = []) {
  const app = await create(redis, { admin: { port: 0, token: TOKEN }, ...options }, providers);
  await app.listen(0, '127.0.0.1');
  const gateway = app.get(Gateway);
  await eventually(() => expect(gateway.ready).toBe(true));
  const { proxy, admin } = gateway.ports;
  return {
    app,
    gateway,
    get: (path, headers = {}) => request(proxy, { path, headers }),
    admin: (method, path, body?) =>
      request(admin, { method, path, body: JSON.stringify(body), headers: { authorization: `Bearer ${TOKEN}` } }),
  };
}

it("serves a stored route behind an injected filter, and leaves the app's own server alone", async () => {
  const [redis, shop] = [await startRedis(), await startUpstream('shop')];
  await redis.client.set('gateway:routes', JSON.stringify([route('shop', shop, { filters: ['ApiKey'] })]));
  const { app, gateway, get, admin } = await start(redis.url, {}, [USERS, ApiKey]);

  expect((await get('/shop/x')).status).toBe(401);
  const { headers } = (await get('/shop/x', { 'x-api-key': 'key-1', 'x-user': 'root', x_user: 'root' })).json;
  expect([headers['x-user'], headers.x_user]).toEqual(['ada', undefined]);
  expect((await admin('PUT', '/routes/shop', route('shop', shop, { filters: ['ApiKey=X-Key'] }))).status).toBe(200);
  expect((await get('/shop/x', { 'x-key': 'key-1' })).status).toBe(200);
  expect((await request(app.getHttpServer().address().port, { path: '/routes' })).text).toBe("the app's own");
  expect((await request(gateway.ports.admin, { path: '/routes' })).status).toBe(401);

  await app.close();
  for (const port of Object.values(gateway.ports)) await expect(request(port, {})).rejects.toThrow('ECONNREFUSED');
});

const tokens = {
  ann: { token: 'ann-token-0123456789', role: 'write' },
  bob: { token: 'bob-token-0123456789', role: 'write' },
};

it('changes routes under approval one request at a time, from its own command line', async () => {
  const [redis, shop] = [await startRedis(), await startUpstream('shop')];
  await redis.client.set('gateway:routes', JSON.stringify([route('old', shop)]));
  const options = { port: 0, token: TOKEN, tokens, approval: ['gateway:routes'] };
  const { gateway, get, admin } = await start(redis.url, { admin: options });
  const cli = async (name: string, ...args: string[]) => {
    const env = { ADMIN_URL: `http://127.0.0.1:${gateway.ports.admin}`, ADMIN_TOKEN: tokens[name].token };
    const child = launchGateway(args, env);
    return { code: (await child.ended).code, output: child.output };
  };
  expect((await admin('PUT', '/routes/new', route('new', shop))).json.detail).toContain('a caller with a name');
  expect((await admin('PUT', '/services', { shop: [shop.url] })).status).toBe(200);

  const headers = { authorization: `Bearer ${tokens.ann.token}` };
  await request(gateway.ports.admin, {
    method: 'PUT',
    path: '/routes/new',
    body: JSON.stringify(route('new', shop)),
    headers,
  });
  const removal = await cli('ann', 'routes', 'delete', 'old', '-m', 'retired');
  const [first, second] = (await admin('GET', '/requests')).json.requests;
  expect(removal).toEqual({ code: 2, output: expect.stringContaining(second.id) });
  expect([(await get('/old')).status, (await get('/new')).status]).toEqual([200, 404]);
  for (const { id } of [second, first]) expect(await cli('bob', 'approve', id)).toMatchObject({ code: 0 });
  expect([(await get('/old')).status, (await get('/new')).status]).toEqual([404, 200]);
  expect((await cli('bob', 'log')).output).toMatch(/changed gateway:routes .*approved by .*bob.*\n +Reason: retired/);
});

it.each([
  ['"approval" needs "tokens"', { token: TOKEN, approval: ['*'] }],
  ['"routes", which is not among its documents (gateway:routes', { tokens, approval: ['routes'] }],
  ['two of the tokens are the same', { token: tokens.ann.token, tokens }],
])('does not start: %s', async (cause, admin) => {
  const app = await create((await startRedis()).url, { admin: { port: 0, ...admin } });
  await expect(app.init()).rejects.toThrow(cause);
});

it('takes a predicate and a key resolver, and routes from the app with no admin API', async () => {
  const [redis, shop] = [await startRedis(), await startUpstream('shop')];
  const Plan = definePredicate({
    args: { plan: z.enum(['free', 'paid']) },
    create: ({ plan }) => ({ test: ({ headers }) => headers.get('x-plan') === plan }),
  });
  const { app, gateway, get } = await start(redis.url, { admin: undefined, predicates: { Plan } }, [Tenant]);
  const routes = await app.get(ConfigStore).operate('gateway:routes');
  const limited = { id: 'a', uri: shop.url, filters: ['RequestRateLimiter=1,1000,1000,#{@tenant}'] };
  await expect(routes.set([{ ...limited, predicates: ['Plan=gold'] }])).rejects.toThrow(/Plan: plan: .*free/);
  await expect(routes.set([{ ...limited, predicates: [{ name: 'Plan' }] }])).rejects.toThrow('plan: is required');
  await routes.set([{ ...limited, predicates: ['Plan=paid'] }]);

  const statuses = [];
  for (const tenant of ['acme', 'acme', 'other', ''])
    statuses.push((await get('/', { 'x-plan': 'paid', 'x-tenant': tenant })).status);
  expect([statuses, (await get('/')).status, gateway.ports.admin]).toEqual([[200, 429, 200, 403], 404, undefined]);
  expect((await redis.client.keys('gateway:limits:*')).map((key) => key.includes('acme'))).toEqual([false, false]);
});

it('refuses a filter that one instance lacks, and that instance never serves the route without it', async () => {
  const [redis, shop] = [await startRedis(), await startUpstream('shop')];
  const [has, lacks] = [await start(redis.url, {}, [USERS, ApiKey]), await start(redis.url)];
  await has.admin('PUT', '/routes/shop', route('shop', shop));
  const guarded = route('shop', shop, { filters: ['ApiKey'] });
  const changes = [
    ['/routes/shop', guarded],
    ['/routes/shop?dryRun=true', guarded],
    ['/routes/shop?stages=1&bakeMs=0', guarded],
    ['/routes', [guarded]],
    ['/routes', { routes: [route('shop', shop)], defaultFilters: ['ApiKey'] }],
  ];
  for (const [path, body] of changes) {
    const { json } = await has.admin('PUT', path, body);
    expect(json).toMatchObject({ status: 422, detail: expect.stringMatching(/Refused by .*unknown filter "ApiKey"/) });
  }
  expect(JSON.parse(await redis.client.get('gateway:routes'))).toEqual([route('shop', shop)]);

  await has.admin('PUT', '/routes/shop?force=true', guarded);
  const late = await start(redis.url);
  const statuses = () => Promise.all([has, lacks, late].map(async ({ get }) => (await get('/shop/x')).status));
  await eventually(async () => expect(await statuses()).toEqual([401, 503, 503]));

  await has.admin('PUT', '/routes', [route('shop', shop)]);
  await eventually(async () => expect(await statuses()).toEqual([200, 200, 200]));
  await has.admin('PUT', '/routes?force=true', { routes: [route('shop', shop)], defaultFilters: ['ApiKey'] });
  await eventually(async () => expect(await statuses()).toEqual([401, 503, 503]));
});

it('lets no request past a hook that breaks its contract', async () => {
  const [redis, shop] = [await startRedis(), await startUpstream('shop')];
  const fail = async () => Promise.reject(new Error('broken'));
  const hooks = {
    False: { request: () => false },
    Late: { request: async () => false },
    Rejects: { request: fail },
    Async: { response: fail },
  };
  const filters = Object.fromEntries(
    Object.entries(hooks).map(([name, made]) => [name, defineFilter({ create: () => made as never })]),
  );
  const { get, admin } = await start(redis.url, {
    filters,
    predicates: { Slow: { create: () => ({ test: async () => false }) } },
  });
  await admin('PUT', '/routes', [
    ...Object.keys(hooks).map((name) => route(name, shop, { filters: [name] })),
    route('Slow', shop, { predicates: ['Path=/Slow/**', { name: 'Slow' }] }),
  ]);
  for (const name of [...Object.keys(hooks), 'Slow'])
    expect([name, (await get(`/${name}/x`)).status]).toEqual([name, 500]);
});

@GatewayFilter('Scoped')
@Injectable({ scope: Scope.REQUEST })
class Scoped {
  request() {}
}

@GatewayFilter('Arrow')
class Arrow {
  request = () => new Reply(401);
  response() {}
}

it.each([
  [Scoped, 'Scoped is request-scoped'],
  [Arrow, 'Arrow.request must be a method'],
])('does not start with a provider whose hooks could not run', async (provider, cause) => {
  const app = await create((await startRedis()).url, {}, [provider]);
  await expect(app.init()).rejects.toThrow(cause);
});
