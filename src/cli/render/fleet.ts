import type { DocumentReport, HistoryEntry } from 'nestjs-redis-broadcast';
import type { GatewayInstance } from '../../admin/fleet.controller.js';
import type { RevisionDetail } from '../../admin/revisions.controller.js';
import { renderDiff } from './routes.js';
import { type Cell, count, line, styled, table } from './text.js';

const statusCell = (status: string): Cell => ({
  text: status,
  style: status === 'applied' ? 'green' : status === 'failed' ? 'red' : 'yellow',
});

const errorLines = (instances: { id: string; errors?: string[] }[]): string[] =>
  instances.flatMap(({ id, errors = [] }) => errors.map((error) => line(`${id}: ${error}`)));

const paragraphs = (...parts: string[][]): string =>
  parts
    .map((part) => part.join('\n'))
    .filter(Boolean)
    .join('\n\n');

export function renderReport({ revision, converged, instances, lost }: DocumentReport): string {
  const rows = instances.map(({ id, status, ms }) => [
    id,
    statusCell(status),
    ms === undefined ? '' : `${Math.round(ms)} ms`,
  ]);
  const applied = instances.filter(({ status }) => status === 'applied').length;
  const tally = `Revision ${revision} is applied on ${applied} of ${count(instances.length, 'instance')}.`;
  const verdict = converged
    ? styled('green', tally)
    : styled('yellow', `${tally} The fleet has not converged; follow it with "instances".`);
  const vanished = lost.length > 0 ? [line(`Vanished within the last hour, and not counted: ${lost.join(', ')}`)] : [];
  return paragraphs([table(['INSTANCE', 'STATUS', 'TIME'], rows)], errorLines(instances), [verdict, ...vanished]);
}

export function renderInstances(instances: GatewayInstance[], converged: boolean): string {
  const newest = Math.max(...instances.map(({ revision }) => revision));
  const rows = instances.map(({ id, revision, status }): Cell[] => [
    id,
    revision < newest ? { text: `${revision} (behind)`, style: 'yellow' } : String(revision),
    statusCell(status),
  ]);
  const verdict = converged
    ? styled('green', `${count(instances.length, 'instance')}, all at revision ${newest}.`)
    : styled('yellow', 'The fleet has not converged.');
  return paragraphs([table(['INSTANCE', 'REVISION', 'STATUS'], rows)], errorLines(instances), [verdict]);
}

const timeOf = ({ at }: HistoryEntry): string => at.replace(/\.\d+Z$/, 'Z');

export function renderHistory(revisions: HistoryEntry[]): string {
  const rows = revisions.map((entry) => [
    // Its number may have been used again, so it goes by its id.
    entry.displaced ? `${entry.revision} (displaced: ${entry.id})` : String(entry.revision),
    timeOf(entry),
    entry.by,
    entry.summary ?? '',
  ]);
  return rows.length > 0 ? table(['REVISION', 'WHEN', 'BY', 'CHANGE'], rows) : 'The table has never been written.';
}

export function renderRevision(detail: RevisionDetail): string {
  const { revision, by, routes, diff } = detail;
  return paragraphs(
    [line(`Revision ${revision}, ${timeOf(detail)}, by ${by}: ${count(routes.length, 'route')}.`)],
    [diff ? renderDiff(diff) : 'The revision before it is no longer kept, so there is no diff.'],
  );
}
