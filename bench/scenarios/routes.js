import { compareUnderLoad, LOAD_PROGRAMS, warmUp } from '../harness/load.js';
import { printRatio } from '../harness/results.js';
import { routesTo, startProxy, startUpstreams } from '../harness/site.js';
import { gateway } from '../peers/proxies/index.js';

export const title = 'requests spread over 10,000 routes';
export const needs = LOAD_PROGRAMS;

export async function run() {
  const [upstream] = await startUpstreams();
  const many = routesTo(upstream, 10_000);
  const start = (name, routes) => startProxy({ ...gateway, name }, routes);
  const one = await start('One route', routesTo(upstream, 1));
  const byPath = await start('10,000 by path', many);
  const byHost = await start(
    '10,000 by host',
    many.map((route) => ({ ...route, byHost: true })),
  );

  const proxies = [one, byPath, byHost];
  await warmUp(proxies);
  const results = await compareUnderLoad(proxies, { rounds: 21, seconds: 2 });
  for (const proxy of [byPath, byHost]) {
    printRatio(`${proxy.name}, to one route`, results.ratio('perCpuSecond', proxy, one));
  }
}
