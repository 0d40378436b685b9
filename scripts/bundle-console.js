import { build } from 'esbuild';
import { bundledFiles } from './inventory.js';

const SHARED = 'libs/broadcast-admin/src/console';

/** Builds a browser app into the folder that it is served from, and gives the files that went into it. */
export async function bundleConsole(source, outdir) {
  const { metafile } = await build({
    entryPoints: [`${SHARED}/index.html`, `${SHARED}/icon.svg`, `${source}/main.tsx`, `${source}/styles/main.css`],
    entryNames: '[name]',
    outdir,
    loader: { '.html': 'copy', '.svg': 'copy' },
    // The style sheet finds the icon beside itself.
    external: ['icon.svg'],
    bundle: true,
    minify: true,
    format: 'esm',
    target: 'es2023',
    metafile: true,
    logLevel: 'warning',
  });
  return bundledFiles(Object.values(metafile.outputs));
}
