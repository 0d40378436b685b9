import fc from 'fast-check';
import { jsonCodec } from './json.js';

describe('jsonCodec', () => {
  it('writes plain JSON, and reads back what it wrote', () => {
    const property = fc.property(fc.json({ stringUnit: 'binary' }), (text) => {
      expect(jsonCodec.encode(jsonCodec.decode(text))).toBe(text);
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });

  it.each(['', '{"a":', "{'a':1}"])('refuses %j', (text) => {
    expect(() => jsonCodec.decode(text)).toThrow(/JSON/);
  });
});
