// A change that is stored aborts the rollout that is under way, which may be a colleague's.
import type { RolloutStatus } from 'nestjs-redis-broadcast';
import type { VNode } from 'preact';
import { hasEnded } from '../../contract/api.js';
import { ignoreMissing } from '../../contract/problem.js';
import { Notice } from '../components/feedback.js';
import { Ago } from '../components/time.js';
import type { Subject } from '../data/subject.js';

export async function readRunningRollout({ api }: Subject): Promise<RolloutStatus | undefined> {
  const last = await api.rollout().catch(ignoreMissing);
  return last && !hasEnded(last) ? last : undefined;
}

interface RunningProps {
  rollout: RolloutStatus;
  /** The user's change is to be a rollout too. */
  isStaged: boolean;
}

export const RunningRollout = ({ rollout: { by, at, summary, changeReason }, isStaged }: RunningProps): VNode => (
  <Notice tone="warn" icon="rollout" title={`A rollout by ${by} is under way`}>
    <small>
      {[summary, changeReason].map((part) => part && `${part} · `)}
      <Ago at={at} />
    </small>
    <p>
      {isStaged
        ? 'Yours cannot start until that one has ended.'
        : 'Your change would abort it. Its canaries would go back, and its change would not be stored.'}
    </p>
  </Notice>
);
