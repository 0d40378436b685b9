// Installs and builds whatever is missing or stale, so that `npm start` and `npm test` work on a fresh clone.
import { execSync } from 'node:child_process';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const filesIn = (folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name));
const run = (command) => execSync(command, { stdio: ['ignore', process.stderr, process.stderr] });

const installed = changedAt('node_modules/typescript') > 0;
// Inside `prepare`, npm itself has just installed, and may still be using the folder.
const outdated =
  process.env.npm_lifecycle_event !== 'prepare' &&
  changedAt('package-lock.json') > changedAt('node_modules/.package-lock.json');
if (!installed || outdated) {
  console.error('Installing dependencies...');
  run('npm ci --global=false --prefix . --include=dev --ignore-scripts --no-dry-run --loglevel error');
}

const sources = [
  'package.json',
  'package-lock.json',
  'tsconfig.json',
  ...['libs', 'src', 'examples', 'scripts'].flatMap(filesIn),
];
// The build writes it last.
const builtAt = changedAt('dist/gateway/THIRD-PARTY-NOTICES.txt');
if (sources.some((path) => !path.endsWith('.spec.ts') && changedAt(path) > builtAt)) {
  console.error('Building...');
  run('node scripts/build.js');
}
