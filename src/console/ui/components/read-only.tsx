import type { VNode } from 'preact';
import { useLive } from '../data/live.js';
import { Notice } from './feedback.js';

/** Says why the routes cannot be changed here, if they cannot. */
export function ReadOnlyNotice(): VNode | null {
  const reason = useLive().status.data?.readOnlyReason;
  return reason ? (
    <Notice tone="info" icon="lock" title="Routes are read-only here">
      <p>{reason}</p>
    </Notice>
  ) : null;
}
