import { randomBytes } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import { connect, openConnections, startProxy, to } from '../proxy/gateway.js';
import { eventually } from '../support/eventually.js';
import { startUpstream } from '../support/http.js';
import { freePort } from '../support/ports.js';
import { defer } from '../support/scope.js';

/** Answers with each status in turn, and then keeps to the last. */
async function scripted(...script: (number | 'reset' | 'hang')[]) {
  const calls = [];
  const upstream = await startUpstream('scripted', async (incoming, response) => {
    const body = await buffer(incoming).catch(() => undefined);
    const step = script[Math.min(calls.length, script.length - 1)];
    calls.push({ body, at: performance.now() });
    if (step === 'reset') response.destroy();
    else if (step !== 'hang') response.writeHead(step).end(`call ${calls.length}`);
  });
  return { ...upstream, calls };
}

const withFilter = (upstream, name, args = {}, more = {}) => to(upstream, { filters: [{ name, args }], ...more });

describe('Retry', () => {
  it.each([
    [{}, [500, 'reset', 503, 200], 'GET', 200, 4],
    [{ retries: 1 }, [500], 'GET', 500, 2],
    [{ retries: 1 }, [500], 'HEAD', 500, 1],
    [{ retries: 1, methods: 'GET,HEAD' }, [500], 'HEAD', 500, 2],
    [{}, [500, 200], 'POST', 500, 1],
    [{}, [404, 200], 'GET', 404, 1],
    [{ statuses: ['NOT_FOUND'] }, [404, 500, 200], 'GET', 200, 3],
    [{ series: '', statuses: 502 }, [502, 500, 200], 'GET', 500, 2],
    [{ series: null, statuses: 502 }, [502, 500, 200], 'GET', 500, 2],
    [{ exceptions: null }, ['reset', 200], 'GET', 502, 1],
    [{ retries: null, methods: null }, [500], 'GET', 500, 4],
    [{ exceptions: 'java.util.concurrent.TimeoutException' }, ['reset', 200], 'GET', 502, 1],
    [{ timeout: '1s', backoff: { firstBackoff: 'PT1M' } }, [500, 200], 'GET', 500, 1],
  ])('%j on %j to a %s', async (args, script, method, status, calls) => {
    const upstream = await scripted(...script);
    const response = await (await startProxy([withFilter(upstream, 'Retry', args)])).send('/', { method });
    expect([response.status, upstream.calls.length]).toEqual([status, calls]);
    if (status !== 502 && method !== 'HEAD') expect(response.text).toBe(`call ${calls}`);
  });

  it('tries again after a timeout', async () => {
    const upstream = await scripted('hang', 200);
    const proxy = await startProxy([withFilter(upstream, 'Retry', {}, { metadata: { 'response-timeout': 300 } })]);
    expect((await proxy.send()).status).toBe(200);
  });

  it('pauses longer each time', async () => {
    const upstream = await scripted(500, 500, 200);
    await (await startProxy([to(upstream, { filters: ['Retry=2,BAD_GATEWAY,GET,20ms,1s,3,false'] })])).send();
    const [first, second, third] = upstream.calls.map(({ at }) => at);
    expect(second - first).toBeGreaterThan(15);
    expect(third - second).toBeGreaterThan(55);
  });

  it('sends a body again, unless it was too long to keep', async () => {
    const upstream = await scripted(500, 'reset', 200, 500, 200);
    const proxy = await startProxy([withFilter(upstream, 'Retry', { methods: ['POST'] })]);
    const body = randomBytes(500_000);
    expect((await proxy.send('/', { method: 'POST', body })).status).toBe(200);
    expect(upstream.calls.map((call) => body.equals(call.body))).toEqual([true, true, true]);
    expect((await proxy.send('/', { method: 'POST', body: Buffer.alloc(9 << 20) })).text).toBe('call 4');
  });

  it('sends the whole body again when the first answer came midway', async () => {
    let calls = 0;
    const upstream = await startUpstream('a', (incoming, response) => {
      if (++calls === 1) response.writeHead(503).end();
      else incoming.pipe(response);
    });
    const proxy = await startProxy([withFilter(upstream, 'Retry', { methods: 'PUT' })]);
    const client = await connect(proxy.port, 'PUT / HTTP/1.0\r\nContent-Length: 9\r\n\r\nfirst');
    await eventually(() => expect(calls).toBe(2));
    client.socket.write('rest');
    await client.closed;
    expect(client.received).toMatch(/^HTTP\/1.1 200.*\r\nfirstrest$/s);
  });

  it('stops when the client leaves', async () => {
    const upstream = await scripted('hang');
    const proxy = await startProxy([withFilter(upstream, 'Retry')]);
    const client = await connect(proxy.port, 'GET / HTTP/1.1\r\nHost: a\r\n\r\n');
    await eventually(() => expect(upstream.calls).toHaveLength(1));
    client.socket.destroy();
    await eventually(async () => expect(await openConnections(upstream.server)).toBe(0));
    expect(upstream.calls).toHaveLength(1);
  });
});

