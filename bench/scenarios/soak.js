import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { printRatio, printTable } from '../harness/results.js';
import { defer } from '../harness/scope.js';
import { serves, startProxy } from '../harness/site.js';
import { gateway } from '../peers/proxies/index.js';

export const title = '2,000 reloads, each with new ids and a new target';
export const needs = ['redis-server', 'taskset'];

const RELOADS = 2000;
const SAMPLE_EVERY = 500;
const ROUTES = 5;
/** Longer than the gateway keeps an idle connection to an upstream. */
const REST_MS = 5000;
const TITLES = { heapMiB: 'Heap and buffers, MiB', sockets: 'Sockets', timers: 'Timers', series: 'Metric series' };

/** A table on a new upstream, which never closes a connection: that is left to the gateway. */
async function newTable(reload) {
  const server = createServer({ keepAliveTimeout: 0 }, ({ url, socket }, response) =>
    response.end(JSON.stringify({ upstream: socket.localPort, path: url })),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  defer(() => server.close());
  return Array.from({ length: ROUTES }, (_, n) => ({ id: `r${reload}-${n}`, upstream: server.address().port }));
}

export async function run() {
  const nodeArgs = ['--expose-gc', '--import', import.meta.resolve('../harness/probe.js')];
  const proxy = await startProxy(gateway, await newTable(0), { nodeArgs });
  const samples = [];
  for (let reloads = 1; reloads <= RELOADS; reloads++) {
    const table = await newTable(reloads);
    await proxy.replace(table);
    for (const route of table) assert(await serves(proxy, route), `${route.id} is not served`);
    if (reloads % SAMPLE_EVERY > 0) continue;
    await sleep(REST_MS);
    const holdings = await proxy.program.ask('holdings');
    samples.push({ reloads: String(reloads), ...holdings, series: (await proxy.metrics()).match(/^\w/gm).length });
  }

  printTable(['Reloads', ...Object.values(TITLES)], samples.map(Object.values));
  const [half, end] = [samples[samples.length / 2 - 1], samples.at(-1)];
  for (const [field, name] of Object.entries(TITLES)) {
    printRatio(`${name}, at the end to halfway`, end[field] / half[field]);
  }
}
