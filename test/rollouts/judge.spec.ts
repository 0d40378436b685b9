// Seeded simulations of whole rollouts: the real meters, choice of canaries and decisions, on a virtual clock.
import { simulate, type Scenario } from './simulated-rollout.js';

/** The manual's figures are from `ROLLOUTS=300`, which also prints them. */
const RUNS = Number(process.env.ROLLOUTS ?? 15);

function runAll(name: string, scenario: Scenario) {
  const ends = Array.from({ length: RUNS }, (_, run) => simulate(scenario, `${name} ${run}`));
  const aborts = ends.filter(({ state }) => state === 'aborted');
  const seconds = aborts.map((end) => end.seconds).sort((a, b) => a - b);
  const figures = `${aborts.length} of ${RUNS} aborted, after ${seconds[seconds.length >> 1]} s, at most ${seconds.at(-1)} s`;
  if (process.env.ROLLOUTS) process.stdout.write(`${name}: ${figures}. ${aborts[0]?.reason ?? ''}\n`);
  return aborts;
}

const failing =
  (share: number) =>
  ({ random }) =>
    random() < share ? { result: 'error' } : {};
const onCanary = (bad) => (work) => (work.isCanary ? bad(work) : failing(0.005)(work));
const bursts = ({ random, host, second, chance }) =>
  failing(chance(`${host} ${second}`) < 0.005 ? 0.8 : 0.002)({ random });

test.each<[string, Scenario]>([
  ['both sides fail 0.5%', { work: failing(0.005) }],
  ['both sides fail 20%', { hosts: 2, work: failing(0.2) }],
  ['an outage is shared', { work: (work) => failing(work.second > 10 && work.second < 25 ? 0.9 : 0.005)(work) }],
  [
    'an outage is shared on thin traffic',
    { hosts: 2, pace: () => 1, work: (work) => failing(work.second > 10 ? 1 : 0)(work) },
  ],
  ['any host has bursts', { work: bursts }],
  ['a lone host has bursts', { hosts: 1, work: bursts }],
  ['traffic is thin', { pace: () => 1, work: failing(0.02) }],
  ['30% of requests get a 4xx', { work: ({ random }) => (random() < 0.3 ? { result: 'rejection' } : {}) }],
  ['70% of requests get a 4xx', { work: ({ random }) => (random() < 0.7 ? { result: 'rejection' } : {}) }],
  ['some endpoints are slow', { work: ({ random }) => ({ ms: random() < 0.3 ? 5000 * random() : 20 }) }],
  ['every endpoint is slow', { work: ({ random }) => ({ ms: 1000 + 4000 * random() }) }],
  ['half the requests are long polls', { work: ({ random }) => (random() < 0.5 ? { ms: 25_000 } : {}) }],
  [
    'one host has the event streams',
    { work: ({ host, random }) => (host === 0 && random() < 0.8 ? { ms: Infinity, isStream: true } : {}) },
  ],
  [
    'the canary has a cold cache',
    {
      work: ({ isCanary, canarySeconds, random }) => ({
        ms: isCanary ? 20 + 2000 * random() * Math.exp(-canarySeconds / 5) : 20,
      }),
    },
  ],
  ['load is uneven', { pace: ({ host, chance }) => 1 + 40 * chance(`${host}`) ** 2, work: failing(0.01) }],
  [
    'load is sticky',
    { pace: ({ host, second, chance }) => 4 + 32 * chance(`${host} ${Math.floor(second / 20)}`), work: failing(0.01) },
  ],
  [
    'a crawler finds the canary',
    {
      pace: ({ isCanary }) => (isCanary ? 100 : 20),
      work: ({ isCanary, random }) => (isCanary && random() < 0.8 ? { result: 'rejection' } : {}),
    },
  ],
  [
    'a crawler finds a quiet canary',
    {
      pace: ({ isCanary }) => (isCanary ? 42 : 2),
      work: ({ isCanary, random }) => (isCanary && random() < 40 / 42 ? { result: 'rejection' } : {}),
    },
  ],
  ['one leader does all the work', { pace: ({ host }) => (host === 2 ? 20 : 0), work: failing(0.01) }],
  ['a second app has next to no work', { apps: 2, pace: ({ app }) => (app ? 0.1 : 20) }],
  ['a deploy rolls without surge', { deploy: { everySeconds: 6, startSeconds: 4 } }],
  ['a deploy rolls with surge', { deploy: { everySeconds: 6, startSeconds: -3 } }],
  ['a slow deploy rolls', { hosts: 3, deploy: { everySeconds: 26, startSeconds: 25 } }],
])('at most 1%% of healthy rollouts abort when %s', (name, scenario) => {
  expect(runAll(name, scenario).length).toBeLessThanOrEqual(RUNS / 100);
});

