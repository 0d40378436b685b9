import fc from 'fast-check';
import { TableCodec } from './table-codec.js';

const SEED = { seed: 1, numRuns: 2000 };
// Few and alike, and with JSON's own punctuation inside, so that a careless match would go wrong.
const route = fc.constantFrom(
  { id: 'a' },
  { id: 'b' },
  { id: '},{"id":"a"},' },
  [{ id: 'a' }, 1],
  [],
  1,
  11,
  null,
  ',',
);
const table = fc.array(route, { maxLength: 6 });

const outcomeOf = (parse) => {
  try {
    return JSON.stringify(parse(), (_, value) => (value === Infinity ? 'Infinity' : value));
  } catch (error) {
    return error.message;
  }
};

it('reads any text as JSON.parse does, whatever it read before', () => {
  const damage = fc.constantFrom('', '', ' ', ',', '[', ']', '"', '{', '}', '1', '1e999');
  const text = fc
    .tuple(table, fc.nat(40), fc.nat(1), damage)
    .map(([routes, at, cut, piece]) => [...JSON.stringify(routes)].toSpliced(at, cut, piece).join(''));
  const texts = fc.array(fc.oneof(text, table.map(JSON.stringify)));
  const check = (sequence) => {
    const codec = new TableCodec();
    for (const next of sequence) expect(outcomeOf(() => codec.decode(next))).toBe(outcomeOf(() => JSON.parse(next)));
  };
  fc.assert(fc.property(texts, check), SEED);
});

it('writes any edit as JSON.stringify does', () => {
  const edits = fc.array(fc.tuple(fc.nat(8), fc.nat(3), table));
  const check = (sequence) => {
    const codec = new TableCodec();
    let routes = [];
    for (const [at, removed, added] of sequence) {
      const edited = routes.toSpliced(at, removed, ...added);
      expect(codec.encode(edited)).toBe(JSON.stringify(edited));
      routes = codec.decode(JSON.stringify(edited));
    }
  };
  fc.assert(fc.property(edits, check), SEED);
});

it('keeps the routes around a change as the very same objects, in a list of their own', () => {
  const codec = new TableCodec();
  const before = codec.decode('[{"id":"a"},{"id":"b"},{"id":"c"},{"id":"d"}]');
  const [a, , c, d] = before.splice(0);
  const after = codec.decode('[{"id":"a"},{"id":"changed"},{"id":"c"},{"id":"d"}]');
  expect(after.map((one) => [a, c, d].indexOf(one))).toEqual([0, -1, 1, 2]);
});
