// Installs the package as users do, outside the checkout, and uses it. With --git, from the last commit's git URL.
import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { parseArgs } from 'node:util';

const LIMIT_MS = 600_000;
const MOST_MIB = 12;
const ADMIN_TOKEN = 'check-package-token-0123456789';
const CONSOLE_PACKAGES = ['preact', 'diff', 'js-yaml'];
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
  run(folder, [
    'node',
    '--eval',
    `for (const path of ['', '/admin', '/config', '/testing', '/gateway']) require('${manifest.name}' + path)`,
  ]);
}

async function checkGateway(folder, { gateways, upstreams }) {
  const urlOf = (port) => `http://127.0.0.1:${port}`;
  const up = ['npx', '--no', '--', 'broadcast-gateway', 'up', '--port', `${gateways[0].port}`];
  await start(folder, up, 'Ctrl-C', { ADMIN_TOKEN });
  const served = () => Promise.all(gateways.map(async ({ port }) => (await fetch(`${urlOf(port)}/hello`)).text()));
  for (const text of await served()) assert.match(text, /blue/);

  const admin = urlOf(gateways[0].adminPort);
  const response = await fetch(`${admin}/routes/hello`, {
    method: 'PUT',
    headers: { authorization: `Bearer ${ADMIN_TOKEN}` },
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

/** Node gives even a CommonJS app the ES modules, unless it may not `require` them. */
const waysToRun = (name) => (name.endsWith('cjs') ? [[], ['--no-experimental-require-module']] : [[]]);

function checkApp(name, source, redisUrl) {
  const folder = join(work, name);
  cpSync(`test/package/${name}`, folder, { recursive: true });
  cpSync('test/package/src', join(folder, 'src'), { recursive: true });
  install(folder, source);
  run(folder, ['npm', 'run', 'build']);
  for (const [n, options] of waysToRun(name).entries()) {
    const settings = { REDIS_URL: redisUrl, NAMESPACE: `${name}-${n}` };
    assert.match(run(folder, ['node', ...options, 'dist/main.js'], settings), /Every feature works/);
    assert.match(run(folder, ['node', ...options, 'dist/admin.js'], settings), /The admin works/);
  }
  assert.match(run(folder, ['node', 'dist/teams.js'], { REDIS_URL: redisUrl, NAMESPACE: name }), /Teams work/);
  run(folder, ['npm', 'test']);
}

/** The app's own filter guards a route: in the app, as a plugin of the command, and offline. */
async function checkOwnFilter(name, redisUrl, firstPort) {
  const folder = join(work, name);
  const upstream = createServer(({ headers }, response) => response.end(`${headers['x-user']} ${headers.x_user}`));
  await once(upstream.listen(0, '127.0.0.1'), 'listening');
  stops.push(() => upstream.close().closeAllConnections());
  const routes = [{ id: 'shop', uri: `http://127.0.0.1:${upstream.address().port}`, filters: ['ApiKey=X-Key'] }];
  // Long enough to be parsed in the worker thread, whose file the module has to find.
  const body = JSON.stringify(routes).padEnd(40_000);
  const bin = ['node', 'node_modules/.bin/broadcast-gateway'];
  const plugin = ['--plugin', 'dist/edge/plugin.js'];
  writeFileSync(join(folder, 'routes.json'), body);
  assert.match(run(folder, [...bin, 'routes', 'check', 'routes.json', ...plugin]), /no mistakes/);

  const commands = [
    ...waysToRun(name).map((options) => ['node', ...options, 'dist/edge/main.js']),
    [...bin, 'serve', ...plugin],
  ];
  for (const [n, command] of commands.entries()) {
    const [PORT, ADMIN_PORT] = [firstPort + 2 * n, firstPort + 2 * n + 1];
    const settings = { REDIS_URL: redisUrl, NAMESPACE: `${name}-edge-${n}`, HOST: '127.0.0.1', ABSENCE_MS: 1 };
    await start(folder, command, 'Listening', { ...settings, PORT, ADMIN_PORT, ADMIN_TOKEN });
    const admin = `http://127.0.0.1:${ADMIN_PORT}`;
    const headers = { authorization: `Bearer ${ADMIN_TOKEN}` };
    const report = await (await fetch(`${admin}/routes`, { method: 'PUT', headers, body })).json();
    assert.equal(report.converged, true, JSON.stringify(report));
    assert.equal((await fetch(admin)).status, 200);
    const send = (key) => fetch(`http://127.0.0.1:${PORT}`, { headers: { 'x-key': key, x_user: 'root' } });
    assert.equal((await send('other')).status, 401);
    assert.equal(await (await send('key-1')).text(), 'ada undefined');
  }
}

/** Builds the examples that the package ships against the app's own Nest, and makes a change through three of them. */
async function checkExamples(name, redisUrl, firstPort) {
  const folder = join(work, name, 'examples');
  cpSync(join(work, name, 'node_modules', manifest.name, 'examples'), folder, { recursive: true });
  const compilerOptions = { module: 'nodenext', rootDir: '.', outDir: '.' };
  writeFileSync(
    join(folder, 'tsconfig.json'),
    JSON.stringify({ extends: '../tsconfig.json', compilerOptions, include: ['.'], exclude: [] }),
  );
  writeFileSync(join(folder, 'package.json'), '{ "type": "module" }');
  run(folder, ['node', '../node_modules/typescript/bin/tsc']);

  const supplier = createServer((_, response) => response.end()).listen(0, '127.0.0.1');
  await once(supplier, 'listening');
  stops.push(() => supplier.close().closeAllConnections());
  const origin = `http://127.0.0.1:${supplier.address().port}`;
  const changes = [
    ['cache-invalidation', 'DELETE', '/prices/apple'],
    ['openfeature', 'PUT', '/checkout/10'],
    ['pool-and-schedule', 'PUT', '/sync', { origin, connections: 2, cron: '0 4 * * *' }],
  ];
  for (const [n, [example, method, path, body]] of changes.entries()) {
    const PORT = firstPort + n;
    await start(folder, ['node', `${example}.js`], 'Ready', { REDIS_URL: redisUrl, PORT, SUPPLIER_URL: origin });
    const request = { method, headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) };
    const report = await (await fetch(`http://127.0.0.1:${PORT}${path}`, request)).json();
    assert.equal(report.converged, true, `${example}: ${JSON.stringify(report)}`);
  }
}

/** The manual is read inside node_modules too. */
function checkLinks(folder) {
  const pages = readdirSync(folder, { recursive: true }).filter((path) => path.endsWith('.md'));
  const missing = pages.flatMap((page) => {
    const prose = readFileSync(join(folder, page), 'utf8').replace(/^```.*?^```$|`[^`\n]*`/gms, '');
    const paths = [...prose.matchAll(/\]\((?!https?:)([^)#]+)/g)].map(([, path]) => path);
    return paths.filter((path) => !existsSync(join(folder, dirname(page), path))).map((path) => `${page}: ${path}`);
  });
  assert.deepEqual(missing, [], 'The package lacks files that its pages link to');
}

function checkSize(folder) {
  const entries = readdirSync(folder, { recursive: true }).map((path) => statSync(join(folder, path)));
  const mib = entries.reduce((sum, entry) => sum + (entry.isFile() ? entry.size : 0), 0) / 2 ** 20;
  console.log(`The package is ${mib.toFixed(1)} MiB as installed.`);
  assert.ok(mib < MOST_MIB, `It has to stay under ${MOST_MIB} MiB.`);
}

/** The code in a bundle's folder, and all that it loads from `dist/vendor`. */
function codeLoadedBy(folder) {
  const files = new Set(readdirSync(folder).flatMap((file) => (/\.c?js$/.test(file) ? join(folder, file) : [])));
  const code = [];
  for (const file of files) {
    code.push(readFileSync(file, 'utf8'));
    for (const [, path] of code.at(-1).matchAll(/\("(\.[^"]*\.cjs)"\)/g)) files.add(join(dirname(file), path));
  }
  return code;
}

/** Holds a bundle's SBOM against its code, where a comment says where each package begins, and against the lockfile. */
function checkSbom(folder) {
  const { packages: locked } = JSON.parse(readFileSync('package-lock.json', 'utf8'));
  const paths = codeLoadedBy(folder).flatMap((text) => text.match(/(?<=\/\*! )\S*node_modules\/\S+/g) ?? []);
  // The console has no such comments.
  const bundled = [...paths, ...CONSOLE_PACKAGES.map((name) => `node_modules/${name}`)].map(
    (path) => `${path.split('node_modules/').at(-1)}@${locked[path].version}`,
  );
  const text = readFileSync(join(folder, 'sbom.cdx.json'), 'utf8');
  const { metadata, components } = JSON.parse(text);
  assert.equal(metadata.component.purl, `pkg:npm/${manifest.name}@${manifest.version}`);
  assert.deepEqual(components.map(({ name, version }) => `${name}@${version}`).sort(), [...new Set(bundled)].sort());
  const notices = readFileSync(join(folder, 'THIRD-PARTY-NOTICES.txt'), 'utf8');
  for (const { name, version, purl, licenses } of components) {
    assert.equal(decodeURIComponent(purl), `pkg:npm/${name}@${version}`);
    assert.ok(notices.includes(`${name} ${version} (${licenses[0].expression ?? licenses[0].license.id})`), name);
  }
  assert.deepEqual(text.match(/\w+:\/\/[^/"]+/g), ['http://cyclonedx.org'], 'The SBOM names a host');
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

  const redisUrl = `redis://127.0.0.1:${port + 10}`;
  for (const [n, name] of ['nest-12-esm', 'nest-11-cjs'].entries()) {
    checkApp(name, source, redisUrl);
    await checkOwnFilter(name, redisUrl, port + 40 + 6 * n);
    await checkExamples(name, `${redisUrl}/${n + 1}`, port + 20 + 3 * n);
  }
  checkAlone(join(work, 'alone'), source);
  const installed = join(work, 'alone', 'node_modules', manifest.name);
  checkSize(installed);
  checkLinks(installed);
  for (const bundle of ['admin', 'gateway']) checkSbom(join(installed, 'dist', bundle));
  await checkGateway(join(work, 'alone'), layoutFrom(port));
  console.log('The package works as installed.');
} finally {
  await cleanUp();
}
