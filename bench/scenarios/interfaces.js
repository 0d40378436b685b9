import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ConfigStore } from '../../dist/libs/redis-broadcast/src/index.js';
import { ADMIN_BIN, clientOf, runBin, timed, withConsole } from '../harness/clients.js';
import { documentOf } from '../harness/documents.js';
import { Program } from '../harness/process.js';
import { startRedis } from '../harness/redis.js';
import { printTable } from '../harness/results.js';
import { temporaryFolder } from '../harness/scope.js';
import { routesTo } from '../harness/site.js';
import { startInstance } from '../peers/buses/library.js';
import { definitionOf, ROUTES_KEY, startGateway } from '../peers/proxies/gateway.js';

export const title = 'the admin API, the command lines and the console';
export const needs = ['redis-server'];

const GATEWAY_BIN = join(import.meta.dirname, '../../dist/gateway/main.js');
const SIZES = { '1 KB': 1e3, '1 MB': 1e6, '10 MB': 1e7 };
const DOCUMENTS = 2000;
const FILES = 200;
const ROUTES = 50_000;

/** The admin module in a process that holds nothing, as the command line serves it. */
async function startAdmin(redis) {
  const program = new Program(process.execPath, [ADMIN_BIN, 'console'], { env: { REDIS_URL: redis.url } });
  await program.until(() => program.output.includes('#token='));
  const [, url, token] = /(http:.*)#token=(.*)/.exec(program.output);
  return clientOf(url, token);
}

async function oneDocument(key, bytes, { store, admin: { call, command }, view }) {
  await store.open(key, { initial: {}, secrets: ['rows.*.plan'] });
  const path = `documents/${key}`;
  const edited = (value, edits) =>
    JSON.stringify({ rows: value.rows.map((row, n) => (edits(n) ? { ...row, edit: 1 } : row)) });
  const whole = documentOf(bytes);
  const [first, allDiffer] = [JSON.stringify(whole), edited(whole, () => true)];
  const times = { PUT: await timed(() => call('PUT', path, first)), GET: await timed(() => call('GET', path)) };
  const oneDiffers = edited(JSON.parse(await call('GET', path)).value, (n) => n === 1);
  return {
    ...times,
    'Dry run, every item differs': await timed(() => call('PUT', `${path}?dryRun=true`, allDiffer)),
    'PUT with masks, one item differs': await timed(() => call('PUT', path, oneDiffers)),
    "A revision's diff": await timed(() => call('GET', `${path}/revisions/3?diffOnly=true`)),
    'Command: get --json': await timed(() => command('get', key, '--json')),
    ...(view && { 'Console: the value': await view(`#/documents?key=${key}`, `main:has(h1:text-is("${key}")) pre`) }),
  };
}

async function manyDocuments({ store, admin: { call, command }, view }) {
  const keys = Array.from({ length: DOCUMENTS }, (_, n) => `tenant-${n}`);
  await Promise.all(keys.map((key) => store.open(key, { initial: { plan: 'standard' } })));
  const folder = temporaryFolder();
  for (const key of keys.slice(0, FILES)) writeFileSync(join(folder, `${key}.yml`), 'plan: trial');
  // An instance announces this many documents with its next heartbeat.
  while (JSON.parse(await call('GET', 'documents')).documents.length < DOCUMENTS) await sleep(200);
  return {
    'GET /documents': await timed(() => call('GET', 'documents')),
    'Command: list': await timed(() => command('list')),
    [`Command: dry run of ${FILES} files`]: await timed(() => command('apply', folder, '--dry-run')),
    ...(view && { 'Console: the list': await view('#/documents', `text=page 1 of`) }),
  };
}

async function documents() {
  const redis = await startRedis();
  const [holder, admin] = await Promise.all([startInstance(redis.url), startAdmin(redis)]);
  await withConsole(admin.link, async (view) => {
    const subjects = { store: holder.get(ConfigStore), admin, view };
    const columns = [];
    for (const bytes of Object.values(SIZES)) {
      await redis.client.set(`size-${bytes}`, '{}');
      columns.push(await oneDocument(`size-${bytes}`, bytes, subjects));
    }
    const rows = Object.keys(columns[0]).map((name) => [name, ...columns.map((times) => times[name])]);
    printTable(['One document, ms', ...Object.keys(SIZES)], rows);
    printTable([`${DOCUMENTS} documents`, 'ms'], Object.entries(await manyDocuments(subjects)));
  }).finally(() => holder.close());
}

async function routes() {
  const redis = await startRedis();
  const [table, moved] = [8001, 8002].map((upstream) => routesTo(upstream, ROUTES).map(definitionOf));
  await redis.client.set(ROUTES_KEY, JSON.stringify(table));
  const { admin } = await startGateway(redis);

  /** The slowest probe meanwhile is how long the gateway's traffic was held up. */
  async function row(name, ...call) {
    let [ms, slowest] = [undefined, 0];
    const calling = timed(() => admin(...call)).then((time) => (ms = time));
    while (ms === undefined) {
      slowest = Math.max(slowest, await timed(() => admin('GET', '/health/live')));
      await Promise.race([calling, sleep(10)]);
    }
    return [name, ms, slowest];
  }
  printTable(
    [`${ROUTES} routes`, 'ms', 'Longest pause, ms'],
    [
      await row('GET /routes', 'GET', '/routes'),
      await row('PUT of one route', 'PUT', '/routes/s7', moved[7]),
      await row("A revision's diff", 'GET', '/revisions/2?diffOnly=true'),
      await row('Dry run, every route differs', 'PUT', '/routes?dryRun=true', moved),
    ],
  );
}

export async function run() {
  const startUp = (name, bin) => timed(() => runBin(bin, ['--help'])).then((ms) => [name, ms]);
  printTable(
    ['Start-up', 'ms'],
    [await startUp('nestjs-redis-broadcast', ADMIN_BIN), await startUp('broadcast-gateway', GATEWAY_BIN)],
  );
  await documents();
  await routes();
}
