import { buildPrograms, type Programs } from './programs.js';
import { runChaos } from './run.js';

const MINUTES = 60_000;

let programs: Programs;
beforeAll(async () => void (programs = await buildPrograms(true)), 3 * MINUTES);

test(
  'a short run finds no violation',
  async () => {
    const { totals, violations } = await runChaos({
      seed: 1,
      faults: 12,
      topology: 'single',
      traffic: 'heavy',
      programs,
    });
    expect(violations).toEqual([]);
    expect(
      Math.min(totals.messages, totals.writes, totals.requests, totals.aborted, totals.badEditsRefused),
    ).toBeGreaterThan(0);
  },
  3 * MINUTES,
);

test(
  'nor does one in which instances are upgraded and downgraded',
  async () => {
    const { totals, violations } = await runChaos({
      seed: 44,
      faults: 6,
      topology: 'single',
      releases: 'mixed',
      programs,
    });
    expect([violations, totals.upgrades, totals.downgrades]).toEqual([[], 1, 1]);
  },
  3 * MINUTES,
);

test(
  'a run catches a build with replay switched off, even under light traffic',
  async () => {
    const { violations } = await runChaos({ seed: 1, faults: 100, topology: 'single', without: 'replay', programs });
    expect(violations).toContainEqual(expect.stringMatching(/silent loss/));
  },
  3 * MINUTES,
);

test(
  'and one that seals no secrets',
  async () => {
    const options = { seed: 1, faults: 20, topology: 'single', traffic: 'heavy', without: 'sealing' } as const;
    const { violations } = await runChaos({ ...options, programs });
    expect(violations).toContainEqual(expect.stringMatching(/let out a secret in clear/));
  },
  3 * MINUTES,
);

test(
  'and one that loses the notices of changes, since nothing makes an instance read the key',
  async () => {
    const options = { seed: 1, faults: 20, topology: 'single', traffic: 'heavy', without: 'notices' } as const;
    const { violations } = await runChaos({ ...options, programs });
    expect(violations).toContainEqual(expect.stringMatching(/has not settled: .* stored (value|routes)/));
  },
  3 * MINUTES,
);
