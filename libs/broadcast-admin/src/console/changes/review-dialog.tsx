import type { VNode } from 'preact';
import { useContext, useEffect, useRef, useState } from 'preact/hooks';
import { type ChangeOptions, type ChangeResult, isRequest, isRollout } from '../../contract/api.js';
import { AdminError, hasStatus } from '../../contract/problem.js';
import { isAboutRollout } from '../../contract/words.js';
import { Cancel, Dialog } from '../components/dialog.js';
import { Await, Failure, Notice, Warnings } from '../components/feedback.js';
import { ReasonField } from '../components/reason-field.js';
import { CallerContext, POLL_MS } from '../data/api.js';
import { useAction, useLoad } from '../data/requests.js';
import type { Subject } from '../data/subject.js';
import { Conflict } from './conflict.js';
import { Differences } from './diff.js';
import type { Proposal, Propose } from './proposals.js';
import { ReportDialog } from './report-dialog.js';
import { RequestDialog } from './request-dialog.js';
import { useRolloutChoice } from './rollout-choice.js';
import { readRunningRollout, RunningRollout } from './running-rollout.js';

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
  /** The reason to start from. `onCancel` gives it back as it was left. */
  reason?: string;
  onCancel: (reason: string) => void;
  /** The change is stored or requested, and the answer is about to be shown. */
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

interface ConsentProps {
  label: string;
  isGiven: boolean;
  onChange: (isGiven: boolean) => void;
}

const Consent = ({ label, isGiven, onChange }: ConsentProps): VNode => (
  <label class="check consent">
    <input type="checkbox" checked={isGiven} onChange={({ currentTarget }) => onChange(currentTarget.checked)} />
    {label}
  </label>
);

/** Every change passes here: its diff, a save on the very revision that was diffed, and the report. */
export function ReviewDialog(props: ReviewProps): VNode {
  const { title, verb, subject, staging = 'by policy', cancelLabel, onCancel, onSaved, onDone } = props;
  const [propose] = useState(() => props.propose);
  const first = useLoad(propose, [], { retryMs: 3 * POLL_MS });
  const [later, setLater] = useState<Proposal[]>([]);
  const [proposal, previous] = [first.data, ...later].reverse();
  const [readable, setReadable] = useState<Proposal>();
  const [consentedTo, consentTo] = useState<Proposal>();
  const [reason, setReason] = useState(props.reason ?? '');
  const [options, rolloutFields] = useRolloutChoice(subject.policy, staging === 'by policy' && !!subject.policy);
  const submit = useRef<HTMLButtonElement>(null);

  const { others, danger } = proposal ?? {};
  // The server has checked the draft without these options.
  const mayBypass = useContext(CallerContext)?.mayBypass;
  const bypasses = !!(proposal?.needsApproval && mayBypass && options.immediate && reason.trim());
  const needsApproval = proposal?.needsApproval && !bypasses;
  // A request changes nothing yet. Its approver is told of a rollout.
  const rollout = useLoad(() => readRunningRollout(subject), [], { everyMs: POLL_MS });
  const running = needsApproval ? undefined : rollout.data;
  const [mayAbort, allowAbort] = useState<string>();
  const aborts = running !== undefined && !options.stages;
  const overwrites = !!others?.overwritten.length;
  const hasConsent = (!overwrites || consentedTo === proposal) && (!running || (aborts && mayAbort === running.id));
  const isReady = !!proposal && readable === proposal && hasConsent;

  useEffect(() => {
    if (!proposal) return;
    const safest = overwrites ? '.consent input' : danger ? '.cancel' : '[type=submit]';
    submit.current?.closest('footer')?.querySelector<HTMLElement>(safest)?.focus();
    const timer = setTimeout(() => setReadable(proposal), READING_MS);
    return () => clearTimeout(timer);
  }, [proposal]);

  // A failure is not shown beside other options, or once the rollout that was in the way has ended.
  const circumstances = JSON.stringify([options, running?.id]);
  const [triedIn, setTriedIn] = useState(circumstances);

  // An empty diff can be saved too: that mends a key in which another program has left something unusable.
  const save = useAction(async () => {
    setTriedIn(circumstances);
    // One may have begun since the last poll.
    const inTheWay = needsApproval ? undefined : await readRunningRollout(subject);
    if (inTheWay && inTheWay.id !== mayAbort) return void rollout.reload();
    const given = { ...options, reason: reason.trim() || undefined };
    const outcome = await trySaving(proposal as Proposal, propose, given).finally(subject.poll);
    if ('save' in outcome) return void setLater([...later, outcome]);
    onSaved?.();
    if (!isRollout(outcome)) return outcome;
    onDone();
    location.hash = subject.link('rollout');
    return undefined;
  });
  if (save.result && isRequest(save.result)) return <RequestDialog request={save.result.request} onClose={onDone} />;
  if (save.result)
    return <ReportDialog report={save.result} subject={subject} isDeletion={proposal?.isDeletion} onClose={onDone} />;

  // Once the change is sent there is no taking it back, and its report is on the way.
  const cancel = (): void => (save.busy ? undefined : onCancel(reason));
  const action = options.stages ? 'Start rollout' : (danger?.verb ?? verb);
  const label = needsApproval ? 'Request approval' : bypasses ? `${action} without approval` : action;
  const isInDoubt = save.error instanceof AdminError && save.error.problem.inDoubt;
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
            <Consent
              label="Replace their change"
              isGiven={consentedTo === proposal}
              onChange={(isGiven) => consentTo(isGiven ? proposal : undefined)}
            />
          )}
          {aborts && !save.busy && (
            <Consent
              label="Abort the rollout"
              isGiven={mayAbort === running.id}
              onChange={(isGiven) => allowAbort(isGiven ? running.id : undefined)}
            />
          )}
          <Cancel label={cancelLabel} onClick={cancel} />
          <button
            ref={submit}
            type="submit"
            class={overwrites || aborts || bypasses || danger ? 'danger' : 'primary'}
            aria-busy={save.busy}
            aria-disabled={!isReady}
          >
            {overwrites ? `${label} anyway` : label}
          </button>
        </>
      }
    >
      {save.error && (isInDoubt || triedIn === circumstances) && <Failure title="Not saved" error={save.error} />}
      {others && <Conflict key={later.length} subject={subject} others={others} isRepeat={!!previous?.others} />}
      {running && !save.busy && <RunningRollout rollout={running} isStaged={!aborts} />}
      {danger?.title && (
        <Notice tone="bad" title={danger.title}>
          {danger.detail && <p>{danger.detail}</p>}
        </Notice>
      )}
      <Warnings warnings={proposal?.warnings.filter((warning) => !isAboutRollout(warning)) ?? []} />
      {first.error ? (
        <Failure title="This change cannot be made" error={first.error} />
      ) : (
        <Await loaded={{ ...first, data: proposal }} what="the diff">
          {(shown) => <BothChanges key={later.length} proposal={shown} />}
        </Await>
      )}
      {proposal && (
        <div class="manner">
          <ReasonField value={reason} onInput={setReason} />
          {staging !== 'never' && rolloutFields}
        </div>
      )}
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
