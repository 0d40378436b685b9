import type { VNode } from 'preact';
import { Badge } from '../components/feedback.js';

interface TallyProps {
  holders: number;
  applied: number;
  /** Not among the `holders`. They may still be running an old revision. */
  lost?: number;
}

/** How many of a document's holders have its newest revision. */
export function Tally({ holders, applied, lost = 0 }: TallyProps): VNode {
  const tone = lost > 0 || applied < holders ? 'warn' : holders > 0 ? 'good' : 'off';
  return (
    <Badge tone={tone}>
      {holders > 0 ? `Applied on ${applied} of ${holders}` : 'No holder'}
      {lost > 0 && `, ${lost} lost`}
    </Badge>
  );
}
