import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { startFleet } from '../harness/fleet.js';
import { interleave, printRatio } from '../harness/results.js';
import { routesTo } from '../harness/site.js';
import { definitionOf, ROUTES_KEY } from '../peers/proxies/gateway.js';

export const title = 'an idle fleet of 100 that holds a route table';
export const needs = ['redis-server'];

const ROUNDS = 3;
/** A multiple of the two seconds between audits of the key. */
const SECONDS = 6;

async function startHolding(name, routes) {
  const fleet = await startFleet(100);
  await fleet.redis.client.set(ROUTES_KEY, JSON.stringify(routesTo(8080, routes).map(definitionOf)));
  await fleet.askAll('open', ROUTES_KEY);
  return { name, routes, ...fleet };
}

export async function run() {
  const small = await startHolding('10 routes', 10);
  const large = await startHolding('10,000 routes', 10_000);
  const results = await interleave([small, large], ROUNDS, async ({ redis, size, routes, askAll }) => {
    const before = await redis.usage();
    await sleep(1000 * SECONDS);
    const after = await redis.usage();
    assert.deepEqual(await askAll('lengths'), Array(size).fill(routes));
    return { cpuMs: (after.cpuMs - before.cpuMs) / SECONDS, commands: (after.commands - before.commands) / SECONDS };
  });
  results.print({ cpuMs: 'Redis CPU, ms a second', commands: 'Commands a second' });
  printRatio('Redis CPU, 10,000 routes to 10', results.ratio('cpuMs', large, small));
}
