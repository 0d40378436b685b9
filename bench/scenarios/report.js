import { startFleet } from '../harness/fleet.js';
import { interleave, median, printRatio } from '../harness/results.js';

export const title = 'publishAndWait with 10 and with 100 instances';
export const needs = ['redis-server'];

const ROUNDS = 7;
const CALLS = 100;
const WARM_UP_CALLS = 500;

export async function run() {
  const small = { name: '10 instances', ...(await startFleet(10)) };
  const large = { name: '100 instances', ...(await startFleet(100)) };
  for (const fleet of [small, large]) await fleet.survey(WARM_UP_CALLS);

  const results = await interleave([small, large], ROUNDS, async ({ redis, survey }) => {
    const before = await redis.usage();
    const ms = median(await survey(CALLS));
    return { ms, commands: ((await redis.usage()).commands - before.commands) / CALLS };
  });
  results.print({ ms: 'ms a call', commands: 'Redis commands a call' });
  printRatio('Time, 100 to 10', results.ratio('ms', large, small));
  printRatio('Commands, 100 to 10', results.ratio('commands', large, small));
}
