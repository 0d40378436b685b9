import type { VNode } from 'preact';
import { useId, useState } from 'preact/hooks';
import { isRecord } from '../../../contract/values/json.js';
import { someOf } from '../../../contract/words.js';
import { Choice, Switch, Typed } from './controls.js';
import type { Field, FormModel } from './model.js';

const MOST_NAMED = 10;

/** What a form calls a field that it stores or does not store, and the way from the one to the other. */
export interface Wording {
  stored?: string;
  unstored?: string;
  reset: string;
}

const OF_DEFAULTS: Wording = { unstored: 'default', reset: 'Use default' };

interface RowProps {
  field: Field;
  wording: Wording;
  onInput: (path: string[], member: unknown) => void;
}

/** What the control cannot show. */
function tagsOf({ value, isStored, control }: Field, { stored, unstored }: Wording): string[] {
  if (value === undefined) return ['not set'];
  const tags = [
    control !== 'group' && (isStored ? stored : unstored),
    value === null && 'null',
    value === '' && 'empty text',
  ];
  return tags.filter((tag) => typeof tag === 'string');
}

/** Members that the schema does not name are kept as they are. */
function Unlisted({ fields, value }: { fields: Field[]; value: unknown }): VNode | null {
  const listed = new Set(fields.map(({ path }) => path.at(-1)));
  const names = Object.keys(isRecord(value) ? value : {}).filter((name) => !listed.has(name));
  if (names.length === 0) return null;
  return <small>Not in this form, and left as it is: {someOf(names, MOST_NAMED)}.</small>;
}

function Row({ field, wording, onInput }: RowProps): VNode {
  const { path, shape, control, value, fallback, isStored, isRemovable, members } = field;
  const id = useId();
  // A button replaces what was typed, so the controls under it start again.
  const [presses, setPresses] = useState(0);
  const key = `${control} ${presses}`;

  function offer(label: string, member: unknown): VNode {
    const press = (): void => {
      onInput(path, member);
      setPresses(presses + 1);
    };
    return (
      <button type="button" class="link" aria-describedby={`${id}-name`} onClick={press}>
        {label}
      </button>
    );
  }

  const name = shape.title ?? path.at(-1);
  const props = { id, field, onInput: (member: unknown) => onInput(path, member) };
  const heading = (
    <div class="field-heading">
      {control === 'switch' && <Switch {...props} />}
      {control === 'group' ? (
        <strong id={`${id}-name`}>{name}</strong>
      ) : (
        <label id={`${id}-name`} for={id}>
          {name}
        </label>
      )}
      {tagsOf(field, wording).map((tag) => (
        <span class="tag">{tag}</span>
      ))}
      <span class="offers">
        {control !== 'choice' && value !== null && shape.types?.includes('null') && offer('Set to null', null)}
        {isStored && isRemovable && offer(fallback === undefined ? 'Unset' : wording.reset, undefined)}
      </span>
    </div>
  );
  const hint = shape.description && <small>{shape.description}</small>;
  return control === 'group' ? (
    <div role="group" aria-labelledby={`${id}-name`}>
      {heading}
      {hint}
      <div key={key} class="schema-form">
        {members.map((member) => (
          <Row key={member.path.at(-1)} field={member} wording={wording} onInput={onInput} />
        ))}
        <Unlisted fields={members} value={value} />
      </div>
    </div>
  ) : (
    <div class="field">
      {heading}
      {control === 'choice' && <Choice {...props} />}
      {control !== 'choice' && control !== 'switch' && <Typed key={key} {...props} />}
      {hint}
    </div>
  );
}

interface FormProps {
  model: FormModel;
  /** What is to be stored. */
  value: unknown;
  wording?: Wording;
  onInput: (value: unknown) => void;
}

export function SchemaForm({ model, value, wording = OF_DEFAULTS, onInput }: FormProps): VNode {
  const [start] = useState(value);
  const fields = model.fields(value, start);
  const edit = (path: string[], member: unknown): void => onInput(model.edit(value, path, member, start));
  return (
    <div class="schema-form">
      {fields.map((field) => (
        <Row key={field.path[0]} field={field} wording={wording} onInput={edit} />
      ))}
      <Unlisted fields={fields} value={value} />
    </div>
  );
}
