// The control of one field. It only helps with typing: what is valid is for the holders to say.
import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { isEquivalent } from '../../../contract/values/json.js';
import { MASK } from '../../../contract/values/secrets.js';
import type { Field } from './model.js';
import { textOf, valueOf } from './typing.js';

const MOST_ROWS = 12;
const LONGEST_SHOWN = 300;

export interface ControlProps {
  id: string;
  field: Field;
  /** `undefined` removes the member. */
  onInput: (value: unknown) => void;
}

export function Switch({ id, field: { value }, onInput }: ControlProps): VNode {
  return (
    <input
      id={id}
      type="checkbox"
      checked={value === true}
      indeterminate={typeof value !== 'boolean'}
      onChange={() => onInput(value !== true)}
    />
  );
}

export function Choice({ id, field: { shape, value, fallback, isRemovable }, onInput }: ControlProps): VNode {
  const listed = [...(isRemovable && fallback === undefined ? [undefined] : []), ...(shape.choices ?? [])];
  const choices = listed.some((choice) => isEquivalent(choice, value)) ? listed : [value, ...listed];
  const isAllText = choices.every((choice) => choice === undefined || (typeof choice === 'string' && choice !== ''));
  const spell = (choice: unknown): string => (isAllText ? (choice as string) : JSON.stringify(choice)) ?? '(not set)';
  return (
    <select id={id} onChange={({ currentTarget }) => onInput(choices[currentTarget.selectedIndex])}>
      {choices.map((choice) => (
        <option key={spell(choice)} selected={isEquivalent(choice, value)}>
          {spell(choice)}
        </option>
      ))}
    </select>
  );
}

/** Typing then replaces the mask, and does not make a new secret that has it inside. */
function selectMask({ currentTarget: area }: { currentTarget: HTMLTextAreaElement }): void {
  if (area.value === MASK) area.select();
}

/** What the app gets, where the text alone does not make that plain. */
function remarkOn(field: Field, text: string): string | undefined {
  const { control, shape, value } = field;
  if (value === undefined || value === null || value === MASK) return undefined;
  if (control === 'scalar') return `The app gets ${typeof value === 'string' ? 'a text' : `a ${typeof value}`}.`;
  if (control === 'text') return text === text.trim() ? undefined : 'It starts or ends with a space or a line break.';
  const used = shape.withDefaults(value);
  if (control === 'number' || text.trimEnd() === textOf({ ...field, value: used })) return undefined;
  const json = JSON.stringify(used);
  return `The app gets ${json.length > LONGEST_SHOWN ? `${json.slice(0, LONGEST_SHOWN)}…` : json}`;
}

/** It keeps what is typed, since `1.` or half a list stands for no value yet. An `input` would drop pasted line breaks. */
export function Typed({ id, field, onInput }: ControlProps): VNode {
  const [first] = useState(field);
  const [{ typed, mistake = '' }, setTyping] = useState<{ typed?: string; mistake?: string }>({});
  const area = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => area.current?.setCustomValidity(mistake), [mistake]);

  const { control, value, fallback } = field;
  const text = typed ?? textOf(field);
  const lines = text.split('\n').length;

  function read(typed: string): void {
    try {
      onInput(valueOf(typed, field, first));
      setTyping({ typed });
    } catch (error) {
      setTyping({ typed, mistake: (error as Error).message });
    }
  }

  /** In a single line, Enter does what it does in an `input`. Shift+Enter begins a second one. */
  function onKeyDown(event: KeyboardEvent): void {
    const isPlainEnter = event.key === 'Enter' && !(event.shiftKey || event.ctrlKey || event.metaKey);
    if (!isPlainEnter || event.isComposing || control === 'yaml' || lines > 1) return;
    event.preventDefault();
    if (!event.repeat) area.current?.form?.requestSubmit();
  }

  const remark = remarkOn(field, text);
  return (
    <>
      <textarea
        ref={area}
        id={id}
        class={control === 'yaml' ? 'mono' : undefined}
        value={text}
        rows={Math.min(control === 'yaml' ? lines + 1 : lines, MOST_ROWS)}
        placeholder={control === 'yaml' && fallback === undefined && value !== null ? 'YAML or JSON' : textOf(field)}
        inputMode={control === 'number' ? 'decimal' : 'text'}
        spellcheck={false}
        autocapitalize="off"
        autocomplete="off"
        onInput={({ currentTarget }) => read(currentTarget.value)}
        onKeyDown={onKeyDown}
        onFocus={selectMask}
        onClick={selectMask}
      />
      {mistake ? <small role="alert">{mistake}</small> : remark && <small>{remark}</small>}
    </>
  );
}
