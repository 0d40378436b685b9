import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import { AdminError } from '../../contract/problem.js';
import { readTyped } from '../../contract/text/read.js';
import { toYaml } from '../../contract/text/write.js';
import { warningsAboutComments, warningsAboutYaml, withLines } from '../../contract/text/yaml-lines.js';
import { describeRefusals } from '../../contract/words.js';
import { Cancel, Dialog } from '../components/dialog.js';
import { Errors, Notice, Warnings } from '../components/feedback.js';
import { YamlField } from '../components/yaml-field.js';
import { useDraftGuard } from '../data/draft-guard.js';
import { type Loaded, useLoad } from '../data/requests.js';
import type { Subject } from '../data/subject.js';
import { type AppForm, warningsAboutDefaults } from './form/app-forms.js';
import { SchemaForm, type Wording } from './form/schema-form.js';
import { type Editable, type Proposal, proposeEdit, type Versioned } from './proposals.js';
import { ReviewDialog } from './review-dialog.js';

const TYPING_PAUSE_MS = 250;

interface EditProps {
  title: string;
  label: string;
  subject: Subject;
  editable: Editable;
  /** What the user had before them when they began. */
  base: Versioned;
  /** The text to start from, if not that of `base`. */
  example?: string;
  parse?: (text: string) => unknown;
  /** To choose from, beside the text. */
  forms?: AppForm[];
  wording?: Wording;
  /** Fields above the text, and what they hold. */
  children?: ComponentChildren;
  inputs?: string;
  /** The reason to start from. */
  reason?: string;
  onClose: () => void;
}

function attempt<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

/** `text` is given if the user sees its lines. */
function Mistakes({ error, text }: { error: Error; text?: string }): VNode {
  const mistakes = useMemo(() => {
    const { errors: problems, instances } = error instanceof AdminError ? error.problem : {};
    const messages = problems?.map(({ field, message }) => (field ? `${field}: ${message}` : message)) ?? [
      error.message,
      ...describeRefusals(instances),
    ];
    return messages.map((message) => (text && attempt(() => withLines(message, text))) || message);
    // The lines are those of the text that was checked, so it is not parsed again at each key.
  }, [error, text === undefined]);
  return (
    <Notice tone="bad" title="This cannot be saved yet">
      <Errors errors={mistakes} />
    </Notice>
  );
}

function Verdict({ check: { data, error }, text }: { check: Loaded<Proposal>; text?: string }): VNode {
  if (error) return <Mistakes error={error} text={text} />;
  if (!data) return <Notice tone="off" icon="wait" title="Checking…" />;
  if (data.isEmpty) return <Notice tone="off" title="No changes yet" />;
  const meanwhile = data.others ? ['Someone else has changed this since you opened it. The review shows how.'] : [];
  const warnings = [...data.warnings, ...meanwhile];
  return warnings.length > 0 ? (
    <Warnings warnings={warnings} />
  ) : (
    <Notice tone="good" title="Valid">
      {data.note && <small>{data.note}</small>}
    </Notice>
  );
}

