import type { PlayedRound } from './round.js';

export const noTotals = () => ({
  faults: 0,
  rounds: 0,
  messages: 0,
  deliveries: 0,
  gaps: 0,
  writes: 0,
  badEditsRefused: 0,
  badEditsForced: 0,
  overrides: 0,
  events: 0,
  approvals: 0,
  secretsReplaced: 0,
  requestsNotApproved: 0,
  webhookDeliveries: 0,
  webhookForgotten: 0,
  forks: 0,
  requests: 0,
  promoted: 0,
  aborted: 0,
  refusedBesideOlder: 0,
  upgrades: 0,
  downgrades: 0,
  unplannedFailovers: 0,
});

export type Totals = ReturnType<typeof noTotals>;

export function countRound(totals: Totals, round: PlayedRound) {
  const { broadcasts, documents, approvals, requests, overrides, events, hadUnplannedFailover } = round;
  const told = broadcasts.lives.flatMap((life) => life.told);
  const isStored = ({ outcome }) => outcome === 'converged' || outcome === 'acknowledged';
  totals.messages += broadcasts.sent.filter(isStored).length;
  totals.deliveries += told.filter(({ delivered }) => delivered).length;
  totals.gaps += told.filter(({ gap }) => gap).length;
  totals.writes += [...broadcasts.writes, ...documents.edits].filter(isStored).length;
  totals.forks += Number(told.some(({ displaced }) => displaced));
  totals.requests += requests;
  totals.overrides += overrides;
  totals.events += events;
  totals.webhookForgotten += Number(round.isWebhookForgotten);
  totals.unplannedFailovers += Number(hadUnplannedFailover);
  for (const { approvals: verdicts, hasPassword, statuses } of approvals.proposals) {
    const isMade = verdicts.includes('made');
    totals.approvals += Number(isMade);
    totals.secretsReplaced += Number(isMade && hasPassword);
    totals.requestsNotApproved += Number(!isMade && statuses[0] === 202);
  }
  for (const edit of documents.edits.filter(({ refusedBy }) => refusedBy)) {
    totals.badEditsRefused += Number(edit.outcome === 'refused');
    totals.badEditsForced += Number(edit.force === true && isStored(edit));
  }
  for (const { state, message } of documents.rollouts) {
    if (state !== 'refused') totals[state]++;
    else totals.refusedBesideOlder += Number(/older release/.test(message));
  }
}

/** For `console.table`: a row for each count, and a column for each kind of run and for all of them. */
export function summedTable(runs: { kind: string; totals: Totals; violations: string[] }[]) {
  const table: Record<string, Record<string, number>> = {};
  for (const columnOf of [(kind: string) => kind, () => 'all']) {
    for (const { kind, totals, violations } of runs) {
      for (const [name, count] of Object.entries({ runs: 1, ...totals, violations: violations.length })) {
        const row = (table[name] ??= {});
        row[columnOf(kind)] = (row[columnOf(kind)] ?? 0) + count;
      }
    }
  }
  return table;
}
