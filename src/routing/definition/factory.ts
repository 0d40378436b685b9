import { z } from 'zod';
import { messageOf, orNothing, unknownName } from './problem.js';
import { unsupported } from './unsupported.js';
import { isRecord, relaxed } from './values.js';

export interface FactorySpec<Shape extends z.ZodRawShape, Product, Context> {
  /** A schema for each argument, in the order that the shortcut form gives them. */
  args: Shape;
  /** The list argument that takes every value that is not named for another argument. */
  gather?: keyof Shape & string;
  /** The argument that a last gathered `true` or `false` belongs to. */
  flag?: keyof Shape & string;
  /** The lists that a YAML key with no value empties. For any other argument it leaves the default. */
  clearable?: (keyof Shape & string)[];
  /** Other names for arguments. */
  aliases?: Record<string, keyof Shape & string>;
  /** May throw to refuse the route. */
  create(args: z.output<z.ZodObject<Shape>>, context: Context): Product;
}

/** An argument as written. One given by position has no key. */
export type Argument = [key: string | undefined, value: unknown];

export interface Factory<Product, Context> {
  (args: Argument[], context: Context): Product;
  /** How many arguments it takes by position. It ignores any more. */
  readonly positions: number;
}

/** A predicate or filter as written, in either form. */
export interface Step {
  name: string;
  args: Argument[];
}

/** `{ backoff: { factor: 2 } }` means `backoff.factor`, and a `_genkey` is Spring's mark of a position. */
function flatten(key: string, value: unknown): Argument[] {
  if (isRecord(value)) return Object.entries(value).flatMap(([inner, one]) => flatten(`${key}.${inner}`, one));
  return [[key.startsWith('_genkey') ? undefined : key, value]];
}

export function readStep(written: unknown): Step {
  if (typeof written === 'string') {
    const equals = written.indexOf('=');
    if (equals < 0) return { name: written.trim(), args: [] };
    const args: Argument[] = [];
    for (const piece of written.slice(equals + 1).split(',')) if (piece.trim()) args.push([undefined, piece.trim()]);
    return { name: written.slice(0, equals).trim(), args };
  }
  if (!isRecord(written) || typeof written.name !== 'string') {
    throw new Error('must be text like "Name=a,b", or an object with "name" and "args"');
  }
  const unknown = Object.keys(written).find((key) => key !== 'name' && key !== 'args');
  if (unknown !== undefined) throw new Error(`${written.name}: unknown field "${unknown}"; arguments go under "args"`);
  const args = written.args ?? {};
  if (Array.isArray(args)) return { name: written.name, args: args.map((value) => [undefined, value]) };
  if (!isRecord(args)) throw new Error(`${written.name}: "args" must map names to values`);
  return { name: written.name, args: Object.entries(args).flatMap(([key, value]) => flatten(key, value)) };
}

/** A step with its place in a definition, such as `filters[0]`. */
export type PlacedStep = Step & { field: string };

/** The predicates or filters of a definition that can be read. */
export function readableSteps(definition: Record<string, unknown>, kind: 'predicates' | 'filters'): PlacedStep[] {
  const written = definition[kind] ?? [];
  const steps: PlacedStep[] = [];
  (Array.isArray(written) ? written : [written]).forEach((one, at) => {
    const [step] = orNothing(() => readStep(one));
    if (step) steps.push({ name: step.name, args: step.args, field: `${kind}[${at}]` });
  });
  return steps;
}

/** Also of those that cannot be read, such as `{ ForwardAuth: url }`, since one of them may be meant as a guard. */
export const filterNamesIn = (filters: unknown): string[] =>
  [filters].flat().flatMap((written) => {
    if (typeof written === 'string') return readStep(written).name;
    if (!isRecord(written)) return [];
    return typeof written.name === 'string' ? written.name : Object.keys(written);
  });

export function defineFactory<Shape extends z.ZodRawShape, Product, Context>(
  spec: FactorySpec<Shape, Product, Context>,
): Factory<Product, Context> {
  const schema = z.object(spec.args);
  const names = Object.keys(spec.args);
  const spellings = new Map<string, string>(names.map((name) => [relaxed(name), name]));
  for (const [alias, name] of Object.entries(spec.aliases ?? {})) spellings.set(relaxed(alias), name);

  function bindEach(args: Argument[]): Record<string, unknown> {
    const bound: Record<string, unknown> = {};
    args.forEach(([key, value], position) => {
      const name = key === undefined ? names[position] : spellings.get(relaxed(key.replace(/\[\d+\]$|\.\d+$/, '')));
      if (!name && key !== undefined) throw new Error(unknownName('argument', key, names));
      if (!name || (value === null && !spec.clearable?.includes(name))) return;
      bound[name] = name in bound ? [bound[name], value].flat() : value;
    });
    return bound;
  }

  function bindGathered(args: Argument[], gather: string): Record<string, unknown> {
    const isFlag = ([key]: Argument): boolean => key !== undefined && spellings.get(relaxed(key)) === spec.flag;
    if (!spec.flag) return { [gather]: args.flatMap(([, value]) => value) };
    const values = args.filter((arg) => !isFlag(arg)).flatMap(([, value]) => value);
    const last = /^(true|false)$/i.test(String(values.at(-1))) ? values.pop() : undefined;
    return { [gather]: values, [spec.flag]: args.find(isFlag)?.[1] ?? last };
  }

  const create = (args: Argument[], context: Context): Product =>
    spec.create(schema.parse(spec.gather ? bindGathered(args, spec.gather) : bindEach(args)), context);
  return Object.assign(create, { positions: spec.gather ? Infinity : names.length });
}

/** Makes a predicate or filter with the factory that the registry has under its name. */
export function build<Product, Context>(
  kind: 'predicate' | 'filter',
  registry: Record<string, Factory<Product, Context>>,
  { name, args }: Step,
  context: Context,
): Product {
  const factory = Object.hasOwn(registry, name) ? registry[name] : undefined;
  if (!factory) throw new Error(unsupported(kind, name) ?? unknownName(kind, name, Object.keys(registry)));
  try {
    return factory(args, context);
  } catch (error) {
    throw new Error(`${name}: ${messageOf(error)}`, { cause: error });
  }
}
