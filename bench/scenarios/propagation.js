import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { documentOf } from '../harness/documents.js';
import { startEtcd } from '../harness/etcd.js';
import { startNats } from '../harness/nats.js';
import { Program } from '../harness/process.js';
import { startRedis } from '../harness/redis.js';
import { interleave, printRatio, printTable } from '../harness/results.js';
import { scoped } from '../harness/scope.js';

export const title = "a one-field edit until every holder has it, beside etcd's and NATS's watches";
export const needs = ['redis-server', 'etcd', 'nats-server'];

const KEY = 'settings';
const HOST = join(import.meta.dirname, '../harness/holder-host.js');
/** Configuration changes rarely, so its code runs cold. */
const WARM_UP = 36;
const APART_MS = 20;
const CASES = [
  { name: '1 KB to 10 holders', bytes: 1000, holders: 10, rounds: 60, withChecks: true },
  { name: '1 KB to 100 holders', bytes: 1000, holders: 100, rounds: 60, withChecks: true },
  { name: '1 MB to 20 holders', bytes: 1_000_000, holders: 20, rounds: 20 },
  { name: '1 KB to 1,000 holders', bytes: 1000, holders: 1000, rounds: 100, reconnects: true },
];

/** Two processes hold them all. `apps` names the app of each. */
async function startHolders(name, file, { holders }, { apps = [], ...setup }) {
  const hosts = [0, 1].map(() => new Program(process.execPath, [HOST, file], { ipc: true }));
  await Promise.all(hosts.map((host, n) => host.ask('start', { ...setup, key: KEY, app: apps[n] }, holders / 2)));
  let edits = 0;

  async function edit(since) {
    const startedAt = await hosts[0].ask('edit', ++edits);
    const arrivals = await Promise.all(hosts.map((host) => host.ask('arrivalOf', edits)));
    await sleep(APART_MS);
    return { ms: Math.max(...arrivals) - (since ?? startedAt) };
  }
  const editAfterCut = async () => edit(Math.min(...(await Promise.all(hosts.map((host) => host.ask('disconnect'))))));
  return { name, edit, editAfterCut };
}

async function startLibrary(name, work, text, setup) {
  const redis = await startRedis();
  await redis.client.set(KEY, text);
  return { ...(await startHolders(name, 'library.js', work, { ...setup, url: redis.url })), redis };
}

async function compare(work) {
  const text = JSON.stringify(documentOf(work.bytes));
  const etcdServer = await startEtcd();
  await etcdServer.client.put(KEY).value(text);
  const library = await startLibrary('This library', work, text);
  const etcd = await startHolders("etcd's watch", 'etcd.js', work, { url: etcdServer.url });
  const nats = await startHolders("NATS's watch", 'nats.js', work, await startNats(KEY, text));
  const checked = work.withChecks
    ? [
        await startLibrary('With a schema and an apply', work, text, { isChecked: true }),
        await startLibrary('The same in two apps', work, text, { isChecked: true, apps: ['orders', 'billing'] }),
      ]
    : [];
  const subjects = [library, etcd, nats, ...checked];
  await interleave(subjects, WARM_UP, ({ edit }) => edit());

  const results = await interleave(subjects, work.rounds, ({ edit }) => edit());
  results.print({ ms: `ms, ${work.name}` });
  printRatio('Faster than etcd', results.ratio('ms', etcd, library));
  printRatio('Faster than NATS', results.ratio('ms', nats, library));
  for (const subject of checked)
    printRatio(`${subject.name}, to the plain time`, results.ratio('ms', subject, library));
  const before = await library.redis.usage();
  await library.edit();
  console.log(`Bytes through Redis for one edit: ${(await library.redis.usage()).bytes - before.bytes}\n`);
  if (!work.reconnects) return;

  const rows = [];
  for (const { name, editAfterCut } of subjects) {
    const p99 = results.values(name, 'ms').sort((a, b) => a - b)[Math.ceil(0.99 * work.rounds) - 1];
    rows.push([name, p99, await editAfterCut().then(({ ms }) => ms, gaveUp)]);
  }
  printTable(['', 'p99 ms', 'ms if every connection has just been cut'], rows);
}

const gaveUp = (error) => error.message.split('\n')[0];

export async function run() {
  const chosen = CASES.filter(({ holders }) => !process.env.HOLDERS || process.env.HOLDERS === String(holders));
  for (const work of chosen) await scoped(() => compare(work), []);
}
