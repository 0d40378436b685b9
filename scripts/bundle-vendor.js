// The packages that the admin and the gateway depend on. Each is there once, as CommonJS, which every bundle can load.
import { isBuiltin } from 'node:module';
import { bundle, OPTIONAL, rewrite, shrink, toCommonJs } from './bundling.js';
import { bundledFiles } from './inventory.js';

const NAMESPACE = 'vendor';
const PACKAGE_NAME = /^[@\w]/;
const ONLY_SIDE_EFFECTS = ['reflect-metadata'];

const fileOf = (name) => name.replace(/^@|\.js$/g, '').replaceAll('/', '-');

/** Makes a bundle load packages from `dist/vendor`, except those for which `isInstalled` holds. */
export const fromVendor = (isInstalled) => ({
  name: 'from-vendor',
  setup(bundler) {
    for (const namespace of [NAMESPACE, 'awaited'])
      bundler.onResolve({ filter: /./, namespace }, ({ path }) => ({
        path,
        namespace: 'required',
        sideEffects: ONLY_SIDE_EFFECTS.includes(path),
      }));
    bundler.onResolve({ filter: /./, namespace: 'required' }, ({ path }) => ({ path, external: true }));
    bundler.onResolve({ filter: PACKAGE_NAME }, ({ path, kind }) => {
      if (isInstalled(path)) return { path, external: true };
      if (kind === 'entry-point' || isBuiltin(path) || path === 'nestjs-redis-broadcast') return undefined;
      if (kind === 'dynamic-import') return { path, namespace: 'awaited' };
      return { path, namespace: NAMESPACE, sideEffects: ONLY_SIDE_EFFECTS.includes(path) };
    });
    // Without this step between, the default export of an ES module would be taken for all of its exports.
    bundler.onLoad({ filter: /./, namespace: NAMESPACE }, ({ path }) => ({
      contents: `export * from '${path}'; export { default } from '${path}';`,
    }));
    // A chunk cannot export names that are known only at run time. But `import()` gives whatever its `then` does.
    bundler.onLoad({ filter: /./, namespace: 'awaited' }, ({ path }) => ({
      contents: `export const then = (resolve) => resolve(require('${path}'));`,
    }));
    bundler.onLoad({ filter: /./, namespace: 'required' }, ({ path }) => ({
      contents: `module.exports = require('../vendor/${fileOf(path)}.cjs').default;`,
    }));
  },
});

/** The names that a bundle, made with `fromVendor`, still imports. */
export const vendorImportsOf = ({ outputs }) =>
  bundledFiles(Object.values(outputs)).flatMap((path) => /^required:(.*)/.exec(path)?.[1] ?? []);

/** Each entry's default export is all that a package exports, in whichever format it comes. */
const wholePackages = {
  name: 'whole-packages',
  setup(bundler) {
    bundler.onResolve({ filter: PACKAGE_NAME }, ({ path, kind, namespace }) => {
      if (kind === 'entry-point') return { path, namespace: NAMESPACE };
      if (namespace === NAMESPACE) return bundler.resolve(path, { kind: 'import-statement', resolveDir: '.' });
    });
    bundler.onLoad({ filter: /./, namespace: NAMESPACE }, ({ path }) => ({
      contents: `export default require('${path}');`,
    }));
  },
};

/** Nest loads these at every start if they are installed, and they would bring the app's own Nest along. */
const withoutNestTransports = {
  name: 'without-nest-transports',
  setup(bundler) {
    bundler.onResolve({ filter: /^@nestjs\/(microservices|websockets)(\/|$)/ }, () => ({
      path: 'transport',
      namespace: 'absent',
    }));
    bundler.onLoad({ filter: /./, namespace: 'absent' }, () => ({
      contents: "throw new Error('It is not bundled.');",
    }));
  },
};

/** Half of zod is its messages in other languages. */
const zodInEnglish = {
  name: 'zod-in-english',
  setup(bundler) {
    bundler.onLoad({ filter: /zod.v4.locales.index\.js$/ }, () => ({
      contents: "export { default as en } from './en.js';",
    }));
  },
};

/** Turns esbuild's note of each source file into one for each package, of the kind that minifying keeps. */
function markPackages(code) {
  let last;
  return code.replace(/^\/\/ (\S*node_modules\/(?:@[^/]+\/)?[^/]+).*/gm, (_, folder) =>
    folder === last ? '' : `/*! ${(last = folder)} */`,
  );
}

/** Gives a function from some of the names to the files that went into what those load. */
export async function bundleVendor(names) {
  const { outputs } = await bundle({
    entryPoints: Object.fromEntries(names.toSorted().map((name) => [fileOf(name), name])),
    outdir: 'dist/vendor',
    outExtension: { '.js': '.cjs' },
    splitting: true,
    external: OPTIONAL,
    // Its main file loads the others by names that no bundler can follow.
    alias: { 'jsonc-parser': 'jsonc-parser/lib/esm/main.js' },
    plugins: [withoutNestTransports, zodInEnglish, wholePackages],
  });
  await Promise.all(Object.keys(outputs).map((path) => rewrite(path, markPackages, toCommonJs, shrink)));

  return (some) => {
    const loaded = new Set(some.map((name) => outputs[`dist/vendor/${fileOf(name)}.cjs`]));
    for (const { imports } of loaded)
      for (const { path, external } of imports) if (!external) loaded.add(outputs[path]);
    return bundledFiles([...loaded]);
  };
}
