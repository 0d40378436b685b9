// The events of a rollout's start and abort. A promotion is a revision, and has that one's. No I/O here.
import type { OwnEvent } from '../feed/events.js';
import { authorshipOf, type RolloutRecord } from './record.js';

/** The events that saving this record gives. An abort repeats the start, which its writer may have yet to file. */
export function eventsOfRollout(record: RolloutRecord): OwnEvent[] {
  const { id, state, version, number: revision, summary, endedBy } = record;
  const common = { revision, ...authorshipOf(record), summary, rolloutId: id, ...record.differences };
  const started: OwnEvent = { id: `${id}-started`, type: 'rollout.started', at: record.at, ...common };
  if (state !== 'aborted') return state === 'checking' && version === 1 ? [started] : [];
  const at = new Date().toISOString();
  const ending = { cause: record.reason, isCauseUnmasked: record.quotesError && record.skipsSearch, endedBy };
  return [started, { id: `${id}-aborted`, type: 'rollout.aborted', at, ...common, ...ending }];
}
