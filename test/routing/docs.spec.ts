import { readFileSync } from 'node:fs';
import { load } from 'js-yaml';
import { FILTERS } from '../../src/routing/filters/registry.js';
import { compileTable } from '../../src/routing/index.js';
import { PREDICATES } from '../../src/routing/predicates/registry.js';

const page = readFileSync('docs/gateway/routes.md', 'utf8');
const examples = (language, text = page) =>
  [...text.matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, 'gs'))].map(([, code]) => code);

it('names every predicate and filter', () => {
  const names = Object.keys({ ...PREDICATES, ...FILTERS });
  expect(names.filter((name) => !new RegExp(`(\\| |### |, )${name}\\b`).test(page))).toEqual([]);
});

it('has route examples that load', () => {
  const [[route], cors] = examples('yaml').map((code) => load(code));
  expect(compileTable([route, { ...route, id: 'cors', ...cors }])).toMatchObject({ size: 2, problems: [] });
});

it('has authentication examples that load', () => {
  const routes = examples('yaml', readFileSync('docs/gateway/authentication.md', 'utf8')).map((code) => load(code));
  expect(routes.map((table) => compileTable(table).problems)).toEqual([[], [], []]);
});
