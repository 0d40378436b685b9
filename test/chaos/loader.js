// Runs a bundle on the code that an earlier instance has compiled, since compiling is half of a boot.
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';
import { Script } from 'node:vm';

/** By then an instance has run most of what it ever will. */
const WARM_MS = 10_000;

const bundle = process.argv[2];
const cache = `${bundle}.cache`;
const cachedData = existsSync(cache) ? readFileSync(cache) : undefined;
const script = new Script(readFileSync(bundle, 'utf8'), { filename: bundle, cachedData });
script.runInThisContext()(createRequire(bundle), pathToFileURL(bundle).href);

function saveCache() {
  if (existsSync(cache)) return;
  writeFileSync(`${cache}.${process.pid}`, script.createCachedData());
  renameSync(`${cache}.${process.pid}`, cache);
}
if (!cachedData) setTimeout(saveCache, WARM_MS);
