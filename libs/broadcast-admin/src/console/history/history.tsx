import type { HistoryEntry, RolloutStatus } from 'nestjs-redis-broadcast';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { newestIn } from '../../contract/api.js';
import { replacing } from '../changes/proposals.js';
import { ReviewDialog } from '../changes/review-dialog.js';
import { Await, Notice } from '../components/feedback.js';
import { Grounds } from '../components/grounds.js';
import { Icon } from '../components/icon.js';
import { exactTime } from '../components/time.js';
import { amendPlace } from '../data/place.js';
import { useLoad } from '../data/requests.js';
import type { Subject } from '../data/subject.js';
import { RevisionList, useHistory } from './revision-list.js';

type Target = Pick<HistoryEntry, 'id' | 'revision' | 'deleted'>;

const INITIAL: Target = { id: '0', revision: 0, deleted: true };

interface RevisionProps {
  subject: Subject;
  entry: HistoryEntry;
  /** Where its button goes back to: the revision before it if it is the newest, or else itself. */
  target?: Target;
  onRollBack: (to: Target) => void;
}

function Revision({ subject, entry, target, onRollBack }: RevisionProps): VNode {
  const detail = useLoad(async () => ({ diff: await subject.diffOf(entry.id) }), []);
  const name = entry.aborted ? 'Aborted candidate' : `Revision ${entry.revision}`;
  return (
    <section class="card" aria-label={name}>
      <header>
        <div>
          <h2>{name}</h2>
          <small>
            {exactTime(entry.at)} · {entry.by}
          </small>
        </div>
        {subject.writable && target && !entry.aborted && (
          <button onClick={() => onRollBack(target)}>
            <Icon name="history" />
            {target === entry ? 'Roll back to here' : 'Undo this change'}
          </button>
        )}
      </header>
      <div class="padded stack">
        <Grounds {...entry} />
        {entry.rollbackOf !== undefined && <p>It went back to revision {entry.rollbackOf}.</p>}
        {entry.aborted && (
          <Notice tone="warn" title="Its rollout was aborted, so it never became a revision">
            <p>{entry.aborted.reason}</p>
          </Notice>
        )}
        {entry.displaced && (
          <Notice tone="warn" title="This revision lost a conflict, and later ones do not build on it" />
        )}
        <Await loaded={detail} what="the revision">
          {({ diff }) => diff ?? <p class="muted">The revision before it is no longer kept, so there is no diff.</p>}
        </Await>
      </div>
    </section>
  );
}

interface HistoryProps {
  subject: Subject;
  /** The `revision` of the address. */
  selected?: string;
  /** The last one. If it is aborted, the history changes without a new revision. */
  rollout?: RolloutStatus;
}

/** The revisions of a document, the diff of one, and the way back to it. */
export function History({ subject, selected, rollout }: HistoryProps): VNode {
  const history = useHistory(subject, rollout);
  const [rollback, setRollback] = useState<{ to: Target; from?: string }>();

  function finish(): void {
    setRollback(undefined);
    amendPlace({ revision: undefined });
  }

  return (
    <>
      <Await loaded={history} what="the history">
        {(revisions) => {
          const byId = (wanted?: string): HistoryEntry | undefined => revisions.find(({ id }) => id === wanted);
          const newest = newestIn(revisions);
          const before = newest?.parentId === undefined && subject.isDeletable ? INITIAL : byId(newest?.parentId);
          const entry = selected ? byId(selected) : (newest ?? revisions[0]);
          return (
            <div class={revisions.length > 0 ? 'split' : undefined}>
              <div class="card scrolls">
                <RevisionList subject={subject} revisions={revisions} selected={entry?.id} />
              </div>
              {entry ? (
                <Revision
                  key={entry.id}
                  subject={subject}
                  entry={entry}
                  target={entry === newest ? before : entry}
                  onRollBack={(to) => setRollback({ to, from: newest?.deleted ? undefined : newest?.id })}
                />
              ) : (
                selected && <Notice tone="info" title="That revision is no longer kept" />
              )}
            </div>
          );
        }}
      </Await>
      {rollback && (
        <ReviewDialog
          title={`Roll back to ${rollback.to === INITIAL ? 'the initial value' : `revision ${rollback.to.revision}`}`}
          verb="Roll back"
          subject={subject}
          propose={replacing(() => subject.draftRollback(rollback.to.id), rollback.from)}
          staging={rollback.to.deleted ? 'never' : 'if asked'}
          onCancel={() => setRollback(undefined)}
          onDone={finish}
        />
      )}
    </>
  );
}
