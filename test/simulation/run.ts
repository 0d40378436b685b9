import { Logger } from '@nestjs/common';
import { judgeHistory } from './invariants/all.js';
import { kindOf } from './kinds.js';
import { Fleet } from './scenario/fleet.js';
import { storeSomeIdle } from './scenario/idle.js';
import { chooseRepertoire, playCalm, playStorm } from './scenario/round.js';
import type { Stage } from './scenario/stage.js';
import { World } from './world/world.js';

const PADDING = 'x'.repeat(70_000);
/** One seed in so many has secrets, and one has idle documents. The latter cost several times as much as the others. */
const [SEEDS_PER_SEALED, SEEDS_PER_IDLE] = [3, 20];
/** The library survives some failures with a warning. One that quotes such a message hides a mistake in its code. */
const SLIP = /is not (defined|a function|iterable)|Cannot (read|set) propert|Cannot destructure/;

export interface RunOptions {
  /** How many times a round with faults and one without follow each other. */
  rounds: number;
  /** How many times as long as usual a round with faults is. */
  storm: number;
  /** Every round with faults has them as close together as any has. */
  dense: boolean;
  /** The holders have defaults and overrides. */
  layers: boolean;
  bug?: string;
  trace: boolean;
}

/** Puts in the history what the instances log, and what they throw at nobody. Gives the way to stop. */
function overhear({ history, scheduler }: World) {
  const note = (text: string) => history.note(scheduler.current?.name ?? 'nobody', text);
  const onError = (error) => {
    const text = `error: ${error?.stack ?? error}`;
    history.errors.push({ text, at: note(text) });
  };
  const warn = (text: string) => {
    if (!scheduler.current?.isAlive) return;
    history.watchForSecret(scheduler.current.name, 'its log', text);
    if (SLIP.test(text)) onError(text);
    else note(`warns: ${text}`);
  };
  // Nest logs the cause of a boot that fails, which the history has anyway.
  const error = (...parts) => scheduler.current?.isAlive && parts.at(-1) !== 'ExceptionHandler' && onError(parts[0]);
  Logger.overrideLogger({ log() {}, warn, error });
  process.on('unhandledRejection', onError);
  return () => process.off('unhandledRejection', onError);
}

/** Plays one seed, and judges its history. */
export async function simulate(seed: number, { rounds, storm, dense, layers, bug, trace }: RunOptions) {
  const kind = kindOf({ layers });
  const world = new World(seed, trace);
  const { history, scheduler, random } = world;
  history.isSealed = seed % SEEDS_PER_SEALED === 0;
  const hasIdle = !layers && seed % SEEDS_PER_IDLE === SEEDS_PER_IDLE / 2;
  let writes = 0;
  const stage: Stage = {
    kind,
    world,
    fleet: new Fleet(world, layers, hasIdle, kind.bugs[bug]),
    hasIdle,
    nextWrite: () => `w${++writes}`,
    padding: random.chance(0.03) ? PADDING : undefined,
    busyUntil: 0,
    longestFaultMs: random.pick([500, 5000, 25_000]),
    stormLength: storm,
    isDense: dense,
  };
  const repertoire = chooseRepertoire(stage);
  const stopOverhearing = overhear(world);
  try {
    await scheduler.run(async () => {
      if (hasIdle) storeSomeIdle(stage);
      if (random.chance(0.5)) await playCalm(stage, repertoire);
      for (let round = 0; round < rounds; round++) {
        await playStorm(stage, repertoire);
        await playCalm(stage, repertoire);
      }
    });
  } catch (error) {
    const violations = [{ invariant: 'the run itself', at: history.now, text: error.stack }];
    return { history, violations, cases: {} };
  } finally {
    stopOverhearing();
  }

  const { violations, cases } = judgeHistory(history, kind.invariants);
  if (history.revisions.size === 0 || !history.counts.faults || !cases[kind.convergence]) {
    violations.push({ invariant: 'the run itself', at: history.now, text: 'it had no write, no fault or no holder' });
  }
  return { history, violations, cases };
}
