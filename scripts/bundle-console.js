import { build } from 'esbuild';

/** Builds the browser app into the folder that the gateway serves it from, and gives the files that went into it. */
export async function bundleConsole() {
  const { metafile } = await build({
    entryPoints: ['index.html', 'icon.svg', 'main.tsx', 'styles/main.css'].map((file) => `src/console/ui/${file}`),
    entryNames: '[name]',
    outdir: 'dist/gateway/console',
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
  return Object.keys(metafile.inputs);
}
