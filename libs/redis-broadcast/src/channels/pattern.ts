// Redis's glob patterns: `*`, `?`, `[a-z]`, `[^a]`, and `\` before a character that stands for itself.

const TOKEN = /\[(?:\\.|[^\]])*\]?|\\.|./gs;
const CLASS_MEMBER = /\\(.)|(.)-(.)|(.)/gs;

/** The pattern that matches `text` and nothing else. */
export const escapePattern = (text: string): string => text.replace(/[*?[\]\\]/g, '\\$&');

/** Decides as Redis does, which is byte by byte. */
export function matchesPattern(pattern: string, text: string): boolean {
  const bytes = asBytes(text);
  // The lengths of the beginnings of the text that the tokens so far can match, shortest first.
  let lengths = [0];
  for (const token of asBytes(pattern).match(TOKEN) ?? []) {
    const [shortest] = lengths;
    if (shortest === undefined) return false;
    lengths =
      token === '*'
        ? Array.from({ length: bytes.length - shortest + 1 }, (_, n) => shortest + n)
        : lengths.filter((at) => at < bytes.length && accepts(token, bytes.charAt(at))).map((at) => at + 1);
  }
  return lengths.at(-1) === bytes.length;
}

const asBytes = (text: string): string => Buffer.from(text).toString('latin1');

function accepts(token: string, byte: string): boolean {
  if (!token.startsWith('[')) return token === '?' || token.at(-1) === byte;
  const negated = token[1] === '^';
  const members = [
    ...token
      .slice(negated ? 2 : 1)
      .replace(/\]$/, '')
      .matchAll(CLASS_MEMBER),
  ];
  const isMember = members.some(([, escaped, from = '', to = '', plain]) =>
    from ? (from <= byte && byte <= to) || (to <= byte && byte <= from) : (escaped ?? plain) === byte,
  );
  return isMember !== negated;
}
