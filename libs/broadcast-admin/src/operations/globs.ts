import { matchesGlob } from '#common/glob.js';

/** Whether a text matches a glob of each list, where `*` is any run and `?` any one character. */
export const matcherOf =
  (...lists: (readonly string[])[]) =>
  (text: string): boolean =>
    lists.every((globs) => globs.some((glob) => matchesGlob(glob, text)));
