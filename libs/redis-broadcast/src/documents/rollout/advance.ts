// When a rollout moves on, and when it is aborted. No I/O here.
import type { InstanceReport } from '../../fleet/report.js';
import { namesOf } from '../peers/directory.js';
import { type Comparison, comparisonsOf, evidenceOf, samplesOf } from './comparisons.js';
import { isPlainlyWorse, isWorse } from './judge.js';
import { findingOf, retire, weigh } from './progress.js';
import {
  changed,
  type Changes,
  hasEnded,
  type HolderReport,
  type Progress,
  type RolloutRecord,
  type Situation,
} from './record.js';
import { shortageOf } from './shortage.js';
import { beginStage, reportsOfCanaries, restaff } from './staffing.js';
import { hasLasted, isGross, isSuspect, type Spell, type Symptom, SYMPTOMS } from './symptoms.js';
import type { Work } from './work.js';

/** Past the end of a bake, samples and doubts get as long again, and at least this. */
const PATIENCE_HEARTBEATS = 10;

export interface Step {
  record: RolloutRecord;
  progress: Progress;
  /** The process ids whose reports are no longer needed. */
  gone: string[];
}

/** The same `record` and `progress`, if nothing is to change. */
export function advance(given: Situation): Step {
  const { record, now } = given;
  const { progress: pruned, gone } = given.isRecovering ? { progress: given.progress, gone: [] } : retire(given);
  const reports = given.reports.filter((report) => !gone.includes(report));
  const comparisons = comparisonsOf({
    reports,
    retired: pruned.retired,
    canaries: record.canaries,
    elapsedMs: now - record.beganAt,
  });
  const weighed = weigh({ ...given, reports, progress: pruned }, comparisons);
  const { waitingFor, ...changes } = decide({ ...given, reports, progress: weighed }, comparisons) ?? {};
  const progress = waitingFor === weighed.waitingFor ? weighed : { ...weighed, waitingFor };
  const step = { record, progress, gone: gone.map(({ processId }) => processId) };
  if (Object.keys(changes).length === 0) return step;
  const result = { samples: samplesOf([...reports, ...pruned.retired]), evidence: comparisons.map(evidenceOf) };
  return {
    ...step,
    record: changed(record, hasEnded({ ...record, ...changes }) ? { ...changes, ...result } : changes),
  };
}

type Decision = (NonNullable<Changes> & Pick<Progress, 'waitingFor'>) | undefined;

function decide(situation: Situation, comparisons: Comparison[]): Decision {
  const { record, now, isRecovering } = situation;
  const abort = abortIfRefused(situation) ?? abortIfWorse(situation, comparisons);
  if (abort || isRecovering) return abort;
  if (record.state === 'checking') return afterChecks(situation);
  const staffing = restaff(situation);
  if (staffing) return staffing;
  if (record.vacancies.length > 0)
    return { waitingFor: 'A canary has stopped, and the next holder to start takes its place' };
  if (record.bakeEndsAt !== undefined) return afterBake(situation, comparisons, record.bakeEndsAt);
  const haveApplied = reportsOfCanaries(situation).every((report) => report?.state === 'canary');
  return haveApplied ? { bakeEndsAt: now + record.policy.bakeMs } : undefined;
}

function abortIfRefused({ record, reports }: Situation): Changes {
  const failed = reports.filter(({ state }) => state === 'refused' || state === 'failed');
  // One that fails on the stable value already can stop only a value that no holder accepts.
  const hasTakers = reports.some((report) => !failed.includes(report) && report.state !== 'leaving');
  const [first] = hasTakers ? failed.filter(({ state, isFailing }) => state === 'failed' || !isFailing) : failed;
  if (!first) return undefined;
  const verb = first.state === 'refused' ? 'refused the value' : 'failed as a canary';
  const lines = failed.map(({ id, errors }): InstanceReport => ({ id, status: 'failed', errors }));
  const reason = `${namesOf(failed.filter(({ state }) => state === first.state))} ${verb}. ${first.errors?.join(' ')}`;
  return { state: 'aborted', reason, quotesError: true, instances: [...lines, ...record.instances] };
}

function abortIfWorse(situation: Situation, comparisons: Comparison[]): Changes {
  const { record, progress, timing } = situation;
  const worse = comparisons.find((comparison) => isWorse(findingOf(progress, comparison).evidence));
  if (worse) return abortAsWorse(record, worse);
  const gross = spellsIn(progress, comparisons).find(({ spell, symptom }) =>
    isGross(spell, symptom, timing.heartbeatMs),
  );
  return gross && abortAsWorse(record, gross.comparison, gross.symptom);
}

