import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { type ChangeOptions, type ChangeResult, isRequest, isRollout } from '../../contract/api.js';
import { hasStatus } from '../../contract/problem.js';
import { Cancel, Dialog } from '../components/dialog.js';
import { Await, Failure, Notice, Warnings } from '../components/feedback.js';
import { useAction, useLoad } from '../data/requests.js';
import type { Subject } from '../data/subject.js';
import { Conflict } from './conflict.js';
import { Differences } from './diff.js';
import type { Proposal, Propose } from './proposals.js';
import { ReportDialog } from './report-dialog.js';
import { useRolloutChoice } from './rollout-choice.js';

/** A press that comes sooner than this after a diff was shown was meant for what was there before. */
const READING_MS = 400;
const MOST_ATTEMPTS = 3;

interface ReviewProps {
  title: string;
  /** What the button says. */
  verb: string;
  subject: Subject;
  propose: Propose;
  /** `by policy`: it is a rollout by default where there is a policy. A rollback is one only if asked. */
  staging?: 'by policy' | 'if asked' | 'never';
  cancelLabel?: string;
  onCancel: () => void;
  /** The change is stored, and its report is about to be shown. */
  onSaved?: () => void;
  onDone: () => void;
}

/** Saves, or gives a new proposal if others have changed the same thing meanwhile. Other changes need no second look. */
async function trySaving(shown: Proposal, propose: Propose, options: ChangeOptions): Promise<ChangeResult | Proposal> {
  for (let [proposal, attempt] = [shown, 1]; ; attempt++) {
    try {
      return await proposal.save(options);
    } catch (error) {
      if (!hasStatus(error, 412) || attempt === MOST_ATTEMPTS) throw error;
    }
    proposal = await propose();
    if (proposal.others?.id !== shown.others?.id) return proposal;
  }
}

/** Every change passes here: its diff, a save on the very revision that was diffed, and the report. */
export function ReviewDialog(props: ReviewProps): VNode {
  const { title, verb, subject, staging = 'by policy', cancelLabel, onCancel, onSaved, onDone } = props;
  const [propose] = useState(() => props.propose);
  const first = useLoad(propose, []);
  const [later, setLater] = useState<Proposal[]>([]);
  const [proposal, previous] = [first.data, ...later].reverse();
  const [readable, setReadable] = useState<Proposal>();
  const [consentedTo, consentTo] = useState<Proposal>();
  const [options, rolloutFields] = useRolloutChoice(subject.policy, staging === 'by policy' && !!subject.policy);
  const submit = useRef<HTMLButtonElement>(null);

  const { others, danger } = proposal ?? {};
  const overwrites = !!others?.overwritten.length;
  const isReady = !!proposal && readable === proposal && (!overwrites || consentedTo === proposal);

  useEffect(() => {
    if (!proposal) return;
    const safest = overwrites ? '.consent input' : danger ? '.cancel' : '[type=submit]';
    submit.current?.closest('footer')?.querySelector<HTMLElement>(safest)?.focus();
    const timer = setTimeout(() => setReadable(proposal), READING_MS);
    return () => clearTimeout(timer);
  }, [proposal]);

  // An empty diff can be saved too: that mends a key in which another program has left something unusable.
  const save = useAction(async () => {
    const outcome = await trySaving(proposal as Proposal, propose, options).finally(subject.poll);
    if ('save' in outcome) return void setLater([...later, outcome]);
    onSaved?.();
    if (isRequest(outcome)) return void onDone();
    if (!isRollout(outcome)) return outcome;
    onDone();
    location.hash = subject.link('rollout');
    return undefined;
  });
  if (save.result) return <ReportDialog report={save.result} of={subject.name} onClose={onDone} />;

  // Once the change is sent there is no taking it back, and its report is on the way.
  const cancel = (): void => (save.busy ? undefined : onCancel());
  const label = options.stages ? 'Start rollout' : (danger?.verb ?? verb);
  return (
    <Dialog
      title={title}
      focusesBody
      onClose={cancel}
      onSubmit={() => isReady && save.run()}
      actions={
        <>
          {save.busy && <p role="status">Waiting for the fleet…</p>}
          {overwrites && !save.busy && (
            <label class="check consent">
              <input
                type="checkbox"
                checked={consentedTo === proposal}
                onChange={({ currentTarget }) => consentTo(currentTarget.checked ? proposal : undefined)}
              />
              Replace their change
            </label>
          )}
          <Cancel label={cancelLabel} onClick={cancel} />
          <button
            ref={submit}
            type="submit"
            class={overwrites || danger ? 'danger' : 'primary'}
            aria-busy={save.busy}
            aria-disabled={!isReady}
          >
            {overwrites ? `${label} anyway` : label}
          </button>
        </>
      }
    >
      {save.error && <Failure title="Not saved" error={save.error} />}
      {others && <Conflict key={later.length} subject={subject} others={others} isRepeat={!!previous?.others} />}
      {danger?.title && <Notice tone="bad" title={danger.title} />}
      <Warnings warnings={proposal?.warnings ?? []} />
      {first.error ? (
        <Failure title="This change cannot be made" error={first.error} />
      ) : (
        <Await loaded={{ ...first, data: proposal }} what="the diff">
          {(shown) => <BothChanges key={later.length} proposal={shown} />}
        </Await>
      )}
      {proposal && staging !== 'never' && rolloutFields}
    </Dialog>
  );
}

const BothChanges = ({ proposal: { revision, diff, note, others } }: { proposal: Proposal }): VNode => (
  <div class="sides">
    {!!others?.diff?.length && (
      <section class="stack" aria-label="Their change">
        <h3>Their change</h3>
        <Differences diff={others.diff} />
      </section>
    )}
    <section class="stack" aria-label="Your change">
      <h3>Your change{revision > 0 && `, against revision ${revision}`}</h3>
      {diff}
      {note && <small>{note}</small>}
    </section>
  </div>
);
