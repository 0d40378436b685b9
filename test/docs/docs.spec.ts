import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { DEFAULT_LIMITS, DEFAULT_TIMING } from '../../libs/redis-broadcast/src/settings/options.js';
import { environment } from '../../src/environment/environment.js';
import { launch } from '../support/process.js';
import { MANUAL } from './pages.js';

const pages = [...MANUAL, 'CHANGELOG.md'];
const read = (page: string) => readFileSync(page, 'utf8');

// A block with relative imports needs the files beside it.
const blocks = pages
  .flatMap((page) => [...read(page).matchAll(/^```ts\n(.*?)^```$/gms)].map(([, code], n) => ({ page, n, code })))
  .filter(({ code }) => !code.includes("from './"));

// Declared names hold for a whole program, so they would turn every other block's names into mistakes.
const declaresNames = ({ code }) => code.includes("declare module 'nestjs-redis-broadcast'");

test.each([
  ['plain', blocks.filter((block) => !declaresNames(block))],
  ...blocks.filter(declaresNames).map((block, n) => [`declared-${n}`, [block]]),
])(
  'the code blocks compile against the built package: %s',
  async (name, group) => {
    // Inside the package, so that its own name resolves to `dist` as it does for a user.
    const dir = join('.cache', 'docs', name);
    rmSync(dir, { recursive: true, force: true });
    mkdirSync(dir, { recursive: true });
    for (const { page, n, code } of group) writeFileSync(join(dir, `${page.replace(/\W/g, '-')}-${n + 1}.ts`), code);
    const { compilerOptions } = JSON.parse(read('tsconfig.json'));
    const asAUser = { ...compilerOptions, paths: undefined, rootDir: undefined, outDir: undefined, noEmit: true };
    writeFileSync(join(dir, 'tsconfig.json'), JSON.stringify({ compilerOptions: asAUser }));

    const tsc = launch(process.execPath, ['node_modules/typescript/bin/tsc', '--project', dir]);
    expect([(await tsc.ended).code, tsc.output]).toEqual([0, '']);
  },
  180_000,
);

test('every link leads to a file, and to a heading in it', () => {
  const anchorsOf = (page: string) =>
    [...read(page).matchAll(/^#+ (.*)$/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\p{L}\p{N} _-]/gu, '')
        .replaceAll(' ', '-'),
    );
  const broken = pages.flatMap((page) =>
    [
      ...read(page)
        .replace(/^```.*?^```$|`[^`\n]*`/gms, '')
        .matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g),
    ].flatMap(([link, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      return existsSync(target) && (!anchor || anchorsOf(target).includes(anchor)) ? [] : `${page}: ${link}`;
    }),
  );
  expect(broken).toEqual([]);
});

test('every setting, time bound and limit is in the manual', () => {
  const manual = pages.map(read).join();
  const names = [environment.shape, DEFAULT_TIMING, DEFAULT_LIMITS].flatMap(Object.keys);
  expect(names.filter((name) => !manual.includes(`\`${name}\``))).toEqual([]);
});
