import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { ConfigStore } from '../../dist/libs/redis-broadcast/src/index.js';
import { documentOf } from '../harness/documents.js';
import { startFleet } from '../harness/fleet.js';
import { startRedis } from '../harness/redis.js';
import { printTable } from '../harness/results.js';
import { scoped } from '../harness/scope.js';
import { startInstance } from '../peers/buses/library.js';

export const title = 'many documents, and a very large one';
export const needs = ['redis-server'];

const SETTLING_MS = 30_000;
const IDLE_SECONDS = 30;

async function many(count) {
  const redis = await startRedis();
  const keys = Array.from({ length: count }, (_, n) => `tenant:${n}`);
  await redis.client.mset(keys.flatMap((key) => [key, '{"plan":"standard"}']));
  const app = await startInstance(redis.url);
  async function idleCosts() {
    await sleep(SETTLING_MS);
    const [before, cpuBefore] = [await redis.usage(), process.cpuUsage()];
    await sleep(1000 * IDLE_SECONDS);
    const [after, { user, system }] = [await redis.usage(), process.cpuUsage(cpuBefore)];
    const totals = [after.commands - before.commands, after.cpuMs - before.cpuMs, (user + system) / 1000];
    return totals.map((total) => total / IDLE_SECONDS);
  }

  const [before, startedAt] = [await redis.usage(), performance.now()];
  for (const key of keys) await app.get(ConfigStore).open(key);
  const opening = [performance.now() - startedAt, ((await redis.usage()).bytes - before.bytes) / 1e6];
  const idle = await idleCosts();
  globalThis.gc();
  const heapMB = process.memoryUsage().heapUsed / 1e6;

  const last = await app.get(ConfigStore).open(keys.at(-1));
  const outsideAt = performance.now();
  await redis.client.set(keys.at(-1), '{"plan":"gold"}');
  while (last.value.plan !== 'gold') await sleep(10);
  const outsideMs = performance.now() - outsideAt;

  const writingAt = performance.now();
  await (await app.get(ConfigStore).open('new', { initial: {} })).set({ plan: 'trial' });
  const firstWriteMs = performance.now() - writingAt;
  await app.close();
  return [`${count}`, ...opening, ...idle, heapMB, outsideMs, firstWriteMs];
}

async function large() {
  const { redis, askAll, askOne, size } = await startFleet(100);
  await redis.client.set('large', '[]');
  await askAll('open', 'large');
  const before = await redis.usage();
  const { converged, instances, ms } = await askOne('setLarge', 10 * 1024 * 1024);
  assert.deepEqual({ converged, instances }, { converged: true, instances: size });
  assert.deepEqual(new Set(await askAll('lengths')), new Set([documentOf(10 * 1024 * 1024).rows.length]));
  const reconnects = (await redis.usage()).connections - before.connections;
  printTable(
    ['', 'Seconds until all have confirmed', 'Reconnects'],
    [['10 MiB to 100 holders', ms / 1000, reconnects]],
  );
}

export async function run() {
  const rows = [];
  for (const count of [500, 20_000]) await scoped(async () => rows.push(await many(count)), []);
  const idle = ['Idle, a second: commands', 'CPU ms of Redis', 'of the app', 'Heap MB', 'An outside write, ms'];
  printTable(['Documents', 'ms to open one by one', 'MB moved', ...idle, "A new one's first write, ms"], rows);
  await large();
}
