// Most schemas drop a field that they do not know, so a misspelt one would be stored and "applied" without any effect.
import { distance } from 'fastest-levenshtein';
import type { DocumentShape } from 'nestjs-redis-broadcast';
import { Secrets } from '#secrets';
import { AdminError } from '../contract/problem.js';
import { formatPath, isRecord, memberOf, type Path } from '../contract/values/json.js';
import { someOf } from '../contract/words.js';
import { SchemaPlace } from './schema-place.js';

const MOST_NAMED = 10;
const MOST_COMPARED = 1000;

interface NewField {
  path: Path;
  /** The names that there are in its place. */
  known: string[];
}

/** One place in the values that have fields already. A list's items are all one place, since they can move. */
class KnownPlace {
  private items?: KnownPlace;
  private members?: Map<string, KnownPlace>;

  constructor(private readonly values: unknown[]) {}

  get isEmpty(): boolean {
    return this.values.length === 0;
  }

  get names(): string[] {
    return [...new Set(this.values.filter(isRecord).flatMap(Object.keys))];
  }

  within(name: string | number): KnownPlace {
    const { values } = this;
    if (typeof name === 'number') return (this.items ??= new KnownPlace(values.filter(Array.isArray).flat()));
    if (values.length <= 1) return new KnownPlace([memberOf(values[0], name)].filter((one) => one !== undefined));
    return this.indexed().get(name) ?? new KnownPlace([]);
  }

  /** Without it, each item of a long list would search all the others. */
  private indexed(): Map<string, KnownPlace> {
    if (this.members) return this.members;
    const members = (this.members = new Map<string, KnownPlace>());
    for (const record of this.values.filter(isRecord)) {
      for (const name of Object.keys(record)) {
        if (!members.has(name)) members.set(name, new KnownPlace([]));
        members.get(name)?.values.push(record[name]);
      }
    }
    return members;
  }
}

/** The first few fields that neither the known values have, nor the schemas. */
function newFieldsIn(whole: unknown, values: unknown[], schemas: object[], secrets = Secrets.NONE): NewField[] {
  const found: NewField[] = [];
  const path: Path = [];

  // The names inside a secret are part of it.
  function isInSecret(): boolean {
    let [place, part] = [secrets, whole];
    for (const name of path) {
      if (place.cover(part)) return true;
      [place, part] = [place.within(name, part), memberOf(part, name)];
    }
    return false;
  }

  function search(value: unknown, known: KnownPlace, schema: SchemaPlace): void {
    if (typeof value !== 'object' || value === null || schema.takesAnything) return;
    for (const name of Array.isArray(value) ? value.keys() : Object.keys(value)) {
      if (found.length > MOST_NAMED) return;
      const [inValues, inSchema] = [known.within(name), schema.within(name)];
      path.push(name);
      const isNew = typeof name === 'string' && inValues.isEmpty && inSchema.isEmpty;
      if (isNew) found.push({ path: [...path], known: [...schema.names, ...(isInSecret() ? [] : known.names)] });
      else search(memberOf(value, name), inValues, inSchema);
      path.pop();
    }
  }

  search(whole, new KnownPlace(values), SchemaPlace.atRootOf(schemas));
  return found;
}

function describe({ path, known }: NewField): string {
  const name = String(path.at(-1)).toLowerCase();
  // `log` is near to a key that is named `log.level`.
  const gapTo = (other: string): number => (other.startsWith(`${name}.`) ? 0 : distance(name, other));
  const gaps = known.slice(0, MOST_COMPARED).map((other) => ({ other, gap: gapTo(other.toLowerCase()) }));
  const [nearest] = gaps.sort((a, b) => a.gap - b.gap);
  return formatPath(path) + (nearest ? ` (the nearest is ${formatPath([...path.slice(0, -1), nearest.other])})` : '');
}

/** Asks for the holders' shapes only if the stored value lacks a field. With `needsSchema`, it takes one to refuse. */
export async function refuseUnreadFields(
  value: unknown,
  stored: unknown,
  askHolders: () => Promise<DocumentShape[]>,
  { needsSchema, secrets }: { needsSchema: boolean; secrets?: Secrets },
): Promise<void> {
  if (newFieldsIn(value, [stored], []).length === 0) return;
  const shapes = await askHolders();
  const schemas = shapes.flatMap(({ schema }) => schema ?? []);
  if (needsSchema && schemas.length === 0) return;
  const fields = newFieldsIn(value, [stored, ...shapes.map(({ fields }) => fields)], schemas, secrets);
  if (fields.length === 0) return;

  const named = someOf(fields.map(describe), MOST_NAMED);
  const [noun, pronoun] = fields.length > 1 ? ['fields', 'them'] : ['field', 'it'];
  const cause = schemas.length > 0 ? "No running holder's schema has the" : 'The value has no';
  const detail = `${cause} ${noun} ${named}. To add ${pronoun} all the same, use --add, or ?add=true.`;
  throw new AdminError({ status: 422, detail, newFields: fields.map(({ path }) => formatPath(path)) });
}
