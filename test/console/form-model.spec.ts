// The form against what an app really gets: zod's own output, on the library's own merge of the layers.
import fc from 'fast-check';
import { z } from 'zod';
import { type Field, FormModel } from '../../libs/broadcast-admin/src/console/changes/form/model.js';
import { textOf, valueOf } from '../../libs/broadcast-admin/src/console/changes/form/typing.js';
import { merge } from '../../libs/redis-broadcast/src/documents/layers/merge.js';

// Shrinking a schema takes minutes, so a failure is shown as it was found.
const SEEDED = { seed: 20270102, numRuns: Number(process.env.FORM_RUNS ?? 500), endOnFailure: true };

/** A schema, and the values that it accepts. `undefined` among them is a member that is left out. */
interface Kind {
  schema: z.ZodType;
  values: fc.Arbitrary<unknown>;
  members?: Record<string, Kind>;
}

const texts = fc.oneof(
  fc.constantFrom('Order #1 ships free', 'no', 'null', '007', '1e3', '~', ' a: b ', '[x', 'one\ntwo\n', 'a\r\nb', ''),
  fc.string(),
);
const numbers = fc.oneof(fc.integer(), fc.constantFrom(0, 0.5, 1e21, 1e-7));
const plain = (value: unknown) => (value === undefined ? value : JSON.parse(JSON.stringify(value)));

const LEAVES: Kind[] = [
  { schema: z.string(), values: texts },
  { schema: z.number(), values: numbers },
  { schema: z.int(), values: fc.integer() },
  { schema: z.boolean(), values: fc.boolean() },
  { schema: z.enum(['on', 'null', '1']), values: fc.constantFrom('on', 'null', '1') },
  { schema: z.union([z.literal(1), z.literal('1')]), values: fc.constantFrom(1, '1') },
  { schema: z.union([z.string(), z.number()]), values: fc.oneof(fc.constantFrom('a #b', '007', '1.10'), numbers) },
  { schema: z.array(z.string()), values: fc.array(texts, { maxLength: 2 }) },
  { schema: z.array(z.object({ on: z.boolean().default(true) })), values: fc.constantFrom([], [{}], [{ on: false }]) },
  { schema: z.record(z.string(), z.int()), values: fc.dictionary(fc.constantFrom('x', 'y'), fc.integer()).map(plain) },
];

function objectOf(members: Record<string, Kind>): Kind {
  const each = (part: 'schema' | 'values') =>
    Object.fromEntries(Object.entries(members).map(([name, kind]) => [name, kind[part]])) as never;
  return { schema: z.object(each('schema')), values: fc.record(each('values')).map(plain), members };
}

let named = 0;

function wrapped(kind: Kind): fc.Arbitrary<Kind> {
  const { schema, values } = kind;
  const or = (next: z.ZodType, ...more: unknown[]): Kind => ({
    ...kind,
    schema: next,
    values: fc.oneof(values, ...more.map((value) => fc.constant(value))),
  });
  const wrappers = fc.constantFrom<(usual: unknown) => Kind>(
    () => kind,
    () => or(schema.optional(), undefined),
    () => or(schema.nullable(), null),
    () => or(schema.nullish(), null, undefined),
    (usual) => or(schema.default(schema.parse(usual)), undefined),
    (usual) => or(schema.prefault(usual), undefined),
    () => or(schema.nullable().default(null), null, undefined),
    // A schema with an id is given by reference.
    (usual) => or(schema.meta({ id: `Part${named++}` }).default(schema.parse(usual)), undefined),
  );
  return fc.tuple(wrappers, values).map(([wrap, usual]) => wrap(usual));
}

function objects(depth: number): fc.Arbitrary<Kind> {
  const leaves = fc.constantFrom(...LEAVES);
  const member = (depth > 0 ? fc.oneof(leaves, objects(depth - 1)) : leaves).chain(wrapped);
  return fc.record({ a: member, b: member, 'c.d': member }, { requiredKeys: ['a'] }).map(objectOf);
}

const isObject = (value: unknown) => typeof value === 'object' && value !== null && !Array.isArray(value);
const at = (value: unknown, path: string[]) => path.reduce((part, name) => part?.[name], value);
const flat = (fields: Field[]): Field[] => fields.flatMap((field) => [field, ...flat(field.members)]);

/** With `defaults`, any of the fields may be left out of what is stored. */
const thinned = (value: unknown, keeps: () => boolean): unknown =>
  isObject(value)
    ? Object.fromEntries(
        Object.entries(value).flatMap(([name, part]) => (keeps() ? [[name, thinned(part, keeps)]] : [])),
      )
    : value;

