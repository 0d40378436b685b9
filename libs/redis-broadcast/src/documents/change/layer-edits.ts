// The changes of a document's layers: an override, its removal, and handing fields back to the defaults.
import { BroadcastError } from '../../common/errors.js';
import { randomId } from '../../common/random-id.js';
import type { HolderRecord } from '../../stores/document-store.js';
import type { Layering, Override } from '../../stores/revision.js';
import { ropeOf } from '../../stores/rope.js';
import { isPlainObject, type Members } from '../content/json-values.js';
import { withLabels } from '../content/secrets/labels.js';
import { parsePattern, spellPath } from '../content/secrets/paths.js';
import { type Field, fieldsOf, isEmpty, refuseIntoList, valueAt, without } from '../layers/merge.js';
import { matches, NO_OVERRIDES, unended, withAdded } from '../layers/overrides.js';
import { orNone } from '../layers/tidy.js';
import type { DocumentAccess } from '../peers/access.js';
import { namesOf } from '../peers/directory.js';
import type { OverrideOptions } from '../types.js';
import { requireFormat, requireSafeSecrets } from './conditions.js';
import { type ContentEdit, valueIn } from './edits.js';

/** A hundred years: any longer, and it is a mistake of units. */
const LONGEST_MS = 100 * 365 * 24 * 3600_000;

const invalid = (message: string): BroadcastError => new BroadcastError('INVALID_OPTIONS', message);

/** A dotted path, in which `\.` is a dot. */
export function fieldOf(path: string): Field {
  if (typeof path !== 'string') throw invalid('A path is a text, such as "log.level".');
  return parsePattern(path).map((name) => name ?? '*');
}

/** Takes the values as they are now, and checks all that can be checked without Redis. */
export function newOverride({ format, services }: DocumentAccess, values: unknown, options: OverrideOptions): Override {
  const { to, where, from, until, forMs, reason, by = services.settings.address } = options;
  const copy = isPlainObject(values) ? format.copyOf(format.encode(values).content) : undefined;
  if (!isPlainObject(copy) || isEmpty(copy)) throw invalid('An override needs an object with the fields to change.');
  if (to !== undefined && (typeof to !== 'string' || !/^(\*|[^:]+:.+)$/.test(to)))
    throw invalid(`"to" must be app:instance, such as "orders:*" or "orders:pod-7", not ${JSON.stringify(to)}.`);
  if (where !== undefined && !(isPlainObject(where) && Object.values(where).every((each) => typeof each === 'string')))
    throw invalid('"where" must give a text for each label, such as { region: "eu" }.');
  if (reason !== undefined && typeof reason !== 'string') throw invalid('"reason" must be a text.');
  return {
    id: randomId(),
    values: copy,
    ...(to !== undefined && !/^\*(:\*)?$/.test(to) && { to }),
    ...(where && !isEmpty(where) && { where: { ...where } }),
    ...timesOf(from, until, forMs),
    ...(reason && { reason }),
    ...{ by, at: new Date().toISOString() },
  };
}

function timesOf(from?: Date, until?: Date, forMs?: number): Pick<Override, 'from' | 'until' | 'forMs'> {
  for (const [name, date] of Object.entries({ from, until })) {
    if (date !== undefined && !Number.isFinite(date?.getTime?.())) throw invalid(`"${name}" must be a valid Date.`);
  }
  if (forMs !== undefined && !(typeof forMs === 'number' && forMs >= 1 && forMs <= LONGEST_MS))
    throw invalid(`"forMs" must be a number from 1 to ${LONGEST_MS}.`);
  if (forMs !== undefined && until) throw invalid('Give an override "until" or "forMs", not both.');
  if (from && until && until <= from) throw invalid('An override has to end after it starts.');
  const end = from && forMs ? new Date(from.getTime() + forMs) : until;
  return { ...(from && { from: from.toISOString() }), ...(end ? { until: end.toISOString() } : forMs && { forMs }) };
}

