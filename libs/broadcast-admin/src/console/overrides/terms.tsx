// Whom an override is for and when, as the user types it.
import type { VNode } from 'preact';
import { useId } from 'preact/hooks';
import type { Holder, NewOverride } from '../../contract/api.js';
import { readDuration } from '../../contract/times.js';

export interface TypedTerms {
  to: string;
  where: string;
  /** In the browser's time zone. */
  from: string;
  lasts: string;
}

/** One that is forgotten should end by itself. */
export const USUAL_TERMS: TypedTerms = { to: '', where: '', from: '', lasts: '1h' };

export function lengthOf(text: string): number {
  const ms = readDuration(text.replaceAll(' ', ''));
  if (!ms) throw new Error('Write a length of time such as 15m, 1h30m or 30d.');
  return ms;
}

function labelsOf(text: string): Record<string, string> {
  const labels = text.split(',').map((label): [string, string] => {
    const [, name, value] = /^\s*([^=]*[^=\s])\s*=\s*(.*\S)\s*$/.exec(label) ?? [];
    if (!name || !value) throw new Error('Write labels as name=value, such as region=eu, with commas between them.');
    return [name, value];
  });
  if (new Set(labels.map(([name]) => name)).size < labels.length) throw new Error('A label can have only one value.');
  return Object.fromEntries(labels);
}

/** Throws with the cause. */
export function readTerms({ to, where, from, lasts }: TypedTerms): Omit<NewOverride, 'values'> {
  if (!/^(\*?|[^:]+:.+)$/.test(to.trim())) throw new Error('Write instances as app:instance, such as orders:*.');
  return {
    to: to.trim() || undefined,
    where: where.trim() ? labelsOf(where) : undefined,
    from: from ? new Date(from).toISOString() : undefined,
    forMs: lasts.trim() ? lengthOf(lasts) : undefined,
  };
}

interface FieldsProps {
  terms: TypedTerms;
  holders: Holder[];
  onInput: (terms: TypedTerms) => void;
}

export function TermsFields({ terms, holders, onInput }: FieldsProps): VNode {
  const listId = useId();
  const targets = new Set([...holders.map(({ app }) => `${app}:*`), ...holders.map(({ app, id }) => `${app}:${id}`)]);
  const field = (name: keyof TypedTerms, label: string, placeholder?: string): VNode => (
    <label class="field">
      {label}
      <input
        type={name === 'from' ? 'datetime-local' : 'text'}
        list={name === 'to' ? listId : undefined}
        value={terms[name]}
        placeholder={placeholder}
        spellcheck={false}
        autocapitalize="off"
        onInput={({ currentTarget }) => onInput({ ...terms, [name]: currentTarget.value })}
      />
    </label>
  );
  return (
    <div class="terms">
      {field('to', 'Instances', 'All, or such as orders:*')}
      {field('where', 'With the labels', 'Any, or such as region=eu')}
      {field('lasts', 'Lasts', 'No end, or such as 15m')}
      {field('from', 'Starts, if not now (your local time)')}
      <datalist id={listId}>
        {[...targets].map((target) => (
          <option value={target} />
        ))}
      </datalist>
    </div>
  );
}
