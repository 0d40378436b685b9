// The values that a schema brings: its defaults and examples, and its output. They may be the very secrets.
import { isList } from '../json-values.js';
import { isContainer, memberOf, parsePattern, type Path } from './paths.js';
import type { Secrets } from './secrets.js';

const VALUE_KEYWORDS = ['default', 'examples'];

/** A JSON Schema without its examples, and with only those defaults that `defaultOf` gives. */
export function withoutValues(root: unknown, defaultOf?: (schema: object) => unknown): unknown {
  function copy(schema: unknown, isMapOfSchemas = false): unknown {
    if (isList(schema)) return schema.map((item) => copy(item));
    if (!isContainer(schema)) return schema;
    const members = Object.entries(schema)
      .filter(([name]) => isMapOfSchemas || !VALUE_KEYWORDS.includes(name))
      .map(([name, member]): [string, unknown] => [name, copy(member, !isMapOfSchemas && name === 'properties')]);
    const shown = isMapOfSchemas ? undefined : defaultOf?.(schema);
    return { ...Object.fromEntries(members), ...(shown !== undefined && { default: shown }) };
  }
  return copy(root);
}

const listIn = (value: unknown): unknown[] => (isList(value) ? value : []);

const referredTo = (reference: string, root: unknown): unknown => reference.split('/').slice(1).reduce(memberOf, root);

/** The places in a value that each part of a schema describes. `undefined` is a place inside a secret. */
function placesOfParts(root: unknown, top: Secrets): Map<object, Set<Secrets | undefined>> {
  const found = new Map<object, Set<Secrets | undefined>>();
  // An item or a member of a record is a secret if one of any name or position would be.
  const anyStep = [0, '*', ...top.rule.paths.flatMap(parsePattern).filter((name) => name !== null)];

  function visit(schema: unknown, place?: Secrets): void {
    if (!isContainer(schema) || found.get(schema)?.has(place)) return;
    found.set(schema, (found.get(schema) ?? new Set()).add(place));
    const properties = Object.entries(isContainer(schema.properties) ? schema.properties : {});
    const siblings = Object.fromEntries(
      properties.map(([name, member]) => [name, memberOf(member, 'default') ?? memberOf(member, 'const')]),
    );
    const within = (step: string | number): Secrets | undefined =>
      place?.cover({}) ? undefined : place?.within(step, siblings);
    for (const [name, member] of properties) visit(member, within(name));
    for (const member of [schema.items, schema.additionalProperties, ...listIn(schema.prefixItems)])
      for (const step of anyStep) visit(member, within(step));
    for (const choice of [schema.anyOf, schema.oneOf, schema.allOf].flatMap(listIn)) visit(choice, place);
    if (typeof schema.$ref === 'string') visit(referredTo(schema.$ref, root), place);
  }

  visit(root, top);
  return found;
}

/** A JSON Schema whose defaults have their secrets masked. One of which that cannot be told is left out. */
export function withDefaultsMasked(root: unknown, secrets: Secrets): unknown {
  const placesOf = placesOfParts(root, secrets);
  return withoutValues(root, (schema) => {
    const places = [...(placesOf.get(schema) ?? [undefined])];
    return places.reduce((shown, place) => place?.mask(shown), memberOf(schema, 'default'));
  });
}

/** For each default and example of a JSON Schema, a document that has only that. */
export function valuesIn(root: object | undefined): unknown[] {
  const values: unknown[] = [];
  /** A definition may refer to itself, so it is followed once under each name. */
  const followed = new Set<string>();

  function visit(schema: unknown, path: Path): void {
    if (!isContainer(schema)) return;
    for (const value of [...listIn(schema.examples), ...('default' in schema ? [schema.default] : [])]) {
      values.push(path.reduceRight((inner, step) => (typeof step === 'number' ? [inner] : { [step]: inner }), value));
    }
    for (const [name, member] of Object.entries(schema.properties ?? {})) visit(member, [...path, name]);
    for (const item of [schema.items, ...listIn(schema.prefixItems)]) visit(item, [...path, 0]);
    visit(schema.additionalProperties, [...path, '*']);
    for (const choice of [schema.anyOf, schema.oneOf, schema.allOf].flatMap(listIn)) visit(choice, path);
    const { $ref } = schema;
    if (typeof $ref !== 'string' || followed.size === followed.add(`${$ref} ${path.at(-1)}`).size) return;
    visit(referredTo($ref, root), path);
  }

  visit(root, []);
  return values;
}

const DEEPEST_OUTPUT = 64;

/** A schema's output as plain data. It may have instances of classes, maps and cycles. */
export function dataIn(output: unknown, seen = new Map<object, unknown>(), depth = 0): unknown {
  if (output instanceof URL || typeof output === 'bigint') return String(output);
  if (!isContainer(output)) return output;
  if (ArrayBuffer.isView(output) || depth > DEEPEST_OUTPUT) return undefined;
  if (seen.has(output)) return seen.get(output);
  seen.set(output, undefined);
  const inner = (member: unknown): unknown => dataIn(member, seen, depth + 1);
  const entries = output instanceof Map ? [...(output as Map<unknown, unknown>)] : Object.entries(output);
  const data =
    Array.isArray(output) || output instanceof Set
      ? Array.from(output as Iterable<unknown>, inner)
      : Object.fromEntries(entries.map(([name, member]) => [String(name), inner(member)]));
  seen.set(output, data);
  return data;
}
