import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { interleave, printRatio } from '../harness/results.js';
import { routesTo, serves, startProxy, startUpstreams } from '../harness/site.js';
import { available, gateway, nginx, nginxBySignal, traefik } from '../peers/proxies/index.js';

export const title = 'one route changed among 10,000, until it is served';
export const needs = ['redis-server', 'nginx', 'taskset'];

const ROUNDS = 7;
const POLL_MS = 2;
/** Lets the last peer finish its work. */
const QUIET_MS = 500;

export async function run() {
  const [before, after] = await startUpstreams();
  // One route goes to the second upstream from the start, so that every peer knows it.
  const routes = [...routesTo(before, 9999), { id: 'other', upstream: after }];
  const proxies = [];
  for (const peer of available([gateway, traefik, nginx, nginxBySignal])) proxies.push(await startProxy(peer, routes));

  const results = await interleave(proxies, ROUNDS, async (proxy, round) => {
    const old = routes[1000 * (round + 1)];
    const route = { ...old, upstream: after };
    await sleep(QUIET_MS);
    assert(await serves(proxy, old));
    const startedAt = performance.now();
    const served = proxy.program.until(() => serves(proxy, route), POLL_MS).then(() => performance.now() - startedAt);
    const [ms] = await Promise.all([served, proxy.change(route)]);
    return { ms };
  });
  results.print({ ms: 'ms' });
  printRatio('Faster than Traefik', results.ratio('ms', traefik, gateway));
  printRatio('Faster than nginx -s reload', results.ratio('ms', nginx, gateway));
  printRatio('Faster than nginx on a bare SIGHUP', results.ratio('ms', nginxBySignal, gateway));
}
