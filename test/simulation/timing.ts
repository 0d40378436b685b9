// A run has the default timing, so the bounds here are those of the manual.
import { DEFAULT_TIMING } from '../../libs/redis-broadcast/src/settings/options.js';

export const TIMING = DEFAULT_TIMING;

/** Until every holder has the stored value, from the end of each kind of fault. */
export const RECOVERY_MS = {
  reconnect: 2000,
  stall: 10_000,
  /** Another program's write. */
  watched: 5000,
  /** The same, with the time for another holder to take over the watch. */
  unannounced: 5000 + 3000,
  /** A holder that comes to an empty Redis first waits for the others to write back. */
  loss: 2000 + TIMING.absenceMs,
};

export const SWEEP_MS = 3 * TIMING.heartbeatMs;

/** By then a process that died is out of the fleet, and whoever tried a value for it has gone back. */
export const AFTERMATH_MS = TIMING.presenceMs + 2 * TIMING.heartbeatMs;

/** For one write, or a boot: the wait for Redis, a trial that runs out of time, the commit and the report. */
export const LONGEST_CALL_MS = 2 * TIMING.handlerMs + TIMING.absenceMs + 3 * TIMING.commandMs + TIMING.reportMs;
