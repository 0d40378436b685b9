// Invariants: what the holders have.
import { isDeepStrictEqual } from 'node:util';
import { leftAt } from '../invariants/facts.js';
import type { Invariant } from '../invariants/invariant.js';
import { clockErrorOf, earliestFor, firstStored, latestSeenBy, MOMENT_MS } from './facts.js';
import { turnsOf, valueAt, type Version } from './model.js';
import { mentions } from './values.js';

const NOTHING_STORED: Version = { overrides: [] };

/** At all times, cut off or not, `value` is what the layers of the revision or the candidate that it reports give. */
export const valuesFollowTheLayers: Invariant = (history, judge) => {
  for (const holding of history.holdings) {
    const { life, profile, uses } = holding;
    for (const [n, { value, revisionId, candidate, at }] of uses.entries()) {
      const stable = revisionId === '0' ? NOTHING_STORED : history.revisions.get(revisionId);
      const version = candidate ? history.candidates.get(candidate) : stable;
      judge(!!version, at, () => `${life.name} is on ${candidate ?? revisionId}, which Redis has never had`);
      if (!version) continue;
      const until = Math.min(uses[n + 1]?.at ?? history.now, leftAt(holding));
      const turns = turnsOf(version.overrides);
      // A value that misses a start or an end is most wrong just before the next, or at its own end.
      const times = [at, ...turns.map((turn) => turn - MOMENT_MS).filter((time) => time > at && time < until), until];
      const seen = latestSeenBy(history, life, at);
      for (const time of times) {
        const earliest = earliestFor(history, life, time);
        const latest = Math.max(seen, time + clockErrorOf(history, life, at));
        const allowed = [earliest, ...turns.filter((turn) => turn > earliest && turn <= latest)];
        judge(
          allowed.some((each) => isDeepStrictEqual(value, valueAt(profile, version, each))),
          time,
          () =>
            `${life.name} has ${JSON.stringify(value)}, and its layers give ${JSON.stringify(valueAt(profile, version, time))}`,
        );
      }
    }
  }
};

/** No holder takes an override up after the end that it was first stored with, whatever a later revision says. */
export const endedOverridesStayEnded: Invariant = (history, judge) => {
  for (const { write, until } of firstStored(history).filter(({ until }) => until !== undefined)) {
    for (const { life, uses } of history.holdings) {
      for (const [n, { value, at, candidate }] of uses.entries()) {
        // On a canary, `forMs` has not begun to count.
        if (candidate || !mentions(value, write) || mentions(uses[n - 1]?.value, write)) continue;
        judge(
          earliestFor(history, life, at) < until,
          at,
          () => `${life.name} took up ${write}, which ended at ${until / 1000} s`,
        );
      }
    }
  }
};

/** Once the faults have stopped, each holder is on Redis's revision, and in the end has its value applied. */
export const layeredHoldersConverge: Invariant = ({ looks, keyStates }, judge) => {
  for (const { at, isFinal, key, holders } of looks) {
    // A fold may come at any time, and its notice is then on its way.
    const isFresh = key.at > at - MOMENT_MS;
    const current = [key, ...(isFresh ? [keyStates[keyStates.indexOf(key) - 1]] : [])];
    for (const { holding, value, status, applied, isApplying } of holders) {
      const { name } = holding.life;
      const isOn = ({ revisionId }: typeof key) => status.state === 'applied' && status.revisionId === revisionId;
      const isAbsent = status.state === 'absent' || (!isFinal && status.state === 'waiting');
      const found = () => `${name} is ${status.state} at ${status.revisionId} (${status.errors})`;
      judge(key.value ? current.some(isOn) : isAbsent, at, () => `${found()}, and Redis has ${key.revisionId}`);
      if (!isFinal) continue;
      judge(!status.candidate, at, () => `${name} is still a canary of ${status.candidate}`);
      if (holding.app.applies && !isApplying)
        judge(isDeepStrictEqual(applied, value), at, () => `${name} has another value applied than it has in use`);
    }
  }
};
