// Compares header names letter by letter. Each request takes dozens of comparisons, and `toLowerCase` would copy for each.
// The last letters are compared first, because many names begin alike.
const UNDERSCORE = 0x5f;

const lower = (code: number): number => (code >= 0x41 && code <= 0x5a ? code + 0x20 : code);

const isLowerOrDigit = (code: number): boolean => (code >= 0x61 && code <= 0x7a) || (code >= 0x30 && code <= 0x39);

const asInVariable = (code: number): number => (isLowerOrDigit(lower(code)) ? lower(code) : UNDERSCORE);

export function isSameName(a: string, b: string): boolean {
  if (a.length !== b.length) return false;
  for (let at = a.length - 1; at >= 0; at--) if (lower(a.charCodeAt(at)) !== lower(b.charCodeAt(at))) return false;
  return true;
}

/** Whether a CGI, WSGI or PHP server would put both in one variable, such as `X_User` and `X-User`. */
export function isSameVariable(a: string, b: string): boolean {
  if (a.length !== b.length) return false;
  for (let at = a.length - 1; at >= 0; at--)
    if (asInVariable(a.charCodeAt(at)) !== asInVariable(b.charCodeAt(at))) return false;
  return true;
}

/** Makes a test for these names, in any letter case. */
export function isNameAmong(names: readonly string[]): (name: string) => boolean {
  const byLength = new Map<number, string[]>();
  for (const name of names) byLength.set(name.length, [...(byLength.get(name.length) ?? []), name]);
  return (name) => byLength.get(name.length)?.some((other) => isSameName(name, other)) ?? false;
}
