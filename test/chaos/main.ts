// npm run chaos -- [--seed N] [--faults N] [--topology single,sentinel,cluster] [--releases current,mixed]
//                  [--runs N] [--parallel N] [--minutes N] [--fewest N] [--overlap N]
//                  [--traffic heavy] [--without replay|notices|sealing]
// Each run has `--faults` faults and the next seed, and the runs take the listed topologies and releases in turn.
// A round has from `--fewest` to `--overlap` faults at once, and none starts after `--minutes`.
import { mkdirSync, writeFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { z } from 'zod';
import globalSetup from '../support/global-setup.js';
import { launch } from '../support/process.js';
import { closeScope, defer } from '../support/scope.js';
import { buildPrograms } from './programs.js';
import { type ChaosOptions, runChaos } from './run.js';
import { INSTANCES } from './topologies.js';
import { noTotals, summedTable } from './totals.js';

const FAILURES = '.cache/chaos-failures';

const count = z.coerce.number().int().positive();
const listOf = (...names: string[]) =>
  z
    .string()
    .default(names[0])
    .transform((text) => text.split(','))
    .pipe(z.array(z.enum(names)));
const flags = z.object({
  seed: count.default(1 + (Date.now() % 1_000_000)),
  faults: count.default(100),
  topology: listOf('single', 'sentinel', 'cluster'),
  releases: listOf('current', 'mixed'),
  runs: count.optional(),
  parallel: count.default(1),
  minutes: z.coerce.number().positive().optional(),
  fewest: count.max(INSTANCES).default(1),
  overlap: count.max(INSTANCES).default(3),
  traffic: z.enum(['light', 'heavy']).default('light'),
  without: z.enum(['replay', 'notices', 'sealing']).optional(),
});

function readFlags() {
  const options = Object.fromEntries(Object.keys(flags.shape).map((name) => [name, { type: 'string' as const }]));
  const { data, error } = flags.safeParse(parseArgs({ options }).values);
  if (data) return data;
  console.error(z.prettifyError(error));
  process.exit(2);
}

/** A process for each run, so that its relays and timers wait for no other run. */
async function runInChild(options: ChaosOptions, isAlone: boolean) {
  const run = launch(process.execPath, [process.argv[1], JSON.stringify(options)], {
    stdio: ['ignore', isAlone ? 'inherit' : 'ignore', 'pipe', 'ipc'],
  });
  // It ends its own servers and instances.
  defer(() => run.end('SIGTERM'));
  let result;
  run.child.on('message', (message) => (result = message));
  await run.ended;
  return result ?? { totals: noTotals(), violations: [`the run broke down: ${run.output}`] };
}

async function runAll() {
  const { seed, faults, fewest, overlap, traffic, without, parallel, minutes, ...wanted } = readFlags();
  const kinds = wanted.topology.flatMap((topology) => wanted.releases.map((releases) => ({ topology, releases })));
  const runs = Array.from({ length: wanted.runs ?? kinds.length }, (_, n) => ({
    seed: seed + n,
    faults,
    ...kinds[n % kinds.length],
    fewest,
    overlap,
    traffic,
    ...(without && { without }),
  }));
  const deadline = minutes && Date.now() + minutes * 60_000;
  globalSetup();
  const programs = await buildPrograms(wanted.releases.includes('mixed'));

  const results = [];
  const waiting = runs.values();
  async function work() {
    for (const run of waiting) {
      if (isStopping || Date.now() > deadline) return;
      const startedAt = Date.now();
      const result = await runInChild({ ...run, programs, deadline } as ChaosOptions, runs.length === 1);
      if (isStopping) return;
      const command = `npm run chaos -- ${Object.entries(run)
        .map(([name, value]) => `--${name} ${value}`)
        .join(' ')}`;
      const seconds = Math.round((Date.now() - startedAt) / 1000);
      console.log(`${command}: ${result.totals.faults} faults in ${seconds} s, ${result.violations.length} violations`);
      results.push({ kind: `${run.topology}, ${run.releases}`, ...result });
      if (result.violations.length === 0) continue;
      const path = `${FAILURES}/${run.topology}-${run.releases}-${run.seed}-${startedAt}.json`;
      mkdirSync(FAILURES, { recursive: true });
      writeFileSync(path, JSON.stringify({ command, ...result }, undefined, 1));
      for (const line of [...result.violations.slice(0, 5), `History: ${path}`]) console.log(`  ${line.slice(0, 300)}`);
    }
  }
  await Promise.all(Array.from({ length: parallel }, work));

  console.table(summedTable(results.toSorted((a, b) => a.kind.localeCompare(b.kind))));
  const failed = results.filter(({ violations }) => violations.length > 0).length;
  console.log(failed > 0 ? `${failed} of ${results.length} runs had violations.` : 'No violation.');
  if (isStopping) console.log('Interrupted: the runs under way are not counted.');
  process.exitCode = Number(failed > 0 || isStopping);
}

async function runOne() {
  const result = await runChaos({ ...JSON.parse(process.argv[2]), log: console.log });
  await new Promise((sent) => process.send(result, sent));
}

let closing: Promise<void> | undefined;
let isStopping = false;
const close = () => (closing ??= closeScope());
for (const event of ['SIGINT', 'SIGTERM', 'disconnect']) {
  process.on(event, () => ((isStopping = true), void close().finally(() => process.exit(1))));
}
try {
  await (process.send ? runOne() : runAll());
} catch (error) {
  console.error(error);
  process.exitCode = 1;
}
await close();
process.exit();
