// The options that make `set` an override.
import { type Command, InvalidArgumentError } from 'commander';
import type { NewOverride } from '../contract/api.js';
import { readTime } from '../contract/times.js';
import { parseDuration } from './shared/options.js';

export interface OverrideFlags {
  to?: string;
  where?: Record<string, string>;
  /** In milliseconds. */
  for?: number;
  /** ISO 8601. */
  at?: string;
  reason?: string;
}

/** Otherwise the last would count, and the others be dropped without a word. */
const once =
  <Value>(parse: (text: string) => Value) =>
  (text: string, earlier?: Value): Value => {
    if (earlier !== undefined) throw new InvalidArgumentError('An override takes it only once.');
    return parse(text);
  };

function parseTarget(text: string): string {
  if (/^(\*|[^:]+:.+)$/.test(text)) return text;
  throw new InvalidArgumentError("Write app:instance, such as 'orders:*' or orders:pod-7.");
}

function parseLabel(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, name, value] = /^([^=]+)=(.+)$/s.exec(text) ?? [];
  if (!name || !value) throw new InvalidArgumentError('Write name=value, such as region=eu.');
  if (Object.hasOwn(earlier, name)) throw new InvalidArgumentError(`An instance has only one ${name}.`);
  return { ...earlier, [name]: value };
}

function parseLength(text: string): number {
  const ms = parseDuration(text);
  if (ms === 0) throw new InvalidArgumentError('It would end as it starts.');
  return ms;
}

/** Whether it is in the past is for Redis's clock to say. */
function parseTime(text: string): string {
  try {
    return readTime(text);
  } catch (error) {
    throw new InvalidArgumentError((error as Error).message);
  }
}

export const withOverriding = (command: Command): Command =>
  command
    .option('--to <app:instance>', "make it an override for these instances, such as 'orders:*'", once(parseTarget))
    .option(
      '--where <name=value>',
      'make it an override for the instances with this label; may be repeated',
      parseLabel,
    )
    .option(
      '--for <time>',
      'make it an override that ends after this long, such as 15m, 1h30m or 30d',
      once(parseLength),
    )
    .option('--at <time>', 'make it an override that starts then, such as 2027-03-01T00:00+01:00', once(parseTime));

/** Nothing if the flags ask for no override. */
export function termsOf(flags: OverrideFlags): Omit<NewOverride, 'values'> | undefined {
  const { to, where, for: forMs, at: from, reason } = flags;
  return (to ?? where ?? forMs ?? from) === undefined ? undefined : { to, where, forMs, from, reason };
}
