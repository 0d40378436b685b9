import { effectOn } from '../app/value.js';
import { AFTERMATH_MS, LONGEST_CALL_MS, TIMING } from '../timing.js';
import { forcedGoodSet } from './actions.js';
import { disturbIdle, lookAtIdle, probeIdle } from './idle.js';
import type { Move, Stage } from './stage.js';

const POLL_MS = 250;

/** The moves that this run has. Leaving some out lets the others meet more often than they would among all. */
export interface Repertoire {
  actions: Move[];
  faults: Move[];
}

export function chooseRepertoire({ kind, world: { random } }: Stage): Repertoire {
  const someOf = (moves: Move[]) => moves.filter((_, n) => n === 0 || random.chance(0.65));
  return { actions: someOf(kind.actions), faults: someOf(kind.faults) };
}

function play(stage: Stage, move: Move, instance?: Parameters<Move['play']>[1]) {
  if (!instance) return;
  stage.world.history.count(move.name);
  move.play(stage, instance);
}

/** Actions, with faults before and in the midst of them, and no wait for any to end. */
export async function playStorm(stage: Stage, { actions, faults }: Repertoire) {
  const { world, fleet } = stage;
  const { random, scheduler } = world;
  world.history.note('scenario', 'begins a round with faults');
  fleet.restartsUntil = Infinity;
  fleet.replenish();
  const pickOrFirst = (choices: number[]) => (stage.isDense ? choices[0] : random.pick(choices));
  const [longestPauseMs, faultChance] = [pickOrFirst([1000, 5000, 20_000]), pickOrFirst([0.6, 0.3, 0.05])];
  for (let steps = stage.stormLength * random.scaled(2, 20); steps > 0; steps--) {
    await scheduler.sleep(random.scaled(longestPauseMs / 200, longestPauseMs));
    const actor = random.pick(fleet.running);
    const strike = () => {
      const victim = actor?.process.isAlive && random.chance(0.4) ? actor : random.pick(fleet.alive);
      play(stage, random.weighted(faults), victim);
    };
    if (random.chance(faultChance)) strike();
    if (stage.hasIdle && random.chance(0.3)) disturbIdle(stage);
    if (actor?.isRunning) play(stage, random.weighted(actions), actor);
    do await world.afterPackets(random.scaled(1, 100), 3000).then(strike);
    while (random.chance(faultChance));
  }
  await comeToRest(stage);
}

/** Actions alone, of which the invariants expect much more. */
export async function playCalm(stage: Stage, { actions }: Repertoire) {
  const { world, fleet } = stage;
  const { random, scheduler } = world;
  world.history.note('scenario', 'begins a round without faults');
  const hasJudgedNobody = world.history.looks.every(({ holders }) => holders.length === 0);
  // Half of the time a write first meets whatever the last round has left, such as a holder that closed in an outage.
  if (random.chance(0.5) || fleet.running.length === 0 || hasJudgedNobody) fleet.replenish();
  await scheduler.sleep(2000);
  await waitForCalls(stage);
  if (hasJudgedNobody && fleet.holders.length === 0 && world.history.keyStates.at(-1).value?.flaw) {
    await replaceUnbootableValue(stage);
  }
  play(stage, { name: 'update', weight: 1, play: stage.kind.goodUpdate }, random.pick(fleet.holders));
  for (let steps = random.between(2, 8); steps > 0; steps--) {
    if (random.chance(0.7)) await waitForCalls(stage);
    await scheduler.sleep(random.scaled(1, 1000));
    play(stage, random.weighted(actions), random.pick(fleet.running));
  }
  await comeToRest(stage);
}

/** As an operator would. A run in which no holder can ever boot would prove nothing. */
async function replaceUnbootableValue(stage: Stage) {
  const { world, fleet } = stage;
  play(stage, { name: 'forced write', weight: 1, play: forcedGoodSet }, fleet.running[0]);
  await waitForCalls(stage);
  fleet.replenish();
  await world.scheduler.sleep(2000);
  await waitForCalls(stage);
}

/** Also waits for a rollout whose writer has died. Gives up once nothing has ended for so long that something has hung. */
async function waitForCalls({ world: { history, scheduler, redis }, fleet }: Stage) {
  const startedAt = scheduler.now;
  const lastEnd = () => Math.max(startedAt, ...history.calls.map(({ endedAt }) => endedAt).filter(Number.isFinite));
  const isBusy = () =>
    history.calls.some(({ endedAt, life }) => endedAt === Infinity && life.endedAt === Infinity) ||
    (redis.isRollingOut && fleet.holders.length > 0);
  do await scheduler.sleep(POLL_MS);
  while (isBusy() && scheduler.now < lastEnd() + 2 * LONGEST_CALL_MS);
}

/** Lets the faults and the calls end, and then only looks: once within the bound for values, and once for all the rest. */
async function comeToRest(stage: Stage) {
  const { history, scheduler, random } = stage.world;
  const sleepUntil = (time: number) => scheduler.sleep(Math.max(time - scheduler.now, 0));
  const latest = (times: number[]) => Math.max(0, ...times);
  if (scheduler.now < stage.busyUntil) await sleepUntil(stage.busyUntil);
  stage.fleet.restartsUntil = scheduler.now + random.between(0, 5000);
  await sleepUntil(latest([stage.fleet.restartsUntil, ...history.faults.map(({ until }) => until)]));
  for (let calls = -1; calls !== history.calls.length;) {
    calls = history.calls.length;
    await waitForCalls(stage);
  }

  const endedAt = scheduler.now;
  const recoveredAt = latest([endedAt, ...history.faults.map(({ until, recoveryMs }) => until + recoveryMs)]);
  await sleepUntil(recoveredAt + timeForApplies(stage));
  look(stage, false);
  lookAtIdle(stage);
  await sleepUntil(endedAt + AFTERMATH_MS + timeForApplies(stage));
  look(stage, true);
  lookAtIdle(stage);
  if (stage.hasIdle) await probeIdle(stage);
}

/** The bounds do not include the app's own time: for the call that is running, one to go back, and one to catch up. */
function timeForApplies({ world: { history }, fleet }: Stage) {
  const stored = history.keyStates.at(-1).value;
  const times = fleet.holders.map(({ holder: { holding, document } }) => {
    if (!holding.app.applies || effectOn(holding.app, stored?.flaw) === 'hangs') return 0;
    const running = holding.applies.filter(({ until }) => until > history.now);
    const runningMs = Math.max(0, ...running.map(({ until }) => until - history.now));
    const backMs = Math.max(...[document, ...running].map(({ value }) => value.slowMs ?? 0));
    return runningMs + backMs + (stored?.slowMs ?? 0);
  });
  return Math.max(0, ...times) + TIMING.heartbeatMs / 4;
}

function look({ world: { history, redis }, fleet }: Stage, isFinal: boolean) {
  const at = history.note('scenario', isFinal ? 'looks at values and at what is applied' : 'looks at values');
  const holders = fleet.holders.map(({ holder: { holding, document, applied } }) => {
    const isApplying = holding.applies.some(({ until }) => until >= at);
    return { holding, value: document.stableValue, status: document.status, applied, isApplying };
  });
  history.looks.push({ at, isFinal, key: history.keyStates.at(-1), filed: redis.filed, holders });
}
