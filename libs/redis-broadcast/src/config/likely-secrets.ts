const SECRET_NAME = /(pass(word|wd|phrase)?|pwd|secret|token|key|credentials?)$/i;
const URL_WITH_PASSWORD = /^[a-z][\w+.:-]*:\/\/[^/@:]*:[^/@]+@/i;

/** The paths of the texts in a value that look like secrets, by their names or as a URL with a password. */
export function likelySecrets(value: unknown, path: string[] = []): string[] {
  if (typeof value === 'string' && path.length > 0) {
    const name = path.findLast((step) => step !== '*') ?? '';
    return SECRET_NAME.test(name) || URL_WITH_PASSWORD.test(value) ? [path.join('.')] : [];
  }
  if (typeof value !== 'object' || value === null) return [];
  // A path cannot spell a dot or an empty name, and the items of a list may move.
  const stepTo = (name: string): string => (Array.isArray(value) || !/^[^.]+$/.test(name) ? '*' : name);
  return [
    ...new Set(Object.entries(value).flatMap(([name, member]) => likelySecrets(member, [...path, stepTo(name)]))),
  ];
}
