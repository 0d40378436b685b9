// The secrets of a run that seals them, and a way to seal and open one as another program with the keys would.
import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { Rope } from '../../../libs/redis-broadcast/src/stores/rope.js';

/** Every secret begins with this, and nothing else has it. */
export const SECRET_MARK = 'hush~';

const KEYS = { old: Buffer.alloc(32, 1), new: Buffer.alloc(32, 2) };
/** As half way through a rotation: every process opens both, and they differ in which one seals. */
export const KEY_RINGS = [KEYS, { new: KEYS.new, old: KEYS.old }];

const CIPHER = 'aes-256-gcm';
const SEALED = /^eyJ[\w-]+\.\./;

/** Each write has the password of one of its neighbours, so that some changes keep it and some replace it. */
export const passwordOf = (write: string) => `${SECRET_MARK}${Number(write.slice(1)) >> 1}`;

/** Whether a secret is in clear anywhere in it. */
export function showsSecret(value: unknown): boolean {
  if (typeof value === 'string' || Buffer.isBuffer(value)) return value.includes(SECRET_MARK);
  if (typeof value !== 'object' || value === null) return false;
  if (value instanceof Rope) return showsSecret(Buffer.concat(value.pieces));
  return (value instanceof Map || value instanceof Set ? [...value] : Object.values(value)).some(showsSecret);
}

export function sealedJson(doc: string, value: unknown, path: string[] = []): string {
  if (!showsSecret(value)) return JSON.stringify(value);
  if (typeof value === 'object') {
    const members = Object.entries(value).filter(([, member]) => member !== undefined);
    return `{${members.map(([name, member]) => `"${name}":${sealedJson(doc, member, [...path, name])}`)}}`;
  }
  const header = { alg: 'dir', enc: 'A256GCM', typ: 'nestjs-redis-broadcast-secret', kid: 'old', doc };
  const [aad, iv] = [Buffer.from(JSON.stringify({ ...header, path: path.join('.') })), randomBytes(12)];
  const cipher = createCipheriv(CIPHER, KEYS.old, iv).setAAD(Buffer.from(aad.toString('base64url')));
  const text = Buffer.concat([cipher.update(JSON.stringify(value)), cipher.final()]);
  const parts = [aad, Buffer.alloc(0), iv, text, cipher.getAuthTag()];
  return `"${parts.map((part) => part.toString('base64url')).join('.')}"`;
}

function open(_: string, value: unknown) {
  if (typeof value !== 'string' || !SEALED.test(value)) return value;
  const [header, , iv, text, tag] = value.split('.').map((part) => Buffer.from(part, 'base64url'));
  const decipher = createDecipheriv(CIPHER, KEYS[JSON.parse(header.toString()).kid], iv);
  decipher.setAAD(Buffer.from(header.toString('base64url'))).setAuthTag(tag);
  return JSON.parse(Buffer.concat([decipher.update(text), decipher.final()]).toString());
}

/** Parses JSON, with its secrets opened. */
export const parseOpened = (json: string) => JSON.parse(json, json.includes('"eyJ') ? open : undefined);
