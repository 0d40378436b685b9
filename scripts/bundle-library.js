import { readFileSync, writeFileSync } from 'node:fs';
import { relative } from 'node:path';
import { bundle, copyDeclarations, rewrite, toCommonJs } from './bundling.js';

const COMPILED = 'dist/libs/redis-broadcast/src';
const FOLDER = 'dist/cjs';

/** The library as CommonJS. Its ES modules are tsc's own output. */
export async function bundleLibrary() {
  const { exports } = JSON.parse(readFileSync('package.json', 'utf8'));
  const entryPoints = Object.values(exports)
    .map((conditions) => conditions['module-sync'])
    .filter((path) => path?.includes(COMPILED));
  const { outputs } = await bundle({ entryPoints, outdir: FOLDER, splitting: true, packages: 'external' });
  await Promise.all(Object.keys(outputs).map((path) => rewrite(path, toCommonJs)));
  const declarations = entryPoints.map((path) => relative(COMPILED, path).replace(/js$/, 'd.ts'));
  copyDeclarations(COMPILED, declarations, [FOLDER]);
  writeFileSync(`${FOLDER}/package.json`, '{ "type": "commonjs" }\n');
}
