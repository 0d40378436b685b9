import { explain } from '../../../test/proxy/gateway.js';
import { BUILT_IN, compileTable, compileTableInSlices, describeProblem } from '../index.js';

const route = (id, more = {}) => ({ id, uri: `http://${id}.test`, predicates: [`Path=/${id}/**`], ...more });
const named = (name, args) => ({ name, args });
const broken = { filters: ['Nonsense'] };
const everything = { id: 'all', uri: 'http://all.test', order: 1 };

describe('a bad definition', () => {
  it.each([
    [{ filters: ['StripPrefx=1'] }, 'filters[0]: unknown filter "StripPrefx"; the nearest known is "StripPrefix"'],
    [{ filters: ['stripprefix=1'] }, 'the nearest known is "StripPrefix"'],
    [{ filters: ['AuthFilter'] }, 'unknown filter "AuthFilter"; see docs/gateway/routes.md'],
    [{ filters: ['SetRequestUri=http://a'] }, `Spring's filter "SetRequestUri" is not supported; use`],
    [{ filters: ['SaveSession'] }, 'is not supported; remove it'],
    [{ predicates: ['Version=1.2+'] }, `Spring's predicate "Version" is not supported; use`],
    [{ filters: [named('RedirectTo', { code: 302 })] }, 'use one of status, url, includeRequestParams'],
    [{ predicates: ['Path=/a', 'constructor=1'] }, 'predicates[1]: unknown predicate "constructor"'],
    [{ filters: [named('StripPrefix', { part: 1 })] }, 'unknown argument "part"; the nearest known is "parts"'],
    [{ filters: [named('Retry', { backoff: { first: 1 } })] }, 'unknown argument "backoff.first"'],
    [{ filters: [{ name: 'StripPrefix', parts: 2 }] }, 'arguments go under "args"'],
    [{ predicate: [] }, 'predicate: unknown field "predicate"; the nearest known is "predicates"'],
    [{ predicates: { Path: '/a' } }, 'predicates: must be a list'],
    [{ predicates: ['Path'] }, 'has no arguments'],
    [{ predicates: [null] }, 'predicates[0]: must be text'],
    [{ predicates: ['Path=/a/**/b'] }, 'at its start or its end'],
    [{ predicates: ['Path=/{a'] }, 'malformed capture'],
    [{ predicates: ['Path=/{a:(b)}'] }, 'capturing group'],
    [{ predicates: ['Path=/{a}/{a}'] }, 'same name twice'],
    [{ predicates: ['Header=X,\\d{2,4}'] }, 'needs named arguments'],
    [{ predicates: ['Cookie=a'] }, 'Cookie: regexp: is required'],
    [{ predicates: ['Method=GTE'] }, 'unknown method "GTE"'],
    [{ predicates: ['After=2030-01-20T17:42:00'] }, 'with its offset'],
    [{ predicates: ['After=2030-02-30T00:00Z'] }, 'with its offset'],
    [{ predicates: ['Between=2,1'] }, 'must be earlier'],
    [{ predicates: ['RemoteAddr=10'] }, '"10" is not an IP address'],
    [{ predicates: ['Weight=a,1', 'Weight=b,1'] }, 'only one Weight'],
    [{ filters: ['StripPrefix=-1'] }, 'parts: must be at least 0'],
    [{ filters: ['SetPath=/{id}'] }, 'no Path or Host pattern of this route captures {id}'],
    [{ filters: ['RewritePath=/(a),/$2'] }, 'no group $2'],
    [{ filters: ['AddRequestHeader=X A,1'] }, 'not a header name'],
    [{ filters: ['AddRequestHeader=X,a\r\nb'] }, 'line breaks'],
    [{ filters: ['SetResponseHeader=Content-Length,1'] }, 'cannot be set by a filter'],
    [{ filters: ['RedirectTo=200,/a'] }, 'must be a redirect'],
    [{ filters: ['SetStatus=NOT_FUOND'] }, 'the nearest known is "NOT_FOUND"'],
    [{ filters: ['RequestSize=big'] }, 'not a size'],
    [{ filters: ['RequestRateLimiter=10,5'] }, 'at least replenishRate'],
    [{ filters: ['RequestRateLimiter=1,1,1,#{@mine}'] }, 'unknown key resolver'],
    [{ filters: ['CircuitBreaker=a,http://b'] }, 'forward:/path'],
    [{ uri: undefined }, 'uri: is required'],
    [{ uri: 'localhost:8080' }, 'not a supported URI'],
    [{ uri: 'forward:/a' }, 'not a supported URI'],
    [{ uri: 'htp://ada:se/cr@t@a.test' }, 'uri: "htp://***@a.test" is not a supported URI'],
    [{ order: 'first' }, 'order: "first" is not a whole number'],
    [{ enabled: 'no' }, 'enabled: "no" is not true or false'],
    [{ metadata: { 'response-timeout': 'soon' } }, 'metadata: response-timeout: "soon" is not a duration'],
    [{ metadata: { cors: { allowedOrigin: '*' } } }, 'the nearest known is "allowedOrigins"'],
    [{ metadata: { cors: { allowedOrigins: '*', allowCredentials: true } } }, 'allowCredentials cannot go with'],
  ])('%j is refused by name', (change, expected) => {
    expect(compileTable([route('a', change)]).problems.map(describeProblem)).toEqual([
      expect.stringContaining(expected),
    ]);
  });

  it('has every problem listed, by position if it has no id', () => {
    const { problems } = compileTable([
      null,
      { uri: 'no://op' },
      route('a', { uri: 1, ...broken }),
      route('b'),
      route('b'),
    ]);
    expect(problems.map(({ routeId, field }) => `${routeId} ${field}`)).toEqual([
      '#1 ',
      '#2 id',
      'a uri',
      'a filters[0]',
      'b id',
    ]);
  });

  it('keeps its last good version through any number of reloads', async () => {
    let table = compileTable([route('a')]);
    for (const order of [1, 1, 2]) table = compileTable([route('a', { uri: 'bad', order })], { previous: table });
    expect(table.problems).toHaveLength(1);
    expect((await explain(table, { path: '/a' })).target).toBe('http://a.test/a');
  });

  it('otherwise holds on to what can be read of its Path or Host, and is left out if nothing can', async () => {
    const table = compileTable([
      route('a', { predicates: ['Path=/a/**,/{oops', 'Nonsense=1'] }),
      route('b', { predicates: ['Host=b.test'], ...broken }),
      route('c', { predicates: ['Method=GET'], ...broken }),
      everything,
    ]);
    expect(await explain(table, { path: '/a/1' })).toMatchObject({ routeId: 'a', status: 503 });
    expect((await explain(table, { path: '/', headers: { Host: 'b.test' } })).routeId).toBe('b');
    expect((await explain(table, { path: '/c' })).routeId).toBe('all');
    expect([table.size, table.has('c')]).toEqual([3, false]);
  });

  it('takes no traffic that its other predicates leave to a good route', async () => {
    const table = compileTable([
      route('canary', { predicates: ['Path=/a/**', 'Header=X-Canary', 'Nonsense=1'] }),
      route('idle', { predicates: ['Path=/a/**', 'Weight=a,0'], ...broken }),
      route('a'),
    ]);
    expect((await explain(table, { path: '/a/1' })).routeId).toBe('a');
    expect((await explain(table, { path: '/a/1', headers: { 'x-canary': '1' } })).status).toBe(503);
  });

  it('can still be disabled', async () => {
    const table = compileTable([route('a', { enabled: 'false', ...broken }), everything], {
      previous: compileTable([route('a')]),
    });
    expect((await explain(table, { path: '/a' })).routeId).toBe('all');
    expect(table.problems).toEqual([]);
  });
});

