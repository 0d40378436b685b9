import assert from 'node:assert/strict';
import { join } from 'node:path';
import { CORES, freePort, Program } from '../harness/process.js';
import { startRedis } from '../harness/redis.js';
import { interleave, median, printTable } from '../harness/results.js';
import { scoped } from '../harness/scope.js';

export const title = 'the CPU that observing costs a bare Nest app for each request';
export const needs = ['redis-server', 'wrk', 'taskset'];

const APP = join(import.meta.dirname, '../harness/observed-app.js');
/** Two processes differ by more than what is looked for, so one process does both, in short turns. */
const [WARM_UP, ROUNDS, TURN_MS] = [40, 150, 50];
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
  const [on, off] = [{ name: 'on' }, { name: 'off' }];
  const turn = async (side) => ({ microseconds: await app.ask('measure', side === on, TURN_MS) });
  await interleave([on, off], WARM_UP, turn);
  const results = await interleave([on, off], ROUNDS, turn);
  wrk.child.kill('SIGINT');
  await wrk.ended;
  assert.doesNotMatch(wrk.output, /Non-2xx|Socket errors/);
  return [median(results.values('off', 'microseconds')), 100 * (results.ratio('microseconds', on, off) - 1)];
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
