import { INITIAL } from '../app/value.js';
import type { Call, History } from '../history.js';
import { TIMING } from '../timing.js';
import { holdersDuring, isAcknowledged, isUndisturbed, offspringOf } from './facts.js';
import type { Invariant } from './invariant.js';

const reportedWrites = ({ calls }: History) => calls.filter((call) => call.kind !== 'check' && isAcknowledged(call));
const linesOf = ({ report, rollout }: Call) => (report ?? rollout).instances;

/** An instance that a report calls `applied` has had that revision in use, or one that was built on it. */
export const appliedIsTrue: Invariant = (history, judge) => {
  for (const call of reportedWrites(history)) {
    const revisionId = call.report?.revisionId ?? call.rollout.id;
    if (!history.revisions.has(revisionId)) continue;
    const writes = new Set(offspringOf(history, revisionId).map(({ value = INITIAL }) => value.write));
    for (const { id } of linesOf(call).filter(({ status }) => status === 'applied')) {
      const isTrue = history.holdings.some(
        ({ instanceId, uses, openingAt, openedAt }) =>
          instanceId === id &&
          // Nobody can read `value` before the boot has ended, and its `@OnDocument` methods may not have run.
          ((openingAt <= call.endedAt && openedAt > call.at) ||
            uses.some(({ stable, at }) => at <= call.endedAt && writes.has(stable.write))),
      );
      judge(isTrue, call.endedAt, () => `${id} was reported to have applied ${revisionId}, and had not`);
    }
  }
};

/** With no fault near, a report has each holder and no other, and is converged unless an `apply` was slow. */
export const reportsHaveTheHolders: Invariant = (history, judge) => {
  for (const call of reportedWrites(history)) {
    if (call.kind === 'steer' || call.isHurried || !isUndisturbed(history, call)) continue;
    const holders = holdersDuring(history, call);
    const [expected, found] = [holders.map(({ instanceId }) => instanceId), linesOf(call).map(({ id }) => id)].map(
      (ids) => ids.sort().join(', '),
    );
    judge(found === expected, call.endedAt, () => `a report has [${found}], and the holders are [${expected}]`);
    const wasSlow = holders.some(({ applies }) =>
      applies.some(({ at, until }) => until - at > TIMING.heartbeatMs && at <= call.endedAt && until >= call.at),
    );
    if (wasSlow || call.change?.flaw) continue;
    const isConverged = linesOf(call).every(({ status }) => status === 'applied');
    judge(isConverged, call.endedAt, () => `${call.kind} on ${call.life.name} met no fault, and is not converged`);
  }
};
