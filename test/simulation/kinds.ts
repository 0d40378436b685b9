// The two kinds of run. They share the world, the faults and the rounds.
import type { Instance } from './app/instance.js';
import { BUGS, type Bug } from './bugs.js';
import { INVARIANTS } from './invariants/all.js';
import * as events from './invariants/events.js';
import type { Invariant } from './invariants/invariant.js';
import { LAYERED_ACTIONS, layeredUpdate } from './layers/actions.js';
import { LAYERED_BUGS } from './layers/bugs.js';
import { FAULT_AT_A_TURN } from './layers/faults.js';
import * as held from './layers/held.js';
import * as stored from './layers/stored.js';
import { ACTIONS, goodUpdate } from './scenario/actions.js';
import { FAULTS } from './scenario/faults.js';
import type { Move, Stage } from './scenario/stage.js';

export interface Kind {
  actions: Move[];
  faults: Move[];
  goodUpdate(stage: Stage, writer: Instance): unknown;
  invariants: Record<string, Invariant>;
  /** A run in which this invariant has no case had no holder. */
  convergence: string;
  bugs: Record<string, Bug>;
}

const { callsEnd, rolloutsEndOnce, secretsStaySealed, errorsAreExpected } = INVARIANTS;
const LAYERED_INVARIANTS = {
  ...held,
  ...stored,
  ...events,
  callsEnd,
  rolloutsEndOnce,
  secretsStaySealed,
  errorsAreExpected,
};

/** Every holder should have the same value, and some values are bad. */
const PLAIN: Kind = {
  actions: ACTIONS,
  faults: FAULTS,
  goodUpdate,
  invariants: INVARIANTS,
  convergence: 'holdersConverge',
  bugs: BUGS,
};

/** Every holder has its own defaults and labels, and overrides come and go. */
export const LAYERED: Kind = {
  actions: LAYERED_ACTIONS,
  faults: [...FAULTS, FAULT_AT_A_TURN],
  goodUpdate: layeredUpdate,
  invariants: LAYERED_INVARIANTS,
  convergence: 'layeredHoldersConverge',
  bugs: LAYERED_BUGS,
};

export const kindOf = ({ layers }: { layers: boolean }) => (layers ? LAYERED : PLAIN);