function afterChecks(situation: Situation): Changes {
  const { record, reports, awaited, unreachable, now } = situation;
  const checked = new Set(reports.filter(({ state }) => state !== 'checking').map(({ processId }) => processId));
  const owing = awaited.filter(({ processId }) => !checked.has(processId));
  if (owing.length > 0 && now < record.changedAt + record.timeoutMs) return undefined;
  const silent = owing.map(({ id }): InstanceReport => ({ id, status: 'silent' }));
  const first = beginStage(situation, 1);
  return first && { ...first, instances: [...silent, ...unreachable] };
}

function afterBake(situation: Situation, comparisons: Comparison[], bakeEndsAt: number): Decision {
  const { record, progress, now, timing } = situation;
  const { policy, stage, promoteAskedAt } = record;
  if (record.state === 'held' && promoteAskedAt === undefined) return undefined;
  // A value can kill its canary at the last moment, so each has to have reported since the bake ended.
  const mustReportAfter =
    promoteAskedAt === undefined ? bakeEndsAt : Math.max(promoteAskedAt, bakeEndsAt - policy.bakeMs);
  const hasReported = (report?: HolderReport): boolean => report !== undefined && report.at >= mustReportAfter;
  if (!reportsOfCanaries(situation).every(hasReported))
    return { waitingFor: now > bakeEndsAt ? progress.waitingFor : undefined };

  const worse = comparisons.find((comparison) => isPlainlyWorse(comparison, findingOf(progress, comparison).evidence));
  if (worse) return abortAsWorse(record, worse);
  if (promoteAskedAt !== undefined) {
    const skippedStages = policy.stages.map((_, n) => n + 1).slice(record.state === 'held' ? stage : stage - 1);
    return { state: 'promoted', endedBy: record.promoteAskedBy, reason: record.promoteReason, skippedStages };
  }

  const leftMs = bakeEndsAt + Math.max(policy.bakeMs, PATIENCE_HEARTBEATS * timing.heartbeatMs) - now;
  const suspects = spellsIn(progress, comparisons).filter(({ spell }) => isSuspect(spell));
  const lasting = suspects.find(({ spell, symptom }) => hasLasted(spell, symptom, timing.heartbeatMs));
  if (lasting && leftMs <= 0) return abortAsWorse(record, lasting.comparison, lasting.symptom);
  if (suspects[0])
    return { waitingFor: `Most of the canaries' latest work ${suspects[0].symptom.words.replace('were', 'was')}` };
  const shortage = shortageOf(situation, Math.max(leftMs, 0));
  if (shortage && leftMs > 0) return { waitingFor: shortage };
  if (shortage)
    return {
      state: 'aborted',
      reason: `${shortage}. Send traffic, pass minSamples: 0, or promote it by hand while it waits.`,
    };
  if (leftMs > 0 && comparisons.some((comparison) => isInDoubt(comparison, progress))) return undefined;
  if (stage < policy.stages.length) return beginStage(situation, stage + 1);
  return { state: policy.manual ? 'held' : 'promoted' };
}

/** The last look spoke against the canaries, or there is bad news that no look has weighed. */
function isInDoubt(comparison: Comparison, progress: Progress): boolean {
  const { isRising, weighed } = findingOf(progress, comparison).evidence;
  const { canaries } = comparison;
  const newer = (of: (work: Work) => number): number => of(canaries) - of(weighed.canaries);
  const mayShowSymptom = SYMPTOMS.some((symptom) => newer(symptom.on) > newer(({ total }) => total) / 2);
  return isRising || newer(({ errors }) => errors) > 0 || mayShowSymptom;
}

function spellsIn(
  progress: Progress,
  comparisons: Comparison[],
): { comparison: Comparison; symptom: Symptom; spell: Spell }[] {
  return comparisons.flatMap((comparison) =>
    SYMPTOMS.toReversed().flatMap((symptom) => {
      const spell = findingOf(progress, comparison).spells[symptom.name];
      return spell ? [{ comparison, symptom, spell }] : [];
    }),
  );
}

function abortAsWorse(
  record: RolloutRecord,
  { app, signal, canaries, others, earlier }: Comparison,
  symptom?: Symptom,
): Changes {
  const ratio = (work: Work): string => `${Math.round(symptom?.on(work) ?? work.errors)} of ${Math.round(work.total)}`;
  const before = earlier.total > 0 ? `${ratio(earlier)} before the rollout` : 'no record of such work';
  const against = others.total > 0 ? `${ratio(others)} on the stable value` : before;
  const who = namesOf(record.canaries.filter((canary) => canary.app === app)) || `the canaries of ${app}`;
  const what = `${ratio(canaries)} ${symptom?.words ?? 'failed'}${signal ? ` (${signal})` : ''}`;
  const remedy = symptom ? ` If the change intends that, pass ignore: ['${symptom.kind}'].` : '';
  return { state: 'aborted', reason: `The canaries did worse: ${what} on ${who}, against ${against}.${remedy}` };
}
