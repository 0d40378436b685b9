import type { DocumentReport } from 'nestjs-redis-broadcast';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { type ChangeRequest, isRollout } from '../../contract/api.js';
import { convergenceOf } from '../../contract/convergence.js';
import { describeCheck } from '../../contract/words.js';
import { Differences } from '../changes/diff.js';
import { ReportDialog } from '../changes/report-dialog.js';
import { Cancel, Dialog } from '../components/dialog.js';
import { Await, Failure, Warnings } from '../components/feedback.js';
import { ReasonField } from '../components/reason-field.js';
import { admin, POLL_MS } from '../data/api.js';
import { useDocumentLink } from '../data/document-links.js';
import { useAction, useLoad } from '../data/requests.js';
import { RequestFacts } from './request-facts.js';

interface DecideProps {
  request: ChangeRequest;
  /** It may have been decided, here or by someone else. */
  onTried: () => void;
  onClose: () => void;
}

/** It follows the holders, since a slow one answers after the report. */
function Report({
  request: { key, kind },
  ...props
}: Omit<DecideProps, 'onTried'> & { report: DocumentReport }): VNode {
  const standing = useLoad(() => admin.document(key).standing(), [], { everyMs: POLL_MS }).data;
  const holders = standing && convergenceOf(standing.instances, standing).instances;
  return <ReportDialog subject={{ name: key, holders }} isDeletion={kind === 'delete'} {...props} />;
}

/** Has the holders check the change again, and shows what it would do now. */
export function ApproveDialog({ request, onTried, onClose }: DecideProps): VNode {
  const { id, key, author, kind, options } = request;
  const link = useDocumentLink();
  const preview = useLoad(() => admin.requests.preview(id), []);
  const [reason, setReason] = useState('');
  const approve = useAction(async () => {
    const made = await admin.requests.approve(id, { reason: reason.trim() || undefined }).finally(onTried);
    if (!isRollout(made)) return made;
    location.hash = link(key, 'rollout');
    return undefined;
  });
  if (approve.result) return <Report request={request} report={approve.result} onClose={onClose} />;

  const isReady = !!preview.data && !preview.error;
  // Once it is sent there is no taking it back, and its report is on the way.
  const cancel = (): void => (approve.busy ? undefined : onClose());
  return (
    <Dialog
      title={`Approve the change of ${key} by ${author}`}
      focusesBody
      onClose={cancel}
      onSubmit={() => isReady && approve.run()}
      actions={
        <>
          {approve.busy && <p role="status">Waiting for the fleet…</p>}
          <Cancel onClick={cancel} />
          <button
            class={kind === 'delete' || options.force ? 'danger' : 'primary'}
            aria-busy={approve.busy}
            aria-disabled={!isReady}
          >
            Approve
          </button>
        </>
      }
    >
      {approve.error && <Failure title="Not approved" error={approve.error} />}
      <RequestFacts request={request} />
      {preview.error ? (
        <Failure title="This cannot be approved" error={preview.error} />
      ) : (
        <Await loaded={preview} what="the change">
          {({ revision, diff, warnings, instances }) => (
            <>
              <Warnings warnings={[...new Set([...request.warnings, ...warnings])]} />
              <section class="stack" aria-label="The change">
                <h3>The change{revision > 0 && `, against revision ${revision}`}</h3>
                <Differences diff={diff} />
                <small>{describeCheck(instances)}</small>
              </section>
              <ReasonField value={reason} onInput={setReason} label="Your note, kept with the request" />
            </>
          )}
        </Await>
      )}
    </Dialog>
  );
}

export function RejectDialog({ request, verb, onTried, onClose }: DecideProps & { verb: string }): VNode {
  const [reason, setReason] = useState('');
  const reject = useAction(() =>
    admin.requests
      .reject(request.id, { reason: reason.trim() || undefined })
      .finally(onTried)
      .then(onClose),
  );
  return (
    <Dialog
      title={`${verb} the request to change ${request.key}`}
      onClose={onClose}
      onSubmit={reject.run}
      actions={
        <>
          <Cancel onClick={onClose} />
          <button class="danger" aria-busy={reject.busy}>
            {verb}
          </button>
        </>
      }
    >
      {reject.error && <Failure title="That did not work" error={reject.error} />}
      <p>Nothing is changed, and the request cannot be opened again.</p>
      <ReasonField value={reason} onInput={setReason} autofocus />
    </Dialog>
  );
}
