import { compareUnderLoad, LOAD_PROGRAMS, warmUp } from '../harness/load.js';
import { printRatio } from '../harness/results.js';
import { routesTo, startProxy, startUpstreams } from '../harness/site.js';
import { FEW_CONNECTIONS, LARGE_RESPONSE, MANY_HEADERS, POST, SMALL_GET } from '../harness/workloads.js';
import {
  available,
  fastify,
  gateway,
  nestMiddleware,
  nginx,
  traefik,
  traefikFastProxy,
} from '../peers/proxies/index.js';

export const title = 'one route, one core';
export const needs = LOAD_PROGRAMS;

const TRAEFIKS = [traefik, traefikFastProxy];
const ALL_PEERS = [...TRAEFIKS, fastify, nestMiddleware, nginx];
const COMPARISONS = [
  [SMALL_GET, ALL_PEERS],
  [FEW_CONNECTIONS, TRAEFIKS],
  [MANY_HEADERS, TRAEFIKS],
  [POST, TRAEFIKS],
  [LARGE_RESPONSE, TRAEFIKS],
];

export async function run() {
  const [upstream] = await startUpstreams();
  const started = new Map();
  for (const peer of available([gateway, ...ALL_PEERS]))
    started.set(peer, await startProxy(peer, routesTo(upstream, 1)));
  await warmUp([...started.values()]);

  for (const [workload, peers] of COMPARISONS) {
    console.log(`### ${workload.name}\n`);
    const proxies = [gateway, ...peers].flatMap((peer) => started.get(peer) ?? []);
    const results = await compareUnderLoad(proxies, { rounds: 11, seconds: 1, workload });
    for (const peer of peers) {
      printRatio(`Requests per CPU second, to ${peer.name}`, results.ratio('perCpuSecond', gateway, peer));
    }
    console.log();
  }
}
