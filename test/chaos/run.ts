import { uniformInt } from 'pure-rand/distribution/uniformInt';
import { xoroshiro128plus } from 'pure-rand/generator/xoroshiro128plus';
import { startUpstream } from '../support/http.js';
import { freePort } from '../support/ports.js';
import { checkApprovals } from './approval-checker.js';
import { check } from './checker.js';
import { checkDocuments } from './document-checker.js';
import { type Control, startFleet } from './fleet.js';
import type { Traffic } from './load.js';
import type { Programs, Release } from './programs.js';
import { startReceiver } from './receiver.js';
import { LONGEST_HOLD_MS, type PlannedFault, type PlayedRound, playRound } from './round.js';
import { type Fault, INSTANCES, TOPOLOGIES } from './topologies.js';
import { countRound, noTotals } from './totals.js';

export interface ChaosOptions {
  seed: number;
  faults: number;
  topology: keyof typeof TOPOLOGIES;
  releases?: 'current' | 'mixed';
  /** The fewest and the most faults in one round. */
  fewest?: number;
  overlap?: number;
  /** No round starts after this time. */
  deadline?: number;
  traffic?: Traffic;
  without?: Control;
  programs: Programs;
  log?: (line: string) => void;
}

type Random = (below: number) => number;

/** One or more faults, each with a victim of its own. */
function planRound(random: Random, faults: Fault[], size: number) {
  const planned: PlannedFault[] = [];
  const firstVictim = random(INSTANCES);
  while (planned.length < size) {
    const fault = faults[random(faults.length)];
    if (fault.ofServer && planned.some((other) => other.fault.ofServer)) continue;
    const holdMs = random(5) === 0 ? 1000 + random(LONGEST_HOLD_MS - 1000) : 50 + random(400);
    planned.push({ fault, victim: (firstVictim + planned.length) % INSTANCES, afterMs: 30 + random(150), holdMs });
  }
  return planned;
}

/** Two or three neighbours on 0.2.0, so that it has both schemas. */
function mixReleases(random: Random): Release[] {
  const [first, size] = [random(INSTANCES), 2 + random(2)];
  return Array.from({ length: INSTANCES }, (_, n) => ((n + first) % INSTANCES < size ? '0.2.0' : 'current'));
}

/** Plays rounds until it has injected its faults, or a round has violations. `evidence` is then that round's history. */
export async function runChaos(options: ChaosOptions) {
  const {
    seed,
    topology,
    programs,
    fewest = 1,
    overlap = 3,
    deadline = Infinity,
    traffic = 'light',
    without,
    log = () => {},
  } = options;
  const generator = xoroshiro128plus(seed);
  const random: Random = (below) => uniformInt(generator, 0, below - 1);
  const redis = await TOPOLOGIES[topology](await freePort());
  const upstream = await startUpstream('blue');
  const releases = options.releases === 'mixed' ? mixReleases(random) : Array(INSTANCES).fill('current');
  const receiver = await startReceiver();
  const fleet = await startFleet(redis, { programs, releases, webhookUrl: receiver.url, without });
  const setting = { redis, fleet, upstreamUrl: upstream.url, traffic, approvedFields: [] };
  const readFeed = () => fleet.current().call('webhookEvents');

  const totals = noTotals();
  for (let isLast = false; !isLast;) {
    const size = Math.min(fewest + random(Math.max(overlap - fewest, 0) + 1), options.faults - totals.faults);
    const planned = planRound(random, [...redis.faults, ...fleet.faults], size);
    const names = planned.map(({ fault }) => fault.name).join(' + ');
    log(`round ${++totals.rounds}: ${names}`);
    const violations: string[] = [];
    let played: PlayedRound | undefined;
    try {
      played = await playRound(setting, totals.rounds, planned);
      countRound(totals, played);
      violations.push(
        ...check(played.broadcasts),
        ...checkDocuments(played.documents),
        ...checkApprovals(played.approvals),
      );
      isLast = totals.faults + size >= options.faults || Date.now() >= deadline;
      if (played.isWebhookForgotten) await receiver.excuse(readFeed);
      await receiver.awaitOwed(readFeed, isLast ? 0 : undefined);
    } catch (error) {
      violations.push(`the round did not end: ${error.message}`);
    }
    for (const { name, output, killed, endedBy } of fleet.witnesses) {
      if (output()) violations.push(`${name} logged an error: ${output()}`);
      if (!killed && endedBy !== undefined) violations.push(`${name} ended by itself, with ${endedBy}`);
    }
    violations.push(...receiver.violations);
    totals.webhookDeliveries = receiver.taken.size;
    totals.faults += planned.length;
    Object.assign(totals, { upgrades: fleet.upgrades, downgrades: fleet.downgrades });
    if (violations.length > 0) {
      const read = (key: string) =>
        fleet
          .current()
          ?.call(`${key}History`)
          .catch(({ message }) => message);
      const histories = {
        routes: await read('routes'),
        settings: await read('settings'),
        trial: await read('trial'),
        prices: await read('prices'),
      };
      const evidence = {
        round: `${totals.rounds}: ${names}`,
        planned,
        histories,
        ...(played ?? { lives: fleet.witnesses }),
      };
      return { totals, violations, evidence };
    }
  }
  const idle = ['messages', 'deliveries', 'writes', 'requests', 'webhookDeliveries'].filter(
    (name) => totals[name] === 0,
  );
  return { totals, violations: idle.map((name) => `the run had no ${name}`) };
}
