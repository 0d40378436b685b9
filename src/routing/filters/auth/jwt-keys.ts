import { createPublicKey, type KeyObject } from 'node:crypto';
import { type JWTPayload, jwtVerify, type JWTVerifyOptions } from 'jose';
import { parsed } from '../../definition/values.js';
import type { Warn } from '../../http/exchange.js';
import { algorithmsOf, SECRET_ALGORITHMS } from './algorithms.js';

/** RFC 7518 asks for as many bits as the hash has. */
const SHORTEST_SECRET_BYTES = 32;

/** What tokens are checked against. */
export interface Keys {
  /** Those that the keys can be used with. */
  readonly algorithms: readonly string[];
  /** Rejects for a token that is not valid, and with `KeysUnavailable` if there is no telling. */
  verify(token: string, rules: JWTVerifyOptions, warn: Warn): Promise<JWTPayload>;
}

/** The keys cannot be had, which is no fault of the token. */
export class KeysUnavailable extends Error {}

const oneKey = (key: KeyObject | Buffer, algorithms: string[]): Keys => ({
  algorithms,
  verify: async (token, rules) => (await jwtVerify(token, key, rules)).payload,
});

// No message quotes the text, which may be secret.
function readPem(pem: string): KeyObject {
  if (pem.includes('PRIVATE KEY')) throw new Error('is a private key; give the public one');
  try {
    return createPublicKey(pem);
  } catch (cause) {
    throw new Error('must be a public key or a certificate in PEM', { cause });
  }
}

export const publicKey = parsed((pem): Keys => {
  const key = readPem(pem);
  return oneKey(key, algorithmsOf(key));
});

/** Whoever can read the routes must not be able to sign tokens, so a route only names the variable that has the key. */
export const secretVariable = parsed((name): Keys => {
  // Other variables are none of a route's business.
  if (!/^JWT_\w+$/.test(name)) throw new Error('must be the name of an environment variable that starts with JWT_');
  const text = process.env[name];
  if (!text) throw new Error('names an environment variable that is not set here');
  const bytes = Buffer.from(text);
  if (bytes.length < SHORTEST_SECRET_BYTES)
    throw new Error(`names a key that must have at least ${SHORTEST_SECRET_BYTES} bytes`);
  // Anyone who has the public key could sign with it.
  if (text.includes('-----BEGIN')) throw new Error('names a PEM key; give it as publicKey');
  return oneKey(bytes, SECRET_ALGORITHMS);
});

/** The names that a route can give as its `secretVariable` in this process. */
export const usableSecretVariables = (): string[] =>
  Object.keys(process.env)
    .filter((name) => name.startsWith('JWT_') && secretVariable.safeParse(name).success)
    .sort();
