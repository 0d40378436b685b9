import fc from 'fast-check';
import { isNameAmong, isSameName, isSameVariable } from './header-names.js';

// The letters and digits at the edges of their ranges, and the characters next to them.
const name = fc.string({ unit: fc.constantFrom(...'azAZ09@[`{/:-_^~'), maxLength: 2 });

it('compares names as their lower-case forms compare', () => {
  const agrees = (a, b) => isSameName(a, b) === (a.toLowerCase() === b.toLowerCase());
  fc.assert(fc.property(name, name, agrees), { numRuns: 5000 });
});

it('compares names as the variables that CGI makes of them compare', () => {
  const variable = (text) => text.toUpperCase().replace(/\W/g, '_');
  const agrees = (a, b) => isSameVariable(a, b) === (variable(a) === variable(b));
  fc.assert(fc.property(name, name, agrees), { numRuns: 5000 });
});

it('finds a name among others of its length', () => {
  const isListed = isNameAmong(['trailer', 'Upgrade']);
  expect(['TRAILER', 'upgrade', 'Referer', 'te'].map(isListed)).toEqual([true, true, false, false]);
});
