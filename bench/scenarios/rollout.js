import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort } from '../harness/process.js';
import { startRedis } from '../harness/redis.js';
import { median, printRatio, printTable } from '../harness/results.js';
import { routesTo, serves, startUpstreams } from '../harness/site.js';
import { definitionOf, ROUTES_KEY, startGateway } from '../peers/proxies/gateway.js';

export const title = 'the requests that a broken route fails in a fleet of 20, with a rollout and without';
export const needs = ['redis-server', 'nginx', 'taskset'];

const FLEET = 20;
/** For each gateway. */
const REQUESTS_A_SECOND = 20;
const ROLLOUTS = 3;
const ROLLED_BACK_AFTER_MS = 30_000;
const POLL_MS = 100;

/** Sends the route's traffic to every gateway, on a fixed schedule, for as long as `incident` takes. */
async function failuresDuring(gateways, route, incident) {
  const requests = [];
  const startedAt = performance.now();
  const timer = setInterval(() => {
    const due = ((performance.now() - startedAt) / 1000) * REQUESTS_A_SECOND * FLEET;
    while (requests.length < due) requests.push(serves(gateways[requests.length % FLEET], route));
  }, 5);
  try {
    await incident();
    for (const gateway of gateways) await gateway.program.until(() => serves(gateway, route), POLL_MS);
  } finally {
    clearInterval(timer);
  }
  const seconds = (performance.now() - startedAt) / 1000;
  return { failed: (await Promise.all(requests)).filter((ok) => !ok).length, seconds };
}

export async function run() {
  const [upstream] = await startUpstreams();
  const [route] = routesTo(upstream, 1);
  const broken = definitionOf({ ...route, upstream: await freePort() });
  const redis = await startRedis();
  await redis.client.set(ROUTES_KEY, JSON.stringify([definitionOf(route)]));
  const gateways = [];
  while (gateways.length < FLEET) gateways.push(await startGateway(redis));
  const [{ admin, program }] = gateways;
  await failuresDuring(gateways, route, () => sleep(3000));

  async function rollOut() {
    await admin('PUT', `/routes/${route.id}?stages=1,25%25`, broken, 202);
    const state = async () => JSON.parse(await admin('GET', '/rollout')).state;
    await program.until(async () => ['aborted', 'promoted'].includes(await state()), POLL_MS);
    assert.equal(await state(), 'aborted');
  }
  const staged = [];
  while (staged.length < ROLLOUTS) staged.push(await failuresDuring(gateways, route, rollOut));

  const plain = await failuresDuring(gateways, route, async () => {
    const { revision } = JSON.parse(await admin('GET', '/routes'));
    await Promise.all([admin('PUT', `/routes/${route.id}`, broken), sleep(ROLLED_BACK_AFTER_MS)]);
    await admin('POST', `/revisions/${revision}/rollback`);
  });

  printTable(
    ['', 'Failed requests', 'Seconds until it is taken back'],
    [
      ...staged.map(({ failed, seconds }, n) => [`Rollout ${n + 1}`, failed, seconds]),
      ['No rollout', plain.failed, plain.seconds],
    ],
  );
  printRatio('Fewer failures', plain.failed / median(staged.map(({ failed }) => failed)));
}
