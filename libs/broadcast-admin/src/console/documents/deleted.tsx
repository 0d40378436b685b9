import type { HistoryEntry } from 'nestjs-redis-broadcast';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { newestIn } from '../../contract/api.js';
import { NOTHING_STORED } from '../../contract/convergence.js';
import { replacing } from '../changes/proposals.js';
import { ReviewDialog } from '../changes/review-dialog.js';
import { Notice } from '../components/feedback.js';
import { Ago } from '../components/time.js';
import { useLoad } from '../data/requests.js';
import type { Subject } from '../data/subject.js';

/** While nothing is stored: says if that is because of a deletion, and offers to undo it. */
export function Deleted({ subject }: { subject: Subject }): VNode {
  const isAbsent = subject.revisionId === NOTHING_STORED.revisionId;
  const history = useLoad(async () => (isAbsent ? subject.api.revisions() : []), [isAbsent]);
  const [restoring, restore] = useState<HistoryEntry>();
  const close = (): void => restore(undefined);

  const newest = isAbsent ? newestIn(history.data ?? []) : undefined;
  const last = history.data?.find(({ id, deleted }) => id === newest?.parentId && !deleted);
  return (
    <>
      {newest?.deleted && (
        <Notice tone="info" icon="trash" title={`Deleted by ${newest.by}`}>
          <small>
            <Ago at={newest.at} />
            {newest.reason && ` · ${newest.reason}`}
          </small>
          {subject.writable && last && (
            <button onClick={() => restore(last)}>Bring back revision {last.revision}</button>
          )}
        </Notice>
      )}
      {restoring && (
        <ReviewDialog
          title={`Bring back revision ${restoring.revision}`}
          verb="Bring back"
          subject={subject}
          propose={replacing(() => subject.draftRollback(restoring.id), NOTHING_STORED.revisionId)}
          staging="never"
          onCancel={close}
          onDone={close}
        />
      )}
    </>
  );
}
