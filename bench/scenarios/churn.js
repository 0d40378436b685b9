import { setTimeout as sleep } from 'node:timers/promises';
import { load, LOAD_PROGRAMS, warmUp } from '../harness/load.js';
import { interleave, printRatio } from '../harness/results.js';
import { routesTo, startProxy, startUpstreams } from '../harness/site.js';
import { gateway } from '../peers/proxies/index.js';

export const title = 'five changes a second among 10,000 routes, under full load';
export const needs = LOAD_PROGRAMS;

const ROUNDS = 5;
const SECONDS = 4;

export async function run() {
  const [upstream] = await startUpstreams();
  const proxy = await startProxy(gateway, routesTo(upstream, 10_000));
  let edits = 0;

  /** Edits routes that are taking traffic, on a fixed schedule however long each edit takes. */
  async function edit(perSecond) {
    const editAt = async (_, n) => {
      await sleep((1000 * n) / perSecond);
      const startedAt = performance.now();
      await proxy.change({ ...proxy.routes[++edits], order: edits });
      return performance.now() - startedAt;
    };
    return Math.max(0, ...(await Promise.all(Array.from({ length: perSecond * SECONDS }, editAt))));
  }

  await warmUp([proxy]);
  const steady = { name: 'No changes', perSecond: 0 };
  const changing = { name: 'Five changes a second', perSecond: 5 };
  const results = await interleave([steady, changing], ROUNDS, async ({ perSecond }) => {
    const [figures, slowestEdit] = await Promise.all([load(proxy, SECONDS), edit(perSecond)]);
    return { ...figures, slowestEdit };
  });
  results.print({ p99: 'p99 ms', p50: 'p50 ms', perSecond: 'Requests a second', slowestEdit: 'Slowest change, ms' });
  printRatio('p99 with changes', results.ratio('p99', changing, steady));
  printRatio('Throughput with changes', results.ratio('perSecond', changing, steady));
  const requests = results.values(changing.name, 'requests').reduce((total, count) => total + count);
  // `load` throws on the first round with a failure.
  console.log(`None of ${requests.toLocaleString('en-US')} requests failed during ${edits} changes.`);
}
