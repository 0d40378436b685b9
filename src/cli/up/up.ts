import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { keptSecret, tokenPath } from '../../settings/admin-token.js';
import { banner } from './banner.js';
import { Child } from './child.js';
import { checkFree, type Layout, layoutFrom, LOOPBACK, urlOf } from './layout.js';
import { isListening, startLocalRedis } from './local-redis.js';
import { startSampleUpstream } from './sample-upstream.js';

/** Runs the local fleet until Ctrl-C, or until one of its processes ends. */
export async function up(port: number): Promise<void> {
  const interrupt = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => interrupt.abort());
  const stops: (() => unknown)[] = [];
  try {
    await run(layoutFrom(port), interrupt.signal, (stop) => stops.unshift(stop));
  } catch (error) {
    if (!interrupt.signal.aborted) throw error;
  } finally {
    for (const stop of stops) await stop();
  }
}

async function run(layout: Layout, signal: AbortSignal, onStop: (stop: () => unknown) => void): Promise<void> {
  const { DATA_DIR, ADMIN_TOKEN, REDIS_URL } = process.env;
  const dataDir = DATA_DIR || '.data';
  const ports = layout.gateways.flatMap(({ port, adminPort }) => [port, adminPort]);
  await checkFree([...ports, ...Object.values(layout.upstreams), ...(REDIS_URL ? [] : [layout.redis])]);
  const token = ADMIN_TOKEN || keptSecret(tokenPath(dataDir));

  const redis = REDIS_URL ? undefined : startLocalRedis(dataDir, layout.redis);
  onStop(() => redis?.child.stop());
  await redis?.child.waitUntil(() => isListening(layout.redis), signal);
  for (const [name, port] of Object.entries(layout.upstreams)) onStop(await startSampleUpstream(name, port));

  // Nobody else holds a table for a private Redis, so there is no need to wait for one.
  const shared = { ADMIN_TOKEN: token, ...(redis && { REDIS_URL: redis.url, ABSENCE_MS: '1' }) };
  const gateways = layout.gateways.map((gateway) => ({ ...gateway, child: forkGateway(gateway, dataDir, shared) }));
  onStop(() => Promise.all(gateways.map(({ child }) => child.stop())));
  // Under another program's profile a gateway is ready only once that program has written its table.
  const probe = (process.env.PROFILE || 'default') === 'default' ? 'ready' : 'live';
  for (const { child, adminPort } of gateways) {
    await child.waitUntil(async () => (await fetch(`${urlOf(adminPort)}/health/${probe}`)).ok, signal);
  }

  await seed(layout, token);
  console.log(banner(layout, process.env));
  const children = [...gateways, ...(redis ? [redis] : [])].map(({ child }) => child.failed);
  if (!signal.aborted) await Promise.race([once(signal, 'abort'), ...children]);
}

function forkGateway({ id, port, adminPort }: Layout['gateways'][number], dataDir: string, shared: object): Child {
  const own = { INSTANCE_ID: id, PORT: `${port}`, ADMIN_PORT: `${adminPort}`, DATA_DIR: join(dataDir, id) };
  const env = {
    LOG_LEVEL: 'warn',
    DRAIN_MS: '2000',
    ...process.env,
    ...shared,
    ...own,
    HOST: LOOPBACK,
    ADMIN_HOST: LOOPBACK,
  };
  const stdio = ['ignore', 'inherit', 'inherit', 'ipc'] as const;
  return new Child(id, fork(process.argv[1] ?? '', ['serve'], { env, detached: true, stdio: [...stdio] }));
}

/** Only a table that has never been written matches the ETag "0"; one that Java owns is refused too. */
async function seed({ gateways, upstreams }: Layout, token: string): Promise<void> {
  const response = await fetch(`${urlOf(gateways[0]?.adminPort ?? 0)}/routes/hello`, {
    method: 'PUT',
    headers: { authorization: `Bearer ${token}`, 'if-match': '"0"', 'x-changed-by': 'up' },
    body: JSON.stringify({ uri: urlOf(upstreams.blue), predicates: ['Path=/hello'] }),
  });
  const text = await response.text();
  if (!response.ok && ![409, 412].includes(response.status)) throw new Error(`Cannot store the sample route: ${text}`);
}
