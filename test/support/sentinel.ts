import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually } from './eventually.js';
import { freePort } from './ports.js';
import { connect, launchRedis, startRedis } from './redis.js';
import { tempDir } from './scope.js';

const NAME = 'main';

/** A primary and a replica, watched by a real Sentinel. */
export async function startSentinel() {
  const options = ['--repl-diskless-sync-delay', '0'];
  const primary = await startRedis(...options);
  const replica = await startRedis(...options);
  await replica.client.replicaof('127.0.0.1', primary.port);
  const servers = [primary, replica];
  await eventually(async () => {
    if (!(await replica.client.info('replication')).includes('master_link_status:up')) throw new Error('Not in sync');
  });

  const [port, dir] = [await freePort(), tempDir()];
  const config = [
    `port ${port}`,
    'bind 127.0.0.1',
    `dir "${dir}"`,
    `sentinel monitor ${NAME} 127.0.0.1 ${primary.port} 1`,
    `sentinel down-after-milliseconds ${NAME} 1500`,
    `sentinel failover-timeout ${NAME} 5000`,
  ];
  writeFileSync(join(dir, 'sentinel.conf'), `${config.join('\n')}\n`);
  launchRedis([join(dir, 'sentinel.conf'), '--sentinel']);
  const client = connect(port, { enableReadyCheck: false });
  // Sentinel learns of a replica's state only every ten seconds. Before Redis 7 that cannot be changed.
  if (Number(process.env.TEST_REDIS_VERSION) >= 7) await client.call('SENTINEL', 'DEBUG', 'INFO-PERIOD', 300);
  await eventually(async () => {
    const replicas = (await client.call('SENTINEL', 'REPLICAS', NAME)) as string[][];
    if (!replicas[0]?.includes('ok')) throw new Error('Sentinel has not seen the replica');
  });

  /** The server that Sentinel names as the primary. */
  async function current() {
    const [, port] = (await client.call('SENTINEL', 'GET-MASTER-ADDR-BY-NAME', NAME)) as string[];
    return servers.find((server) => server.port === Number(port));
  }

  /** Promotes the replica while the old primary is still up. */
  async function failover() {
    const old = await current();
    await eventually(async () => {
      const isUnderWay = `${await client.call('SENTINEL', 'MASTER', NAME)}`.includes('failover_in_progress');
      if ((await current()) !== old) return;
      // Sentinel drops a failover that it has accepted, if its news of the replica grows stale meanwhile.
      if (!isUnderWay) await client.call('SENTINEL', 'FAILOVER', NAME);
      throw new Error('No failover yet');
    }, 50_000);
  }

  return {
    primary,
    replica,
    servers,
    port,
    client,
    current,
    failover,
    url: `redis+sentinel://127.0.0.1:${port}/${NAME}`,
  };
}
