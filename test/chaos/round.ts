import { setTimeout as sleep } from 'node:timers/promises';
import type { Round } from './checker.js';
import type { DocumentRound } from './document-checker.js';
import type { Fleet } from './fleet.js';
import { startLoad, type Traffic } from './load.js';
import { PRESENCE_MS } from './member.js';
import { patiently } from './patiently.js';
import type { Fault, Topology } from './topologies.js';

export const LONGEST_HOLD_MS = 2500;
/** A frozen canary cannot act until it thaws, and a busy machine is late to report. */
const CANDIDATE_BOUND_MS = PRESENCE_MS + LONGEST_HOLD_MS + 2000;
/** Every write adds to a document, so they are emptied this often. */
const ROUNDS_PER_RESET = 8;
/** After every so many resets, `settings` is a large document. */
const RESETS_PER_LARGE = 3;

export interface PlannedFault {
  fault: Fault;
  victim: number;
  afterMs: number;
  holdMs: number;
}

interface Setting {
  redis: Topology;
  fleet: Fleet;
  upstreamUrl: string;
  traffic: Traffic;
}

/** Injects the faults into a settled fleet under load, lets it settle again, and gives the history for the checkers. */
export async function playRound(
  { redis, fleet, upstreamUrl, traffic }: Setting,
  number: number,
  planned: PlannedFault[],
) {
  const { lives } = fleet;
  const routeTo = (id: string) => ({ id, uri: upstreamUrl, predicates: [`Path=/${id}`] });
  const epoch = await redis.epoch();
  if (number % ROUNDS_PER_RESET === 1) {
    // Not by 0.1.0: after one failed read of a key that is absent, its writes to that key wait for ever.
    await patiently(() => fleet.current().call('replace', [routeTo('always')]));
    await patiently(() => fleet.current().call('reset', number % (RESETS_PER_LARGE * ROUNDS_PER_RESET) === 1));
    await fleet.settle();
    await fleet.settleDocuments();
  }
  const starting = [...lives];
  fleet.witnesses = [...lives];
  for (const life of lives) Object.assign(life, { told: [], uses: [], warnings: [] });

  const load = startLoad(lives, traffic, number, routeTo);
  const injections = await Promise.allSettled(
    planned.map(async ({ fault, victim, afterMs, holdMs }) => {
      await sleep(afterMs);
      await load.burst(victim);
      await fault.run({ victim, hold: () => sleep(holdMs).then(() => load.burst(victim)) });
      await load.burst(victim);
      await sleep(afterMs);
    }),
  );
  const { edits, rollouts, requests, ...history } = await load.stop();
  const failed = injections.find(({ status }) => status === 'rejected');
  if (failed) throw failed.reason;

  const isPlannedLoss = planned.some(({ fault }) => fault.lossy);
  // Twice: what one instance announces while it settles, the others read the second time.
  await fleet.settle(isPlannedLoss);
  const { routeIds } = await fleet.settle(isPlannedLoss);
  const ends = await fleet.settleDocuments();
  const finalSettings = ends[0][0].value;
  // A history is costly to read, and only says something about what was written in this round.
  const read = (command: string, isNeeded: boolean) => (isNeeded ? patiently(() => fleet.current().call(command)) : []);
  const displacedRouteIds = await read(
    'displacedRouteIds',
    history.writes.some(({ routeId }) => !routeIds.includes(routeId)),
  );
  const settingsHistory = await read(
    'settingsHistory',
    edits.some(({ id }) => !(id in finalSettings)),
  );
  const trialRevisions = (await read('trialHistory', rollouts.length > 0)).map(({ value }) => value);

  // On a busy machine a primary can be late enough to be replaced, and that may lose data like any failover.
  const hadUnplannedFailover = !isPlannedLoss && epoch !== (await redis.epoch());
  const lossy = isPlannedLoss || hadUnplannedFailover;
  const { witnesses } = fleet;
  const broadcasts: Round = {
    ...history,
    lossy,
    lives: witnesses.map((life) => ({ ...life, whole: starting.includes(life) && !life.killed })),
    finalRouteIds: routeIds,
    displacedRouteIds,
  };
  const documents: DocumentRound = {
    ...{ lossy, edits, rollouts, boundMs: CANDIDATE_BOUND_MS, ends, finalSettings, settingsHistory, trialRevisions },
    lives: witnesses.map((life) => ({
      ...life,
      wasRunning: starting.includes(life),
      wasHit: planned.some(({ fault, victim }) => fault.ofServer || starting[victim] === life),
      endedAt: Math.min(life.endedAt, Date.now()),
    })),
    conflictWasReported: witnesses.some(({ told }) => told.some(({ displaced }) => displaced?.includes('"settings"'))),
  };
  return { broadcasts, documents, requests, hadUnplannedFailover };
}

export type PlayedRound = Awaited<ReturnType<typeof playRound>>;
