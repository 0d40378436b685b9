// Between a field's value and the text in its control. No DOM here.
import { readTyped } from '../../../contract/text/read.js';
import { toYaml } from '../../../contract/text/write.js';
import { MASK } from '../../../contract/values/secrets.js';
import type { Field } from './model.js';

const NUMBER = /^[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?$/i;

export function textOf({ control, value }: Field): string {
  if (value === undefined || value === null) return '';
  if (value === MASK) return MASK;
  if (control === 'yaml') return toYaml(value).replace(/\n$/, '');
  return typeof value === 'string' ? value : JSON.stringify(value);
}

function numberOf(text: string): number {
  const number = Number(text);
  if (!NUMBER.test(text)) throw new Error('Type a number, such as 80 or 0.5.');
  const isExact = /^[+-]?\d+$/.test(text) ? Number.isSafeInteger(number) : Number.isFinite(number);
  if (!isExact) throw new Error('This number is too large to be stored as it is typed.');
  return number;
}

/** Only the one usual spelling counts, so that `007` and `1.10` stay texts. */
function scalarOf(text: string, { shape: { types = [] } }: Field): unknown {
  if (types.includes('boolean') && (text === 'true' || text === 'false')) return text === 'true';
  return types.includes('number') && NUMBER.test(text) && String(Number(text)) === text ? Number(text) : text;
}

/** What an erased control stands for. A text is then empty, unless the app can do without it and has no default. */
function emptyOf({ control, fallback, isRemovable, shape }: Field): unknown {
  if (isRemovable && fallback === undefined) return undefined;
  if (control === 'text' || control === 'scalar') return '';
  return !isRemovable && shape.types?.includes('null') ? null : undefined;
}

/** `first` is the field as it was before the user typed. Throws if the text stands for no value. */
export function valueOf(text: string, field: Field, first: Field): unknown {
  const { control } = field;
  if (text === textOf(first)) return first.value;
  if (first.value === MASK && /\*{4}/.test(text)) throw new Error('Replace the whole mask, or leave it as it is.');
  if (control === 'text' || control === 'scalar') {
    if (text === '') return emptyOf(field);
    return control === 'text' ? text : scalarOf(text, field);
  }
  if (text.trim() === '') return emptyOf(field);
  return control === 'number' ? numberOf(text.trim()) : readTyped(`${text}\n`);
}
