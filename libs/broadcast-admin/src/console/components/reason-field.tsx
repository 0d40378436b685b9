import type { VNode } from 'preact';

/** As the library has it. */
const LONGEST_REASON = 1000;

interface ReasonProps {
  value: string;
  onInput: (reason: string) => void;
  label?: string;
  autofocus?: boolean;
}

export const ReasonField = ({ value, onInput, label = 'Reason, for the history', autofocus }: ReasonProps): VNode => (
  <label class="field">
    {label}
    <input
      value={value}
      maxLength={LONGEST_REASON}
      placeholder="Optional"
      autofocus={autofocus}
      onInput={({ currentTarget }) => onInput(currentTarget.value)}
    />
  </label>
);
