// The three kinds of Redis, each with the faults that it can suffer.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { startCluster } from '../support/cluster.js';
import { startRedis, type TestRedis } from '../support/redis.js';
import { startRelay } from '../support/relay.js';
import { startSentinel } from '../support/sentinel.js';
import { patiently } from './patiently.js';

export const INSTANCES = 5;

/** What a fault may use. All of its chance comes from here, so that a seed repeats it. */
export interface Stage {
  /** The number of the instance that this fault is aimed at. */
  victim: number;
  /** Lets the load run for this fault's random while. */
  hold(): Promise<void>;
}

export interface Fault {
  name: string;
  /** Redis loses data, so a gap is a fair outcome. */
  lossy?: boolean;
  /** It loses all of them. */
  empties?: boolean;
  /** At most one fault of a round hits the servers themselves. */
  ofServer?: boolean;
  run(stage: Stage): Promise<unknown>;
}

export interface Topology {
  faults: Fault[];
  /** Whether `faults` has those of the links. If not, the instances break their own. */
  hasRelays?: boolean;
  urlOf(instance: number): string;
  /** Changes with each failover, including one that no fault asked for. */
  epoch(): Promise<string>;
}

const must = (condition: unknown, what: string) => {
  if (!condition) throw new Error(`Still waiting for ${what}`);
};

const inSync = (replica: TestRedis) =>
  patiently(async () =>
    must((await replica.client.info('replication')).includes('master_link_status:up'), 'a replica'),
  );

const killClients = (servers: TestRedis[]): Fault[] =>
  ['normal', 'pubsub'].map((type) => ({
    name: `${type} clients killed`,
    ofServer: true,
    run: () => Promise.all(servers.map(({ client }) => client.call('CLIENT', 'KILL', 'TYPE', type))),
  }));

async function single(unusedPort: number): Promise<Topology> {
  const user = ['--user', 'app', 'on', '>secret', '~*', '&*', '+@all', '-@dangerous'];
  const redis = await startRedis(...user);
  const { client } = redis;
  const relays = await Promise.all(Array.from({ length: INSTANCES }, () => startRelay(redis.port)));
  const dropDump = () => rmSync(join(redis.dir, 'dump.rdb'), { force: true });
  const restart = async ({ hold }: Stage) => {
    await redis.stop();
    await hold();
    await redis.start();
    await patiently(() => client.ping());
    dropDump();
  };
  const during = (name: string, spoil: string[], mend: string[]): Fault => ({
    name,
    ofServer: true,
    async run({ hold }) {
      await client.call(...spoil);
      await hold();
      await client.call(...mend);
    },
  });

  const faults: Fault[] = [
    ...(['all', 'subscriber'] as const).flatMap((which): Fault[] => [
      { name: `${which} links killed`, run: async ({ victim }) => relays[victim].kill(which) },
      { name: `${which} links stalled`, run: async ({ victim }) => relays[victim].stall(which) },
      {
        name: `${which} links cut`,
        run: ({ victim, hold }) => (relays[victim].cut(which), hold().then(relays[victim].restore)),
      },
    ]),
    { name: 'reply to a publish lost', run: async ({ victim }) => void relays[victim].loseReplyTo('"chaos"') },
    { name: 'reply to a write lost', run: async ({ victim }) => void relays[victim].loseReplyTo('"ancestors"') },
    ...killClients([redis]),
    during(
      'subscribers evicted',
      ['CONFIG', 'SET', 'client-output-buffer-limit', 'pubsub 1 0 0'],
      ['CONFIG', 'SET', 'client-output-buffer-limit', 'pubsub 32mb 0 0'],
    ),
    during('Redis full', ['CONFIG', 'SET', 'maxmemory', '1'], ['CONFIG', 'SET', 'maxmemory', '0']),
    during('Redis read-only', ['REPLICAOF', '127.0.0.1', `${unusedPort}`], ['REPLICAOF', 'NO', 'ONE']),
    during('commands withdrawn', ['ACL', 'SETUSER', 'app', '-@all'], ['ACL', 'SETUSER', 'app', '+@all', '-@dangerous']),
    during('channels withdrawn', ['ACL', 'SETUSER', 'app', 'resetchannels'], ['ACL', 'SETUSER', 'app', 'allchannels']),
    {
      name: 'Redis frozen',
      ofServer: true,
      run: ({ hold }) => (redis.signal('SIGSTOP'), hold().then(() => redis.signal('SIGCONT'))),
    },
    {
      name: 'restart with data',
      ofServer: true,
      run: (stage) =>
        client
          .client('PAUSE', 60_000, 'WRITE')
          .then(() => client.save())
          .then(() => restart(stage)),
    },
    { name: 'restart empty', ofServer: true, lossy: true, empties: true, run: restart },
    { name: 'flush', ofServer: true, lossy: true, empties: true, run: () => client.flushall().then(dropDump) },
    { name: 'keys deleted', ofServer: true, run: () => client.del('gateway:routes', 'settings', 'trial', 'prices') },
    {
      name: 'older dump',
      ofServer: true,
      lossy: true,
      run: (stage) =>
        client
          .save()
          .then(stage.hold)
          .then(() => restart(stage)),
    },
    {
      name: 'away past retention',
      ofServer: true,
      lossy: true,
      async run({ victim, hold }) {
        relays[victim].cut();
        await hold();
        await client.xtrim('{broadcast}:log', 'MAXLEN', 3);
        relays[victim].restore();
      },
    },
  ];
  return {
    faults,
    hasRelays: true,
    urlOf: (n: number) => `redis://app:secret@127.0.0.1:${relays[n].port}`,
    epoch: async () => '',
  };
}

