import * as z from 'zod';
import type { WebhookOptions } from '../contract/api.js';

export const keyOf = (secret: string): Buffer => Buffer.from(secret.replace(/^whsec_/, ''), 'base64');

const SECRET_FORM = 'must be "whsec_" and the base64 of a key of 16 bytes or more';

/** No message quotes an address or a secret: a chat's address is one. */
export const WEBHOOK = z
  .strictObject({
    url: z.url({ protocol: /^https?$/, error: 'must be an http or https URL' }),
    secret: z
      .string()
      .regex(/^(whsec_)?[A-Za-z0-9+/]{22,}={0,2}$/, SECRET_FORM)
      .optional(),
    documents: z.array(z.string().min(1)).optional(),
    format: z.enum(['json', 'slack']).optional(),
  })
  .refine(({ secret, format }) => secret !== undefined || format === 'slack', {
    path: ['secret'],
    error: 'is not set, so the receiver could not tell who calls',
  }) satisfies z.ZodType<WebhookOptions>;
