import type { VNode } from 'preact';

/** As the library has it. */
const LONGEST_REASON = 1000;

interface ReasonProps {
  value: string;
  onInput: (reason: string) => void;
  autofocus?: boolean;
}

export const ReasonField = ({ value, onInput, autofocus }: ReasonProps): VNode => (
  <label class="field">
    Reason, for the history
    <input
      value={value}
      maxLength={LONGEST_REASON}
      placeholder="Optional"
      autofocus={autofocus}
      onInput={({ currentTarget }) => onInput(currentTarget.value)}
    />
  </label>
);
