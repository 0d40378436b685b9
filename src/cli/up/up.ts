import { fork, type StdioOptions } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { hasStatus } from '#admin';
import type { GatewayClient } from '../../admin/clients/gateway-client.js';
import { adminToken, dataDirOf } from '../../environment/data-dir.js';
import { gatewayAt } from '../admin-target.js';
import { banner } from './banner.js';
import { Child } from './child.js';
import { checkFree, type Layout, layoutFrom, type LocalGateway, LOOPBACK, urlOf } from './layout.js';
import { isListening, startLocalRedis } from './local-redis.js';
import { startSampleUpstream } from './sample-upstream.js';

/** Runs the local fleet until Ctrl-C, or until one of its processes ends. */
export async function up(port: number, plugins: string[]): Promise<void> {
  const interrupt = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => interrupt.abort());
  const stops: (() => unknown)[] = [];
  try {
    await run(layoutFrom(port), plugins, interrupt.signal, (stop) => stops.unshift(stop));
  } catch (error) {
    if (!interrupt.signal.aborted) throw error;
  } finally {
    for (const stop of stops) await stop();
  }
}

async function run(
  layout: Layout,
  plugins: string[],
  signal: AbortSignal,
  onStop: (stop: () => unknown) => void,
): Promise<void> {
  const { REDIS_URL } = process.env;
  const dataDir = dataDirOf(process.env);
  const ports = layout.gateways.flatMap(({ port, adminPort }) => [port, adminPort]);
  await checkFree([
    ...ports,
    ...Object.values(layout.upstreams),
    layout.sampleApp,
    ...(REDIS_URL ? [] : [layout.redis.port]),
  ]);
  const token = adminToken(process.env);
  const clientOf = ({ adminPort }: LocalGateway): GatewayClient =>
    gatewayAt({ url: new URL(urlOf(adminPort)), token, changedBy: 'up' });

  const redis = REDIS_URL ? undefined : startLocalRedis(join(dataDir, layout.redis.folder), layout.redis.port);
  onStop(() => redis?.child.stop());
  await redis?.child.waitUntil(() => isListening(layout.redis.port), signal);
  for (const [name, port] of Object.entries(layout.upstreams)) onStop(await startSampleUpstream(name, port));

  // Nobody else holds a table for a private Redis, so there is no need to wait for one.
  const shared = { ADMIN_TOKEN: token, ...(redis && { REDIS_URL: redis.url, ABSENCE_MS: '1' }) };
  const gateways = layout.gateways.map((gateway) => ({
    ...gateway,
    child: forkGateway(gateway, dataDir, shared, plugins),
  }));
  onStop(() => Promise.all(gateways.map(({ child }) => child.stop())));
  // Loaded only now, so that the gateways start meanwhile.
  const { startSampleApp } = await import('./sample-app.js');
  onStop(
    await startSampleApp({
      redis: REDIS_URL || (redis?.url ?? ''),
      isPrivate: !REDIS_URL,
      port: layout.sampleApp,
      token,
      webhook: urlOf(layout.upstreams.broken),
    }),
  );
  for (const gateway of gateways) await gateway.child.waitUntil(() => hasStarted(clientOf(gateway)), signal);

  await seed(clientOf(layout.gateways[0]), layout.upstreams.blue);
  console.log(banner(layout, process.env));
  const children = [...gateways, ...(redis ? [redis] : [])].map(({ child }) => child.failed);
  if (!signal.aborted) await Promise.race([once(signal, 'abort'), ...children]);
}

function forkGateway({ id, port, adminPort }: LocalGateway, dataDir: string, shared: object, plugins: string[]): Child {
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
  const stdio: StdioOptions = ['ignore', 'inherit', 'inherit', 'ipc'];
  const args = ['serve', ...plugins.map((file) => `--plugin=${file}`)];
  return new Child(id, fork(process.argv[1] ?? '', args, { env, detached: true, stdio }), 'Its log is above.');
}

/** Where another program owns the table, a gateway is ready only once that has written it, which may be never. */
async function hasStarted(gateway: GatewayClient): Promise<boolean> {
  const { ready, readOnlyReason } = await gateway.status();
  return ready || readOnlyReason !== undefined;
}

/** Only a table that has never been written is at the revision "0" (412); one that Java owns is refused too (409). */
async function seed(gateway: GatewayClient, upstream: number): Promise<void> {
  const body = { uri: urlOf(upstream), predicates: ['Path=/hello'] };
  await gateway
    .change({ method: 'PUT', path: ['routes', 'hello'], body }, { immediate: true, ifRevisionId: '0' })
    .catch((cause: Error) => {
      if ([409, 412].some((status) => hasStatus(cause, status))) return;
      throw new Error(`Cannot store the sample route: ${cause.message}`, { cause });
    });
}
