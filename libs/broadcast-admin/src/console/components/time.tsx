import type { VNode } from 'preact';

const relative = new Intl.RelativeTimeFormat('en');
const UNITS = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
] as const;

export const exactTime = (at: string): string =>
  new Date(at).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'long' });

/** A time to come, such as `in 5 minutes`. */
export function Due({ at }: { at: string }): VNode {
  const left = Date.parse(at) - Date.now();
  const [unit, ms] = UNITS.find(([, length]) => left >= length) ?? ['second', 1000];
  return (
    <time dateTime={at} title={exactTime(at)}>
      {left > 0 ? relative.format(Math.round(left / ms), unit) : 'now'}
    </time>
  );
}

export function Ago({ at }: { at: string }): VNode {
  const elapsed = Date.now() - Date.parse(at);
  const [unit, ms] = UNITS.find(([, length]) => elapsed >= length) ?? [];
  return (
    <time dateTime={at} title={exactTime(at)}>
      {unit && ms ? relative.format(-Math.floor(elapsed / ms), unit) : 'just now'}
    </time>
  );
}
