import type { HistoryEntry, RolloutStatus } from 'nestjs-redis-broadcast';
import type { VNode } from 'preact';
import { hasEnded } from '../../contract/api.js';
import { describeEntry } from '../../contract/words.js';
import { Empty } from '../components/feedback.js';
import { Ago } from '../components/time.js';
import { POLL_MS } from '../data/api.js';
import { type Loaded, useLoad } from '../data/requests.js';
import type { Subject } from '../data/subject.js';

/** The revisions, newest first. They are read again after a change, after a failure, and when a rollout ends. */
export function useHistory({ api, revisionId }: Subject, rollout?: RolloutStatus): Loaded<HistoryEntry[]> {
  const endedRolloutId = rollout && hasEnded(rollout) && rollout.id;
  return useLoad(() => api.revisions(), [revisionId, endedRolloutId], { retryMs: POLL_MS });
}

interface ListProps {
  subject: Subject;
  revisions: HistoryEntry[];
  selected?: string;
}

/** The list is one stop for Tab, so that the next one is at the actions of the chosen revision. */
function moveByKey(event: KeyboardEvent & { currentTarget: HTMLElement }): void {
  const links = [...event.currentTarget.querySelectorAll('a')];
  const at = links.indexOf(event.target as HTMLAnchorElement);
  const next = { ArrowUp: links[at - 1], ArrowDown: links[at + 1], Home: links[0], End: links.at(-1) }[event.key];
  if (!next || event.altKey || event.metaKey) return;
  event.preventDefault();
  next.focus();
  location.replace(next.href);
}

export function RevisionList({ subject, revisions, selected }: ListProps): VNode {
  if (revisions.length === 0) {
    return (
      <Empty icon="history" title="No changes yet">
        <p>Each change to {subject.name} will be listed here, with who made it.</p>
      </Empty>
    );
  }
  const isChooser = selected !== undefined;
  return (
    <ol
      class="revisions"
      aria-label="Revisions"
      aria-description={isChooser ? 'The up and down arrows choose a revision.' : undefined}
      onKeyDown={isChooser ? moveByKey : undefined}
    >
      {revisions.map((entry) => (
        <li key={entry.id}>
          <a
            href={subject.link('history', entry.id)}
            aria-current={entry.id === selected}
            tabIndex={isChooser && entry.id !== selected ? -1 : undefined}
          >
            <span class="number">{entry.aborted ? '–' : entry.revision}</span>
            <span class="summary" title={describeEntry(entry)}>
              {describeEntry(entry)}
            </span>
            <small>
              <Ago at={entry.at} /> · {entry.by}
              {entry.approvedBy && `, approved by ${entry.approvedBy}`}
            </small>
            {entry.reason && <small class="reason">{entry.reason}</small>}
            {entry.id === subject.revisionId && <span class="tag accent">current</span>}
            {entry.displaced && <span class="tag">displaced</span>}
          </a>
        </li>
      ))}
    </ol>
  );
}