/** Edits a value, which the fleet checks as it is typed. The draft stays here, under the review, until it is saved. */
export function EditDialog(props: EditProps): VNode {
  const {
    title,
    label,
    subject,
    editable,
    base,
    example,
    parse = readTyped,
    forms = [],
    wording,
    children,
    inputs,
    onClose,
  } = props;
  const [initial] = useState(() => example ?? toYaml(base.value));
  const [text, setText] = useState(initial);
  const [wantsForm, setWantsForm] = useState(true);
  const [formAt, chooseForm] = useState(0);
  const [step, setStep] = useState<'editing' | 'submitted' | 'reviewing'>('editing');
  const [hasSubmitted, setHasSubmitted] = useState(false);
  const [saved, setSaved] = useState(false);
  const [reason, setReason] = useState(props.reason ?? '');
  const [addsFields, setAddsFields] = useState(false);
  const leave = useDraftGuard(text !== initial && !saved, onClose);

  async function propose(): Promise<Proposal> {
    const mine = parse(text);
    const proposal = await proposeEdit(editable, base, mine, addsFields || undefined);
    const aboutText = [...warningsAboutYaml(text), ...warningsAboutComments(text)];
    return {
      ...proposal,
      warnings: [...aboutText, ...warningsAboutDefaults(forms, base.value, mine), ...proposal.warnings],
    };
  }
  // What the fleet says of a draft may change with the stored value, and with who is running.
  const fleet = [subject.revisionId, subject.holders?.map(({ id, standing }) => `${id} ${standing}`).join()];
  // The review checks the draft itself, so this check is paused while that is open.
  const check = useLoad(step === 'reviewing' ? undefined : propose, [text, inputs, addsFields, ...fleet], {
    delayMs: TYPING_PAUSE_MS,
  });
  const hasNewFields = check.error instanceof AdminError && check.error.problem.newFields !== undefined;
  const isBlocked = !!check.error || check.data?.isEmpty;

  useEffect(() => {
    if (step === 'submitted' && !check.pending) setStep(isBlocked ? 'editing' : 'reviewing');
  }, [step, check.pending]);

  function submit(): void {
    if (isBlocked) check.reload();
    setHasSubmitted(true);
    setStep('submitted');
  }

  // An example need not be valid as it stands, and is no mistake of the user's.
  const isUntouched = text === example && !inputs && !hasSubmitted;
  // Only the form needs the value, and parsing a large text at each key would hold up typing.
  const model = forms[formAt]?.model;
  const needsValue = model !== undefined && wantsForm;
  const value = useMemo(() => (needsValue ? attempt(() => parse(text)) : undefined), [text, needsValue]);
  const showsForm = needsValue && model.fits(value);
  return (
    <>
      <Dialog
        title={title}
        focusesBody={showsForm}
        onClose={leave}
        onSubmit={submit}
        actions={
          <>
            <p>
              <kbd>Ctrl</kbd> <kbd>Enter</kbd> to review
            </p>
            <Cancel onClick={leave} />
            <button class="primary" aria-busy={step === 'submitted'}>
              Review change
            </button>
          </>
        }
      >
        {children}
        {model && (
          <div class="tabs">
            <button
              type="button"
              aria-pressed={showsForm}
              aria-disabled={wantsForm && !showsForm}
              onClick={() => setWantsForm(true)}
            >
              Form
            </button>
            <button type="button" aria-pressed={!showsForm} onClick={() => setWantsForm(false)}>
              YAML
            </button>
            {showsForm && forms.length > 1 && (
              <label class="form-of">
                As seen by
                <select onChange={({ currentTarget }) => chooseForm(currentTarget.selectedIndex)}>
                  {forms.map(({ apps }, at) => (
                    <option selected={at === formAt}>{apps}</option>
                  ))}
                </select>
              </label>
            )}
          </div>
        )}
        {showsForm ? (
          <SchemaForm
            key={formAt}
            model={model}
            wording={wording}
            value={value}
            onInput={(next) => setText(toYaml(next))}
          />
        ) : (
          <YamlField
            label={label}
            value={text}
            onInput={(typed) => (setWantsForm(false), setText(typed))}
            invalid={!!check.error && !isUntouched}
            autofocus={!children}
          />
        )}
        <div class="verdict" aria-busy={check.pending}>
          {isUntouched ? (
            <Notice tone="off" title="No changes yet" />
          ) : (
            <Verdict check={check} text={showsForm ? undefined : text} />
          )}
        </div>
        {(hasNewFields || addsFields) && (
          <label class="check">
            <input type="checkbox" checked={addsFields} onChange={() => setAddsFields(!addsFields)} />
            Add the new fields all the same
          </label>
        )}
      </Dialog>
      {step === 'reviewing' && (
        <ReviewDialog
          title="Review change"
          verb="Save"
          subject={subject}
          propose={propose}
          cancelLabel="Back to draft"
          reason={reason}
          onCancel={(typed) => (setReason(typed), setStep('editing'))}
          onSaved={() => setSaved(true)}
          onDone={onClose}
        />
      )}
    </>
  );
}
