import { once } from 'node:events';
import { promiseHooks, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { compileTable } from '../../src/routing/index.js';
import { eventually } from '../support/eventually.js';
import { startUpstream } from '../support/http.js';
import { connect, startProxy, to } from './gateway.js';

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');

it('lets go of an old table and of a removed route with its state', async () => {
  const upstream = await startUpstream('a');
  const kept = to(upstream, { id: 'kept', predicates: ['Path=/kept'] });
  let table = compileTable([kept, to(upstream, { filters: ['CircuitBreaker', 'RequestRateLimiter=1,1'] })]);
  const proxy = await startProxy([], { table: () => table });
  expect((await proxy.send()).status).toBe(200);
  const old = [table, table.routes[1]].map((one) => new WeakRef(one));
  table = compileTable([kept], { previous: table });
  await eventually(() => {
    collectGarbage();
    expect(old.map((ref) => ref.deref() === undefined)).toEqual([true, true]);
  });
  expect((await proxy.send('/kept')).status).toBe(200);
});

it.each([
  [['StripPrefix', 'AddResponseHeader=X-A,1'], false],
  [['Retry'], true],
])('makes a promise only for a filter that needs one: %j', async (filters, expected) => {
  const upstream = await startUpstream('a', (incoming, response) => incoming.resume().on('end', () => response.end()));
  const proxy = await startProxy([to(upstream, { filters })]);
  await proxy.send();
  const { socket } = await connect(proxy.port);
  const stacks = [];
  const stopWatching = promiseHooks.onInit(() => void stacks.push(new Error().stack));
  socket.write('PUT /a HTTP/1.1\r\nHost: a\r\nContent-Length: 2\r\n\r\nhi');
  await once(socket, 'data').finally(() => stopWatching());
  // The hook sees the whole process, in which other test files have run.
  const ofProxy = stacks.filter((stack) => /\/(src\/proxy|src\/routing|undici)\//.test(stack));
  expect(ofProxy).toEqual(expected ? expect.arrayContaining([expect.stringContaining('retry.ts')]) : []);
});
