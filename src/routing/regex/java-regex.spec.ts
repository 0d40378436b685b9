import fc from 'fast-check';
import { BadRequestError } from '../http/reply.js';
import { JavaRegex } from './java-regex.js';

const replace = (source, replacement, text) => new JavaRegex(source, 'search').replacer(replacement, String)(text);

it.each([
  ['(?i)a(?-i:b)', ['Ab'], ['AB']],
  ['(?iu)é', ['É'], ['e']],
  ['\\Q1.2+\\E\\d[\\Q]-\\E]', ['1.2+3]', '1.2+3-'], ['1x2+3]']],
  ['\\A\\w+\\-\\_\\:\\z', ['a-_:'], ['a']],
  ['\\p{Alpha}+\\P{Digit}', ['ab-'], ['é-', 'a1']],
  ['\\p{IsHan}\\pL\\p{Lu}', ['订éA'], ['aaA']],
  ['[\\u4e00-\\u9fa5]+\\x41\\0101\\ud83d\\ude00', ['订单AA😀'], ['aAA😀']],
  ['[a-z&&[^b]]+', ['acd'], ['abc', 'A']],
  ['[^a[0-9]]', ['b'], ['a', '1']],
  ['[\\w-.\\s\\h]+[]a-]', ['a-. ]', 'a-'], ['a,]']],
  ['[[:alpha:]]', [':', 'l'], ['b']],
  ['\\d++-[a-z]*+', ['12-ab'], ['-ab']],
  ['/api/(?!admin)(?<rest>.*)', ['/api/users', '/api/x/admin'], ['/api/admin', '/api/admins']],
  ['/(v1|v2)/[^/]+/(?!admin$|x).*', ['/v1/a/admins'], ['/v2/a/admin', '/v1/a/xy']],
  ['^(?=.*\\d)(?!.*bot).+$', ['a1'], ['a', 'robot1']],
  ['^((?!bot).)*$', ['', 'bo t'], ['a bot']],
  ['.*(?<!\\.js)', ['a.css'], ['a.js']],
])('%s means what it does in Java', (source, matching, others) => {
  const regex = new JavaRegex(source, 'whole');
  expect([...matching, ...others].filter((text) => regex.matches(text))).toEqual(matching);
});

it.each([
  ['(.*)', '<$1>', 'ab', '<ab><>'],
  ['(?<a>x)(y)?', '${a}$\\{a}$2$0$11\\$', 'x', 'xxxx1$'],
  ['/(?!(b))(\\w)', '/$2$2', '/a/b/c', '/aa/b/cc'],
  ['^a', '', 'aaa', 'aa'],
  ['x*', '-', 'axb', '-a--b-'],
])('replaces %s by %s', (source, replacement, text, expected) => {
  expect(replace(source, replacement, text)).toBe(expected);
});

it.each([
  ['(a)\\1', 'backreference'],
  ['(?>a|ab)c', 'atomic'],
  ['a++a', 'possessive'],
  ['.*(?!a).', 'lookahead'],
  ['a|(?!b).', 'lookahead'],
  ['(?x) a', 'flags'],
  ['\\d{2', 'named arguments'],
  ['(a', 'never closed'],
  ['[a', 'never closed'],
  ['a)', 'closes nothing'],
  ['*a', 'nothing to repeat'],
  ['(.*){900}', 'too large'],
])('refuses %s', (source, reason) => {
  expect(() => new JavaRegex(source, 'whole')).toThrow(reason);
});

it.each(['a{1000}', '(?!b)a', 'a++b'])('refuses a long row of %s in a short message', (piece) => {
  expect(() => new JavaRegex(piece.repeat(7000), 'whole')).toThrow(/^.{1,300}too large/);
});

it('counts the instructions of lookaheads too', () => {
  expect(new JavaRegex('(?!b)a'.repeat(20), 'whole').matches('a'.repeat(20))).toBe(true);
  expect(() => new JavaRegex('(?!b)a'.repeat(1000), 'whole')).toThrow('too large');
});

it.each([['$2'], ['${b}'], ['$x'], ['a\\']])('refuses the replacement %s', (replacement) => {
  expect(() => replace('(?<a>x)', replacement, '')).toThrow(/no group|lone/);
});

it('finishes on input that is exponential for a backtracking engine', () => {
  expect(new JavaRegex('(?i)(?!x)(a+)+', 'whole').matches(`${'a'.repeat(16_000)}!`)).toBe(false);
});

it('refuses input that would take too long even so', () => {
  expect(() => replace('(.*){300}b', '', 'a'.repeat(16_000))).toThrow(BadRequestError);
  expect(() => replace('a*b|a', '', `b${'a'.repeat(100_000)}`)).toThrow(BadRequestError);
});

it('agrees with a backtracking engine on every pattern that it accepts', () => {
  const pieces = fc.constantFrom(
    ...'a b / . [^/] [ab] a* a+ b? [^/]+ .* .*? (a|ab) (b/) (a|b)+ ^ $ | a{2}'.split(' '),
    ...'(?!a) (?!ab|/) (?=b) (?!.*b$) (a(?!b).) (?!(a)) (?<!a) (?:(?!ab).)*$'.split(' '),
  );
  const texts = fc.array(fc.string({ unit: fc.constantFrom('a', 'b', '/'), maxLength: 7 }), { minLength: 8 });
  let accepted = 0;
  fc.assert(
    fc.property(fc.array(pieces, { minLength: 1, maxLength: 5 }), texts, (parts, samples) => {
      const source = parts.join('');
      let regex;
      try {
        regex = new JavaRegex(source, 'search');
      } catch {
        return;
      }
      if (/\(\?[=!]/.test(source)) accepted++;
      for (const text of samples) {
        expect(regex.matches(text)).toBe(new RegExp(`^(?:${source})$`).test(text));
        const group = regex.groupCount > 0 ? `$${regex.groupCount}` : '';
        expect(regex.replacer(`<$0${group}>`, String)(text)).toBe(
          text.replace(new RegExp(source, 'g'), `<$&${group}>`),
        );
      }
    }),
    { seed: 20_240_517, numRuns: 1000 },
  );
  expect(accepted).toBeGreaterThan(150);
});
