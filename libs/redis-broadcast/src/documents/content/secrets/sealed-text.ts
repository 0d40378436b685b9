// Tells a sealed secret from any other text. That takes no key.

export const SEALED_TYPE = 'nestjs-redis-broadcast-secret';

/** The protected header of a sealed secret. Until that has been opened, its members may be anything. */
export interface SealedHeader {
  alg: 'dir';
  enc: 'A256GCM';
  typ: typeof SEALED_TYPE;
  kid: string;
  /** The document's key, without the namespace. */
  doc: string;
  /** With `*` for each position in a list. */
  path: string;
}

/** The base64url of an object's start. */
const HEADER = /^e[wy][\w-]{40,}/;

/** Nothing unless the value is sealed. One that is damaged after its header still is. */
export function headerOf(value: unknown): SealedHeader | undefined {
  const encoded = typeof value === 'string' && value.startsWith('e') && HEADER.exec(value)?.[0];
  if (!encoded) return undefined;
  try {
    const header = JSON.parse(Buffer.from(encoded, 'base64url').toString()) as SealedHeader;
    return header.typ === SEALED_TYPE ? header : undefined;
  } catch {
    // It only began like a header.
    return undefined;
  }
}

export const isSealed = (value: unknown): value is string => headerOf(value) !== undefined;

export function hasSealed(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return isSealed(value);
  if (Array.isArray(value)) return value.some(hasSealed);
  for (const name in value) if (hasSealed((value as Record<string, unknown>)[name])) return true;
  return false;
}
