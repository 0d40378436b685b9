// The root's exports are what the manual names, and the types that those need.
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import * as library from 'nestjs-redis-broadcast';
import ts from 'typescript';
import { MANUAL } from './pages.js';

const BUILT = resolve('dist/libs/redis-broadcast/src');
const ENTRY = `${BUILT}/index.d.ts`;

// Other packages' types are not needed, and reading them is most of a compiler's time.
const program = ts.createProgram(
  [ENTRY],
  { module: ts.ModuleKind.NodeNext, types: [], noLib: true },
  {
    ...ts.createCompilerHost({}),
    fileExists: (path) => !path.includes('node_modules') && ts.sys.fileExists(path),
  },
);
const checker = program.getTypeChecker();
const original = (symbol: ts.Symbol) =>
  symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
const exported = checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(ENTRY))).map(original);

const pages = MANUAL.filter((page) => page !== 'docs/architecture.md');
const code = pages.flatMap((page) => readFileSync(page, 'utf8').match(/^```.*?^```$|`[^`\n]*`/gms) ?? []);
const namesInManual = new Set(code.join(' ').match(/\w+/g));

/** Nest calls the constructors of providers, and the library those of documents. */
const MADE_BY_USERS = ['BroadcastError', 'Outcome', 'RedisScript'];
function isHidden(node: ts.Node) {
  if (!ts.isClassElement(node)) return false;
  const [owner, flags] = [(node.parent as ts.ClassDeclaration).name.text, ts.getCombinedModifierFlags(node)];
  if (ts.isConstructorDeclaration(node)) return !MADE_BY_USERS.includes(owner);
  // Of a class that is exported only as a type, the static side cannot be reached.
  if (flags & ts.ModifierFlags.Static && !(owner in library)) return true;
  return flags & ts.ModifierFlags.NonPublicAccessibilityModifier;
}

const isTopLevel = (node: ts.Node) => ts.isVariableDeclaration(node) || (node.parent && ts.isSourceFile(node.parent));

/** The library's types that a declaration names. A constant, or a type that its own file keeps, is looked through. */
function typesIn(symbol: ts.Symbol, found = new Set<ts.Symbol>(), seen = new Set([symbol])) {
  function visit(node: ts.Node) {
    if (isHidden(node)) return;
    const named = ts.isIdentifier(node) && checker.getSymbolAtLocation(node);
    const type = named && original(named);
    const [declaration] = (type && type.declarations) || [];
    if (declaration && isTopLevel(declaration) && !seen.has(type)) {
      seen.add(type);
      const isExported = ts.getCombinedModifierFlags(declaration) & ts.ModifierFlags.Export;
      if (isExported && type.flags & ts.SymbolFlags.Type) found.add(type);
      else typesIn(type, found, seen);
    }
    node.forEachChild(visit);
  }
  symbol.declarations.forEach(visit);
  return found;
}

test('a type in a public signature is exported', () => {
  const missing = exported.flatMap((symbol) =>
    [...typesIn(symbol)].filter((type) => !exported.includes(type)).map((type) => `${type.name} in ${symbol.name}`),
  );
  expect(missing).toEqual([]);
});

test('an export is named in the manual, or is a type that one of those needs', () => {
  const needed = new Set(exported.filter(({ name }) => namesInManual.has(name)));
  for (const symbol of needed) typesIn(symbol).forEach((type) => needed.add(type));
  expect(exported.filter((symbol) => !needed.has(symbol)).map(({ name }) => name)).toEqual([]);
});
