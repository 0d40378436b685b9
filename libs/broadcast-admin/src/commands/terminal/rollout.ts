import type { RolloutStatus, SignalEvidence } from 'nestjs-redis-broadcast';
import { describeCounts } from '../../contract/words.js';
import { errorLines } from './fleet.js';
import { safeLine, styled } from './text.js';

const MOST_SIGNALS = 8;

function describeWork(work: SignalEvidence['canaries']): string {
  const { rejections, slow } = work;
  return [describeCounts(work), rejections > 0 && `${rejections} rejected`, slow > 0 && `${slow} slow`]
    .filter(Boolean)
    .join(', ');
}

function describeEvidence({ samples, evidence, judged }: RolloutStatus): string {
  if (!judged) return 'The canaries have observed no work.';
  const [canaries, others] = (['canaries', 'others'] as const).map((side) => {
    const sum = (name: 'rejections' | 'slow'): number => evidence.reduce((all, signal) => all + signal[side][name], 0);
    return describeWork({ ...samples[side], rejections: sum('rejections'), slow: sum('slow') });
  });
  return `Canaries: ${canaries}. Others: ${others}.`;
}

/** Where a rollout stands, in one line. */
export function renderProgress(rollout: RolloutStatus): string {
  const { state, stage, stages, canaries, reason = '', revision, waitingFor, endedBy, skippedStages, judged } = rollout;
  const on = canaries.join(', ') || 'no instance';
  const evidence = describeEvidence(rollout);
  switch (state) {
    case 'checking':
      return 'Every instance is checking the change.';
    case 'baking':
      return safeLine(
        `Stage ${stage} of ${stages.length} is baking on ${on}. ${evidence}${waitingFor ? ` Waiting: ${waitingFor}.` : ''}`,
      );
    case 'held':
      return styled('yellow', `Held on ${on}, for "rollout promote" or "rollout abort". ${evidence}`);
    case 'promoted': {
      const skipping = skippedStages.length > 0 ? `, skipping stage ${skippedStages.join(', ')}` : '';
      const promoted = `Promoted to revision ${revision}${endedBy ? ` by ${endedBy}` : ''}${skipping}${reason && ` (${reason})`}.`;
      return judged || stage === 0
        ? styled('green', `${promoted} ${evidence}`)
        : styled('yellow', `${promoted} Not judged. ${evidence}`);
    }
    case 'aborted':
      return styled(
        'red',
        `Aborted, and nothing is stored. ${reason.replace('minSamples: 0', '--min-samples 0').replace(/ignore: \['(\w+)'\]/, '--ignore $1')}`,
      );
  }
}

/** `name` is the document's. */
export function renderRollout(rollout: RolloutStatus, name: string): string {
  const { id, by, summary, instances, evidence, stoppedCanaries, state } = rollout;
  const heading = safeLine(`Rollout ${id} of ${name}, by ${by}${summary ? `: ${summary}` : ''}`);
  const signals = (evidence.length > 1 || state === 'aborted' ? evidence.slice(0, MOST_SIGNALS) : []).map(
    ({ app, signal, canaries, others }) =>
      safeLine(
        `  ${app}${signal && `, ${signal}`}: canaries ${describeWork(canaries)}; others ${describeWork(others)}`,
      ),
  );
  const stops = stoppedCanaries.length > 0 ? [safeLine(`  Canaries that stopped: ${stoppedCanaries.join(', ')}`)] : [];
  return [heading, ...signals, ...stops, ...errorLines(instances), renderProgress(rollout)].join('\n');
}