describe('CircuitBreaker', () => {
  const quick = { minimumNumberOfCalls: 2, statusCodes: 'INTERNAL_SERVER_ERROR' };
  const statuses = async (proxy, count) => {
    const seen = [];
    while (seen.length < count) seen.push((await proxy.send()).status);
    return seen;
  };

  it('opens, stays open across a reload, and starts afresh when its route changes', async () => {
    const upstream = await scripted(500, 500, 200);
    const route = withFilter(upstream, 'CircuitBreaker', { ...quick, waitDurationInOpenState: '1h' });
    const proxy = await startProxy([route]);
    expect(await statuses(proxy, 3)).toEqual([500, 500, 503]);
    proxy.load([to(upstream, { id: 'new', predicates: ['Path=/new'] }), route]);
    expect([await statuses(proxy, 1), upstream.calls.length]).toEqual([[503], 2]);
    proxy.load([{ ...route, order: 1 }]);
    expect(await statuses(proxy, 1)).toEqual([200]);
  });

  it('closes again once a trial call succeeds', async () => {
    const upstream = await scripted(500, 500, 200);
    const proxy = await startProxy([withFilter(upstream, 'CircuitBreaker', { ...quick, waitDurationInOpenState: 50 })]);
    await eventually(async () => expect(await statuses(proxy, 3)).toEqual([200, 200, 200]));
  });

  describe('during a trial call', () => {
    let upstream, proxy, trial;
    beforeEach(async () => {
      upstream = await scripted(500, 500, 'hang', 200);
      proxy = await startProxy([withFilter(upstream, 'CircuitBreaker', { ...quick, waitDurationInOpenState: '1h' })]);
      await statuses(proxy, 2);
      const { now } = Date;
      Date.now = () => now() + 3_600_000;
      defer(() => (Date.now = now));
      trial = await connect(proxy.port, 'GET / HTTP/1.1\r\nHost: a\r\n\r\n');
      await eventually(() => expect(upstream.calls).toHaveLength(3));
    });

    it('makes no other request wait for it', async () => {
      expect(await statuses(proxy, 2)).toEqual([503, 503]);
    });

    it('stays open if its client leaves', async () => {
      trial.socket.destroy();
      await eventually(() => expect(proxy.finished).toHaveLength(3));
      expect(await statuses(proxy, 2)).toEqual([503, 503]);
      const { now } = Date;
      Date.now = () => now() + 3_600_000;
      expect(await statuses(proxy, 2)).toEqual([200, 200]);
    });
  });

  it('counts an upstream status only if it is listed', async () => {
    const proxy = await startProxy([withFilter(await scripted(502), 'CircuitBreaker', quick)]);
    expect(await statuses(proxy, 4)).toEqual([502, 502, 502, 502]);
  });

  it('routes a failed request to its fallback, with its body and without the changes of later filters', async () => {
    const breaker = { name: 'CircuitBreaker', args: { ...quick, fallbackUri: 'forward:/spare/{id}' } };
    const proxy = await startProxy([
      to(await scripted(500, 'reset'), {
        predicates: ['Path=/u/{id}'],
        filters: [breaker, 'AddRequestHeader=X-Key,1'],
      }),
      to(await startUpstream('spare'), { id: 'spare', predicates: ['Path=/spare/**'] }),
    ]);
    for (let n = 0; n < 3; n++) {
      const { json } = await proxy.send('/u/7?k', { method: 'POST', body: 'order' });
      expect(json).toMatchObject({ name: 'spare', path: '/spare/7?k', body: 'order' });
      expect(json.headers['x-key']).toBeUndefined();
    }
    expect(proxy.finished.at(-1)).toMatchObject({ routeId: 'r', status: 200, error: 'the circuit is open' });
  });

  it.each([[['Path=/']], [[]]])('keeps the failure if no other route serves the fallback: %j', async (predicates) => {
    const dead = { url: `http://127.0.0.1:${await freePort()}` };
    const args = { ...quick, fallbackUri: 'forward:/fallback' };
    const proxy = await startProxy([withFilter(dead, 'CircuitBreaker', args, { predicates })]);
    expect(await statuses(proxy, 3)).toEqual([502, 502, 503]);
  });

  it('sees one outcome for all the attempts of a Retry listed after it', async () => {
    const upstream = await scripted(500, 500, 500, 200);
    const proxy = await startProxy([to(upstream, { filters: [{ name: 'CircuitBreaker', args: quick }, 'Retry'] })]);
    expect(await statuses(proxy, 2)).toEqual([200, 200]);
  });
});

