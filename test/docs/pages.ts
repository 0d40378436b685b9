import { readdirSync } from 'node:fs';

/** Every page of the manual, by its path from the root. */
export const MANUAL = [
  'README.md',
  'examples/README.md',
  ...readdirSync('docs', { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];
