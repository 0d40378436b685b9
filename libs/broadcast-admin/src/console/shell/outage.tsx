import type { VNode } from 'preact';
import { hasStatus } from '../../contract/problem.js';
import { Failure } from '../components/feedback.js';
import { usePending } from '../data/pending.js';

/** Says on any view that the server or its Redis is away. */
export function Outage(): VNode | null {
  const { requests, webhooks } = usePending();
  const error = requests.error ?? webhooks.error;
  // The sign-in form speaks for a refused token.
  if (!error || hasStatus(error, 401)) return null;
  return (
    <Failure title={hasStatus(error, 0) ? 'No contact with the server' : 'The server cannot answer'} error={error}>
      <p>What you see may be out of date. The console keeps trying.</p>
    </Failure>
  );
}