describe('RequestRateLimiter', () => {
  // Two requests, and then none for a quarter of an hour.
  const two = { 'redis-rate-limiter': { replenishRate: 1, burstCapacity: 2000, requestedTokens: 1000 } };
  const limited = async (args, options = {}) => {
    const route = withFilter(await startUpstream('a'), 'RequestRateLimiter', args);
    return { route, ...(await startProxy([route], options)) };
  };

  it('follows the shared store, and gives it no raw token', async () => {
    const asked = [];
    const take = async (...call) => ({ allowed: asked.push(call) === 1, remaining: 7 });
    const proxy = await limited({ ...two, 'key-resolver': '#{@userKeyResolver}' }, { rateLimits: { take } });
    const send = () => proxy.send('/', { headers: { 'x-access-token': 'secret' } });
    const headers = { 'x-ratelimit-remaining': '7', 'x-ratelimit-burst-capacity': '2000' };
    expect(await send()).toMatchObject({ status: 200, headers });
    expect(await send()).toMatchObject({ status: 429, headers });
    expect(asked[0]).toEqual([expect.not.stringContaining('secret'), two['redis-rate-limiter']]);
    expect((await proxy.send()).status).toBe(403);
  });

  it('limits each client by itself while the store is away, also across a reload', async () => {
    const proxy = await limited(two, { rateLimits: { take: async () => undefined }, trustedProxies: ['127.0.0.1'] });
    const from = async (address) => (await proxy.send('/', { headers: { 'x-forwarded-for': address } })).status;
    expect([await from('192.0.2.1'), await from('192.0.2.1')]).toEqual([200, 200]);
    proxy.load([proxy.route]);
    expect([await from('10.9.9.9, 192.0.2.1'), await from('192.0.2.2')]).toEqual([429, 200]);
  });

  it('gives a path one budget however it is spelled', async () => {
    const proxy = await limited({ ...two, keyResolver: '#{@apiKeyResolver}', statusCode: 503 });
    const seen = [];
    for (const path of ['/a', '/%61?x', '/a;b/', '/b']) seen.push((await proxy.send(path)).status);
    expect(seen).toEqual([200, 200, 503, 200]);
  });

  it('refills', async () => {
    const proxy = await limited({ replenishRate: 1, burstCapacity: 1 });
    await eventually(async () => expect((await proxy.send()).status).toBe(429));
    await eventually(async () => expect((await proxy.send()).status).toBe(200));
  });
});

it("gives a breaker's fallback the headers as the filters before it left them", async () => {
  const breaker = { name: 'CircuitBreaker', args: { fallbackUri: 'forward:/fallback' } };
  const filters = ['SetRequestHeader=X-User,checked', breaker, 'AddRequestHeader=X-Secret,for the first'];
  const proxy = await startProxy([
    to(await startUpstream('spare'), { id: 'spare', predicates: ['Path=/fallback'] }),
    to(await scripted('reset'), { filters }),
  ]);
  const { json } = await proxy.send('/a?k', { headers: { 'x-user': 'forged' } });
  expect([json.path, json.headers['x-user'], json.headers['x-secret']]).toEqual(['/fallback?k', 'checked', undefined]);
  expect(json.headers['x-forwarded-for']).toBe('127.0.0.1');
});
