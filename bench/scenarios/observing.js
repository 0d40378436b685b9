import assert from 'node:assert/strict';
import { join } from 'node:path';
import { CORES, freePort, Program } from '../harness/process.js';
import { startRedis } from '../harness/redis.js';
import { median, printTable } from '../harness/results.js';
import { scoped } from '../harness/scope.js';

export const title = 'the CPU that observing costs a bare Nest app for each request';
export const needs = ['redis-server', 'wrk', 'taskset'];

const APP = join(import.meta.dirname, '../harness/observed-app.js');
/** Two processes differ by more than what is looked for, so one process does both, in short turns. */
const [WARM_UP_TURNS, TURNS] = [400, 1600];
const REQUESTS_A_TURN = { express: 32, fastify: 192 };
const SETUPS = {
  '1 document': { documents: 1 },
  '100 documents': { documents: 100 },
  '100, one in a rollout': { documents: 100, rollsOut: true },
};

async function measure(setup) {
  const [port, { url: redis }] = [await freePort(), await startRedis(CORES.rest)];
  const app = new Program(process.execPath, [APP], { core: CORES.subject, ipc: true });
  await app.ask('start', { ...setup, port, redis });
  const wrk = new Program('wrk', ['-t1', '-c32', '-d120s', `http://127.0.0.1:${port}/hello`], { core: CORES.rest });
  await app.ask('measure', WARM_UP_TURNS, REQUESTS_A_TURN[setup.platform]);
  const times = await app.ask('measure', TURNS, REQUESTS_A_TURN[setup.platform]);
  const rounds = Array.from({ length: TURNS / 4 }, (_, n) => times.slice(4 * n, 4 * n + 4));
  wrk.child.kill('SIGINT');
  await wrk.ended;
  assert.doesNotMatch(wrk.output, /Non-2xx|Socket errors/);
  return [median(rounds.map(([off]) => off)), median(rounds.map(([a, b, c, d]) => 100 * ((b + c) / (a + d) - 1)))];
}

export async function run() {
  const rows = [];
  for (const platform of ['express', 'fastify']) {
    for (const [name, setup] of Object.entries(SETUPS)) {
      await scoped(async () => rows.push([`${platform}, ${name}`, ...(await measure({ ...setup, platform }))]), []);
    }
  }
  printTable(['', 'CPU µs a request, unobserved', '% more, observed'], rows);
}
