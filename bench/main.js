// `npm run bench [-- scenario ...]`. The method is in docs/performance.md.
import { cpus, loadavg } from 'node:os';
import { scoped } from './harness/scope.js';

const SCENARIOS = [
  'propagation',
  'distance',
  'documents',
  'scale',
  'proxy',
  'routes',
  'change',
  'churn',
  'rollout',
  'observing',
  'broadcast',
  'messaging',
  'report',
  'interfaces',
  'features',
  'idle',
  'memory',
  'soak',
];

const chosen = process.argv.length > 2 ? process.argv.slice(2) : SCENARIOS;
const unknown = chosen.find((name) => !SCENARIOS.includes(name));
if (unknown) throw new Error(`There is no scenario "${unknown}". Choose from: ${SCENARIOS.join(', ')}.`);
if (process.platform !== 'linux' || cpus().length < 2) throw new Error('The benchmark needs Linux and two cores.');

console.log(`${cpus().length} × ${cpus()[0].model}, Node ${process.version}`);
for (const name of chosen) {
  const { title, needs, run } = await import(`./scenarios/${name}.js`);
  console.log(`\n## ${name}: ${title} (load average ${loadavg()[0].toFixed(1)})\n`);
  await scoped(run, needs).catch((error) => {
    console.error(error);
    process.exitCode = 1;
  });
}
