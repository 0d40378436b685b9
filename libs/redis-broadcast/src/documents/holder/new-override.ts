// What only a holder can tell of an override that is proposed for it, since only it has its defaults and its schema.
import type { Override, Revision } from '../../stores/revision.js';
import { memberOf, spellPath } from '../content/secrets/paths.js';
import { type Field, fieldsOf, merge, refuseIntoList } from '../layers/merge.js';
import type { Layered } from '../layers/own-layers.js';
import type { Definition } from '../replica/definition.js';
import type { Replica } from '../replica/replica.js';

/** The override that a proposal brings, if it is for this holder. */
export function addedIn<Value>(replica: Replica<Value>, proposal: Layered, parent?: Revision): Override | undefined {
  const newest = proposal.revision.overrides?.at(-1);
  if (!newest || parent?.overrides?.some(({ id }) => id === newest.id)) return undefined;
  return replica.layers.overridesIn(proposal).includes(newest) ? newest : undefined;
}

/** The writer has seen only the lists of the stored value, and not those of the defaults. */
export function refuseIntoDefaults<Value>(
  { key, format, defaults }: Definition<Value>,
  proposal: Layered,
  added: Override,
): void {
  refuseIntoList(key, merge(format.dataIfAny(defaults), format.dataOf(proposal.content)), fieldsOf(added.values));
}

/** The paths of an override that no lower layer has, and that the schema does not keep. */
export async function unreadPaths<Value>(
  { format, defaults, validator, options }: Definition<Value>,
  replica: Replica<Value>,
  proposal: Layered,
  { values, from }: Override,
): Promise<string[]> {
  const own = replica.values.contentOf(proposal, from === undefined ? undefined : Date.parse(from));
  const output = options.schema && (await validator.valueOf(own));
  const known = [format.dataIfAny(defaults), format.dataOf(proposal.content), output];
  const isUnread = (field: Field): boolean => known.every((value) => field.reduce(memberOf, value) === undefined);
  return fieldsOf(values).filter(isUnread).map(spellPath);
}
