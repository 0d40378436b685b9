import { dump } from 'js-yaml';

/** The browser only writes YAML. The gateway reads it, so the two cannot disagree on what a draft means. */
export const toYaml = (value: unknown): string => (value === undefined ? '' : dump(value, { lineWidth: -1 }));

export const numeral = (count: number): string => count.toLocaleString('en');

/** Such as `1 route` or `10,000 routes`. */
export const counted = (count: number, noun: string): string => `${numeral(count)} ${noun}${count === 1 ? '' : 's'}`;
