import { executionAsyncResource } from 'node:async_hooks';
import { availableParallelism } from 'node:os';
import { setFlagsFromString } from 'node:v8';

const keptAlive: object[] = [];

export function v8FlagsFor(cores: number): string[] {
  // V8 leaves a steady heap little room, and counts passing buffers against it. Large bodies would then bring several
  // full collections a second.
  const flags = ['--heap-growing-percent=100'];
  // On one core, the collector's other threads only make the main one wait for them.
  return cores === 1 ? [...flags, '--no-parallel-scavenge'] : flags;
}

/**
 * `process.nextTick` makes an object for each call. A full collection that finds none of them alive drops their hidden
 * class, and V8 then makes them five times as slowly for good. That costs a proxied request a tenth more.
 */
function keepOneTickAlive(): void {
  process.nextTick(() => keptAlive.push(executionAsyncResource()));
}

export function tuneV8(): void {
  for (const flag of v8FlagsFor(availableParallelism())) setFlagsFromString(flag);
  keepOneTickAlive();
}
