// Follows a path down through JSON Schemas, to learn whether any of them knows it.
import { isRecord, type Members, memberOf, referredTo } from '../contract/values/json.js';

/** A schema that names none of these says nothing about what a value has in it. */
const STRUCTURE = ['type', 'properties', 'additionalProperties', 'patternProperties', 'items', 'const', 'enum'];
const BRANCHES = ['allOf', 'anyOf', 'oneOf', 'then', 'else'];

interface Located {
  schema: Members;
  /** What its `$ref` starts from. */
  root: object;
}

const saysAnything = (schema: unknown): boolean =>
  isRecord(schema) && [...STRUCTURE, ...BRANCHES, '$ref'].some((keyword) => keyword in schema);

/** A schema, and all that it refers to or branches into. */
function alternativesOf(given: unknown, root: object, seen = new Set<unknown>()): Located[] {
  const schema = given === true ? {} : given;
  if (!isRecord(schema) || seen.has(schema)) return [];
  seen.add(schema);
  // A reference to another file cannot be followed, so anything may be there.
  const referred = typeof schema.$ref === 'string' ? (referredTo(schema.$ref, root) ?? true) : undefined;
  const others = [referred, ...BRANCHES.flatMap((keyword) => schema[keyword])];
  return [{ schema, root }, ...others.flatMap((other) => alternativesOf(other, root, seen))];
}

function itemsOf({ type, items, prefixItems }: Members): unknown[] {
  const described = [items, prefixItems].flat().filter((item) => item !== undefined);
  return described.length === 0 && [type].flat().includes('array') ? [true] : described;
}

function membersOf(schema: Members, name: string): unknown[] {
  const { type, properties, patternProperties = {}, additionalProperties = true, propertyNames } = schema;
  const listed = memberOf(properties, name);
  if (listed !== undefined) return [listed];
  const patterns = Object.entries(patternProperties as Members);
  const matching = patterns.filter(([pattern]) => matches(pattern, name)).map(([, member]) => member);
  if (matching.length > 0) return matching;
  const allowedNames = memberOf(propertyNames, 'enum');
  if (Array.isArray(allowedNames) && !allowedNames.includes(name)) return [];
  // An object that lists its fields and merely lets others pass is no record: nothing reads those others.
  const listsNone = Object.keys(properties ?? {}).length + patterns.length === 0;
  const isBare = [type].flat().includes('object') && !['$ref', ...BRANCHES].some((keyword) => keyword in schema);
  return saysAnything(additionalProperties) || (listsNone && isBare) ? [additionalProperties] : [];
}

/** A pattern that only its own schema library can read is given the benefit of the doubt. */
function matches(pattern: string, name: string): boolean {
  try {
    return new RegExp(pattern, 'u').test(name);
  } catch {
    return true;
  }
}

/** One place in a value, as several schemas describe it. */
export class SchemaPlace {
  readonly takesAnything: boolean;
  private items?: SchemaPlace;

  private constructor(private readonly alternatives: Located[]) {
    this.takesAnything = alternatives.some(({ schema }) => !saysAnything(schema));
  }

  static atRootOf(schemas: object[]): SchemaPlace {
    return new SchemaPlace(schemas.flatMap((schema) => alternativesOf(schema, schema)));
  }

  /** No schema knows it. */
  get isEmpty(): boolean {
    return this.alternatives.length === 0;
  }

  get names(): string[] {
    return this.alternatives.flatMap(({ schema }) => Object.keys(schema.properties ?? {}));
  }

  within(name: string | number): SchemaPlace {
    if (this.isEmpty) return this;
    if (typeof name === 'number') return (this.items ??= this.follow(itemsOf));
    return this.follow((schema) => membersOf(schema, name));
  }

  private follow(partsOf: (schema: Members) => unknown[]): SchemaPlace {
    return new SchemaPlace(
      this.alternatives.flatMap(({ schema, root }) => partsOf(schema).flatMap((part) => alternativesOf(part, root))),
    );
  }
}
