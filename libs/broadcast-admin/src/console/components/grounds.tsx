import type { VNode } from 'preact';

/** Why a change was made, and who else agreed to it. */
export const Grounds = ({ reason, approvedBy }: { reason?: string; approvedBy?: string }): VNode | null =>
  (reason ?? approvedBy) ? (
    <dl class="facts">
      {reason && (
        <>
          <dt>Reason</dt>
          <dd class="lines">{reason}</dd>
        </>
      )}
      {approvedBy && (
        <>
          <dt>Approved by</dt>
          <dd>{approvedBy}</dd>
        </>
      )}
    </dl>
  ) : null;