it('accepts what YAML and other programs make of a route', async () => {
  const retry = {
    retries: 2,
    statuses: { 0: 502, 1: 'NOT_FOUND' },
    'methods[0]': 'GET',
    'methods[1]': 'PUT',
    backoff: { 'max-backoff': '1s' },
  };
  const table = compileTable([
    {
      id: 7,
      uri: 'lb:ws://My_Service/ignored',
      order: '-1',
      predicates: null,
      filters: [named('Retry', retry)],
      metadata: { a: {} },
    },
  ]);
  expect(table.problems).toEqual([]);
  expect(await explain(table, { path: '/x' })).toMatchObject({ routeId: '7', target: 'lb://My_Service/x' });
});

it('compiles only what changed, and leaves the previous table as it was', async () => {
  const mapping = (args) => route('c', { filters: [named('MapRequestHeader', args)] });
  const previous = compileTable([route('a'), route('b'), mapping({ _genkey_0: 'A', _genkey_1: 'B' })]);
  const table = compileTable(
    [route('a'), route('b', { uri: 'http://new.test' }), mapping({ _genkey_1: 'B', _genkey_0: 'A' })],
    { previous },
  );
  expect(table.routes.map((one, at) => one === previous.routes[at])).toEqual([true, false, false]);
  expect((await explain(previous, { path: '/b' })).target).toBe('http://b.test/b');
});

describe('in slices', () => {
  const many = Array.from({ length: 5000 }, (_, n) => route(`r${n}`, { order: -n }));

  it('gives the same table, and lets the event loop turn meanwhile', async () => {
    let turned = false;
    setImmediate(() => (turned = true));
    const { routes } = await compileTableInSlices(many);
    expect(turned).toBe(true);
    expect(routes.map(({ id }) => id)).toEqual(compileTable(many).routes.map(({ id }) => id));
  });

  it('stops when it is told to', async () => {
    const stop = new AbortController();
    const compiling = compileTableInSlices(many, { signal: stop.signal });
    stop.abort(new Error('too late'));
    await expect(compiling).rejects.toThrow('too late');
  });
});

