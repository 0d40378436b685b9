import { type Command, InvalidArgumentError } from 'commander';
import type { DocumentReport } from 'nestjs-redis-broadcast';
import type { Preview } from '../../route-store/route-editor.js';
import { callAdmin } from '../admin-client.js';
import { exitBy, type OutputOptions, print, show } from '../output.js';
import { renderReport } from '../render/fleet.js';
import { renderDiff } from '../render/routes.js';

export interface ChangeOptions extends OutputOptions {
  dryRun?: boolean;
  timeout?: number;
}

function parseMs(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 600_000) throw new InvalidArgumentError('Use 0 to 600000.');
  return Number(text);
}

export const withJson = (command: Command): Command => command.option('--json', 'print JSON');

export const withWaiting = (command: Command): Command =>
  withJson(command).option('--timeout <ms>', 'how long to wait for the fleet (default: 5000)', parseMs);

export const withChanging = (command: Command): Command =>
  withWaiting(command).option('--dry-run', 'print the diff, and change nothing');

/** An id or a revision as one segment of a path. */
export function segment(text: string): string {
  if (!text) throw new InvalidArgumentError('It is empty.');
  return encodeURIComponent(text);
}

export function requireTable({ loaded }: { loaded: boolean }): void {
  if (!loaded) throw new Error('This instance has not loaded a route table yet. See "instances", or ask another.');
}

/** Prints the diff, then makes that very change: it is refused if the table has moved on in between. */
export async function change(method: string, path: string, options: ChangeOptions, body?: unknown): Promise<void> {
  const preview = await callAdmin<Preview>(method, path, { body, dryRun: true });
  const { diff, revisionId: ifRevisionId } = preview;
  if (options.dryRun) {
    requireTable(preview);
    return show(options, preview, () => renderDiff(diff));
  }
  if (!options.json) print(`${renderDiff(diff)}\n`);
  const report = await callAdmin<DocumentReport>(method, path, { body, ifRevisionId, timeoutMs: options.timeout });
  show(options, { ...report, diff }, renderReport);
  exitBy(report);
}
