import { isDeepStrictEqual } from 'node:util';
import { eventually } from '../support/eventually.js';
import { freePort } from '../support/ports.js';
import { tempDir } from '../support/scope.js';
import { type Life, startLife } from './member.js';
import { patiently } from './patiently.js';
import type { Programs, Release } from './programs.js';
import { whyUnsettled } from './settled.js';
import { type Fault, INSTANCES, type Topology } from './topologies.js';

/** Several times the longest bound at this timing, since many runs may share the machine. */
const SETTLE_MS = 20_000;

/** What to switch off in the instances, to show that the checkers notice. */
export type Control = 'replay' | 'notices' | 'sealing';

interface FleetOptions {
  programs: Programs;
  /** The release that each instance starts on. */
  releases: Release[];
  webhookUrl: string;
  without?: Control;
}

const linkFaults = (lives: Life[]): Fault[] => [
  ...['all', 'subscriber'].flatMap((which): Fault[] => [
    { name: `${which} links killed`, run: ({ victim }) => lives[victim].call('killLinks', which) },
    {
      name: `${which} links cut`,
      async run({ victim, hold }) {
        await lives[victim].call('cutLinks', which);
        await hold();
        await lives[victim].call('cutLinks');
      },
    },
  ]),
  { name: 'reply to a publish lost', run: ({ victim }) => lives[victim].call('loseReplyTo', '"chaos"') },
  { name: 'reply to a write lost', run: ({ victim }) => lives[victim].call('loseReplyTo', '"ancestors"') },
];

/** Five gateways, and the faults that hit them. In a mixed fleet, one that restarts changes its release. */
export async function startFleet(
  { urlOf, hasRelays }: Topology,
  { programs, releases, webhookUrl, without }: FleetOptions,
) {
  const isMixed = releases.includes('0.2.0');
  const starters = await Promise.all(
    releases.map(async (_, n) => {
      const env = {
        PORT: `${await freePort()}`,
        ADMIN_PORT: `${await freePort()}`,
        DATA_DIR: tempDir(),
        REDIS_URL: urlOf(n),
        // Two of the five share an id.
        INSTANCE_ID: `g${Math.max(n, 1)}`,
        CHAOS_WEBHOOK_URL: webhookUrl,
        CHAOS_WITHOUT: without,
        CHAOS_SCHEMA: n % 2 ? 'new' : 'old',
      };
      let count = 0;
      return () => startLife(`instance ${n}.${count++} (${releases[n]})`, releases[n], programs[releases[n]], env);
    }),
  );
  const lives: Life[] = await Promise.all(starters.map((start) => start()));

  async function restart(n: number, end: 'kill' | 'shutDown') {
    const isLastOfItsRelease = releases.filter((release) => release === releases[n]).length === 1;
    if (isMixed && !isLastOfItsRelease) {
      releases[n] = releases[n] === 'current' ? '0.2.0' : 'current';
      fleet[releases[n] === 'current' ? 'upgrades' : 'downgrades']++;
    }
    await lives[n][end]();
    // Withdrawn rights fail a boot by design, as does a Redis with no value that it can use. So a start is tried again,
    // for no longer than one boot may take, so that a boot which hangs is not.
    lives[n] = await patiently(starters[n]);
    fleet.witnesses.push(lives[n]);
  }

  const faults: Fault[] = [
    {
      name: 'instance frozen',
      run: ({ victim, hold }) => (lives[victim].signal('SIGSTOP'), hold().then(() => lives[victim].signal('SIGCONT'))),
    },
    { name: 'instance killed', run: ({ victim }) => restart(victim, 'kill') },
  ];
  if (!hasRelays) faults.push(...linkFaults(lives));
  if (isMixed) faults.push({ name: 'instance redeployed', run: ({ victim }) => restart(victim, 'shutDown') });

  const fleet = {
    lives,
    faults,
    /** Every life of this round, ended or not. */
    witnesses: [...lives],
    upgrades: 0,
    downgrades: 0,
    current: () => lives.find(({ release }) => release === 'current'),

    /** Waits, and does no more, until all five have settled. Gives what Redis then holds. */
    async settle() {
      async function look(life: Life) {
        const { state, documents } = await life.call('look');
        const cause = whyUnsettled(life, state, documents);
        if (cause) throw new Error(`${life.name} has not settled: ${cause}. ${JSON.stringify({ state, documents })}`);
        return { routeIds: state.routeIds, settings: documents.settings.stored };
      }
      /** There is no use in looking at the others before this one has settled. */
      let straggler: Life | undefined;
      const lookOrNote = (life: Life) => look(life).catch((error) => ((straggler = life), Promise.reject(error)));
      async function lookAtAll() {
        if (straggler) await look(straggler);
        const rollout = await fleet.current().call('rolloutState');
        if (![undefined, 'promoted', 'aborted'].includes(rollout)) throw new Error(`A rollout is still ${rollout}.`);
        const [first, ...others] = await Promise.all(lives.map(lookOrNote));
        if (others.every((other) => isDeepStrictEqual(other, first))) return first;
        throw new Error('Redis is still changing.');
      }
      return eventually(lookAtAll, SETTLE_MS, 100);
    },

    /** Waits until a broadcast is answered by all five, and no other is expected. It could mend a log, so it comes last. */
    callRoll: () =>
      patiently(async () => {
        const { converged, instances } = await lives[0].call('barrier');
        if (!converged || instances.length !== INSTANCES) throw new Error(`The roll is ${JSON.stringify(instances)}`);
      }),
  };
  return fleet;
}

export type Fleet = Awaited<ReturnType<typeof startFleet>>;
