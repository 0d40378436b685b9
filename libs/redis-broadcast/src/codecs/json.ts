import type { DocumentCodec, MessageCodec } from './codec.js';

/** Plain JSON: the default for messages and documents. */
export const jsonCodec: MessageCodec & DocumentCodec = {
  encode: (value: unknown) => JSON.stringify(value),
  decode: (text) => JSON.parse(text) as unknown,
};
