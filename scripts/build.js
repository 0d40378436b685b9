// The library as ES modules and as CommonJS, and the admin and the gateway as bundles with their dependencies beside them.
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { bundleConsole } from './bundle-console.js';
import { bundleLibrary } from './bundle-library.js';
import { bundleProgram } from './bundle-program.js';
import { bundleVendor } from './bundle-vendor.js';
import { writeInventory } from './inventory.js';

const PROGRAMS = [
  {
    name: 'admin',
    compiled: 'dist/libs/broadcast-admin/src',
    main: 'commands/main.js',
    worker: 'parsing/parse-worker.js',
    page: 'libs/broadcast-admin/src/console',
  },
  {
    name: 'gateway',
    compiled: 'dist/src',
    main: 'main.js',
    worker: 'route-files/parse-worker.js',
    page: 'src/console/ui',
  },
];

/** Compiles what has changed. Types are checked by `npm run check:types`; leaving that out keeps `npm start` quick. */
function compile() {
  const options = ['--noCheck', '--incremental', '--tsBuildInfoFile', 'dist/tsbuildinfo'];
  execFileSync(process.execPath, ['node_modules/typescript/bin/tsc', ...options], { stdio: 'inherit' });
  // tsc leaves the output of a source that is gone.
  for (const path of readdirSync('dist', { recursive: true })) {
    const source = path.replace(/\.(js|d\.ts)$/, '.ts');
    if (source !== path && !existsSync(source)) rmSync(join('dist', path));
  }
}

for (const folder of ['admin', 'gateway', 'vendor', 'cjs']) rmSync(`dist/${folder}`, { recursive: true, force: true });
compile();
await bundleLibrary();
const imports = await Promise.all(PROGRAMS.map(bundleProgram));
const filesOf = await bundleVendor(imports.flat());
for (const [n, { name, page }] of PROGRAMS.entries()) {
  const inConsole = await bundleConsole(page, `dist/${name}/console`);
  writeInventory(`dist/${name}`, [...filesOf(imports[n]), ...inConsole]);
}
