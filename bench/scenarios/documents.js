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

const IDLE_SECONDS = 6;

async function many(count) {
  const redis = await startRedis();
  const keys = Array.from({ length: count }, (_, n) => `tenant:${n}`);
  await redis.client.mset(keys.flatMap((key) => [key, '{"plan":"standard"}']));
  const apps = [await startInstance(redis.url)];
  const openAll = async (app) => {
    for (const key of keys) await app.get(ConfigStore).open(key);
  };
  async function idleCommands() {
    await sleep(2000);
    const before = await redis.usage();
    await sleep(1000 * IDLE_SECONDS);
    return ((await redis.usage()).commands - before.commands) / IDLE_SECONDS;
  }

  const [before, startedAt] = [await redis.usage(), performance.now()];
  await openAll(apps[0]);
  const opening = [performance.now() - startedAt, ((await redis.usage()).bytes - before.bytes) / 1e6];
  const alone = await idleCommands();
  while (apps.length < 5) await openAll(apps[apps.push(await startInstance(redis.url)) - 1]);
  const together = await idleCommands();

  const writingAt = performance.now();
  await (await apps[0].get(ConfigStore).open('new', { initial: {} })).set({ plan: 'trial' });
  const firstWriteMs = performance.now() - writingAt;
  await Promise.all(apps.map((app) => app.close()));
  return [`${count}`, ...opening, alone, together, firstWriteMs];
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
  for (const count of [500, 2000]) await scoped(async () => rows.push(await many(count)), []);
  const idle = ['Idle commands a second: 1 instance', '5 instances'];
  printTable(['Documents', 'ms to open one by one', 'MB moved', ...idle, "A new one's first write, ms"], rows);
  await large();
}
