// A secret that is known by the label beside it, as in `{ name: 'DB_PASSWORD', value }`. A layer may have the value alone.
import { isPlainObject, type Members } from '../json-values.js';
import { type Hint, hintOf } from './names.js';
import { mapMembers, memberOf, type Path, spellPath } from './paths.js';

const labelNameIn = (container: unknown): string => ((memberOf(container, 'name') ?? null) === null ? 'key' : 'name');

/** What its label says of a container's `value`. */
export function labelHintOf(container: unknown): Hint {
  const label = memberOf(container, labelNameIn(container));
  return typeof label === 'string' ? hintOf(label) : 'plain';
}

const isSecretLabel = (container: unknown): boolean => !['plain', 'item', 'doubtful'].includes(labelHintOf(container));

/** Their paths in a value, outside its lists. A layer replaces a list whole, labels and all. */
export function labelledPathsIn(value: unknown, above: Path = []): string[] {
  if (!isPlainObject(value)) return [];
  const inner = Object.entries(value).flatMap(([name, member]) => labelledPathsIn(member, [...above, name]));
  return isSecretLabel(value) ? [spellPath([...above, 'value']), ...inner] : inner;
}

/** A layer with the label from `lower` beside each such secret, so that it is known wherever the layer is shown. */
export function withLabels(layer: unknown, lower: unknown): unknown {
  if (!isPlainObject(layer) || !isPlainObject(lower)) return layer;
  const labelled = mapMembers(layer, (member, name) => withLabels(member, memberOf(lower, name))) as Members;
  const name = labelNameIn(lower);
  return 'value' in layer && isSecretLabel(lower) ? { [name]: lower[name], ...labelled } : labelled;
}
