// Overrides and the other layers of a value, as a caller may see them: with their secrets masked. No I/O here.
import type { Explanation, InstanceValue, Layer, Override } from 'nestjs-redis-broadcast';
import type { Secrets } from '#secrets';
import type { Difference } from '../contract/values/diff.js';
import { isEquivalent, memberOf, withMember } from '../contract/values/json.js';
import { MASK } from '../contract/values/secrets.js';
import { describeOverride } from '../contract/words.js';

interface Overridden {
  overrides?: readonly Override[];
}

export const hasEndedBy = ({ until }: Pick<Override, 'until'>, time: number): boolean =>
  until !== undefined && Date.parse(until) <= time;

const maskedValues = ({ values }: Override, secrets: Secrets): Override['values'] =>
  secrets.mask(values) as Override['values'];

/** For a stored value or an entry of the history. */
export function withOverridesMasked<Whole extends Overridden>(whole: Whole, secrets: Secrets): Whole {
  const overrides = whole.overrides?.map((override) => ({ ...override, values: maskedValues(override, secrets) }));
  return overrides ? { ...whole, overrides } : whole;
}

/** A new override gets its id when it is stored, so a dry run has none to name. */
export function diffOverrides(
  { overrides: before = [] }: Overridden,
  { overrides: after = [] }: Overridden,
  secrets: Secrets,
  { namesAdded = true } = {},
): Difference[] {
  return [...new Set([...before, ...after].map(({ id }) => id))].flatMap((id): Difference[] => {
    const [old, next] = [before, after].map((list) => list.find((override) => override.id === id));
    if (isEquivalent(old?.values, next?.values)) return [];
    const action = !old ? 'Adds' : next ? 'Changes' : 'Removes';
    const name = old || namesAdded ? `override ${id}` : 'an override';
    const note = `${action} ${name} ${describeOverride((next ?? old) as Override)}.`;
    const [was, is] = [old, next].map((override) => override && maskedValues(override, secrets));
    return [{ path: [], before: was, after: is, note, ofOverride: true }];
  });
}

/** A holder masks the secrets that it knows of. Another app may have named more. */
export function maskInstanceValue({ value, explanations, ...rest }: InstanceValue, secrets: Secrets): InstanceValue {
  const masked = explanations?.map((explanation) => maskExplanation(explanation, secrets));
  return { ...rest, value: secrets.mask(value), ...(masked && { explanations: masked }) };
}

/** The names in an explanation's path. */
export const namesOfPath = (path: string): string[] =>
  path === '' ? [] : path.split(/(?<!\\)\./).map((name) => name.replaceAll('\\.', '.'));

function maskExplanation({ path, value, winner, hides }: Explanation, secrets: Secrets): Explanation {
  const names = namesOfPath(path);
  const mask = (part: unknown): unknown =>
    part === undefined
      ? undefined
      : names.reduce<unknown>(
          (above, name) => (above === MASK ? MASK : memberOf(above, name)),
          secrets.mask(withMember({}, names, part)),
        );
  const masked = mask(value);
  // The holder may have known it by a label, which no layer shows by itself.
  const maskLayer = (layer: Layer): Layer => ({ ...layer, value: masked === MASK ? MASK : mask(layer.value) });
  return { path, value: masked, winner: winner && maskLayer(winner), hides: hides.map(maskLayer) };
}
