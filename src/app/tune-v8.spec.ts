import { spawnSync } from 'node:child_process';
import { v8FlagsFor } from './tune-v8.js';

test.each(v8FlagsFor(1))('this Node still has %s', (flag) => {
  const { status, stderr } = spawnSync(process.execPath, [flag, '--eval', ''], { encoding: 'utf8' });
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
});