test.each<[string, Scenario, number, RegExp]>([
  ['fails every request', { work: onCanary(failing(1)) }, 10, /failed/],
  ['fails every request of a lone host', { hosts: 1, work: onCanary(failing(1)) }, 10, /failed/],
  ['hangs every request', { work: onCanary(() => ({ ms: Infinity })) }, 10, /took over/],
  ['hangs until clients give up', { work: onCanary(() => ({ ms: 1000, result: 'error' })) }, 10, /failed/],
  ['rejects every request', { work: onCanary(() => ({ result: 'rejection' })) }, 10, /were rejected/],
  ['makes every request take 3 s', { work: onCanary(() => ({ ms: 3000 })) }, 10, /took over 2 s/],
  ['makes every request take 0.8 s', { work: onCanary(() => ({ ms: 800 })) }, 25, /took over 0.5 s/],
  ['turns on new work that fails', { pace: ({ isCanary }) => (isCanary ? 20 : 0), work: failing(1) }, 10, /failed/],
  [
    'fails 45% while the others idle',
    {
      pace: ({ isCanary, second }) => (isCanary ? 20 : second === 0 ? 1 : 0),
      work: (work) => failing(work.isCanary ? 0.45 : 0)(work),
    },
    10,
    /failed/,
  ],
  [
    'fails 45% while the others idle, after an outage that is over',
    {
      pace: ({ isCanary, second }) => (isCanary ? 20 : second <= 0 ? 60 : 0),
      work: (work) => failing(work.isCanary ? 0.45 : Number(work.second < -8))(work),
    },
    10,
    /failed/,
  ],
  ['fails 45% while the others are cut off', { othersCutOffAt: 1, work: onCanary(failing(0.45)) }, 10, /failed/],
  ['raises errors from 0.5% to 10%', { work: onCanary(failing(0.1)) }, 60, /failed/],
  [
    'fails only after 20 s',
    { work: (work) => failing(work.isCanary && work.second > 20 ? 1 : 0.005)(work) },
    30,
    /failed/,
  ],
  [
    'has an idle canary in a busy second app',
    { apps: 2, pace: ({ app, isCanary, second }) => (app && (isCanary || second < 1) ? 0 : 20) },
    65,
    /of app1 have observed only/,
  ],
  ['gets no traffic', { pace: () => 0 }, 65, /only 0 of the 10 samples.*minSamples: 0.*promote/],
  [
    'takes its canary out of the load balancer',
    { pace: ({ isCanary, canarySeconds }) => (isCanary && canarySeconds > 5 ? 0 : 20) },
    65,
    /far less/,
  ],
  ['fails a liveness probe', { killsAfterSeconds: 3 }, 15, /keep stopping/],
])('at least 99%% of rollouts abort in time when the candidate %s', (name, scenario, latest, reason) => {
  const inTime = runAll(name, scenario).filter((end) => end.seconds <= latest && reason.test(end.reason));
  expect(inTime.length).toBeGreaterThanOrEqual(0.99 * RUNS);
});

test.each([
  ['rejections', { result: 'rejection' }],
  ['slowness', { ms: 3000 }],
])('a change that intends %s can say so', (kind, piece) => {
  expect(simulate({ work: onCanary(() => piece), policy: { ignore: [kind] } }, kind).state).toBe('promoted');
});

test('a bake too short for three looks still catches a canary that fails most of its work', () => {
  expect(simulate({ work: onCanary(failing(1)), policy: { stages: [1], bakeMs: 0 } }, 'short').state).toBe('aborted');
});
