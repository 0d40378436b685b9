// What another program does to the idle documents, in a run that has them.
import { IDLE_KEYS } from '../app/idle.js';
import { RECOVERY_MS, SWEEP_MS } from '../timing.js';
import type { Stage } from './stage.js';

function write({ world: { redis, history }, nextWrite }: Stage, key: string) {
  const value = { write: nextWrite(), edits: [] };
  history.note('another program', `sets ${key} to ${value.write}`);
  redis.setKey(value, key);
  return value.write;
}

/** Sets one key, or deletes it as an eviction would. Gives what its holders have to come to. */
function disturb(stage: Stage, key: string) {
  const { redis, history, random } = stage.world;
  if (random.chance(0.6)) return write(stage, key);
  const was = redis.valueAt(key);
  history.note('another program', `deletes ${key}`);
  redis.setKey(undefined, key);
  return was?.write;
}

/** The others stay absent until they are first disturbed. */
export function storeSomeIdle(stage: Stage) {
  for (const key of IDLE_KEYS.slice(0, IDLE_KEYS.length / 4)) write(stage, key);
}

/** In the midst of faults. */
export function disturbIdle(stage: Stage) {
  const { history, random } = stage.world;
  history.faults.push({ at: history.now, until: history.now, recoveryMs: RECOVERY_MS.unannounced });
  disturb(stage, random.pick(IDLE_KEYS));
}

/** In a fleet at rest, where nothing excuses a delay. */
export async function probeIdle(stage: Stage) {
  const { scheduler, random } = stage.world;
  await scheduler.sleep(random.between(0, SWEEP_MS));
  const keys = IDLE_KEYS.filter(() => random.chance(0.2));
  const expected = new Map(keys.map((key) => [key, disturb(stage, key)]));
  await scheduler.sleep(RECOVERY_MS.watched);
  lookAtIdle(stage, expected);
}

export function lookAtIdle({ world: { history, redis }, fleet }: Stage, expected = new Map<string, string>()) {
  const holders = fleet.running.filter(({ idle }) => idle);
  if (holders.length === 0) return;
  for (const [n, key] of IDLE_KEYS.entries()) {
    const held = holders.map(({ life, idle }) => ({ life, write: idle[n].value.write }));
    history.idleLooks.push({ at: history.now, key, stored: redis.valueAt(key)?.write, due: expected.get(key), held });
  }
}
