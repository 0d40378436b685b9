import { availableParallelism } from 'node:os';
import { setFlagsFromString } from 'node:v8';

export function v8FlagsFor(cores: number): string[] {
  // V8 leaves a steady heap little room, and counts passing buffers against it. Large bodies would then bring several
  // full collections a second.
  const flags = ['--heap-growing-percent=100'];
  // On one core, the collector's other threads only make the main one wait for them.
  return cores === 1 ? [...flags, '--no-parallel-scavenge'] : flags;
}

export function tuneV8(): void {
  for (const flag of v8FlagsFor(availableParallelism())) setFlagsFromString(flag);
}