/** `keep` leaves the value as it is, or stores the first one. */
export function overriding(
  access: DocumentAccess,
  override: Override,
  keep: ContentEdit,
  { force, add }: OverrideOptions,
): ContentEdit {
  const { key, format, services } = access;
  return {
    changesLayers: true,
    requiresReaders: !add,
    async on(basis) {
      const { holders = [], layering } = basis;
      requireOverridable(access, holders);
      await services.connection.retry(() => services.clock.sync(key));
      requireFuture(override, services.clock.now());
      if (!force) requireMatch(key, override, holders);
      const draft = await keep.on(basis);
      const stored = format.dataOf(draft.content);
      if (!isPlainObject(stored)) throw format.invalid('it is not an object, so it takes no overrides.');
      refuseIntoList(key, stored, fieldsOf(override.values));
      const values = format.secrets.places.rule.search ? withLabels(override.values, stored) : override.values;
      const { content } = format.encode(values, undefined, { holders, stored: draft.content });
      requireSafeSecrets(access, holders, draft.content, content);
      const sealed = { ...override, values: format.dataOf(content) as Members };
      return { ...draft, layering: { ...layering, overrides: withAdded(layering.overrides ?? NO_OVERRIDES, sealed) } };
    },
  };
}

export function removingOverride({ key }: DocumentAccess, id: string, keep: ContentEdit): ContentEdit {
  return {
    changesLayers: true,
    async on(basis) {
      const { overrides = NO_OVERRIDES } = basis.layering;
      const others = overrides.filter((override) => override.id !== id);
      if (others.length === overrides.length)
        throw new BroadcastError('NOT_FOUND', `"${key}" has no override ${id}. It may have ended, or been replaced.`);
      return { ...(await keep.on(basis)), layering: { ...basis.layering, overrides: orNone(others) } };
    },
  };
}

/** Removes fields from the stored value, which takes the holders' defaults from then on. */
export function unsetting({ key, format }: DocumentAccess, paths: string | readonly string[]): ContentEdit {
  const fields = [paths].flat().map(fieldOf);
  if (fields.length === 0 || fields.some((field) => field.length === 0))
    throw invalid('unset needs the path of a field, such as "log.level". To remove the whole value, use delete.');
  return {
    changesLayers: true,
    on({ reading, holders = [], layering }) {
      const base = valueIn(reading);
      if (!base) throw new BroadcastError('NOT_FOUND', `Nothing is stored as "${key}", so there is nothing to unset.`);
      const stored = format.dataOf(base);
      if (!isPlainObject(stored)) throw format.invalid('it is not an object, so it has no fields to unset.');
      refuseIntoList(key, stored, fields);
      const missing = fields.find((field) => valueAt(stored, field) === undefined);
      if (missing) throw new BroadcastError('NOT_FOUND', `"${key}" stores no ${spellPath(missing)}.`);
      if (!layering.takesDefaults) requireFormat(key, holders, 'defaults');
      const draft = format.encode(fields.reduce(without, stored), base, { holders });
      return { ...draft, layering: { ...layering, takesDefaults: true } };
    },
  };
}

/** Stores a key's text with the layers that it had elsewhere, but for the overrides that have ended since. */
export function restoring({ key, format, services }: DocumentAccess, text: string, layering: Layering): ContentEdit {
  const content = format.contentOf(ropeOf(text));
  return {
    changesLayers: true,
    async on({ holders = [] }) {
      if (layering.overrides) await services.connection.retry(() => services.clock.sync(key));
      const overrides = orNone(unended(layering.overrides, services.clock.now()));
      if (overrides) requireFormat(key, holders, 'an override');
      return { content, layering: { ...layering, overrides } };
    },
  };
}

function requireOverridable({ key, format }: DocumentAccess, holders: readonly HolderRecord[]): void {
  if (!format.isJson) throw invalid(`"${key}" has a codec of its own, so it takes no overrides.`);
  const refusing = holders.filter(({ hasCodec, refusesOverrides }) => hasCodec || refusesOverrides);
  if (refusing.length > 0) throw invalid(`"${key}" takes no overrides on ${namesOf(refusing)}.`);
  requireFormat(key, holders, 'an override');
}

function requireFuture({ from, until }: Override, now: number): void {
  const past = [from, until].find((time) => time !== undefined && Date.parse(time) <= now);
  if (past) throw invalid(`${past} is in the past: by Redis's clock it is ${new Date(now).toISOString()}.`);
}

function requireMatch(key: string, override: Override, holders: readonly HolderRecord[]): void {
  if (holders.length === 0 || holders.some((holder) => matches(override, holder))) return;
  const labels = Object.entries(override.where ?? {}).map(([name, value]) => `${name}=${value}`);
  const target = [override.to ?? [], ...labels].flat().join(' and ');
  const message = `No running holder of "${key}" matches ${target}. Its holders are ${namesOf([...holders])}.`;
  throw new BroadcastError('NOT_FOUND', `${message} To store the override for one that starts later, force the write.`);
}
