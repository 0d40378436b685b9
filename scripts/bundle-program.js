// The admin and the gateway. Each is a Nest module, which runs on the app's own Nest and library, and a command line, which brings its own.
import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, relative, resolve } from 'node:path';
import { fromVendor, vendorImportsOf } from './bundle-vendor.js';
import { bundle, copyDeclarations, OPTIONAL, rewrite, shrink, toCommonJs } from './bundling.js';

const PEERS = /^(@nestjs\/|nestjs-redis-broadcast$|rxjs$)/;
const WITH_REQUIRE =
  "import { createRequire as makeRequire } from 'node:module'; const require = makeRequire(import.meta.url);";

const EXTENSION = resolve('dist/libs/broadcast-admin/src/extension.js');

/** Each name in the `import { } from` or `export { } from` statements of a compiled file, and where it is from. */
const namesIn = (path) =>
  [...readFileSync(path, 'utf8').matchAll(/^(?:im|ex)port \{([^}]*)\} from '(.+)';$/gm)].flatMap(([, list, from]) =>
    [...list.matchAll(/(\w+)(?: as \w+)?/g)].map(([, name]) => ({ name, from })),
  );

/**
 * Gives each file only the names that it takes from `#admin`. esbuild splits a bundle by the files that are imported,
 * so with the whole of it every command and worker would load Nest.
 */
const onlyWhatIsUsedOfAdmin = {
  name: 'only-what-is-used-of-admin',
  setup(bundler) {
    bundler.onResolve({ filter: /^#admin$/ }, ({ importer }) => ({
      path: relative('.', importer),
      namespace: 'admin',
    }));
    bundler.onLoad({ filter: /./, namespace: 'admin' }, ({ path }) => {
      const taken = namesIn(path).flatMap(({ name, from }) => (from === '#admin' ? name : []));
      const exported = namesIn(EXTENSION).filter(({ name }) => taken.includes(name));
      const contents = exported.map(({ name, from }) => `export { ${name} } from '${from}';`).join('\n');
      return { contents, resolveDir: dirname(EXTENSION) };
    });
  },
};

const bundleWithout = (isInstalled, options) =>
  bundle({ ...options, banner: { js: WITH_REQUIRE }, plugins: [onlyWhatIsUsedOfAdmin, fromVendor(isInstalled)] });

/** Gives the names by which it imports packages from `dist/vendor`. */
export async function bundleProgram({ name, compiled, main, worker }) {
  const folder = `dist/${name}`;
  // In the second place, TypeScript takes them for CommonJS.
  const named = copyDeclarations(compiled, ['index.d.ts'], [folder, `dist/cjs/${name}`]);
  const bundled = named.find((each) => !PEERS.test(each) && !each.startsWith('node:'));
  if (bundled) throw new Error(`The public types of the ${name} import ${bundled}, which users do not install.`);

  const [module, commands] = await Promise.all([
    bundleWithout((path) => PEERS.test(path), { entryPoints: [`${compiled}/index.js`], outdir: folder }),
    bundleWithout((path) => OPTIONAL.includes(path), {
      entryPoints: { main: `${compiled}/${main}`, 'parse-worker': `${compiled}/${worker}` },
      outdir: folder,
      splitting: true,
    }),
  ]);
  const code = readFileSync(`${folder}/index.js`, 'utf8').replace(WITH_REQUIRE, '');
  writeFileSync(`${folder}/index.cjs`, await toCommonJs(code));
  await Promise.all(Object.keys(commands.outputs).map((path) => rewrite(path, shrink)));
  return [module, commands].flatMap(vendorImportsOf);
}