describe('explain', () => {
  const filler = Array.from({ length: 50 }, (_, n) => route(`zzz${n}`));

  it('gives the target, the variables and the nearest losers, and touches no state', async () => {
    const taken = [];
    const filters = ['RequestRateLimiter=1,1', 'SetPath=/v2/{id}', 'AddRequestParameter=a,b'];
    const table = compileTable(
      [
        ...filler,
        route('order'),
        route('post', { predicates: ['Path=/orders/*', 'Method=POST'] }),
        route('orders', { predicates: ['Path=/orders/{id}'], filters }),
        everything,
      ],
      { rateLimits: { take: async (key) => void taken.push(key) } },
    );
    const { rejected, ...rest } = await explain(table, { method: 'get', path: '/orders/订?k' });
    expect(rest).toEqual({
      routeId: 'orders',
      target: 'http://orders.test/v2/%E8%AE%A2?k&a=b',
      variables: { id: '订' },
    });
    expect(rejected).toHaveLength(10);
    expect(rejected.slice(0, 3)).toEqual([
      { routeId: 'all', predicate: 'order', reason: 'it matches too, but "orders" comes first' },
      { routeId: 'post', predicate: 'Method', reason: 'the method GET is not POST' },
      { routeId: 'order', predicate: 'Path', reason: expect.stringContaining('does not match /order/**') },
    ]);
    expect(taken).toEqual([]);
  });

  it('says that the route for a request is disabled', async () => {
    const { routeId, rejected } = await explain(compileTable([...filler, route('a', { enabled: false })]), {
      path: '/a',
    });
    expect([routeId, rejected[0]]).toEqual([
      null,
      { routeId: 'a', predicate: 'enabled', reason: 'it matches, but is disabled' },
    ]);
  });

  it('says so for a disabled route of a weight group too', async () => {
    const shared = (id, more) => route(id, { predicates: ['Path=/a', 'Weight=g,1'], ...more });
    const { rejected } = await explain(compileTable([shared('off', { enabled: false }), shared('on')]), { path: '/a' });
    expect(rejected).toMatchObject([{ routeId: 'off', predicate: 'enabled' }]);
  });

  it('gives no target for a route that redirects', async () => {
    const table = compileTable([route('a', { filters: ['RedirectTo=302,/b'] })]);
    expect(await explain(table, { path: '/a' })).toEqual({
      routeId: 'a',
      status: 302,
      location: '/b',
      variables: {},
      rejected: [],
    });
  });

  it('tries no regular expression of a route for another path', async () => {
    const picky = route('b', { predicates: ['Header=X-A,(.*){300}b', 'Path=/b'] });
    const explanation = await explain(compileTable([picky, route('a')]), {
      path: '/a',
      headers: { 'x-a': 'a'.repeat(16_000) },
    });
    expect(explanation).toMatchObject({ target: 'http://a.test/a', rejected: [{ routeId: 'b', predicate: 'Path' }] });
  });

  it('lists a route that lost only on Host, however many paths are alike', async () => {
    const alike = Array.from({ length: 30 }, (_, n) => route(`shop${n}`));
    const table = compileTable([...alike, route('mine', { predicates: ['Host=www.example.org', 'Path=/shop/**'] })]);
    const { rejected } = await explain(table, { path: '/shop/1', headers: { host: 'localhost:9999' } });
    expect(rejected).toHaveLength(10);
    expect(rejected).toContainEqual(expect.objectContaining({ routeId: 'mine', predicate: 'Host' }));
  });

  it('points at a pattern that lacks its leading slash', async () => {
    const { rejected } = await explain(compileTable([route('a', { predicates: ['Path=a/**'] })]), { path: '/a' });
    expect(rejected[0].reason).toContain('a/** (which lacks its leading slash)');
  });

  it('says why a request would be refused outright', async () => {
    expect(await explain(compileTable([everything]), { path: '/a/../b' })).toMatchObject({
      routeId: null,
      error: expect.stringContaining('".."'),
    });
  });
});

it('serves a route only with every filter that it names, whatever its last good version', async () => {
  const guarded = route('a', { filters: ['Guard'] });
  const previous = compileTable([route('a')]);
  for (const options of [{ previous }, { lastGood: new Map([['a', route('a')]]) }]) {
    expect(await explain(compileTable([guarded, everything], options), { path: '/a' })).toMatchObject({
      routeId: 'a',
      status: 503,
    });
  }
  const vocabulary = { ...BUILT_IN, filters: { Guard: BUILT_IN.filters.PreserveHostHeader } };
  expect(compileTable([guarded], { vocabulary }).problems).toEqual([]);
  expect(compileTable([guarded]).problems).toHaveLength(1);
});

it('lets a last good version stand in only if it has the guards of the bad one', () => {
  const [open, guarded] = [[], ['ForwardAuth=http://auth.test']].map((filters) =>
    compileTable([route('a', { filters })]),
  );
  for (const change of [{ filters: ['ForwardAuth=typo'] }, { filters: ['ForwardAuth=http://auth.test'], uri: 'bad' }]) {
    const serving = (previous) => compileTable([route('a', change)], { previous }).routes[0];
    expect(serving(open).destination).toEqual({ kind: 'nowhere' });
    expect(serving(guarded)).toBe(guarded.routes[0]);
  }
});
