import fc from 'fast-check';
import { jacksonCodec } from './jackson.js';

const { encode, decode } = jacksonCodec;
const message = (member: string) => `["org.jeecg.common.base.BaseMap",{"v":${member}}]`;

describe('jacksonCodec reads', () => {
  it.each([
    ['wrapper arrays', message('["java.util.HashMap",{"城市":["java.util.ArrayList",[["java.lang.Long",2]]]}]')],
    [
      '@class members',
      '{"@class":"org.jeecg.common.base.BaseMap","v":{"@class":"java.util.HashMap","\\u57CE\\u5E02":["java.util.ArrayList",[["java.lang.Long",2]]]}}',
    ],
    ['plain JSON', '{"v":{"城市":[2]}}'],
  ])('%s', (_, text) => {
    expect(decode(text)).toEqual({ v: { 城市: [2] } });
  });

  it.each([
    ['["java.lang.Long",9007199254740991]', 9007199254740991],
    ['["java.lang.Long",9007199254740993]', '9007199254740993'],
    ['["java.lang.Long",-9223372036854775808]', '-9223372036854775808'],
    ['["java.lang.Long","7"]', 7],
    ['["java.math.BigDecimal",12.50]', 12.5],
    ['["java.math.BigDecimal",0.00]', 0],
    ['["java.math.BigDecimal",900719925474099.33]', '900719925474099.33'],
    ['["java.math.BigDecimal",1E+400]', '1E+400'],
    ['2.82879384806159008E17', 2.82879384806159e17],
    ['"id \\" 12345678901234567890"', 'id " 12345678901234567890'],
    ['["java.util.Date",86400000]', new Date('1970-01-02T00:00Z')],
    ['["java.util.Date","1970-01-02T08:00:00.000+08:00"]', new Date('1970-01-02T00:00Z')],
    ['["[Ljava.lang.String;",["java.util.Date","x"]]', ['java.util.Date', 'x']],
    ['["com.shop.Order$Line",{"sku":"a"}]', { sku: 'a' }],
    ['["example.com","b"]', ['example.com', 'b']],
  ])('%s', (member, v) => {
    expect(decode(message(member))).toEqual({ v });
  });

  it('no text that is cut short', () => {
    expect(() => decode(message('"a"').slice(0, -3))).toThrow(/JSON/);
  });
});

describe('jacksonCodec writes', () => {
  it.each([
    [{}, '["java.util.LinkedHashMap",{}]'],
    [[], '["java.util.ArrayList",[]]'],
    [[{ a: null, b: undefined }], '["java.util.ArrayList",[["java.util.LinkedHashMap",{"a":null}]]]'],
    [7n, '["java.lang.Long","7"]'],
    [2n ** 63n, '["java.math.BigInteger","9223372036854775808"]'],
    [2 ** 60, '["java.lang.Double","1152921504606847000"]'],
    [new Date(5), '["java.util.Date",5]'],
    [new Date(NaN), 'null'],
    [new URL('http://a/'), '"http://a/"'],
  ])('%p as %s', (v, member) => {
    expect(encode({ v })).toBe(message(member));
  });

  it('no member that would name a class', () => {
    expect(() => encode({ v: [{ '@class': 'com.Any' }] })).toThrow('"@class" is reserved');
  });

  it('a value that is shared, but none that contains itself', () => {
    const list = [];
    expect(decode(encode({ a: list, b: list }))).toEqual({ a: [], b: [] });
    list.push({ list });
    expect(() => encode({ list })).toThrow('contains itself');
  });
});

describe('jacksonCodec reads back', () => {
  const RUNS = { seed: 1, numRuns: 1000 };

  it('any JSON and any date, also where it looks like a type tag', () => {
    const text = fc.oneof(
      fc.string({ unit: 'binary' }),
      fc.constantFrom('java.lang.Long', 'java.util.Date', 'java.math.BigDecimal', '[I', '__proto__', '\\', '"', '7'),
    );
    // After an object with a lone backslash as a key, Node 24's own JSON.parse misreads other escaped keys.
    const key = text.filter((one) => one !== '\\');
    const number = fc
      .oneof(fc.double({ noNaN: true, noDefaultInfinity: true }), fc.bigInt(-(2n ** 72n), 2n ** 72n).map(Number))
      .filter((one) => !Object.is(one, -0));
    const { object } = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 4 },
        fc.oneof(text, number, fc.boolean(), fc.constant(null), fc.date({ noInvalidDate: true })),
        fc.tuple(text, tie('value')),
        fc.array(tie('value'), { maxLength: 3 }),
        tie('object'),
      ),
      object: fc.dictionary(key, tie('value'), { maxKeys: 3 }),
    }));
    fc.assert(
      fc.property(object, (payload) => void expect(decode(encode(payload))).toEqual(payload)),
      RUNS,
    );
  });

  it('every digit of a Long, quoted or not', () => {
    const property = fc.property(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n), (v) => {
      for (const text of [encode({ v }), message(`["java.lang.Long",${v}]`)]) {
        expect(String(decode(text)['v'])).toBe(String(v));
      }
    });
    fc.assert(property, RUNS);
  });
});
