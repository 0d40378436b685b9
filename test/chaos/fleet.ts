import { freePort } from '../support/ports.js';
import { tempDir } from '../support/scope.js';
import { type Life, startLife } from './member.js';
import { patiently } from './patiently.js';
import type { Programs, Release } from './programs.js';
import { type Fault, INSTANCES, type Topology } from './topologies.js';

interface FleetOptions {
  programs: Programs;
  /** The release that each instance starts on. */
  releases: Release[];
  replay: 'on' | 'off';
}

/** Five gateways, and the faults that hit them. In a mixed fleet, one that restarts changes its release. */
export async function startFleet({ urlOf }: Topology, { programs, releases, replay }: FleetOptions) {
  const isMixed = releases.includes('0.1.0');
  const starters = await Promise.all(
    releases.map(async (_, n) => {
      const env = {
        PORT: `${await freePort()}`,
        DATA_DIR: tempDir(),
        REDIS_URL: urlOf(n),
        // Two of the five share an id.
        INSTANCE_ID: `g${Math.max(n, 1)}`,
        CHAOS_REPLAY: replay,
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
      releases[n] = releases[n] === 'current' ? '0.1.0' : 'current';
      fleet[releases[n] === 'current' ? 'upgrades' : 'downgrades']++;
    }
    await lives[n][end]();
    // Wrong credentials fail a boot by design, so a start during withdrawn rights is tried again.
    // That takes no longer than one boot of this release may, so that such a boot which hangs is not tried again.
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
  if (isMixed) faults.push({ name: 'instance redeployed', run: ({ victim }) => restart(victim, 'shutDown') });

  const fleet = {
    lives,
    faults,
    /** Every life of this round, ended or not. */
    witnesses: [...lives],
    upgrades: 0,
    downgrades: 0,
    /** An instance of this release, for what 0.1.0 cannot do or see. */
    current: () => lives.find(({ release }) => release === 'current'),

    /**
     * Redis may lose the last value that an old schema accepts. An instance that boots then is rightly unready until it is
     * given one that it can use, so this writes one, as an operator would.
     */
    async mendUnready(states) {
      if (!states.some(({ health }) => /booted on an older revision of "settings"/.test(health.cause))) return;
      await fleet.current().call('edit', {});
    },

    /** Waits until all five are healthy, at the head of the log and on one revision. */
    settle: (isAfterLoss = false) =>
      patiently(async () => {
        const states = await Promise.all(lives.map((life) => life.call('state')));
        if (isAfterLoss) await fleet.mendUnready(states);
        const { converged, instances } = await lives[0].call('barrier');
        const revisions = new Set(states.map(({ status }) => status.revisionId));
        const isWell = ({ health, status }) => health.status === 'up' && status.state === 'applied';
        if (converged && instances.length === INSTANCES && revisions.size === 1 && states.every(isWell))
          return states[0];
        throw new Error(`The fleet has not settled: ${JSON.stringify({ instances, states })}`);
      }),

    /** Waits until no rollout is under way, and all five have each document at one revision. Gives how each ends. */
    settleDocuments: () =>
      patiently(async () => {
        if (await fleet.current().call('isRollingOut')) throw new Error('A rollout has not ended.');
        const states = await Promise.all(lives.map((life) => life.call('documents')));
        const ends = ['settings', 'trial'].map((key) => states.map((state) => state[key]));
        const agree = (all) =>
          all.every(({ status }) => status.state === 'applied' && status.revisionId === all[0].status.revisionId);
        if (ends.every(agree) && !states.some(({ isRollingOut }) => isRollingOut)) return ends;
        // A refused value may be the last one written. Only the next write mends that.
        if (ends[0].some(({ status }) => status.state === 'failed')) await lives[1].call('edit', {});
        // A rollout does not ask 0.1.0, so it may promote what the old schema refuses. The checker judges whether it could.
        if (states[1].trial.value.refusedBy === 'old schema') await lives[1].call('clearTrial');
        throw new Error(`The documents have not settled: ${JSON.stringify(states)}`);
      }),
  };
  return fleet;
}

export type Fleet = Awaited<ReturnType<typeof startFleet>>;
