import { setTimeout as sleep } from 'node:timers/promises';
import { type ApprovalRound, mayBeMade } from './approval-checker.js';
import { rejectWaiting } from './approvals.js';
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
  /** The fields of `prices` that earlier rounds may have stored. */
  approvedFields: string[];
}

/** Injects the faults into a settled fleet under load, lets it settle again, and gives the history for the checkers. */
export async function playRound(
  { redis, fleet, upstreamUrl, traffic, approvedFields }: Setting,
  number: number,
  planned: PlannedFault[],
) {
  const { lives } = fleet;
  const routeTo = (id: string) => ({ id, uri: upstreamUrl, predicates: [`Path=/${id}`] });
  const epoch = await redis.epoch();
  if (number % ROUNDS_PER_RESET === 1) {
    await patiently(() => fleet.current().call('replace', [routeTo('always')]));
    await patiently(() => fleet.current().call('reset', number % (RESETS_PER_LARGE * ROUNDS_PER_RESET) === 1));
    await rejectWaiting(fleet.current());
  }
  const { settings: firstSettings } = await fleet.settle();
  const starting = [...lives];
  fleet.witnesses = [...lives];
  for (const life of lives)
    Object.assign(life, { told: [], uses: [], failedOn: [], tables: [], prices: [], warnings: [] });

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
  const { edits, rollouts, proposals, requests, overrides, ...history } = await load.stop();
  const failed = injections.find(({ status }) => status === 'rejected');
  if (failed) throw failed.reason;

  const isPlannedLoss = planned.some(({ fault }) => fault.lossy);
  const { routeIds, settings: finalSettings } = await fleet.settle();
  await fleet.callRoll();
  // A history is costly to read, and only says something about what was written in this round.
  const read = (command: string, isNeeded: boolean) => (isNeeded ? patiently(() => fleet.current().call(command)) : []);
  const displacedRouteIds = await read(
    'displacedRouteIds',
    history.writes.some(({ routeId }) => !routeIds.includes(routeId)),
  );
  const settingsHistory = await read(
    'settingsHistory',
    edits.some(({ id, outcome }) => outcome !== 'refused' && !(id in finalSettings)),
  );
  const { stored: finalPrices } = await read('prices', true);
  const pricesHistory = await read('pricesHistory', proposals.length > 0);
  for (const life of lives) life.searchSnapshots();
  const trialRevisions = (await read('trialHistory', rollouts.length > 0)).map(({ value }) => value);

  // On a busy machine a primary can be late enough to be replaced, and that may lose data like any failover.
  const hadUnplannedFailover = !isPlannedLoss && epoch !== (await redis.epoch());
  const lossy = isPlannedLoss || hadUnplannedFailover;
  // The feed is only as durable as Redis. A dead writer's event comes late.
  const isFiled = ({ outcome, reason }) => reason && (outcome === 'converged' || outcome === 'acknowledged');
  const events = lossy ? [] : edits.filter(isFiled).map(({ id }) => id);
  await patiently(async () => {
    const filed = await read('filedEdits', events.length > 0);
    const missing = events.filter((id) => !filed.includes(id));
    if (missing.length > 0) throw new Error(`The feed has no event of ${missing.join(', ')}.`);
  });
  const { witnesses } = fleet;
  const witnessed = witnesses.map((life) => ({
    ...life,
    whole: starting.includes(life) && !life.killed,
    wasHit: hadUnplannedFailover || planned.some(({ fault, victim }) => fault.ofServer || starting[victim] === life),
    endedAt: Math.min(life.endedAt, Date.now()),
  }));
  // A displaced revision may have left the history again, so what the logs name counts too.
  const logged = new Set(witnesses.flatMap(({ told }) => told.flatMap(({ displaced }) => displaced ?? [])));
  const loggedAmong = (list: 'uses' | 'tables') =>
    witnesses.flatMap((life) => life[list]).filter(({ revisionId }) => logged.has(revisionId));
  const broadcasts: Round = {
    ...history,
    lossy,
    lives: witnessed,
    finalRouteIds: routeIds,
    displacedRouteIds: [...displacedRouteIds, ...loggedAmong('tables').flatMap((table) => table.routeIds)],
  };
  const displaced = [...settingsHistory.filter((entry) => entry.displaced), ...loggedAmong('uses')];
  const documents: DocumentRound = {
    ...{ lossy, edits, rollouts, boundMs: CANDIDATE_BOUND_MS, firstSettings, finalSettings, trialRevisions },
    lives: witnessed,
    displacedSettings: displaced.map(({ value }) => value),
  };
  const approvals: ApprovalRound = {
    ...{ lossy, proposals, finalPrices, lives: witnessed, earlierFields: [...approvedFields] },
    revisions: pricesHistory.filter(({ displaced }) => !displaced),
  };
  approvedFields.push(...proposals.filter(mayBeMade).map(({ id }) => id));
  // Neither Redis nor any process is left that knew of the webhook, so it starts anew.
  const isWebhookForgotten =
    planned.some(({ fault }) => fault.empties) &&
    !witnessed.some(({ whole, release }) => whole && release === 'current');
  const counts = { requests, overrides, events: events.length };
  return { broadcasts, documents, approvals, ...counts, hadUnplannedFailover, isWebhookForgotten };
}

export type PlayedRound = Awaited<ReturnType<typeof playRound>>;
