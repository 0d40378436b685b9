import type { VNode } from 'preact';
import type { ChangeRequest } from '../../contract/api.js';
import { Notice } from '../components/feedback.js';
import { exactTime } from '../components/time.js';
import { linkTo } from '../data/place.js';
import { Differences } from './diff.js';
import { OutcomeDialog } from './outcome-dialog.js';

/** The answer to a change of a document that is under approval. */
export const RequestDialog = ({ request, onClose }: { request: ChangeRequest; onClose: () => void }): VNode => (
  <OutcomeDialog title={`Your change of ${request.key} waits for approval`} onClose={onClose}>
    <Notice tone="wait" title="Nothing has changed yet">
      <p>
        Someone else has to approve it under <a href={linkTo('requests')}>Requests</a>, where you can also withdraw it.
        It lapses on {exactTime(request.expiresAt)}.
      </p>
    </Notice>
    <Differences diff={request.diff} />
  </OutcomeDialog>
);
