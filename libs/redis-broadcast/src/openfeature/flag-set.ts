import type { JsonValue } from '@openfeature/server-sdk';

type Metadata = Record<string, string | number | boolean>;

/** One flag, in flagd's format. */
export interface Flag {
  state: 'ENABLED' | 'DISABLED';
  /** The values that it can have, all of one type. */
  variants: Record<string, JsonValue>;
  /** The variant for those whom `targeting` gives none. Without it they get the caller's own default. */
  defaultVariant?: string | null;
  /** A JsonLogic rule that gives the name of a variant. */
  targeting?: Record<string, JsonValue>;
  description?: string;
  metadata?: Metadata;
}

/** The value of a document of flags: a flag definition file of flagd. */
export interface FlagSet {
  $schema?: string;
  flags: Record<string, Flag>;
  /** Rules that flags share, as `{ $ref: name }`. */
  $evaluators?: Record<string, Record<string, JsonValue>>;
  metadata?: Metadata;
}

const recordOf = (member: object): object => ({ type: 'object', additionalProperties: member });
const text = { type: 'string' };
const metadata = recordOf({ type: ['string', 'number', 'boolean'] });
const rule = recordOf({});

/** The outline, for the console's form and for finding misspelt fields. The rules are flagd's to check. */
export const FLAG_SET_SCHEMA = {
  type: 'object',
  required: ['flags'],
  properties: {
    $schema: text,
    flags: recordOf({
      type: 'object',
      required: ['state', 'variants'],
      properties: {
        state: { type: 'string', enum: ['ENABLED', 'DISABLED'] },
        variants: recordOf({}),
        defaultVariant: { type: ['string', 'null'] },
        targeting: rule,
        description: text,
        metadata,
      },
    }),
    $evaluators: recordOf(rule),
    metadata,
  },
};
