import type { RolloutStatus } from 'nestjs-redis-broadcast';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { hasEnded } from '../../contract/api.js';
import { OutcomeDialog } from '../changes/outcome-dialog.js';
import { Cancel, Dialog } from '../components/dialog.js';
import { Failure, Notice } from '../components/feedback.js';
import { ReasonField } from '../components/reason-field.js';
import { useAction } from '../data/requests.js';
import type { Subject } from '../data/subject.js';
import { Ending } from './ending.js';

/** What the user set out to do, and to which rollout. */
export interface Steering {
  action: 'promote' | 'abort';
  id: string;
}

interface SteerProps extends Steering {
  subject: Subject;
  /** The newest rollout, which need not be that one any more. */
  latest: RolloutStatus;
  onClose: () => void;
}

export function SteerDialog({ subject, action, id, latest, onClose }: SteerProps): VNode {
  const [reason, setReason] = useState('');
  const isAbort = action === 'abort';
  const steer = useAction(async () => {
    const { api, poll } = subject;
    const end = await api[action]({ id, reason: reason.trim() || undefined }).finally(poll);
    if (end.state === (isAbort ? 'aborted' : 'promoted')) onClose();
    return end;
  });

  const ended = steer.result ?? (latest.id === id && hasEnded(latest) ? latest : undefined);
  if (!steer.busy && (ended ?? latest.id !== id)) {
    return (
      <OutcomeDialog title="The rollout has already ended" onClose={onClose}>
        {ended ? (
          <Ending subject={subject} rollout={ended} />
        ) : (
          <Notice tone="info" title={`${latest.by} has begun another since`}>
            <a href={subject.link('history', id)}>See how it ended</a>
          </Notice>
        )}
      </OutcomeDialog>
    );
  }

  const verb = isAbort ? 'Abort' : 'Promote';
  return (
    <Dialog
      title={`${verb} the rollout of ${subject.name}`}
      focusesBody={!isAbort}
      onClose={onClose}
      onSubmit={steer.run}
      actions={
        <>
          <Cancel onClick={onClose} />
          <button class={isAbort ? 'danger' : 'primary'} aria-busy={steer.busy}>
            {verb}
          </button>
        </>
      }
    >
      {steer.error && <Failure title="That did not work" error={steer.error} />}
      <p>
        {isAbort
          ? 'The canaries go back to the stored value, and nothing is saved.'
          : 'Every instance gets the change now, without the stages that are left.'}
      </p>
      {!isAbort && !latest.judged && <Notice tone="warn" title="The canaries have observed no work so far" />}
      <ReasonField autofocus={isAbort} value={reason} onInput={setReason} />
    </Dialog>
  );
}
