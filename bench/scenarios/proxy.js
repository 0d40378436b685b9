import { compareUnderLoad, LOAD_PROGRAMS } from '../harness/load.js';
import { printRatio } from '../harness/results.js';
import { routesTo, startProxy, startUpstreams } from '../harness/site.js';
import { available, fastify, gateway, nestMiddleware, nginx, traefik } from '../peers/proxies/index.js';

export const title = 'one route, one core';
export const needs = LOAD_PROGRAMS;

const ROUNDS = 15;
const TARGETS = [
  [fastify, { least: 1.5 }],
  [nestMiddleware, { least: 4 }],
  [traefik, { least: 1 }],
  [nginx, {}],
];

export async function run() {
  const [upstream] = await startUpstreams();
  const proxies = [];
  for (const peer of available([gateway, ...TARGETS.map(([peer]) => peer)])) {
    proxies.push(await startProxy(peer, routesTo(upstream, 1)));
  }
  const results = await compareUnderLoad(proxies, ROUNDS);
  for (const [peer, target] of TARGETS) {
    printRatio(`Requests per CPU second, to ${peer.name}`, results.ratio('perCpuSecond', gateway, peer), target);
  }
}
