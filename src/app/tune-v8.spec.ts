import { spawnSync } from 'node:child_process';
import { v8FlagsFor } from './tune-v8.js';

test.each(v8FlagsFor(1))('this Node still has %s', (flag) => {
  const { status, stderr } = spawnSync(process.execPath, [flag, '--eval', ''], { encoding: 'utf8' });
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
});

// V8 prints what it has learnt of a function. A "megamorphic" property is one that it has given up on.
const TICKS_AROUND_COLLECTIONS = `
  import { tuneV8 } from './dist/src/app/tune-v8.js';
  async function tick() {
    for (let n = 0; n < 1000; n++) await new Promise((done) => process.nextTick(done));
  }
  if (process.argv[1] === 'true') tuneV8();
  await tick();
  await new Promise(setImmediate);
  gc();
  await tick();
  %DebugPrint(process.nextTick);
`;

// If the untuned case fails, Node may no longer need the help.
test.each([true, false])('ticks stay fast after a full collection only if V8 is tuned: %s', (isTuned) => {
  const flags = ['--expose-gc', '--retain-maps-for-n-gc=0', '--allow-natives-syntax', '--input-type=module'];
  // A compiler at work in the background can keep the hidden class alive by chance.
  const args = ['--max-opt=0', '--single-threaded', ...flags, '--eval', TICKS_AROUND_COLLECTIONS, String(isTuned)];
  const { stdout } = spawnSync(process.execPath, args, { encoding: 'utf8' });
  expect(stdout).toContain('InLiteral MONOMORPHIC');
  expect(stdout.includes('InLiteral MEGAMORPHIC')).toBe(!isTuned);
});
