// Installs the package as users do, outside the checkout, and uses it. With --git, from the last commit's git URL.
import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { parseArgs } from 'node:util';

const LIMIT_MS = 600_000;
const { values: flags } = parseArgs({ options: { git: { type: 'boolean' } } });
const manifest = JSON.parse(readFileSync('package.json', 'utf8'));
const work = mkdtempSync(join(tmpdir(), 'broadcast-package-'));
const stops = [];

// What `npm run` adds would let the apps find the checkout's own tools, and the caller's Redis is not ours to use.
const env = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(REDIS_URL|npm_config_(local_prefix|loglevel))$/.test(name)),
  ),
  PATH: process.env.PATH.replaceAll(/[^:]*node_modules\/\.bin:/g, ''),
};

/** Gives what the command printed. Throws if it fails. */
function run(cwd, [command, ...args], more = {}) {
  console.log(`${cwd.replace(work, '')}$ ${command} ${args.join(' ')}`);
  const options = { cwd, env: { ...env, ...more }, encoding: 'utf8', timeout: LIMIT_MS };
  const { status, error, stdout, stderr } = spawnSync(command, args, options);
  assert.ok(status === 0, `${command} failed: ${error ?? ''}\n${stdout}${stderr}`);
  return stdout;
}

/** Starts a server in a process group of its own, and resolves once it has printed `ready`. */
async function start(cwd, [command, ...args], ready, more = {}) {
  console.log(`${cwd.replace(work, '')}$ ${command} ${args.join(' ')}`);
  const child = spawn(command, args, { cwd, env: { ...env, ...more }, detached: true });
  const closed = once(child, 'close');
  const isRunning = () => child.exitCode === null && child.signalCode === null;
  stops.unshift(() => isRunning() && process.kill(-child.pid, 'SIGINT') && closed);
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (output += text));
  for (const deadline = Date.now() + LIMIT_MS; !output.includes(ready); await sleep(50)) {
    assert.ok(isRunning() && Date.now() < deadline, `${command} did not start:\n${output}`);
  }
}

const install = (folder, source) =>
  run(folder, ['npm', 'install', '--prefer-offline', '--no-audit', '--no-fund', source]);

function pack() {
  run('.', ['node', 'scripts/ensure-built.js']);
  run('.', ['npm', 'pack', '--pack-destination', work]);
  const tarball = join(work, `${manifest.name}-${manifest.version}.tgz`);
  run('.', ['npx', '--no', '--', 'publint', 'run', tarball, '--strict']);
  run('.', ['npx', '--no', '--', 'attw', tarball]);
  return tarball;
}

/** With nothing else installed, the package brings only its required peers, and loads without the optional ones. */
function checkAlone(folder, source) {
  mkdirSync(folder);
  writeFileSync(join(folder, 'package.json'), '{}');
  install(folder, source);
  const paths = run(folder, ['npm', 'ls', '--all', '--parseable']).trim().split('\n');
  const installed = paths.map((path) => path.split('node_modules/').at(-1));
  const isNeeded = (name) => name in manifest.peerDependencies && !(name in manifest.peerDependenciesMeta);
  assert.ok(installed.includes('ioredis'));
  assert.deepEqual(
    installed.filter((name) => name in manifest.devDependencies && !isNeeded(name)),
    [],
  );
  run(folder, ['node', '--eval', `for (const path of ['', '/config', '/testing']) require('${manifest.name}' + path)`]);
}

async function checkGateway(folder, { gateways, upstreams }) {
  const urlOf = (port) => `http://127.0.0.1:${port}`;
  const up = ['npx', '--no', '--', 'broadcast-gateway', 'up', '--port', `${gateways[0].port}`];
  await start(folder, up, 'Ctrl-C', { ADMIN_TOKEN: 'check-package-token-0123456789' });
  const served = () => Promise.all(gateways.map(async ({ port }) => (await fetch(`${urlOf(port)}/hello`)).text()));
  for (const text of await served()) assert.match(text, /blue/);

  const admin = urlOf(gateways[0].adminPort);
  const response = await fetch(`${admin}/routes/hello`, {
    method: 'PUT',
    headers: { authorization: 'Bearer check-package-token-0123456789' },
    body: JSON.stringify({ uri: urlOf(upstreams.green), predicates: ['Path=/hello'] }),
  });
  const { instances } = await response.json();
  assert.deepEqual(
    instances.map(({ status }) => status),
    ['applied', 'applied', 'applied'],
  );
  for (const text of await served()) assert.match(text, /green/);

  const page = await (await fetch(admin)).text();
  const files = [...page.matchAll(/(?:src|href)="([^":]+\.(?:js|css)[^"]*)"/g)].map(([, path]) => path);
  assert.ok(files.length > 0, `The console's page loads no script:\n${page}`);
  for (const path of files) assert.equal((await fetch(new URL(path, admin))).status, 200, path);
}

function checkApp(name, source, redisUrl) {
  const folder = join(work, name);
  cpSync(`test/package/${name}`, folder, { recursive: true });
  cpSync('test/package/src', join(folder, 'src'), { recursive: true });
  install(folder, source);
  run(folder, ['npm', 'run', 'build']);
  assert.match(run(folder, ['node', 'dist/main.js'], { REDIS_URL: redisUrl, NAMESPACE: name }), /Every feature works/);
  run(folder, ['npm', 'test']);
}

async function cleanUp() {
  for (const stop of stops.splice(0)) await stop();
  rmSync(work, { recursive: true, force: true });
}

process.once('SIGINT', () => cleanUp().then(() => process.exit(130)));
try {
  const tarball = pack();
  const source = flags.git ? `git+${pathToFileURL('.')}` : tarball;
  const { findRedis } = await import('../dist/src/cli/up/find-redis.js');
  const { layoutFrom } = await import('../dist/src/cli/up/layout.js');
  // Above the ports of the tests, and below those of outgoing connections.
  const port = randomInt(31_100, 32_700);
  const { command, args } = findRedis('.cache', work);
  const settings = ['--port', `${port + 10}`, '--bind', '127.0.0.1', '--save', '', '--notify-keyspace-events', 'KEA'];
  await start(work, [command, ...args, ...settings], 'Ready to accept connections');

  for (const name of ['nest-12-esm', 'nest-11-cjs']) checkApp(name, source, `redis://127.0.0.1:${port + 10}`);
  checkAlone(join(work, 'alone'), source);
  await checkGateway(join(work, 'alone'), layoutFrom(port));
  console.log('The package works as installed.');
} finally {
  await cleanUp();
}
