import { integer, nonEmpty } from '../definition/values.js';
import { definePredicate } from './predicate.js';

export const weight = definePredicate({
  args: { group: nonEmpty, weight: integer(0, 2 ** 31) },
  aliases: { 'weight.group': 'group', 'weight.weight': 'weight' },
  create: (share) => ({
    share,
    // Only the table knows the rest of the group, so it makes the draw.
    test: () => true,
    reason: () => `with weight ${share.weight}, it was not drawn from the group "${share.group}" this time`,
  }),
});
