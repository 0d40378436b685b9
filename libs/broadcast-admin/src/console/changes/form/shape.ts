// What a JSON Schema says of one place in a value, and what its defaults make of the value there.
import { isRecord, type Members, memberOf, namesIn, recordOf, referredTo } from '../../../contract/values/json.js';

export type JsonType = 'string' | 'number' | 'boolean' | 'null' | 'object' | 'array';

export function typeOf(value: unknown): JsonType {
  if (value === null) return 'null';
  return Array.isArray(value) ? 'array' : (typeof value as JsonType);
}

const listIn = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

/** A schema that asks for both. Of two that say the same kind of thing, the first counts. */
function joined(first: Members, second: Members): Members {
  const [mine, theirs] = [first, second].map(({ properties }) => (isRecord(properties) ? properties : {})) as [
    Members,
    Members,
  ];
  const properties = recordOf(namesIn(mine, theirs), (name) => {
    const both = [memberOf(mine, name), memberOf(theirs, name)];
    return both.includes(undefined) ? (both[0] ?? both[1]) : { allOf: both };
  });
  return { ...second, ...first, properties, required: [first.required, second.required].flatMap(listIn) };
}

/** The schemas of which a value has to fit one, with no reference or combination left in them. */
function alternativesOf(schema: unknown, root: unknown, above: unknown[] = []): Members[] {
  if (!isRecord(schema) || above.includes(schema)) return [{}];
  const { $ref, allOf, anyOf, oneOf, ...own } = schema;
  const within = (part: unknown): Members[] => alternativesOf(part, root, [...above, schema]);
  const conditions = [
    ...(typeof $ref === 'string' ? [within(referredTo($ref, root))] : []),
    ...listIn(allOf).map(within),
    ...[anyOf, oneOf].filter(Array.isArray).map((choices) => choices.flatMap(within)),
  ];
  return conditions.reduce((all, next) => all.flatMap((one) => next.map((other) => joined(one, other))), [own]);
}

const choicesIn = (schema: Members): unknown[] | undefined =>
  'const' in schema ? [schema.const] : Array.isArray(schema.enum) ? schema.enum : undefined;

function typesIn(schema: Members): JsonType[] | undefined {
  const named = schema.type === undefined ? undefined : [schema.type].flat();
  return choicesIn(schema)?.map(typeOf) ?? named?.map((type) => (type === 'integer' ? 'number' : (type as JsonType)));
}

export class Shape {
  /** Nothing if the value can be of any type. */
  readonly types?: JsonType[];
  /** All that the value can be, if the schema lists that. */
  readonly choices?: unknown[];
  readonly title?: string;
  readonly description?: string;
  readonly default?: unknown;
  /** The members that the schema names, unless the value can be more than one sort of object. */
  readonly names: string[];
  private readonly object?: Members;
  private readonly list?: Members;

  /** `parts` has the shapes of one schema, so that a schema which refers to itself gives the very same shape again. */
  private constructor(
    schema: unknown,
    private readonly root: unknown,
    private readonly parts: Map<unknown, Shape>,
  ) {
    const alternatives = alternativesOf(schema, root);
    const said = (keyword: string): unknown => alternatives.find((each) => keyword in each)?.[keyword];
    const only = (type: JsonType): Members | undefined => {
      const fitting = alternatives.filter((each) => typesIn(each)?.includes(type) ?? true);
      return fitting.length === 1 ? fitting[0] : undefined;
    };
    const types = alternatives.map(typesIn);
    const choices = alternatives.map((each) => choicesIn(each) ?? (each.type === 'null' ? [null] : undefined));
    if (!types.includes(undefined)) this.types = [...new Set(types.flat() as JsonType[])];
    if (!choices.includes(undefined)) this.choices = choices.flat();
    [this.title, this.description] = [said('title'), said('description')].map((text) =>
      typeof text === 'string' ? text : undefined,
    );
    this.default = said('default');
    [this.object, this.list] = [only('object'), only('array')];
    this.names = Object.keys(this.object?.properties ?? {});
  }

  static of(schema: unknown): Shape {
    return new Shape(schema, schema, new Map());
  }

  /** For a document that has no schema: the fields of a value, each of the type that it has there. */
  static like(value: unknown): Shape {
    const schemaOf = (part: unknown): Members => {
      if (!isRecord(part)) return part === null ? {} : { type: typeOf(part) };
      return { type: 'object', properties: recordOf(Object.keys(part), (name) => schemaOf(part[name])) };
    };
    return Shape.of(schemaOf(value));
  }

  requires(name: string): boolean {
    return listIn(this.object?.required).includes(name);
  }

  member(name: string): Shape {
    return this.partOf(memberOf(this.object?.properties, name) ?? this.object?.additionalProperties);
  }

  /** The value as the app gets it. An object's default counts only while there is no object at all. */
  withDefaults(given: unknown, above: Shape[] = []): unknown {
    // A default that leads to itself would never end.
    if (given === undefined && above.includes(this)) return undefined;
    const [value, path] = given === undefined ? [this.default, [...above, this]] : [given, above];
    if (Array.isArray(value) && this.list) {
      const { prefixItems, items } = this.list;
      return value.map((item, at) => this.partOf(listIn(prefixItems)[at] ?? items).withDefaults(item, path));
    }
    if (!isRecord(value) || !this.object) return value;
    const names = [...new Set([...Object.keys(value), ...this.names])];
    return recordOf(names, (name) => this.member(name).withDefaults(memberOf(value, name), path));
  }

  private partOf(schema: unknown): Shape {
    const shape = this.parts.get(schema) ?? new Shape(schema, this.root, this.parts);
    this.parts.set(schema, shape);
    return shape;
  }
}
