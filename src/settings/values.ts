// The kinds of value that both the module's options and the environment have.
import { z } from 'zod';
import { isAddressOrRange } from '../routing/index.js';
import { SHORTEST_SECRET } from './defaults.js';

export const LONGEST_TIMER_MS = 2 ** 31 - 1;

export function whole(least: number, most: number): z.ZodNumber {
  const error = `must be a whole number from ${least} to ${most}`;
  return z.number({ error }).int({ error, abort: true }).min(least, { error }).max(most, { error });
}

export const cidr = z.string().refine(isAddressOrRange, {
  error: ({ input }) => `"${String(input)}" is not an address or a CIDR such as 10.0.0.0/8`,
});

export const probePath = z.string().regex(/^\/[\x21-\x7e]*$/, 'must be a path such as /health');

/** Also in the form of Spring's `server-addr`: no scheme, and no path for `/nacos`. */
export const nacosUrl = z
  .string()
  .transform((text) => (text.includes('://') ? text : `http://${text}`))
  .refine((text) => /^https?:\/\/[^@?#]+$/i.test(text) && URL.canParse(text), {
    error: 'must be like http://nacos:8848, with the user name and password in settings of their own',
  })
  .transform((text) => new URL(text))
  .transform(({ origin, pathname }) => origin + (pathname.replace(/\/+$/, '') || '/nacos'));

export const token = z
  .string()
  .regex(/^[\x21-\x7e]+$/, 'must be printable ASCII without spaces')
  .min(SHORTEST_SECRET, `must have at least ${SHORTEST_SECRET} characters; "openssl rand -hex 24" makes one`);
