import { z } from 'zod';
import { parsed, refuse } from '../definition/values.js';
import { definePredicate, type Predicate } from './predicate.js';

const ZONED = /^(\d{4}-\d\d-\d\d)T(\d\d:\d\d)(:\d\d(?:\.\d{1,9})?)?(Z|[+-]\d\d:\d\d)(?:\[[\w/+:-]+\])?$/i;
const isoDate = z.iso.date();

/** Epoch milliseconds. The offset fixes the instant, so a `[Region/City]` after it adds nothing. */
const instant = parsed((value) => {
  const [, date, time, seconds = '', offset] = ZONED.exec(value) ?? [];
  // Date.parse alone would take the 30th of February.
  const iso = isoDate.safeParse(date).success ? `${date}T${time}${seconds}${offset}` : NaN;
  const ms = new Date(/^-?\d+$/.test(value) ? Number(value) : iso).getTime();
  return Number.isNaN(ms)
    ? refuse(value, 'epoch milliseconds or a time with its offset, like 2030-01-20T17:42:00+08:00')
    : ms;
});

const during = (start: number, end: number): Predicate => ({
  test: () => Date.now() > start && Date.now() < end,
  reason: () =>
    Date.now() <= start
      ? `it is not yet ${new Date(start).toISOString()}`
      : `it is past ${new Date(end).toISOString()}`,
});

export const after = definePredicate({
  args: { datetime: instant },
  create: ({ datetime }) => during(datetime, Infinity),
});

export const before = definePredicate({
  args: { datetime: instant },
  create: ({ datetime }) => during(-Infinity, datetime),
});

export const between = definePredicate({
  args: { datetime1: instant, datetime2: instant },
  create({ datetime1, datetime2 }) {
    if (datetime1 >= datetime2) throw new Error('datetime1 must be earlier than datetime2');
    return during(datetime1, datetime2);
  },
});
