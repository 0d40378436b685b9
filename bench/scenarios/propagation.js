import { join } from 'node:path';
import { documentOf } from '../harness/documents.js';
import { startEtcd } from '../harness/etcd.js';
import { Program } from '../harness/process.js';
import { startRedis } from '../harness/redis.js';
import { interleave, median, printRatio } from '../harness/results.js';
import { scoped } from '../harness/scope.js';

export const title = "a one-field edit until every holder has it, beside etcd's watch";
export const needs = ['redis-server', 'etcd'];

const KEY = 'settings';
const HOST = join(import.meta.dirname, '../harness/holder-host.js');
const ROUNDS = 11;
const CASES = [
  { name: '1 KB to 10 holders', bytes: 1000, holders: 10, edits: 50, warmUp: 500 },
  { name: '1 KB to 100 holders', bytes: 1000, holders: 100, edits: 20, warmUp: 200 },
  { name: '1 MB to 20 holders', bytes: 1_000_000, holders: 20, edits: 4, warmUp: 10 },
];

async function startHolders(name, file, url, { holders }) {
  const hosts = [0, 1].map(() => new Program(process.execPath, [HOST, file], { ipc: true }));
  await Promise.all(hosts.map((host) => host.ask('start', url, KEY, holders / hosts.length)));
  let edits = 0;

  /** One edit at a time. Gives the median ms. */
  async function edit(count) {
    const times = [];
    while (times.length < count) {
      const startedAt = await hosts[0].ask('edit', ++edits);
      const arrivals = await Promise.all(hosts.map((host) => host.ask('arrivalOf', edits)));
      times.push(Math.max(...arrivals) - startedAt);
    }
    return median(times);
  }
  return { name, edit };
}

async function compare(work) {
  const text = JSON.stringify(documentOf(work.bytes));
  const [redis, etcd] = [await startRedis(), await startEtcd()];
  await Promise.all([redis.client.set(KEY, text), etcd.client.put(KEY).value(text)]);
  const library = await startHolders('This library', 'library.js', redis.url, work);
  const watch = await startHolders("etcd's watch", 'etcd.js', etcd.url, work);
  for (const subject of [library, watch]) await subject.edit(work.warmUp);

  const results = await interleave([library, watch], ROUNDS, async ({ edit }) => ({ ms: await edit(work.edits) }));
  results.print({ ms: `ms, ${work.name}` });
  printRatio('Faster than etcd', results.ratio('ms', watch, library));
  const before = await redis.usage();
  await library.edit(1);
  console.log(`Bytes through Redis for one edit: ${(await redis.usage()).bytes - before.bytes}\n`);
}

export async function run() {
  for (const work of CASES) await scoped(() => compare(work), []);
}
