// The times of overrides, by the browser's clock. Whether one has ended is for the server to say.
import type { Override } from 'nestjs-redis-broadcast';
import { spellDuration } from '../../contract/times.js';

const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];

type Times = Pick<Override, 'from' | 'until'>;

export const isTimed = ({ from, until }: Times): boolean => (from ?? until) !== undefined;

export const hasBegun = ({ from }: Times): boolean => from === undefined || Date.parse(from) <= Date.now();

/** Seconds are shown only near the end, so that the page stays still. */
function timeTo(time: string): string {
  const ms = Date.parse(time) - Date.now();
  const step = ms > DAY ? HOUR : ms > MINUTE ? MINUTE : SECOND;
  return spellDuration(Math.ceil(ms / step) * step).replace(/(?<=[a-z])(?=\d)/g, ' ');
}

/** Such as `14m left`. */
export function describeTimeLeft(times: Times): string {
  const { from, until } = times;
  if (from && !hasBegun(times)) return `Starts in ${timeTo(from)}`;
  if (!until) return 'No end';
  return Date.parse(until) > Date.now() ? `${timeTo(until)} left` : 'Ending';
}
