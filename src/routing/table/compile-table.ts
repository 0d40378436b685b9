import { idOf } from '../definition/route-definition.js';
import { isSameJson } from '../definition/same-json.js';
import { compileEntry, type CompileOptions, compileUnnamedEntry } from './compile-entry.js';
import type { Entry } from './entry.js';
import { RouteTable, type TableEdit } from './route-table.js';
import { sharedEnds } from './shared-ends.js';
import { runAtOnce, runInSlices, type SlicedWork } from './slices.js';
import { TableSettings } from './table-settings.js';

/** Past this many changed definitions, it is no more work to index the table afresh. */
const MOST_EDITED = 1000;
/** Insertions at one place halve the gap between positions, and a number has only so many digits. */
const LEAST_GAP = 1e-6;

type TableOptions = Omit<CompileOptions, 'defaults'> & { settings?: TableSettings };

/**
 * Compiles route definitions, which must not be changed afterwards. A bad route is listed in `problems` and keeps its
 * last good version. Without one, or if that lacks its guard, it answers 503, unless it has neither a Path nor a Host.
 */
export const compileTable = (definitions: readonly unknown[], options: TableOptions = {}): RouteTable =>
  runAtOnce(compile(definitions, options));

/** The same for a process that serves traffic, which goes on meanwhile. Rejects if `signal` aborts first. */
export const compileTableInSlices = (
  definitions: readonly unknown[],
  options: TableOptions & { signal?: AbortSignal } = {},
): Promise<RouteTable> => runInSlices(compile(definitions, options), options.signal);

function* compile(definitions: readonly unknown[], given: TableOptions): SlicedWork<RouteTable> {
  const { settings = TableSettings.NONE } = given;
  const options = optionsUnder(settings, given);
  const { previous, lastGood } = options;
  if (previous?.hasAllIds && !lastGood) {
    const edit = yield* compileChanged(definitions, previous, options);
    if (edit) return yield* previous.edited(edit, settings);
  }
  return yield* RouteTable.EMPTY.edited(yield* compileAll(definitions, options), settings);
}

/** Routes that were compiled with other defaults cannot be reused, so only their last good definitions are kept. */
function optionsUnder({ defaults }: TableSettings, { previous, draft, ...rest }: TableOptions): CompileOptions {
  const hasSameDefaults = (table: RouteTable): boolean => isSameJson(table.settings.defaults, defaults);
  const options = { ...rest, defaults, draft: draft && hasSameDefaults(draft) ? draft : undefined };
  if (!previous || hasSameDefaults(previous)) return { ...options, previous };
  const known = new Map<string, unknown>();
  for (const { id, good } of previous.entries) if (id !== undefined && good) known.set(id, good.definition);
  for (const [id, definition] of rest.lastGood ?? []) known.set(id, definition);
  return { ...options, lastGood: known };
}

function* compileAll(definitions: readonly unknown[], options: CompileOptions): SlicedWork<TableEdit> {
  const entries: Entry[] = [];
  const ids = new Set<string>();
  for (const [at, definition] of definitions.entries()) {
    const id = idOf(definition);
    const isNamed = id !== undefined && !ids.has(id);
    if (isNamed) ids.add(id);
    entries.push(isNamed ? compileEntry(id, at, definition, options) : compileUnnamedEntry(at, definition, options));
    yield;
  }
  return { definitions, entries, removed: [], added: entries };
}

/**
 * Looks only at the definitions that are not the very objects that `previous` has. Nothing if too many differ, or an id
 * is missing or repeated.
 */
function* compileChanged(
  definitions: readonly unknown[],
  previous: RouteTable,
  options: CompileOptions,
): SlicedWork<TableEdit | undefined> {
  const places = placesOfChange(definitions, previous);
  if (!places) return undefined;
  const { removed, positions } = places;
  const freed = new Set(removed.map(({ id }) => id));
  const taken = new Set<string>();
  const added: Entry[] = [];
  for (const [at, position] of positions) {
    const id = idOf(definitions[at]);
    if (id === undefined) return undefined;
    const isKeptByAnother = previous.entry(id) !== undefined && !freed.has(id);
    if (isKeptByAnother || taken.has(id)) return undefined;
    taken.add(id);
    added.push(compileEntry(id, position, definitions[at], options));
    yield;
  }
  return { definitions, entries: places.entriesWith(added), removed, added };
}

interface Places {
  removed: Entry[];
  /** The position for each new definition, by its index. */
  positions: Map<number, number>;
  entriesWith(added: Entry[]): Entry[];
}

function placesOfChange(
  definitions: readonly unknown[],
  { entries, definitions: old }: RouteTable,
): Places | undefined {
  const [head, tail] = sharedEnds(old, definitions);
  const [oldEnd, newEnd] = [old.length - tail, definitions.length - tail];
  const positions = new Map<number, number>();

  if (oldEnd === newEnd) {
    for (let at = head; at < newEnd; at++) {
      if (old[at] !== definitions[at]) positions.set(at, (entries[at] as Entry).position);
      if (positions.size > MOST_EDITED) return undefined;
    }
    const indexes = [...positions.keys()];
    const entriesWith = (added: Entry[]): Entry[] => {
      const copy = entries.slice();
      indexes.forEach((at, n) => (copy[at] = added[n] as Entry));
      return copy;
    };
    return { removed: indexes.map((at) => entries[at] as Entry), positions, entriesWith };
  }

  const room = newEnd - head + 1;
  const from = entries[head - 1]?.position ?? (entries[oldEnd]?.position ?? 0) - room;
  const gap = ((entries[oldEnd]?.position ?? from + room) - from) / room;
  if (Math.max(oldEnd, newEnd) - head > MOST_EDITED || gap < LEAST_GAP) return undefined;
  // As when one route is compiled by itself: taking all the others out of the index would cost more than a new one.
  if (oldEnd - head > definitions.length) return undefined;
  for (let at = head; at < newEnd; at++) positions.set(at, from + gap * (at - head + 1));
  const entriesWith = (added: Entry[]): Entry[] => entries.toSpliced(head, oldEnd - head, ...added);
  return { removed: entries.slice(head, oldEnd), positions, entriesWith };
}
