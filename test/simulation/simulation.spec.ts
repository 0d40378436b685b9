import { execFile } from 'node:child_process';
import { rmSync } from 'node:fs';
import { promisify } from 'node:util';
import { BUGS } from './bugs.js';
import { INVARIANTS } from './invariants/all.js';
import { LAYERED } from './kinds.js';

// Its imports are resolved from where it lies.
const PROGRAM = `.cache/simulation-${process.pid}.js`;
const MINUTES = 60_000;

/** What Node prints, whether or not it fails. */
const node = (...args: string[]) =>
  promisify(execFile)(process.execPath, args, { maxBuffer: Infinity }).then(
    ({ stdout }) => ({ code: 0, output: stdout }),
    ({ code, stdout, stderr }) => ({ code, output: stdout + stderr }),
  );
const simulate = (flags: string) => node(PROGRAM, ...flags.split(' '));

beforeAll(async () => expect(await node('test/simulation/bundle.js', PROGRAM)).toEqual({ code: 0, output: '' }));
afterAll(() => rmSync(PROGRAM, { force: true }));

test(
  'a few runs play every move, give every invariant a case, and find no violation',
  async () => {
    const batches = ['--seed 1 --runs 30 --rounds 2', '--layers --seed 1 --runs 15 --rounds 2'];
    for (const { code, output } of await Promise.all(batches.map(simulate))) {
      expect(output).toMatch(/^Played: .*\nJudged: .*\n\d+ runs .*: 0 with violations/);
      expect(output).not.toMatch(/ 0[,.]/);
      expect(code).toBe(0);
    }
  },
  3 * MINUTES,
);

// Each once broke the library in an order of events that is hard to bring about on a real server.
test.each([
  ['a forced update meets the first write', '--seed 700156'],
  ["a new kind of holder's notice overtakes a reply", '--seed 504030'],
  ['a trial waits behind the slow apply of an aborted candidate', '--seed 710465'],
  ['a note is dropped after its revision was lost and written back', '--seed 720052'],
  ['a holder closes while it applies its own write', '--seed 730813'],
  ["a write starts again, and its first has not heard that the last attempt's trial is over", '--seed 731260'],
  ['a first reopens the document between the check and the trial', '--seed 1050040 --rounds 2 --storm 15 --dense'],
  ["a writer's first reading of Redis's clock is slow", '--layers --seed 1051047 --rounds 2 --storm 15 --dense'],
])('%s', async (_, flags) => {
  expect((await simulate(`${flags} --runs 1`)).output).toMatch(/: 0 with violations/);
});

test('a seed gives the same trace alone as after other seeds, and no other seed does', async () => {
  const tracesOf = async (flags: string) => {
    const { output } = await simulate(`${flags} --rounds 1 --trace`);
    return output
      .split('\nPlayed')[0]
      .split(/^Seed \d+\n/m)
      .slice(1)
      .map((trace) => trace.trimEnd());
  };
  const [batch, [alone]] = [await tracesOf('--seed 1 --runs 3'), await tracesOf('--seed 3 --runs 1')];
  expect(alone).toMatch(/FAULT[^]*documents\.commit/);
  expect(batch.map((trace) => trace === alone)).toEqual([false, false, true]);
});

test(
  'each invariant catches a bug that is planted for it, and the seed that it names catches it again',
  async () => {
    const bugs = [...Object.values(BUGS), ...Object.values(LAYERED.bugs)];
    const invariants = Object.keys({ ...INVARIANTS, ...LAYERED.invariants });
    expect(new Set(bugs.map(({ breaks }) => breaks))).toEqual(new Set(invariants));
    const hunt = '--seed 1 --runs 300 --rounds 1 --bug all';
    const [plain, layered] = await Promise.all([hunt, `--layers ${hunt}`].map(simulate));
    const output = plain.output + layered.output;
    expect(output).not.toMatch(/has missed/);
    expect([plain.code, layered.code, output.match(/ catches /g).length]).toEqual([0, 0, bugs.length]);

    const [, finding, flags] = /^(holdersConverge catches .*)\n {2}npm run simulate -- (.*)/m.exec(output);
    expect((await simulate(flags)).output).toContain(finding);
  },
  3 * MINUTES,
);
