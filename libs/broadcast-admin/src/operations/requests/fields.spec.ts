import fc from 'fast-check';
import { Secrets } from '#secrets';
import { fieldChanges, withFieldChanges } from './fields.js';

const stored = (before, after, secrets = Secrets.NONE) =>
  JSON.parse(JSON.stringify(fieldChanges(before, after, secrets)));
const list = (ids: string, marked = '') => [...ids].map((id) => (marked.includes(id) ? { id, n: 1 } : { id }));

test('the changes make the new value from the old one', () => {
  const name = fc.constantFrom('a', 'b', 'c', 'd', '__proto__');
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(null, 0, 1, ''),
      fc.array(fc.tuple(name, tie('value'))).map(Object.fromEntries),
      fc.array(fc.record({ id: name, n: fc.nat(1) }, { noNullPrototype: true }), { maxLength: 4 }),
    ),
  }));
  fc.assert(
    fc.property(value, value, (before, after) => {
      fc.pre(fieldChanges(before, after, Secrets.NONE) !== undefined);
      expect(withFieldChanges(before, stored(before, after))).toEqual(after);
    }),
    { numRuns: 1000 },
  );
});

test.each([
  ['other members', { a: 1, b: { c: 1 } }, { a: 1, b: { c: 2 } }, { b: { c: 1, d: 1 } }, { b: { c: 2, d: 1 } }],
  ['other items', list('abc'), list('abc', 'b'), list('zbc', 'c'), list('zbc', 'bc')],
  ['an item at the end', list('a'), list('axy'), list('ab'), list('abxy')],
  ['an item before a new one', list('ab'), list('axb'), list('acb'), list('acxb')],
])('a change keeps %s', (_, before, after, now, expected) => {
  expect(withFieldChanges(now, stored(before, after))).toEqual(expected);
});

test.each([
  ['a.b', { a: { b: 1 } }, { a: { b: 2 } }, { a: { b: 2 } }],
  ['a', { a: {} }, { a: { b: 2 } }, {}],
  ['a', {}, { a: 1 }, { a: null }],
  ['a', { a: [1, 2] }, { a: [1, 3] }, { a: [0, 2] }],
  ['b', list('ab'), list('a'), list('ab', 'b')],
  ['b', list('ab'), list('axb'), list('a')],
  ['x', list('a'), list('ax'), list('ax')],
  ['the value', list('ab'), list('ba'), list('abc')],
])('a change is refused if %s has changed', (path, before, after, now) => {
  expect(() => withFieldChanges(now, stored(before, after))).toThrow(`Someone has changed ${path} since`);
});

test('a conflict names nothing from inside a secret', () => {
  const secrets = Secrets.of({ paths: ['keys', 'users.*.id'], search: false });
  const changes = stored({ keys: { k1: 1 }, users: list('a') }, { keys: { k1: 2 }, users: list('a', 'a') }, secrets);
  expect(() => withFieldChanges({ keys: { k1: 3 }, users: [] }, changes)).toThrow('changed keys, users since');
});
