// Options and arguments that several commands take.
import { type Command, InvalidArgumentError } from 'commander';
import type { OutputOptions } from '../output.js';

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
