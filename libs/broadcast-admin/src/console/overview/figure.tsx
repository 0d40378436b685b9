import type { ComponentChildren, VNode } from 'preact';
import type { Tone } from '../components/feedback.js';
import { Icon } from '../components/icon.js';

interface FigureProps {
  label: string;
  tone?: Tone;
  /** Nothing while it is not known. */
  children: ComponentChildren;
}

/** One of a `dl.figures`. */
export const Figure = ({ label, tone, children }: FigureProps): VNode => (
  <div class={`card ${tone ?? ''}`}>
    <dt>{label}</dt>
    <dd>
      {tone && <Icon name={tone} />}
      {children ?? '–'}
    </dd>
  </div>
);
