// npm run simulate -- [--seed N] [--runs N] [--rounds N] [--storm N] [--dense] [--seconds N] [--layers]
//                     [--history] [--trace] [--bug NAME]
// Each run has the next seed, and none starts after `--seconds`. `--history` prints all that happened, and `--trace`
// adds each command and message. `--bug` plants one of bugs.ts, or each in turn for `all`, and fails unless it is caught.
// `--layers` plays the kind of run with defaults and overrides, which has its own bugs.
import 'reflect-metadata';
import { parseArgs } from 'node:util';
import { z } from 'zod';
import { loadTracing } from '../../libs/redis-broadcast/src/common/tracing.js';
import { kindOf } from './kinds.js';
import { simulate } from './run.js';

/** So many rounds with faults play every move, and give every invariant a case. */
const ROUNDS_FOR_EVERYTHING = 60;
const SEEDS_LISTED = 3;
const LINES_SHOWN = 60;

const count = z.coerce.number().int().positive();
const SWITCHES = ['dense', 'layers', 'history', 'trace'];
const flags = z.object({
  seed: count.max(2 ** 31).default(1 + (Date.now() % 1_000_000_000)),
  runs: count.default(100),
  rounds: count.default(3),
  storm: count.default(1),
  dense: z.boolean().default(false),
  seconds: count.default(Infinity),
  layers: z.boolean().default(false),
  bug: z.string().optional(),
  history: z.boolean().default(false),
  trace: z.boolean().default(false),
});
type Flags = z.infer<typeof flags>;

function readFlags() {
  const typeOf = (name: string) => (SWITCHES.includes(name) ? 'boolean' : 'string');
  const options = Object.fromEntries(Object.keys(flags.shape).map((name) => [name, { type: typeOf(name) }] as const));
  const { values } = parseArgs({ options });
  const bug = z.enum(['all', ...Object.keys(kindOf({ layers: !!values.layers }).bugs)]).optional();
  const { data, error } = flags.extend({ bug }).safeParse(values);
  if (data) return data;
  console.error(z.prettifyError(error));
  process.exit(2);
}

const isVerbose = ({ history, trace }: Flags) => history || trace;

async function* runsOf(options: Flags) {
  const deadline = Date.now() + options.seconds * 1000;
  for (let seed = options.seed; seed < options.seed + options.runs && Date.now() < deadline; seed++) {
    const run = await simulate(seed, options);
    if (isVerbose(options)) console.log(`Seed ${seed}\n${run.history.print()}`);
    yield { seed, ...run };
  }
}

const commandFor = (seed: number, { rounds, storm, dense, layers, bug }: Flags) =>
  `npm run simulate --${layers ? ' --layers' : ''} --seed ${seed} --runs 1 --rounds ${rounds} --storm ${storm}${dense ? ' --dense' : ''}${bug ? ` --bug ${bug}` : ''} --history`;

function addTo(totals: Record<string, number>, counts: Record<string, number>) {
  for (const [name, count] of Object.entries(counts)) totals[name] = (totals[name] ?? 0) + count;
}

/** Says whether all is well. */
async function search(options: Flags) {
  const { actions, faults, invariants } = kindOf(options);
  const moves = Object.fromEntries([...actions, ...faults].map(({ name }) => [name, 0]));
  const judged = Object.fromEntries(Object.keys(invariants).map((name) => [name, 0]));
  const broken: Record<string, number> = {};
  const startedAt = Date.now();
  let [runs, failures] = [0, 0];
  for await (const { seed, history, violations, cases } of runsOf(options)) {
    runs++;
    addTo(moves, history.counts);
    addTo(judged, cases);
    if (violations.length === 0) continue;
    if (++failures === 1 && !isVerbose(options)) console.log(history.print(violations[0].at, LINES_SHOWN));
    for (const name of new Set(violations.map(({ invariant }) => invariant))) {
      const { at, text } = violations.find(({ invariant }) => invariant === name);
      addTo(broken, { [name]: 1 });
      if (broken[name] <= SEEDS_LISTED)
        console.log(`${name}, at ${at / 1000} s: ${text}\n  ${commandFor(seed, options)}`);
    }
  }

  const list = (counts: object) => Object.entries(counts).map(([name, count]) => `${name} ${count}`);
  console.log(`Played: ${list(moves).join(', ')}.\nJudged: ${list(judged).join(', ')}.`);
  if (failures > 0) console.log(`Runs that broke each: ${list(broken).join(', ')}.`);
  const missed = Object.entries({ ...moves, ...judged }).flatMap(([name, count]) => (count > 0 ? [] : name));
  const isThin = runs * options.rounds >= ROUNDS_FOR_EVERYTHING && missed.length > 0;
  if (isThin) console.log(`Never exercised: ${missed.join(', ')}.`);
  const seconds = Math.round((Date.now() - startedAt) / 1000);
  console.log(`${runs} runs from seed ${options.seed} in ${seconds} s: ${failures} with violations.`);
  return failures === 0 && !isThin;
}

/** Says whether the bug's invariant breaks in a run, and holds in the same run without the bug. */
async function hunt(options: Flags) {
  const { breaks } = kindOf(options).bugs[options.bug];
  for await (const { seed, violations } of runsOf(options)) {
    const caught = violations.find(({ invariant }) => invariant === breaks);
    if (!caught) continue;
    const control = await simulate(seed, { ...options, bug: undefined });
    if (control.violations.some(({ invariant }) => invariant === breaks)) continue;
    console.log(`${breaks} catches ${options.bug}: ${caught.text.split('\n')[0]}\n  ${commandFor(seed, options)}`);
    return true;
  }
  console.log(`${breaks} has missed ${options.bug}.`);
  return false;
}

const options = readFlags();
// An outage makes an error every few milliseconds, and their stacks would take a tenth of the time.
if (!isVerbose(options)) Error.stackTraceLimit = 0;
// The library's first boot would wait for this import, in real time.
await loadTracing();
const results = options.bug ? [] : [await search(options)];
for (const bug of Object.keys(kindOf(options).bugs).filter((name) => options.bug === 'all' || options.bug === name)) {
  results.push(await hunt({ ...options, bug }));
}
process.exitCode = Number(results.includes(false));
