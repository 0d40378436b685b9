// The events that revisions and overrides give. No I/O here.
import type { FleetReport } from '../../fleet/report.js';
import type { Override, RevisionEntry } from '../../stores/revision.js';
import type { Secrets } from '../content/secrets/secrets.js';
import { hasBegun, hasEnded, isScheduledChange, isTimed } from '../layers/overrides.js';
import { abridged, differencesOf } from './differences.js';
import type { DocumentEvent, EventDifference } from './types.js';

const MOST_NAMED = 10;

/** An event of a document that is known from the context. */
export type OwnEvent = Omit<DocumentEvent, 'key'>;

/** What is known of a revision, besides its entry. */
export interface Circumstances {
  /** The data before and after. */
  values?: { before: unknown; after: unknown };
  /** Those of its parent. */
  earlierOverrides?: readonly Override[];
  report?: Pick<FleetReport, 'converged' | 'instances'>;
  /** Who promoted it by hand, and why. */
  endedBy?: string;
  cause?: string;
}

/** `changed` or `deleted`, and those of the rollout and the overrides that end or start with it. */
export function eventsOfRevision(entry: RevisionEntry, known: Circumstances, secrets: Secrets): OwnEvent[] {
  const { id, number: revision, at, by, reason, approvedBy, summary, rollbackOf, overrides = [] } = entry;
  const { values, earlierOverrides = overrides, report, endedBy, cause } = known;
  const added = overrides.filter((override) => !earlierOverrides.some(({ id }) => id === override.id));
  const removed = earlierOverrides.filter((override) => !overrides.some(({ id }) => id === override.id));
  const now = Date.parse(at);

  function* differences(): Generator<EventDifference> {
    if (values) yield* differencesOf(values.before, values.after, secrets);
    for (const override of added) yield* differencesOfOverride(override, 'after', secrets);
    for (const override of removed.filter((each) => !isSpent(each, now))) {
      yield* differencesOfOverride(override, 'before', secrets);
    }
  }

  const common = { revision, at, by, reason, approvedBy, fleet: report && fleetOf(report) };
  const change: OwnEvent = {
    ...{ id, type: entry.deleted ? 'deleted' : 'changed', ...common, how: howOf(entry), rollbackOf, summary },
    ...(values && !entry.deleted && abridged(differences())),
    ...(added.length === 1 && added[0] && { override: targetOf(added[0]) }),
    ...(entry.rolledOut && { rolloutId: id, endedBy, cause }),
  };
  const byThisRevision = (override: Override, turn: Turn): OwnEvent => ({
    ...eventOfOverride(override, turn, secrets),
    ...common,
    // A rollback brings back an override that has no times, so that it starts and ends more than once.
    ...(!isTimed(override) && { id: `${id}-${override.id}-${turn}` }),
  });
  return [
    ...eventsOfTime(removed, now, secrets),
    ...(entry.rolledOut
      ? [{ ...change, id: `${id}-promoted`, type: 'rollout.promoted' as const, how: undefined }]
      : []),
    change,
    ...removed
      .filter((each) => hasBegun(each, now) && !isSpent(each, now))
      .map((each) => byThisRevision(each, 'ended')),
    ...added.filter((each) => hasBegun(each, now)).map((each) => byThisRevision(each, 'started')),
  ];
}

/** The starts and ends that have come by `now`, with no revision to make them. */
export function eventsOfTime(overrides: readonly Override[], now: number, secrets: Secrets): OwnEvent[] {
  return overrides.flatMap((override) => [
    ...(override.from !== undefined && hasBegun(override, now) ? [eventOfOverride(override, 'started', secrets)] : []),
    ...(hasEnded(override, now) ? [eventOfOverride(override, 'ended', secrets)] : []),
  ]);
}

type Turn = 'started' | 'ended';

/** Time has removed it, and not the revision that no longer has it. */
const isSpent = (override: Override, now: number): boolean =>
  hasEnded(override, now) || (isScheduledChange(override) && hasBegun(override, now));

function eventOfOverride(override: Override, turn: Turn, secrets: Secrets): OwnEvent {
  const { id, by, reason, from, until } = override;
  return {
    ...{ id: `${id}-${turn}`, type: `override.${turn}`, by, reason, override: targetOf(override) },
    at: (turn === 'started' ? from : until) ?? override.at,
    ...abridged(differencesOfOverride(override, turn === 'started' ? 'after' : 'before', secrets)),
  };
}

function* differencesOfOverride(
  { values }: Override,
  side: 'before' | 'after',
  secrets: Secrets,
): Generator<EventDifference> {
  const [before, after] = side === 'before' ? [values, undefined] : [undefined, values];
  for (const difference of differencesOf(before, after, secrets)) yield { ...difference, ofOverride: true };
}

const targetOf = ({ id, to, where, from, until }: Override): DocumentEvent['override'] => ({
  id,
  to,
  where,
  from,
  until,
});

function howOf({ forced, immediate, rollbackOf, rolledOut, deleted, by }: RevisionEntry): DocumentEvent['how'] {
  const how: DocumentEvent['how'] = [];
  if (forced) how.push('forced');
  // A rollback and a deletion are never rolled out, so it tells nothing of them.
  if (immediate && rollbackOf === undefined && !deleted) how.push('immediate');
  if (rollbackOf !== undefined) how.push('rolled-back');
  if (rolledOut) how.push('rolled-out');
  if (by === 'external') how.push('outside');
  return how.length > 0 ? how : undefined;
}

function fleetOf({ converged, instances }: NonNullable<Circumstances['report']>): DocumentEvent['fleet'] {
  const unapplied = instances.filter(({ status }) => status !== 'applied');
  return {
    ...{ converged, holders: instances.length, applied: instances.length - unapplied.length },
    unapplied: unapplied.slice(0, MOST_NAMED).map(({ id, status }) => ({ id, status })),
  };
}
