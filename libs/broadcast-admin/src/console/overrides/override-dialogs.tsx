import type { Override } from 'nestjs-redis-broadcast';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { DocumentApi, NewOverride } from '../../contract/api.js';
import { NOTHING_STORED } from '../../contract/convergence.js';
import { toYaml } from '../../contract/text/write.js';
import { isEquivalent, isRecord } from '../../contract/values/json.js';
import { describeTarget } from '../../contract/words.js';
import { Differences } from '../changes/diff.js';
import { EditDialog } from '../changes/edit-dialog.js';
import type { AppForm } from '../changes/form/app-forms.js';
import type { Wording } from '../changes/form/schema-form.js';
import type { Editable } from '../changes/proposals.js';
import { exactTime } from '../components/time.js';
import type { Draft, Subject } from '../data/subject.js';
import { draftOf } from '../documents/drafts.js';
import { lengthOf, readTerms, TermsFields, USUAL_TERMS } from './terms.js';
import { hasBegun } from './timing.js';

const WORDING: Wording = { stored: 'overridden', reset: 'Do not override' };
const LABEL = 'Fields to override (YAML)';

/** An override builds on nothing that is stored, so it has no conflict with what others save. */
const NO_FIELDS = { value: {}, revisionId: NOTHING_STORED.revisionId };

/** The server refuses an override with no fields, which is no mistake in a draft that has just been opened. */
const EMPTY: Draft = {
  ...NOTHING_STORED,
  diff: <Differences diff={[]} />,
  isEmpty: true,
  warnings: [],
  save: () => Promise.reject(new Error('An override needs at least one field.')),
};

function editableOf(api: DocumentApi, termsOf: () => Omit<NewOverride, 'values'>): Editable {
  return {
    read: () => Promise.resolve(NO_FIELDS),
    draft: (values = {}, _, add) => {
      if (!isRecord(values)) throw new Error('An override is an object, with the fields that it sets.');
      const override = { ...termsOf(), values };
      return isEquivalent(values, {}) ? Promise.resolve(EMPTY) : draftOf(api, { kind: 'override', override }, { add });
    },
  };
}

interface DialogProps {
  subject: Subject;
  api: DocumentApi;
  onClose: () => void;
}

export function AddDialog({ subject, api, forms, onClose }: DialogProps & { forms: AppForm[] }): VNode {
  const [terms, setTerms] = useState(USUAL_TERMS);
  return (
    <EditDialog
      title={`Override ${subject.name}`}
      label={LABEL}
      subject={subject}
      editable={editableOf(api, () => readTerms(terms))}
      base={NO_FIELDS}
      forms={forms}
      wording={WORDING}
      inputs={JSON.stringify(terms)}
      onClose={onClose}
    >
      <TermsFields terms={terms} holders={subject.holders ?? []} onInput={setTerms} />
    </EditDialog>
  );
}

/** A new override takes its fields from an older one with the same target and start. */
export function ExtendDialog({ subject, api, override, onClose }: DialogProps & { override: Override }): VNode {
  const { values, to, where, from, until = '', reason } = override;
  const [longer, setLonger] = useState(USUAL_TERMS.lasts);
  const termsOf = (): Omit<NewOverride, 'values'> => ({
    to,
    where,
    // A start in the past would be refused.
    from: hasBegun(override) ? undefined : from,
    until: new Date(Date.parse(until) + lengthOf(longer)).toISOString(),
  });
  return (
    <EditDialog
      title={`Extend the override for ${describeTarget(override)}`}
      label={LABEL}
      subject={subject}
      editable={editableOf(api, termsOf)}
      base={NO_FIELDS}
      example={toYaml(values)}
      reason={reason}
      inputs={JSON.stringify(longer)}
      onClose={onClose}
    >
      <label class="field">
        Longer by
        <input autofocus value={longer} onInput={({ currentTarget }) => setLonger(currentTarget.value)} />
        <small>It now ends on {exactTime(until)}.</small>
      </label>
    </EditDialog>
  );
}
