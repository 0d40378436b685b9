// What the Node bundles share. They are made of tsc's output: esbuild cannot emit the metadata that Nest injects by.
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { minify } from '@swc/core';
import { build, transform } from 'esbuild';

const NODE = { platform: 'node', target: 'node20', logLevel: 'warning' };

/** Nest and the library load these only if they are installed. */
export const OPTIONAL = ['class-transformer', 'class-validator', 'file-type'];

const NAME_HELPER = /^var __name = \(target, (\w+)\) => (.+);$/m;

/**
 * Nest and errors show the names of classes, which bundling changes, so `keepNames` is on. But its helper also defines
 * the name of every closure each time that one is made, which is slow. This keeps it to the names that were changed.
 */
function restoreOnlyChangedNames(paths) {
  const files = paths.map((path) => [path, readFileSync(path, 'utf8')]).filter(([, code]) => NAME_HELPER.test(code));
  if (files.length === 0) throw new Error("esbuild's helper for keepNames has changed.");
  const helper = 'var __name = (target, $1) => target.name && target.name !== $1 ? $2 : target;';
  for (const [path, code] of files) writeFileSync(path, code.replace(NAME_HELPER, helper));
}

/** Makes ES modules, and gives esbuild's account of them. */
export async function bundle(options) {
  const defaults = { ...NODE, bundle: true, format: 'esm', keepNames: true, metafile: true, tsconfigRaw: {} };
  const { metafile } = await build({ ...defaults, ...options });
  restoreOnlyChangedNames(Object.keys(metafile.outputs));
  return metafile;
}

/** esbuild shares code between bundles only as ES modules, so CommonJS is made of those. */
export async function toCommonJs(code) {
  const result = await transform(code, {
    ...NODE,
    format: 'cjs',
    supported: { 'dynamic-import': false },
    define: { 'import.meta.url': 'moduleUrl' },
  });
  const url = code.includes('import.meta.url')
    ? " const moduleUrl = require('node:url').pathToFileURL(__filename).href;"
    : '';
  return `'use strict';${url}\n${result.code}`;
}

/** Functions and classes keep their names, for stack traces. esbuild could keep them only by renaming each at run time. */
export async function shrink(code) {
  const mangle = { keep_classnames: true, keep_fnames: true, topLevel: false };
  return (await minify(code, { compress: false, mangle, format: { comments: 'some' }, module: 'unknown' })).code;
}

/** Passes a file's text through each step. */
export async function rewrite(path, ...steps) {
  let code = readFileSync(path, 'utf8');
  for (const step of steps) code = await step(code);
  writeFileSync(path, code);
}

/** Copies the declarations that some entries need into each folder. Gives the packages that they name. */
export function copyDeclarations(compiled, entries, folders) {
  const [files, packages] = [new Set(entries), new Set()];
  for (const file of files) {
    const text = readFileSync(join(compiled, file), 'utf8');
    for (const [, , name] of text.matchAll(/(?:^(?:im|ex)port (?:.* from )?|\bimport\()(['"])(.+?)\1/gm)) {
      if (name.startsWith('.')) files.add(join(dirname(file), name.replace(/js$/, 'd.ts')));
      else packages.add(name);
    }
    for (const folder of folders) cpSync(join(compiled, file), join(folder, file));
  }
  return [...packages];
}
