import type { VNode } from 'preact';
import { useContext, useState } from 'preact/hooks';
import type { ChangeRequest, Decision } from '../../contract/api.js';
import { Differences, useFirstFew } from '../changes/diff.js';
import { Await, Empty, Notice, Warnings } from '../components/feedback.js';
import { Page } from '../components/page.js';
import { Ago, Due } from '../components/time.js';
import { admin, CallerContext, LIST_TIMING, useMayWrite } from '../data/api.js';
import { useDocumentLink } from '../data/document-links.js';
import { usePending } from '../data/pending.js';
import { linkTo, type Place } from '../data/place.js';
import { useLoad } from '../data/requests.js';
import type { View } from '../shell/shell.js';
import { ApproveDialog, RejectDialog } from './decide-dialogs.js';
import { RequestFacts, VERBS } from './request-facts.js';

/** What the user set out to do, and to which request. */
interface Intent {
  verb: 'Approve' | 'Reject' | 'Withdraw';
  request: ChangeRequest;
}

const Decided = ({ decision: { outcome, by, at, reason } }: { decision: Decision }): VNode => (
  <Notice tone={outcome === 'approved' ? 'good' : 'off'} title={`${by} has ${outcome} it`}>
    {reason && <q>{reason}</q>}
    <small>
      <Ago at={at} />
    </small>
  </Notice>
);

function RequestCard({ request, onIntent }: { request: ChangeRequest; onIntent: (intent: Intent) => void }): VNode {
  const { id, key, kind, by, author, at, expiresAt, diff, warnings, decision } = request;
  const isOwn = useContext(CallerContext)?.name === author;
  const mayDecide = useMayWrite() && !decision;
  const button = (verb: Intent['verb']): VNode => (
    <button class={verb === 'Approve' ? 'primary' : undefined} onClick={() => onIntent({ verb, request })}>
      {verb}…
    </button>
  );
  return (
    <section class="card" aria-label={`${VERBS[kind]} ${key}`}>
      <header>
        <div>
          <h2>
            {VERBS[kind]} <a href={useDocumentLink()(key)}>{key}</a>
          </h2>
          <small>
            <Ago at={at} /> · {by} · <a href={linkTo('requests', { id })}>{id}</a>
          </small>
        </div>
        {mayDecide && (
          <div class="actions">
            {button(isOwn ? 'Withdraw' : 'Reject')}
            {!isOwn && button('Approve')}
          </div>
        )}
      </header>
      <div class="padded stack">
        {decision && <Decided decision={decision} />}
        <RequestFacts request={request} />
        {!decision && <Warnings warnings={warnings} />}
        <Differences diff={diff} />
      </div>
      {!decision && (
        <p class="note">
          Nothing is changed until {isOwn ? 'someone else approves it' : 'it is approved'}. It lapses{' '}
          <Due at={expiresAt} />.
        </p>
      )}
    </section>
  );
}

function Requests({ id }: { id?: string }): VNode {
  const waiting = usePending().requests;
  const linked = useLoad(id ? async () => [await admin.requests.get(id)] : undefined, [], LIST_TIMING);
  const loaded = id ? linked : waiting;
  const [shown, more] = useFirstFew(loaded.data ?? []);
  const [intent, setIntent] = useState<Intent>();
  const onTried = (): void => [waiting, linked].forEach(({ reload }) => reload());
  const dialog = intent && { ...intent, onTried, onClose: () => setIntent(undefined) };
  return (
    <Page
      title="Requests"
      lead="Changes that need a second person, the oldest first."
      action={id && <a href={linkTo('requests')}>All that wait</a>}
    >
      <Await loaded={loaded} what={id ? 'the request' : 'the requests'}>
        {() =>
          shown.length === 0 ? (
            <div class="card">
              <Empty icon="requests" title="No request is waiting">
                <p>
                  A change of a document that is listed in the option <code>approval</code> waits here.
                </p>
              </Empty>
            </div>
          ) : (
            shown.map((request) => <RequestCard key={request.id} request={request} onIntent={setIntent} />)
          )
        }
      </Await>
      {more}
      {dialog && (dialog.verb === 'Approve' ? <ApproveDialog {...dialog} /> : <RejectDialog {...dialog} />)}
    </Page>
  );
}

export const REQUESTS_VIEW: View = {
  name: 'requests',
  title: 'Requests',
  icon: 'requests',
  Content: ({ params: { id } }: Place) => <Requests key={id} id={id} />,
  countOf: ({ requests }) => requests.data?.length,
};
