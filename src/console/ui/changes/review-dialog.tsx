import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Cancel, Dialog } from '../components/dialog.js';
import { Await, Failure } from '../components/feedback.js';
import { api, type Change, hasStatus } from '../data/api.js';
import { useLive } from '../data/live.js';
import { useAction, useLoad } from '../data/requests.js';
import { Conflict, type Seen, theirEdit } from './conflict.js';
import { isEmptyDiff, TableDiff, TextDiff } from './diff.js';
import { ReportDialog } from './report-dialog.js';

interface ReviewProps {
  title: string;
  /** What the button says. */
  verb: string;
  change: Change;
  seen: Seen;
  cancelLabel?: string;
  onCancel: () => void;
  /** The change is stored, and its report is about to be shown. */
  onSaved?: () => void;
  onDone: () => void;
}

/** Every change to the table passes here: its diff, a save on the very revision that was diffed, and the report. */
export function ReviewDialog(props: ReviewProps): VNode {
  const { title, verb, change, seen, cancelLabel, onCancel, onSaved, onDone } = props;
  const { poll } = useLive();
  const [overtaken, setOvertaken] = useState(false);
  // While it is being saved, the diff stays that of the change that was sent, even if `change` follows the table.
  const [sent, setSent] = useState<Change>();
  const previewed = sent ?? change;
  const preview = useLoad(() => api.preview(previewed), [JSON.stringify(previewed)]);
  const ready = preview.pending || preview.error ? undefined : preview.data;

  const save = useAction(async () => {
    // An empty diff can be saved too: that mends a key in which another program has left something unusable.
    if (!ready) return undefined;
    setSent(change);
    try {
      const report = await api.save(change, ready.revisionId);
      onSaved?.();
      return report;
    } catch (error) {
      setSent(undefined);
      if (!hasStatus(error, 412)) throw error;
      setOvertaken(true);
      preview.reload();
      return undefined;
    } finally {
      poll();
    }
  });
  if (save.result) return <ReportDialog report={save.result} onClose={onDone} />;

  const theirs = preview.data && theirEdit(seen, preview.data);
  const moved = !seen.route && preview.data && preview.data.revisionId !== seen.revisionId;
  const idle = preview.data && isEmptyDiff(preview.data.diff);
  const conflict = Boolean(overtaken || theirs || moved) && !idle;
  const cancel = (): void => (save.busy ? undefined : onCancel());
  return (
    <Dialog
      title={title}
      onClose={cancel}
      onSubmit={save.run}
      actions={
        <>
          {save.busy && <p role="status">Waiting for the fleet…</p>}
          <Cancel label={cancelLabel} onClick={cancel} />
          {/* A conflict makes this a new button, so that a second press of Enter does not land on it. */}
          <button
            key={conflict}
            class={theirs || change.method === 'DELETE' ? 'danger' : 'primary'}
            autofocus
            aria-busy={save.busy}
            aria-disabled={!ready}
          >
            {conflict ? `${verb} anyway` : verb}
          </button>
        </>
      }
    >
      {save.error && <Failure title="Not saved" error={save.error} />}
      {conflict && <Conflict since={seen.revisionId} now={preview.data?.revisionId ?? ''} />}
      <div class="sides">
        {theirs && (
          <section class="stack" aria-label="Their change">
            <h3>Their change</h3>
            <TextDiff {...theirs} tag={theirs.after ? (theirs.before ? 'changed' : 'added') : 'removed'} />
          </section>
        )}
        {preview.error && !preview.pending ? (
          <Failure title="This change cannot be made" error={preview.error} />
        ) : (
          <Await loaded={{ ...preview, error: undefined }} what="the diff">
            {({ revision, diff }) => (
              <section class="stack" aria-label="Your change">
                <h3>Your change, against revision {revision}</h3>
                <TableDiff diff={diff} />
              </section>
            )}
          </Await>
        )}
      </div>
    </Dialog>
  );
}
