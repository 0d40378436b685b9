// Options and arguments that several commands take.
import { type Command, InvalidArgumentError } from 'commander';
import type { Stage } from 'nestjs-redis-broadcast';
import type { ChangeOptions } from '../../contract/api.js';
import { readDuration } from '../../contract/times.js';
import { parseStages } from '../../contract/words.js';
import type { OutputOptions } from '../terminal/output.js';

export interface ChangeFlags extends OutputOptions {
  dryRun?: boolean;
  timeout?: number;
  stages?: Stage[];
  /** In milliseconds. */
  bake?: number;
  minSamples?: number;
  ignore?: ChangeOptions['ignore'];
  manual?: boolean;
  immediate?: boolean;
  force?: boolean;
  expect?: string[];
  reason?: string;
}

export interface DiffFlags extends OutputOptions {
  exitCode?: boolean;
}

export function parseDuration(text: string): number {
  const ms = readDuration(text);
  if (ms === undefined) throw new InvalidArgumentError('Use a number and a unit, such as 500ms, 30s or 5m.');
  return ms;
}

export const upTo =
  (most: number) =>
  (text: string): number => {
    if (!/^\d+$/.test(text) || Number(text) > most) throw new InvalidArgumentError(`Use 0 to ${most}.`);
    return Number(text);
  };

/** For an id, a key or a revision, which an unset variable in a script would leave empty. */
export function nonEmpty(text: string): string {
  if (!text) throw new InvalidArgumentError('It is empty.');
  return text;
}

/** For an option that may be repeated. */
export const collect = (text: string, earlier: string[] = []): string[] => [...earlier, text];

export const withKey = (command: Command): Command => command.argument('<key>', "the document's key", nonEmpty);

export const withJson = (command: Command): Command => command.option('--json', 'print JSON');

export const withWaiting = (command: Command): Command =>
  withJson(command).option('--timeout <ms>', 'how long to wait for the fleet (default: 5000)', upTo(600_000));

function parseIgnored(list: string, earlier: ChangeFlags['ignore'] = []): ChangeFlags['ignore'] {
  const kinds = list.split(',').map((kind) => kind.trim());
  if (kinds.every((kind) => kind === 'rejections' || kind === 'slowness')) return [...earlier, ...kinds];
  throw new InvalidArgumentError('Give rejections, slowness, or both with a comma between them.');
}

export const withDiffing = (command: Command): Command =>
  withJson(command).option('--exit-code', 'exit with 3 if anything differs');

export const withReason = (command: Command): Command =>
  command.option('-m, --reason <text>', 'why, for the history and the log', nonEmpty);

export const withDryRun = (command: Command): Command =>
  withReason(withWaiting(command))
    .option('--dry-run', 'check it and print the diff, and change nothing')
    .option('--force', 'store it at once, unchecked and untried, whatever the instances or a policy say')
    .option('--immediate', 'skip the rollout policy; with -m and a token that may, also the approval')
    .option('--expect <glob>', 'refuse unless a running holder matches this app:instanceId; may be repeated', collect);

export const withChanging = (command: Command): Command =>
  withDryRun(command)
    .option('--stages <list>', 'roll it out in stages, such as 1,50%, and exit 0 only if it is promoted', parseStages)
    .option('--bake <time>', 'roll it out, with this long for each stage, such as 30s', parseDuration)
    .option(
      '--min-samples <count>',
      'roll it out, and abort if the canaries observe less work; 0 needs none',
      upTo(2 ** 31 - 1),
    )
    .option('--ignore <list>', 'roll it out, and let rejections or slowness pass', parseIgnored)
    .option('--manual', 'roll it out, and wait for "rollout promote" after the last stage');

export function changeOptionsOf(flags: ChangeFlags): ChangeOptions {
  const { timeout: timeoutMs, stages, bake: bakeMs, minSamples, ignore, manual, immediate, force, expect } = flags;
  return { timeoutMs, stages, bakeMs, minSamples, ignore, manual, immediate, force, expect, reason: flags.reason };
}
