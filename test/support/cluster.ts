import { eventually } from './eventually.js';
import { freePort } from './ports.js';
import { startRedis } from './redis.js';

const SLOTS = 16_384;

async function startNode() {
  const options = {
    'cluster-enabled': 'yes',
    'cluster-port': await freePort(),
    'cluster-node-timeout': 1000,
    'cluster-replica-validity-factor': 0,
    'cluster-allow-replica-migration': 'no',
    'repl-diskless-sync-delay': 0,
    'repl-ping-replica-period': 1,
  };
  const node = await startRedis(...Object.entries(options).flatMap(([name, value]) => [`--${name}`, `${value}`]));
  return Object.assign(node, { busPort: options['cluster-port'], id: await node.client.cluster('MYID') });
}

type Node = Awaited<ReturnType<typeof startNode>>;

/** A real Cluster of three primaries, each with a replica if asked. */
export async function startCluster({ replicas = false } = {}) {
  const nodes = await Promise.all(Array.from({ length: replicas ? 6 : 3 }, startNode));
  const primaries = nodes.slice(0, 3);
  for (const [n, { client }] of primaries.entries()) {
    await client.call('CLUSTER', 'ADDSLOTSRANGE', Math.floor((n * SLOTS) / 3), Math.floor(((n + 1) * SLOTS) / 3) - 1);
    await client.call('CLUSTER', 'SET-CONFIG-EPOCH', n + 1);
  }
  for (const [n, { client }] of nodes.entries()) {
    for (const other of nodes.slice(0, n)) await client.call('CLUSTER', 'MEET', '127.0.0.1', other.port, other.busPort);
  }
  for (const [n, { client }] of nodes.slice(3).entries()) {
    await eventually(() => client.cluster('REPLICATE', primaries[n].id));
  }
  await eventually(async () => {
    for (const [n, { client }] of nodes.entries()) {
      // A replica is listed only once it has replicated something, and gossip has said so.
      const known = (await client.cluster('SLOTS')).flatMap(([, , ...owners]) => owners).length;
      const synced = n < 3 || (await client.info('replication')).includes('master_link_status:up');
      const isUp = (await client.cluster('INFO')).includes('cluster_state:ok');
      if (!isUp || !synced || known < nodes.length) throw new Error('The Cluster has not formed');
    }
  });

  /** The primary that serves `key`, as `asked` sees it. */
  async function ownerOf(key: string, asked: Node = nodes[0]) {
    const slot = await asked.client.cluster('KEYSLOT', key);
    const [, , [, port]] = (await asked.client.cluster('SLOTS')).find(([from, to]) => from <= slot && slot <= to);
    return nodes.find((node) => node.port === port);
  }

  /** Migrates the slot of `key` to another primary, one key at a time as a resharding does. */
  async function moveSlotOf(key: string) {
    const from = await ownerOf(key);
    const ports = (await from.client.cluster('SLOTS')).map(([, , [, port]]) => port);
    const serving = nodes.filter(({ port }) => ports.includes(port));
    const to = serving.find((node) => node !== from);
    const slot = await from.client.cluster('KEYSLOT', key);
    await to.client.call('CLUSTER', 'SETSLOT', slot, 'IMPORTING', from.id);
    await from.client.call('CLUSTER', 'SETSLOT', slot, 'MIGRATING', to.id);
    for (let keys; (keys = await from.client.cluster('GETKEYSINSLOT', slot, 1)).length > 0;) {
      await from.client.call('MIGRATE', '127.0.0.1', to.port, keys[0], 0, 5000, 'REPLACE');
    }
    for (const node of new Set([to, from, ...serving]))
      await node.client.call('CLUSTER', 'SETSLOT', slot, 'NODE', to.id);
  }

  const url = `redis+cluster://${nodes.map(({ port }) => `127.0.0.1:${port}`).join(',')}`;
  return { nodes, primaries, url, ownerOf, moveSlotOf };
}
