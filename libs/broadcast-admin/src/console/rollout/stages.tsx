import type { RolloutStatus, Stage } from 'nestjs-redis-broadcast';
import type { VNode } from 'preact';
import { counted } from '../../contract/words.js';
import type { Tone } from '../components/feedback.js';
import type { Subject } from '../data/subject.js';
import { reachOf } from './ending.js';

interface Step {
  name: string;
  plan: string;
  /** Nothing while it is yet to come. */
  outcome?: { tone: Tone; words: string; isCurrent?: boolean };
}

const PASSED = { tone: 'good', words: 'Passed' } as const;

const nameOf = (stage: Stage): string => (typeof stage === 'number' ? counted(stage, 'instance') : stage);

/** Of a stage, from 1, or with 0 of the check. */
function outcomeOf(number: number, { state, stage, skippedStages }: RolloutStatus): Step['outcome'] {
  if (number > stage) return state === 'promoted' ? { tone: 'off', words: 'Skipped' } : undefined;
  if (skippedStages.includes(number)) return { tone: 'warn', words: 'Cut short' };
  if (number < stage || state === 'held' || state === 'promoted') return PASSED;
  return state === 'aborted' ? { tone: 'bad', words: 'Aborted' } : { tone: 'info', words: 'Now', isCurrent: true };
}

function outcomeForEveryone(subject: Subject, rollout: RolloutStatus): Step['outcome'] {
  if (rollout.state === 'held') return { tone: 'wait', words: 'Waiting', isCurrent: true };
  if (rollout.state !== 'promoted') return undefined;
  const { tone, words } = reachOf(subject, rollout);
  return { tone, words: `Applied ${words}` };
}

export function Stages({ subject, rollout }: { subject: Subject; rollout: RolloutStatus }): VNode {
  const { stages, bakeMs, manual } = rollout;
  const steps: Step[] = [
    { name: 'Check', plan: 'on every instance', outcome: outcomeOf(0, rollout) },
    ...stages.map((stage, at) => ({
      name: `Stage ${at + 1}`,
      plan: `${nameOf(stage)} for ${bakeMs / 1000} s`,
      outcome: outcomeOf(at + 1, rollout),
    })),
    {
      name: 'Everyone',
      plan: manual ? 'once it is promoted' : 'stored as a revision',
      outcome: outcomeForEveryone(subject, rollout),
    },
  ];
  return (
    <ol class="stages" aria-label="Stages">
      {steps.map(({ name, plan, outcome }) => (
        <li class={outcome?.tone} aria-current={outcome?.isCurrent && 'step'}>
          {name}
          <small>{plan}</small>
          {outcome && <small class="outcome">{outcome.words}</small>}
        </li>
      ))}
    </ol>
  );
}
