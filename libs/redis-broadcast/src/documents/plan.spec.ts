import { plan } from './plan.js';

const revision = (id: string, number: number, ancestors = [], more = {}) => ({
  id,
  number,
  ancestors,
  hash: id,
  at: '2026',
  ...more,
});
const one = revision('one', 1);
const two = revision('two', 2, ['one']);
const fork = revision('fork', 2, ['one']);
const distant = revision('distant', 300, ['recent']);
const later = revision('later', 1, [], { at: '2027' });
const renumbered = revision('renumbered', 1, [], { hash: 'two' });

test.each([
  ['nothing anywhere', undefined, undefined, undefined, true, [undefined, 'missing', false]],
  ['Redis is ahead', one, two, 'two', true, [two, 'current', false]],
  ['Redis is behind', two, one, 'one', true, [two, 'undone', true]],
  ['Redis is behind, and may not be written', two, one, 'one', false, [one, 'current', true]],
  ['Redis is empty', two, undefined, undefined, true, [two, 'undone', true]],
  ['the key is gone, but its record is ahead', one, two, undefined, true, [two, 'undone', false]],
  ['a fork', two, fork, 'fork', true, [fork, 'current', true]],
  ['a foreign write', two, two, 'other', true, [two, 'foreign', false]],
  ['Redis is ahead by more than it lists', one, distant, 'distant', true, [distant, 'current', false]],
  ['Redis is behind by more than we list', distant, one, 'one', true, [distant, 'undone', true]],
  ['a fresh start that was made later', distant, later, 'later', true, [later, 'current', true]],
  ['the same value, numbered afresh', two, renumbered, 'two', false, [two, 'current', true]],
])('%s', (_, held, stored, keyHash, mayRestore, [current, key, lostHeld]) => {
  expect(plan({ held, stored, keyHash, mayRestore })).toEqual({ current, key, lostHeld });
});
