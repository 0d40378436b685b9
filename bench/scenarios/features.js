import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { ConfigStore } from '../../dist/libs/redis-broadcast/src/index.js';
import { ADMIN_BIN, clientOf, runBin, timed, withConsole } from '../harness/clients.js';
import { freePort, Program } from '../harness/process.js';
import { startRedis } from '../harness/redis.js';
import { median, printTable } from '../harness/results.js';
import { defer, temporaryFolder } from '../harness/scope.js';
import { startInstance } from '../peers/buses/library.js';

export const title = 'secrets, overrides, events, webhooks and approvals, through each interface';
export const needs = ['redis-server'];

const ADMIN_APP = join(import.meta.dirname, '../harness/admin-app.js');
const TENANTS = { '1 KB': 2, '1 MB': 2500 };
const INTERFACES = ['Library', 'REST', 'Command', 'Console'];
const ROUNDS = 5;
const DEFAULTS = { log: { level: 'info' }, timeoutMs: 5000 };

const newSecret = () => randomBytes(24).toString('base64');

/** A wide object, where the other scenarios have a long list. Each tenant has a secret. */
function tenantsOf(count) {
  const tenantOf = (n) => ({ plan: 'standard', limit: n, host: `db-${n}.internal`, password: newSecret() });
  return { tenants: Object.fromEntries(Array.from({ length: count }, (_, n) => [`t${n}`, tenantOf(n)])) };
}

/** Emits each delivery under its event's reason. */
async function startReceiver() {
  const deliveries = new EventEmitter();
  const server = createServer(async (request, response) => {
    deliveries.emit((await json(request)).data.reason);
    response.end();
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  defer(() => server.close());
  return { deliveries, url: `http://127.0.0.1:${server.address().port}/` };
}

async function startAdmin(options, webhookUrl) {
  const port = await freePort();
  const [ann, bob] = [newSecret(), newSecret()].map((token) => token.replace(/\W/g, 'x'));
  await new Program(process.execPath, [ADMIN_APP], { ipc: true }).ask('start', port, options, {
    documents: ['*'],
    approval: ['guarded-*'],
    tokens: { ann: { token: ann, role: 'write' }, bob: { token: bob, role: 'write' } },
    webhooks: [{ url: webhookUrl, secret: `whsec_${newSecret()}` }],
  });
  return [ann, bob].map((token) => clientOf(`http://127.0.0.1:${port}/config/`, token));
}

/** Each is given the number of its round, and gives its time. */
function featuresOf({ document, key, store, ann, bob, view, deliveries, direct }) {
  const path = `documents/${key}`;
  const time = (work) => (n) => timed(() => work(n));
  const patch = (values) => JSON.stringify({ tenants: { t1: values } });
  const edit = (values) => (old) => (Object.assign(old.tenants.t1, values), old);
  const file = async (n) => JSON.parse(await ann.call('PATCH', `documents/guarded-${key}`, patch({ limit: n }), 202));
  const onceFiled = (work) => async (n) => {
    const { request } = await file(n);
    return timed(() => work(request.id));
  };
  const fresh = (hash, selector) => view && (async () => (await view('#/fleet', 'h1'), view(hash, selector)));
  const folder = temporaryFolder();
  return {
    'Change a sealed secret': [
      time(() => document.update(edit({ password: newSecret() }))),
      time(() => ann.call('PATCH', path, patch({ password: newSecret() }))),
      time(() => ann.command('set', key, `tenants.t1.password=x${newSecret()}`)),
    ],
    'Check a change': [
      time((n) => document.check(edit({ limit: n }))),
      time((n) => ann.call('PATCH', `${path}?dryRun=true`, patch({ limit: n }))),
      time((n) => ann.command('set', key, `tenants.t1.limit=${n}`, '--dry-run')),
    ],
    'Override a field': [
      time((n) => document.override({ timeoutMs: n }, { forMs: 600_000 })),
      time((n) => ann.call('POST', `${path}/overrides`, JSON.stringify({ values: { timeoutMs: n }, forMs: 600_000 }))),
      time((n) => ann.command('set', key, `timeoutMs=${n}`, '--for', '10m')),
    ],
    'Explain a field': [
      time(() => document.explain('timeoutMs')),
      time(() => ann.call('GET', `${path}?as=bench:*&explain=timeoutMs`)),
      time(() => ann.command('explain', key, 'timeoutMs', '--as', 'bench:*')),
      fresh(`#/documents?key=${key}&as=bench:*`, '.explained'),
    ],
    'Read the feed': [
      time(() => store.events({ keys: key })),
      time(() => ann.call('GET', `events?keys=${key}`)),
      time(() => ann.command('log', key)),
      fresh(`#/activity?q=${key}`, 'main li'),
    ],
    'A change, until its webhook': [
      time((n) => Promise.all([once(deliveries, `${n}`), document.update(edit({ limit: n }), { reason: `${n}` })])),
    ],
    'Approve a request': [
      undefined,
      onceFiled((id) => bob.call('POST', `requests/${id}/approve`)),
      onceFiled((id) => bob.command('approve', id)),
    ],
    'File a request, or see it': [
      undefined,
      time(file),
      time((n) =>
        ann.command('set', `guarded-${key}`, `tenants.t1.limit=${n}`).catch(({ code }) => assert(code === 2)),
      ),
      fresh('#/requests', `section[aria-label$="guarded-${key}"]`),
    ],
    'Back everything up': [undefined, undefined, time((n) => direct('backup', join(folder, `${n}.json`)))],
  };
}

export async function run() {
  const [redis, receiver] = await Promise.all([startRedis(), startReceiver()]);
  const secretKeys = { bench: randomBytes(32).toString('base64') };
  const holder = await startInstance(redis.url, 'bench', { secretKeys });
  const store = holder.get(ConfigStore);
  const [ann, bob] = await startAdmin({ redis: redis.url, app: 'ops', secretKeys }, receiver.url);
  const direct = (...args) => runBin(ADMIN_BIN, args, { REDIS_URL: redis.url });
  let round = 10_000;

  async function medianOf(feature) {
    const times = [];
    while (feature && times.length < ROUNDS) times.push(await feature(++round));
    return feature ? median(times) : '';
  }

  async function measure(size, count, view) {
    const key = `tenants-${count}`;
    const documents = await Promise.all(
      [key, `guarded-${key}`].map((each) => store.open(each, { defaults: DEFAULTS })),
    );
    for (const document of documents) await document.set(tenantsOf(count));
    const features = featuresOf({ ...receiver, document: documents[0], key, store, ann, bob, view, direct });
    const rows = [];
    for (const [name, ways] of Object.entries(features)) {
      rows.push([name]);
      for (const n of INTERFACES.keys()) rows.at(-1).push(await medianOf(ways[n]));
    }
    printTable([`${size}, ms`, ...INTERFACES], rows);
  }

  await withConsole(bob.link, async (view) => {
    for (const [size, count] of Object.entries(TENANTS)) await measure(size, count, view);
  }).finally(() => holder.close());
}
