import { load, LOAD_PROGRAMS } from '../harness/load.js';
import { printRatio, printTable } from '../harness/results.js';
import { routesTo, startProxy, startUpstreams } from '../harness/site.js';
import { fastify, gateway } from '../peers/proxies/index.js';

export const title = 'resident memory with 10,000 routes';
export const needs = LOAD_PROGRAMS;

const SECONDS = 10;

export async function run() {
  const [upstream] = await startUpstreams();
  const rows = [];
  for (const peer of [gateway, fastify]) {
    const proxy = await startProxy(peer, routesTo(upstream, 10_000));
    const started = proxy.program.memoryMiB.now;
    await load(proxy, SECONDS);
    const { now, peak } = proxy.program.memoryMiB;
    rows.push({ name: peer.name, started, loaded: now, peak });
  }
  printTable(['', 'MiB at the start', `After ${SECONDS} s of load`, 'Peak'], rows.map(Object.values));
  const [ours, theirs] = rows;
  printRatio(`At the start, to ${fastify.name}`, ours.started / theirs.started);
  printRatio(`After load, to ${fastify.name}`, ours.loaded / theirs.loaded);
}
