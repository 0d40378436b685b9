// Whatever a helper starts is ended by the scope that was open at the time: a test, a file or a chaos run.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const scopes: (() => unknown)[][] = [[]];

export const openScope = () => void scopes.push([]);

export async function closeScope() {
  const errors = [];
  for (const end of scopes.pop().reverse()) {
    try {
      await end();
    } catch (error) {
      errors.push(error);
    }
  }
  if (errors.length > 0) throw errors[0];
}

/** Runs `end` when the current test is over, or the file if called from `beforeAll`. Last in, first out. */
export const defer = (end: () => unknown) => void scopes.at(-1).push(end);

export function tempDir() {
  const dir = mkdtempSync(join(tmpdir(), 'broadcast-test-'));
  defer(() => rmSync(dir, { recursive: true, force: true, maxRetries: 3 }));
  return dir;
}
