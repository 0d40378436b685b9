import { flagsFor, hasFlags, mergeFlags } from './flags.js';

test.each([
  ['K', undefined, 'KA'],
  ['K', ['set', 'del', 'append'], 'K$g'],
  ['E', ['expired'], 'Ex'],
  ['E', ['*'], 'EA'],
  ['K', ['json.set', 'set', 'keymiss'], 'KAm'],
] as const)('%s with %j needs %s', (kind, events, flags) => expect(flagsFor(kind, events && [...events])).toBe(flags));

test.each([
  ['AKE', 'Ex', true],
  ['g$lshzxetK', 'KA', true],
  ['xE', 'Ex', true],
  ['xE', 'Kx', false],
  ['xK', 'KA', false],
  ['AE', 'Em', false],
  ['', 'KA', false],
])('"%s" covers %s: %s', (setting, needed, covers) => expect(hasFlags(setting, needed)).toBe(covers));

test('advice keeps what the server already has', () => expect(mergeFlags('xmE', 'KA')).toBe('mEKA'));
