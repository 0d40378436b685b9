import { dirname, join } from 'node:path';
import { build } from 'esbuild';
import { releasedAdmin, releasedGateway, releasedLibrary } from '../support/released.js';
import { tempDir } from '../support/scope.js';

export type Release = 'current' | '0.2.0';

/** For each release, the bundle that an instance runs, as one function for `loader.js`. */
export type Programs = Partial<Record<Release, string>>;

/** One file starts in a fraction of the time that its thousand modules take, and a later build cannot change it. */
async function bundle(entry: string, alias = {}) {
  const outfile = join(tempDir(), 'instance.js');
  await build({
    entryPoints: [join('test/chaos', entry)],
    outfile,
    alias,
    bundle: true,
    platform: 'node',
    format: 'cjs',
    supported: { 'dynamic-import': false },
    define: { 'import.meta.url': 'bundleUrl' },
    // The UMD build of jsonc-parser requires its parts in a way that a bundler cannot follow.
    mainFields: ['module', 'main'],
    keepNames: true,
    minifyWhitespace: true,
    tsconfigRaw: {},
    // Nest loads these only for features that no instance uses.
    external: ['@nestjs/microservices', '@nestjs/websockets', 'class-transformer', 'class-validator', 'file-type'],
    banner: { js: "(function (require, bundleUrl) { 'use strict';" },
    footer: { js: '})' },
    logLevel: 'error',
  });
  return outfile;
}

export async function buildPrograms(isMixed: boolean): Promise<Programs> {
  const current = await bundle('instance.js');
  if (!isMixed) return { current };
  const alias = {
    'nestjs-redis-broadcast': releasedLibrary(),
    'released-library': dirname(releasedLibrary()),
    '#admin': releasedAdmin(),
    '#common': join(dirname(releasedLibrary()), 'common'),
    'released-gateway': releasedGateway(),
  };
  return { current, '0.2.0': await bundle('released-instance.js', alias) };
}