const documents = objects(2).chain((kind) =>
  fc
    .tuple(
      kind.values,
      fc.option(kind.values, { nil: undefined, freq: 2 }),
      fc.infiniteStream(fc.boolean()),
      fc.nat(),
      fc.gen(),
    )
    .map(([whole, defaults, coins, nth, draw]) => {
      const stored = defaults ? thinned(whole, () => coins.next().value) : whole;
      const inApp = (value: unknown) => plain(kind.schema.safeParse(merge(defaults, value)).data);
      const schema = kind.schema['~standard'].jsonSchema.input({ target: 'draft-2020-12' });
      const spell = () => JSON.stringify({ schema, defaults, stored });
      return { kind, schema, defaults, stored, inApp, nth, draw, [fc.toStringMethod]: spell };
    })
    .filter(({ stored, inApp }) => inApp(stored) !== undefined),
);

type Document = typeof documents extends fc.Arbitrary<infer Each> ? Each : never;

/** Opens the form, and picks one of its fields and a value for that. */
function open({ kind, schema, defaults, stored, nth, draw }: Document) {
  const model = new FormModel({ schema, defaults });
  const fieldsOf = (value: unknown) => flat(model.fields(value, stored)).filter(({ control }) => control !== 'group');
  const position = nth % fieldsOf(stored).length;
  const first = fieldsOf(stored)[position];
  const own = first.path.reduce((above, name) => above.members[name], kind);
  const wanted = draw(() => own.values);

  /** As the user would: by picking, or by typing into the control. */
  function enter(draft: unknown, member: unknown, text = textOf({ ...first, value: member })) {
    const isPicked = first.control === 'switch' || first.control === 'choice';
    const typed = isPicked ? member : valueOf(text, fieldsOf(draft)[position], first);
    return model.edit(draft, first.path, typed, stored);
  }
  return { fieldsOf, first, own, wanted, enter };
}

test('the form shows what the app uses', () => {
  fc.assert(
    fc.property(documents, (document) => {
      const used = document.inApp(document.stored);
      for (const { path, value, shape } of open(document).fieldsOf(document.stored))
        expect([path, value === undefined ? value : shape.withDefaults(value)]).toEqual([path, at(used, path)]);
    }),
    SEEDED,
  );
});

test('editing one field gives the app what was typed, and changes no other field', () => {
  fc.assert(
    fc.property(documents, (document) => {
      const { stored, defaults, inApp } = document;
      const { fieldsOf, first, own, wanted, enter } = open(document);
      fc.pre(wanted !== undefined && wanted !== null && wanted !== '' && !String(wanted).includes('\r'));
      const draft = enter(stored, wanted);
      const [before, after] = [inApp(stored), inApp(draft)];
      // An object that the edit has begun may still lack its other fields.
      const isBegun = !isObject(at(before, first.path.slice(0, -1)));
      fc.pre(after !== undefined || !isBegun);

      expect(at(after, first.path)).toEqual(own.schema.parse(merge(at(defaults, first.path), wanted)));
      for (const { path } of fieldsOf(stored).filter(({ path }) => String(path) !== String(first.path))) {
        if (isObject(at(before, path.slice(0, -1)))) expect([path, at(after, path)]).toEqual([path, at(before, path)]);
        // No default of the holder's is pinned.
        if (at(defaults, path) !== undefined) expect([path, at(draft, path)]).toEqual([path, at(stored, path)]);
      }
    }),
    SEEDED,
  );
});

test('an edit that is taken back leaves what was stored', () => {
  fc.assert(
    fc.property(documents, (document) => {
      const { first, wanted, enter } = open(document);
      const edited = enter(document.stored, wanted);
      const erased = first.control === 'switch' || first.control === 'choice' ? edited : enter(edited, undefined, '');
      expect(enter(erased, first.value)).toEqual(document.stored);
    }),
    SEEDED,
  );
});

const formFor = (schema: z.ZodType) =>
  new FormModel({ schema: schema['~standard'].jsonSchema.input({ target: 'draft-2020-12' }) });

test.each(['1,5', '0x10', '1e999', '9007199254740993', '12 #3'])('%s is no number that can be stored', (text) => {
  const [field] = formFor(z.object({ n: z.number() })).fields({ n: 1 }, { n: 1 });
  expect(() => valueOf(text, field, field)).toThrow(/number/);
});

test('a schema that refers to itself gives a form that ends', () => {
  const Node = z.object({
    name: z.string(),
    get next() {
      return Node.optional();
    },
  });
  const controls = flat(formFor(Node).fields({ name: 'a' }, { name: 'a' })).map(({ control }) => control);
  expect(controls).toEqual(['text', 'group', 'text', 'yaml']);
});

test.each([
  ['removes it if the field is optional', z.string().optional(), {}],
  ['leaves an empty text if the field is required', z.string(), { proxy: { url: '' } }],
])('to erase the last field of a stored optional object %s', (_, schema, expected) => {
  const model = formFor(z.object({ proxy: z.object({ url: schema }).optional() }));
  const stored = { proxy: { url: 'a' } };
  const [url] = model.fields(stored, stored)[0].members;
  expect(model.edit(stored, url.path, valueOf('', url, url), stored)).toEqual(expected);
});
