import { createSecretKey, randomBytes } from 'node:crypto';
import { deepFreeze } from '../json-values.js';
import { Sealer } from './sealer.js';

const KEY = createSecretKey(randomBytes(32));

test.each([
  ['an object', (rows) => ({ ...rows })],
  ['a list', (rows) => rows],
])('an edit of one member of %s opens no other secret', (_, containerOf) => {
  const keys = new Map([['a', KEY]]);
  const writer = new Sealer('db', keys);
  const steps = Object.keys(containerOf([0, 1, 2])).map((name) => (Array.isArray(containerOf([])) ? +name : name));
  const rows = steps.map((step) => ({ pool: 1, pin: writer.seal({ path: [step, 'pin'], value: `${step}` }).value }));
  const stored = deepFreeze(containerOf(rows));
  const edited = JSON.parse(JSON.stringify(stored));
  Object.assign(edited[1], { pool: 2, pin: '1' });

  const operator = new Sealer('db', keys);
  let openings = 0;
  keys.get = () => (openings++, KEY);
  const kept = operator.keepUnchanged(edited, stored);
  expect([kept, kept[0] === stored[0]]).toEqual([containerOf(rows.with(1, { ...rows[1], pool: 2 })), true]);
  expect(openings).toBe(1);
});
