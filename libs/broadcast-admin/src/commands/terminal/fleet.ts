import type { DocumentReport, FleetReport, HistoryEntry, InstanceReport } from 'nestjs-redis-broadcast';
import type { Holder, Standing } from '../../contract/api.js';
import type { Convergence } from '../../contract/convergence.js';
import { spellTime } from '../../contract/times.js';
import {
  counted,
  describeEffects,
  describeEntry,
  describeFailure,
  HIDDEN_EVERYWHERE,
  isHiddenEverywhere,
} from '../../contract/words.js';
import { type Cell, safeLine, paragraphs, styled, table } from './text.js';

export const statusCell = (status: Standing): Cell => ({
  text: status,
  style: status === 'applied' ? 'green' : status === 'failed' ? 'red' : 'yellow',
});

export const errorLines = (instances: { id: string; errors?: string[] }[]): string[] =>
  instances.flatMap(({ id, errors = [] }) => errors.map((error) => safeLine(`${id}: ${error}`)));

export const lostLines = (ids: string[]): string[] =>
  ids.map((id) =>
    styled('yellow', `${id} is lost, and may still run an old revision. If it is gone: instances dismiss ${id}`),
  );

export const effectLines = (instances: InstanceReport[]): string[] =>
  describeEffects(instances).map((line) => styled('yellow', line));

export const reasonLines = ({ reason }: { reason?: string }): string[] =>
  reason ? [safeLine(`Reason: ${reason}`)] : [];

/** The report of a revision, or of a broadcast. */
export function renderReport(report: FleetReport & Partial<DocumentReport>): string {
  const { revision, converged, instances, lost, abortedRollout } = report;
  if (revision === undefined && instances.length + lost.length === 0) {
    return styled('yellow', 'No running instance handles this broadcast. Are its name and the namespace right?');
  }
  const rows = instances.map(({ id, status, ms }) => [
    id,
    statusCell(status),
    ms === undefined ? '' : `${Math.round(ms)} ms`,
  ]);
  const applied = instances.filter(({ status }) => status === 'applied').length;
  const subject = revision === undefined ? 'The broadcast' : `Revision ${revision}`;
  const tally = `${subject} is applied on ${applied} of ${counted(instances.length, 'instance')}.`;
  const cause = isHiddenEverywhere(report)
    ? HIDDEN_EVERYWHERE
    : (describeFailure(instances) ?? 'The fleet has not converged; follow it with "instances".');
  const outlook = revision === undefined ? '' : ` ${cause}`;
  const verdict = converged ? styled('green', tally) : styled('yellow', tally + outlook);
  const grid = rows.length > 0 ? [table(['INSTANCE', 'STATUS', 'TIME'], rows)] : [];
  const aborted = abortedRollout ? [styled('yellow', `It has aborted the rollout ${abortedRollout}.`)] : [];
  return paragraphs(grid, errorLines(instances), effectLines(instances), [verdict, ...aborted, ...lostLines(lost)]);
}

/** The holders of one document. */
export function renderHolders({ revision: newest, converged, instances }: Convergence<Holder>): string {
  const lost = instances.filter(({ status }) => status === 'lost').map(({ id }) => id);
  const rows = instances.map(({ id, revision, standing }): Cell[] => [
    id,
    revision < newest ? { text: `${revision} (behind)`, style: 'yellow' } : String(revision),
    statusCell(standing),
  ]);
  const tally = `${counted(instances.length - lost.length, 'instance')}, all at revision ${newest}.`;
  const verdict = converged
    ? styled(lost.length > 0 ? 'yellow' : 'green', tally)
    : styled('yellow', 'The fleet has not converged.');
  return paragraphs([table(['INSTANCE', 'REVISION', 'STATUS'], rows)], errorLines(instances), [
    verdict,
    ...lostLines(lost),
  ]);
}

export const timeOf = ({ at = '' }: { at?: string }): string => spellTime(at);

/** One whose number may have been used again goes by its id. */
function nameOf({ revision, id, aborted, displaced }: HistoryEntry): string {
  if (aborted) return `aborted: ${id}`;
  return displaced ? `${revision} (displaced: ${id})` : String(revision);
}

const namesOn = ({ by, approvedBy }: HistoryEntry): string => (approvedBy ? `${by}, approved by ${approvedBy}` : by);

export function renderHistory(revisions: HistoryEntry[]): string {
  const hasReasons = revisions.some(({ reason }) => reason);
  const rows = revisions.map((entry) => {
    const reason = entry.aborted?.reason ? ` (${entry.aborted.reason})` : '';
    return [
      nameOf(entry),
      timeOf(entry),
      namesOn(entry),
      describeEntry(entry) + reason,
      ...(hasReasons ? [entry.reason ?? ''] : []),
    ];
  });
  const header = ['REVISION', 'WHEN', 'BY', 'CHANGE', ...(hasReasons ? ['REASON'] : [])];
  return rows.length > 0 ? table(header, rows) : 'It has never been written.';
}

/** `diff` is rendered already. There is none if the revision before it is no longer kept. */
export function renderRevision(entry: HistoryEntry, about: string, diff?: string): string {
  const candidate = entry.aborted ? 'An aborted candidate' : 'The candidate that is being rolled out';
  const name = entry.aborted || entry.rollingOut ? candidate : `Revision ${entry.revision}`;
  return paragraphs(
    [safeLine(`${name}, ${timeOf(entry)}, by ${namesOn(entry)}: ${about}.`), ...reasonLines(entry)],
    [safeLine(entry.aborted?.reason ?? '')],
    [diff ?? 'The revision before it is no longer kept, so there is no diff.'],
  );
}