async function sentinel(): Promise<Topology> {
  const { servers, url, current, failover, client } = await startSentinel();
  const roles = async () => {
    const primary = await current();
    return { primary, replica: servers.find((server) => server !== primary) };
  };
  const promote = (behind: boolean, dies: boolean): Fault => ({
    name: `failover${behind ? ' to a replica that is behind' : ''}, old primary ${dies ? 'dead' : 'up'}`,
    ofServer: true,
    lossy: true,
    async run({ hold }) {
      const { primary, replica } = await roles();
      if (behind) {
        await replica.client.config('SET', 'masterauth', 'wrong');
        await primary.client.call('CLIENT', 'KILL', 'TYPE', 'replica');
        await hold();
      }
      if (dies) await primary.stop();
      await (dies ? patiently(async () => must((await current()) === replica, 'a failover')) : failover());
      await replica.client.config('SET', 'masterauth', '');
      // Sentinel would demote the old primary too, but takes several seconds over it.
      await (dies ? primary.start('--replicaof', '127.0.0.1', `${replica.port}`) : hold());
      await primary.client.replicaof('127.0.0.1', replica.port);
      await inSync(primary);
      await patiently(async () => {
        const [seen] = (await client.call('SENTINEL', 'REPLICAS', 'main')) as string[][];
        must(seen?.includes('ok') && seen.includes('slave') && seen.includes(`${primary.port}`), 'Sentinel');
      });
    },
  });
  const faults = [
    ...killClients(servers),
    ...[false, true].flatMap((behind) => [promote(behind, false), promote(behind, true)]),
  ];
  async function epoch() {
    const fields = (await client.call('SENTINEL', 'MASTER', 'main')) as string[];
    return fields[fields.indexOf('config-epoch') + 1];
  }
  return { faults, urlOf: () => url, epoch };
}

async function cluster(): Promise<Topology> {
  const { nodes, url, ownerOf, moveSlotOf } = await startCluster({ replicas: true });
  const faults = ['broadcast', 'gateway:routes', 'settings', 'trial', 'prices', 'admin:requests'].flatMap(
    (key): Fault[] => [
      { name: `slot of ${key} moved`, ofServer: true, run: () => moveSlotOf(key) },
      {
        name: `primary of ${key} dead`,
        ofServer: true,
        lossy: true,
        async run() {
          const owner = await ownerOf(key);
          const others = nodes.filter((node) => node !== owner);
          await owner.stop();
          await patiently(async () => {
            for (const other of others) must((await ownerOf(key, other)) !== owner, 'a failover');
          });
          await owner.start();
          await inSync(owner);
        },
      },
    ],
  );
  // The Cluster's own epoch also changes when a slot moves, which loses nothing.
  const epoch = async () => `${await Promise.all(nodes.map(async ({ client }) => (await client.role())[0]))}`;
  return { faults: [...faults, ...killClients(nodes)], urlOf: () => url, epoch };
}

export const TOPOLOGIES = { single, sentinel, cluster };
