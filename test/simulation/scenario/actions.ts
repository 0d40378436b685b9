// What users do.
import type { Instance } from '../app/instance.js';
import { passwordOf } from '../app/secrets.js';
import { APPS, type Flaw, type FlawKind, type Value } from '../app/value.js';
import type { Call } from '../history.js';
import { RECOVERY_MS } from '../timing.js';
import type { Move, Stage } from './stage.js';

/** Once stored, a value that hangs or ends its holders leaves nothing to judge. So only the other kinds skip the trial. */
const SURVIVABLE: FlawKind[] = ['schema', 'check', 'throws'];
const ANY: FlawKind[] = [...SURVIVABLE, ...SURVIVABLE, 'throws', 'throws', 'exits', 'exits', 'hangs'];

type Change = Call['change'];

const goodChange = ({ nextWrite }: Stage): Change => ({ write: nextWrite() });

function someChange(stage: Stage, kinds = ANY): Change {
  const { random } = stage.world;
  const change = goodChange(stage);
  if (random.chance(0.35))
    return { ...change, flaw: `${random.pick(kinds)} in ${random.pick([...APPS, 'all'])}` as Flaw };
  return random.chance(0.08) ? { ...change, slowMs: random.scaled(200, 8000) } : change;
}

/** The flaw of the value before is not inherited. */
const edit =
  ({ padding, world }: Stage, change: Change) =>
  (old?: Value): Value => ({
    ...change,
    edits: [...(old?.edits ?? []), change.write],
    padding,
    ...(world.history.isSealed && { password: passwordOf(change.write) }),
  });

function write(stage: Stage, writer: Instance, kind: 'update' | 'set' | 'delete', change?: Change, force = false) {
  return writer.call({ kind, change, force }, async () => {
    const document = await writer.document();
    const args = { update: [edit(stage, change)], set: [change && edit(stage, change)()], delete: [] }[kind];
    const report = await document[kind](...args, force ? { force } : {});
    return { report, rollout: report.rollout };
  });
}

export const goodUpdate = (stage: Stage, writer: Instance) => write(stage, writer, 'update', goodChange(stage));
export const forcedGoodSet = (stage: Stage, writer: Instance) => write(stage, writer, 'set', goodChange(stage), true);

function rollOut(stage: Stage, writer: Instance) {
  const { random, scheduler } = stage.world;
  const change = someChange(stage);
  const policy = { stages: random.pick([[1], [1, '100%']]), bakeMs: random.scaled(100, 4000), minSamples: 0 };
  void writer.call({ kind: 'rollout', change }, async () => {
    const rollout = await (await writer.document()).rollout(edit(stage, change), policy);
    return { rollout: await rollout.done };
  });
  // Two of these may race with each other, and with the end of the bake.
  for (const verb of ['abort', 'promote'].filter(() => random.chance(0.3))) {
    scheduler.after(random.between(0, policy.bakeMs + 1000), () => {
      const instance = random.pick(stage.fleet.running);
      void instance?.call({ kind: 'steer' }, async () => {
        const rollout = await (await instance.document()).currentRollout();
        return { rollout: await rollout?.[verb]() };
      });
    });
  }
}

export const COMINGS_AND_GOINGS: Move[] = [
  {
    name: 'close',
    weight: 1,
    async play({ world, fleet }, instance) {
      if (!instance.holder?.isOpen) return;
      await instance.closeDocument();
      await world.scheduler.sleep(world.random.scaled(1, 10_000));
      const isStillClosed = instance.isRunning && instance.holder.holding.closedAt < Infinity;
      if (isStillClosed && world.scheduler.now < fleet.restartsUntil) await instance.reopenDocument();
    },
  },
  { name: 'redeploy', weight: 1, play: (_, instance) => instance.shutDown() },
];

export const ACTIONS: Move[] = [
  { name: 'update', weight: 10, play: (stage, writer) => write(stage, writer, 'update', someChange(stage)) },
  { name: 'set', weight: 3, play: (stage, writer) => write(stage, writer, 'set', someChange(stage)) },
  {
    name: 'forced write',
    weight: 1.5,
    play: (stage, writer) =>
      write(stage, writer, stage.world.random.pick(['set', 'update']), someChange(stage, SURVIVABLE), true),
  },
  {
    name: 'delete',
    weight: 0.7,
    play: (stage, writer) => write(stage, writer, 'delete', undefined, stage.world.random.chance(0.3)),
  },
  {
    name: 'dry run',
    weight: 1,
    play(stage, writer) {
      const change = someChange(stage);
      return writer.call({ kind: 'check', change }, async () => ({
        report: await (await writer.document()).check(edit(stage, change)),
      }));
    },
  },
  {
    name: 'updates by all at once',
    weight: 2,
    play: (stage) => stage.fleet.running.map((writer) => write(stage, writer, 'update', someChange(stage))),
  },
  {
    name: 'run of updates against one',
    weight: 0.5,
    async play(stage, hog) {
      const { random, scheduler } = stage.world;
      const rival = random.pick(stage.fleet.running.filter((instance) => instance !== hog));
      const until = scheduler.now + 3000;
      for (let n = 0; n < 20 && scheduler.now < until && hog.isRunning; n++) {
        if (n === 2 && rival?.isRunning) void goodUpdate(stage, rival);
        // It waits for no report, so its next write is there as soon as the last is stored.
        const change = goodChange(stage);
        await hog.call({ kind: 'update', change, isHurried: true }, async () => {
          const report = await (await hog.document()).update(edit(stage, change), { timeoutMs: 1 });
          return { report, rollout: report.rollout };
        });
      }
    },
  },
  { name: 'rollout', weight: 2.5, play: rollOut },
  {
    name: "another program's SET",
    weight: 1,
    play(stage) {
      const { history, redis } = stage.world;
      const { now } = history;
      history.faults.push({ at: now, until: now, recoveryMs: RECOVERY_MS.unannounced });
      redis.setKey(edit(stage, someChange(stage, SURVIVABLE))());
    },
  },
  ...COMINGS_AND_GOINGS,
];
