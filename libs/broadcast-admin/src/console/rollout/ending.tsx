import type { RolloutStatus } from 'nestjs-redis-broadcast';
import type { VNode } from 'preact';
import type { Standing } from '../../contract/api.js';
import { isUpToDate } from '../../contract/convergence.js';
import { counted, HIDDEN_EVERYWHERE, isHiddenEverywhere } from '../../contract/words.js';
import { Errors, Notice, type Tone } from '../components/feedback.js';
import { STANDINGS } from '../components/standing.js';
import type { Subject } from '../data/subject.js';

export const errorsOf = (instances: { id: string; errors?: string[] }[]): string[] =>
  instances.flatMap(({ id, errors = [] }) => errors.map((error) => `${id}: ${error}`));

interface Reach {
  tone: Tone;
  /** Such as `on 1 of 2 instances`. */
  words: string;
  problems: string[];
}

/** How far a promoted change has got: now, while it is the newest revision, or else when it was promoted. */
export function reachOf({ revisionId, holders }: Subject, rollout: RolloutStatus): Reach {
  const lines: { id: string; standing: Standing; errors?: string[] }[] =
    revisionId === rollout.id && holders
      ? holders.filter(({ standing }) => standing !== 'lost')
      : rollout.instances.map((line) => ({ ...line, standing: line.status }));
  const missing = lines.filter(({ standing }) => !isUpToDate(standing));
  const hasFailure = missing.some(({ standing }) => standing === 'failed');
  return {
    tone: hasFailure
      ? 'bad'
      : missing.length > 0 || lines.length === 0 || isHiddenEverywhere(rollout)
        ? 'warn'
        : 'good',
    words: `on ${lines.length - missing.length} of ${counted(lines.length, 'instance')}`,
    problems: errorsOf(
      missing.map(({ id, standing, errors }) => ({
        id,
        errors: errors?.length ? errors : [STANDINGS[standing].label],
      })),
    ),
  };
}

/** How a rollout has ended. */
export function Ending({ subject, rollout }: { subject: Subject; rollout: RolloutStatus }): VNode {
  const { state, stage, revision, reason, endedBy, judged, skippedStages, instances } = rollout;
  if (state === 'aborted') {
    return (
      <Notice tone="bad" title="Aborted, and nothing is stored">
        <p>{reason}</p>
        <Errors errors={errorsOf(instances)} />
      </Notice>
    );
  }
  if (stage === 0 && skippedStages.length === 0)
    return <Notice tone="info" title="It changed nothing, so there was nothing to try" />;
  const { tone, words, problems } = reachOf(subject, rollout);
  return (
    <Notice tone={tone} title={`Promoted to revision ${revision}${endedBy ? ` by ${endedBy}` : ''}`}>
      <p>
        Applied {words}.{skippedStages.length > 0 && ` It was promoted before the end of stage ${skippedStages[0]}.`}
        {!judged && ' It was not judged, since the canaries observed no work.'}
      </p>
      {reason && <p>Reason: {reason}</p>}
      {isHiddenEverywhere(rollout) && <p>{HIDDEN_EVERYWHERE}</p>}
      <Errors errors={problems} />
    </Notice>
  );
}
