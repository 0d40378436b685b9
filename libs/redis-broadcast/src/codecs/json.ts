import { types } from 'node:util';
import type { DocumentCodec, MessageCodec } from './codec.js';

/** JSON would write `{}` for it, and say nothing. */
export function refuseCollection(value: object): void {
  if (types.isMap(value) || types.isSet(value)) throw new Error('JSON has no Map or Set; use an object or an array');
}

function refuseCollectionsIn(value: unknown): void {
  if (typeof value !== 'object' || value === null || 'toJSON' in value) return;
  const members = Object.values(value);
  if (members.length === 0) refuseCollection(value);
  members.forEach(refuseCollectionsIn);
}

/** Plain JSON: the default for messages and documents. */
export const jsonCodec: MessageCodec & DocumentCodec = {
  encode(value: unknown) {
    const text = JSON.stringify(value);
    if (text.includes('{}')) refuseCollectionsIn(value);
    return text;
  },
  decode: (text) => JSON.parse(text) as unknown,
};
