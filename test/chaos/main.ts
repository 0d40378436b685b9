// npm run chaos -- [--seed N] [--faults N] [--topology single|sentinel|cluster] [--replay off]
import { parseArgs } from 'node:util';
import globalSetup from '../support/global-setup.js';
import { closeScope } from '../support/scope.js';
import { type ChaosOptions, runChaos } from './run.js';

const { values } = parseArgs({
  options: {
    seed: { type: 'string', default: `${Date.now() % 1_000_000}` },
    faults: { type: 'string', default: '100' },
    topology: { type: 'string', default: 'single' },
    replay: { type: 'string', default: 'on' },
  },
});
const flags = Object.entries(values).map(([name, value]) => `--${name} ${value}`);
console.log(`To run this again: npm run chaos -- ${flags.join(' ')}`);

for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => closeScope().finally(() => process.exit(1)));
globalSetup();
try {
  const options = { ...values, seed: Number(values.seed), faults: Number(values.faults), log: console.log };
  const { totals, violations } = await runChaos(options as ChaosOptions);
  console.log(totals);
  console.log(violations.length > 0 ? `Violations:\n  ${violations.slice(0, 20).join('\n  ')}` : 'No violation.');
  process.exitCode = Number(violations.length > 0);
} finally {
  await closeScope();
}
