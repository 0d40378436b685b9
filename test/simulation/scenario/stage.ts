import type { Instance } from '../app/instance.js';
import type { Kind } from '../kinds.js';
import type { World } from '../world/world.js';
import type { Fleet } from './fleet.js';

/** What an action or a fault may use. */
export interface Stage {
  kind: Kind;
  world: World;
  fleet: Fleet;
  /** Gives the name of the next write. */
  nextWrite(): string;
  /** Every value of the run has this, so that some runs have a document large enough to be spliced. */
  padding?: string;
  /** One app also holds so many other documents that they rest. */
  hasIdle: boolean;
  /** A move that waits for its moment may act until then. */
  busyUntil: number;
  /** Among many long faults little gets done, so some runs have only short ones. */
  longestFaultMs: number;
  /** How many times as many steps as usual a round with faults has. */
  stormLength: number;
  isDense: boolean;
}

/** One thing that a round can do, `weight` times as often as one of weight 1. */
export interface Move {
  name: string;
  weight: number;
  /** `instance` is the writer of an action, or the victim of a fault. */
  play(stage: Stage, instance: Instance): unknown;
}
