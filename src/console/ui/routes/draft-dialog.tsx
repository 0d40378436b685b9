import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Preview } from '../../../route-store/route-editor.js';
import { type Seen, theirEdit } from '../changes/conflict.js';
import { isEmptyDiff, TextDiff } from '../changes/diff.js';
import { ReviewDialog } from '../changes/review-dialog.js';
import { Cancel, Dialog } from '../components/dialog.js';
import { Errors, Notice } from '../components/feedback.js';
import { YamlField } from '../components/yaml-field.js';
import { api, ApiError, type Change } from '../data/api.js';
import { useDraftGuard } from '../data/draft-guard.js';
import { useLoad } from '../data/requests.js';

const TYPING_PAUSE_MS = 200;

interface DraftProps {
  title: string;
  label: string;
  initial: string;
  /** Where the text is sent. Without it, `hint` says what is missing. */
  path?: string[];
  hint?: string;
  seen: Seen;
  /** Gives a reason to refuse a draft that the gateway would take. */
  objectTo?: (preview: Preview) => string | undefined;
  /** Fields above the text. */
  children?: ComponentChildren;
  onClose: () => void;
}

function mistakesIn(error: Error): string[] {
  const problems = error instanceof ApiError ? error.problem.errors : undefined;
  // The excerpt after a blank line would only repeat, and hide, the text that is being typed.
  const cause = error.message.replace(/\n\n.*/s, '');
  return problems?.map(({ field, message }) => (field ? `${field}: ${message}` : message)) ?? [cause];
}

/** Edits YAML, which the gateway checks as it is typed. The draft stays here, under the review, until it is saved. */
export function DraftDialog({
  title,
  label,
  initial,
  path,
  hint,
  seen,
  objectTo,
  children,
  onClose,
}: DraftProps): VNode {
  const [text, setText] = useState(initial);
  const [step, setStep] = useState<'editing' | 'submitted' | 'reviewing'>('editing');
  const [saved, setSaved] = useState(false);
  const leave = useDraftGuard(text !== initial && !saved, onClose);

  const change: Change | undefined = path && { method: 'PUT', path, body: text };
  const check = useLoad(change && (() => api.preview(change)), [text, String(path)], { delayMs: TYPING_PAUSE_MS });
  const objection = check.data && objectTo?.(check.data);
  const mistakes = check.error ? mistakesIn(check.error) : objection ? [objection] : undefined;
  const unchanged = check.data && isEmptyDiff(check.data.diff);

  const theirs = check.data && seen.route?.definition !== undefined ? theirEdit(seen, check.data) : undefined;

  useEffect(() => {
    if (step === 'submitted' && !check.pending) setStep(mistakes || unchanged ? 'editing' : 'reviewing');
  }, [step, check.pending]);

  function submit(): void {
    if (!change) return;
    if (check.error || unchanged) check.reload();
    setStep('submitted');
  }

  function verdict(): VNode {
    if (!change) return <Notice tone="off" title={hint ?? ''} />;
    if (mistakes) {
      return (
        <Notice tone="bad" title="This cannot be saved yet">
          <Errors errors={mistakes} />
        </Notice>
      );
    }
    if (!check.data) return <Notice tone="off" icon="wait" title="Checking…" />;
    return unchanged ? <Notice tone="off" title="No changes yet" /> : <Notice tone="good" title="Valid" />;
  }

  return (
    <>
      <Dialog
        title={title}
        onClose={leave}
        onSubmit={submit}
        actions={
          <>
            <p>
              <kbd>Ctrl</kbd> <kbd>Enter</kbd> to review
            </p>
            <Cancel onClick={leave} />
            <button class="primary" aria-disabled={!change} aria-busy={step === 'submitted'}>
              Review change
            </button>
          </>
        }
      >
        {children}
        <YamlField
          label={label}
          value={text}
          onInput={setText}
          invalid={!!change && !!mistakes}
          autofocus={!children}
        />
        {theirs && <TextDiff {...theirs} title="Someone else has changed this route since you opened it" />}
        <div class="verdict" aria-busy={!!change && check.pending}>
          {verdict()}
        </div>
      </Dialog>
      {step === 'reviewing' && change && (
        <ReviewDialog
          title="Review change"
          verb="Save"
          change={change}
          seen={seen}
          cancelLabel="Back to draft"
          onCancel={() => setStep('editing')}
          onSaved={() => setSaved(true)}
          onDone={onClose}
        />
      )}
    </>
  );
}
