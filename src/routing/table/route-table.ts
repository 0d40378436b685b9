import type { RouteProblem } from '../definition/problem.js';
import type { HostName, RouteRequest } from '../http/route-request.js';
import { refuseEmptySegment, withoutEmptySegments } from './empty-segments.js';
import { byPrecedence, type Entry, isServing, type ServingEntry } from './entry.js';
import { GuardedRoutes } from './guarded-routes.js';
import { LayeredMap } from './layered-map.js';
import type { Route } from './route.js';
import { RouteIndex } from './route-index.js';
import type { SlicedWork } from './slices.js';
import { TableSettings } from './table-settings.js';
import { type Draws, WeightGroups } from './weight-groups.js';

interface TableContents {
  settings: TableSettings;
  definitions: readonly unknown[];
  /** One for each definition. */
  entries: readonly Entry[];
  byId: LayeredMap<Entry>;
  index: RouteIndex;
  guarded: GuardedRoutes;
  /** How many entries put each service behind a guard. */
  guardedServices: LayeredMap<number>;
  /** The entries with problems, as they are listed. */
  bad: readonly Entry[];
  /** The entries with a Weight, in order of precedence. */
  weighted: readonly ServingEntry[];
  size: number;
}

/** A table's new lists, and how its entries differ from the old ones. */
export interface TableEdit extends Pick<TableContents, 'definitions' | 'entries'> {
  removed: Entry[];
  added: Entry[];
}

function passes({ predicates }: Route, request: RouteRequest): boolean {
  for (const predicate of predicates) if (!predicate.test(request)) return false;
  return true;
}

function recounted(before: LayeredMap<number>, { removed, added }: TableEdit): LayeredMap<number> {
  const counts = before.copy();
  const count = (name: string, change: number): void => counts.set(name, (counts.get(name) ?? 0) + change || undefined);
  for (const { guardedServices } of removed) guardedServices?.forEach((name) => count(name, -1));
  for (const { guardedServices } of added) guardedServices?.forEach((name) => count(name, 1));
  return counts;
}

/** An immutable set of compiled routes. */
export class RouteTable {
  static readonly EMPTY = new RouteTable({
    settings: TableSettings.NONE,
    definitions: [],
    entries: [],
    byId: new LayeredMap(),
    index: new RouteIndex(),
    guarded: new GuardedRoutes(),
    guardedServices: new LayeredMap(),
    bad: [],
    weighted: [],
    size: 0,
  });

  readonly problems: readonly RouteProblem[];
  private readonly weights: WeightGroups;
  private sortedRoutes: readonly Route[] | undefined;

  private constructor(private readonly contents: TableContents) {
    this.problems = contents.bad.flatMap(({ problems }) => problems ?? []);
    this.weights = new WeightGroups(contents.weighted.map(({ route }) => route));
  }

  get settings(): TableSettings {
    return this.contents.settings;
  }

  get definitions(): readonly unknown[] {
    return this.contents.definitions;
  }

  get entries(): readonly Entry[] {
    return this.contents.entries;
  }

  /** The entries with an id and with problems, by id. */
  get badEntries(): Map<string, Entry> {
    return new Map(this.contents.bad.flatMap((entry) => (entry.id === undefined ? [] : [[entry.id, entry]])));
  }

  /** Whether each definition has an id of its own. */
  get hasAllIds(): boolean {
    return this.contents.byId.size === this.entries.length;
  }

  /** Those in force, in order of precedence. */
  get routes(): readonly Route[] {
    const listed = (this.sortedRoutes ??= this.entries
      .filter(isServing)
      .sort(byPrecedence)
      .map(({ route }) => route));
    return this.settings.discovery ? [...listed, ...this.discovered] : listed;
  }

  /** The routes that discovery adds. */
  get discovered(): Route[] {
    return this.settings.discovery?.routes.filter((route) => !this.withholds(route)) ?? [];
  }

  /** The routes that discovery would add, if listed routes did not guard their services. */
  get withheld(): Route[] {
    return this.settings.discovery?.routes.filter((route) => this.withholds(route)) ?? [];
  }

  /** How many routes are in force. Disabled ones are not. */
  get size(): number {
    return this.contents.size + this.discovered.length;
  }

  entry(id: string): Entry | undefined {
    return this.contents.byId.get(id);
  }

  /** The route in force with this id, listed or from discovery. */
  route(id: string): Route | undefined {
    const discovered = this.settings.discovery?.entry(id)?.route;
    return this.entry(id)?.route ?? (discovered && !this.withholds(discovered) ? discovered : undefined);
  }

  /** Whether a route with this id is in force. */
  has(id: string): boolean {
    return this.route(id) !== undefined;
  }

  /** The first route whose predicates all hold. Throws if the request's spelling would take it round another route. */
  match(request: RouteRequest, draws?: Draws): Route | undefined {
    const best = this.find(request, draws);
    const { guarded } = this.contents;
    if (best && !guarded.isEmpty) guarded.refuseEvasion(request, best, (reading) => this.first(reading, draws));
    return best?.route;
  }

  /** Lists of the entries that may match, each in order of precedence. */
  candidates(segments: readonly string[], host: HostName): readonly (readonly ServingEntry[])[] {
    return this.contents.index.candidates(segments, host);
  }

  /** The table after an edit. It shares with this one all that the edit leaves alone. */
  *edited(edit: TableEdit, settings: TableSettings): SlicedWork<RouteTable> {
    const { definitions, entries, removed, added } = edit;
    const { contents } = this;
    const byId = contents.byId.copy();
    for (const { id } of removed) if (id !== undefined) byId.set(id, undefined);
    for (const entry of added) {
      if (entry.id !== undefined) byId.set(entry.id, entry);
      yield;
    }
    const gone = new Set(removed);
    const stays = (entry: Entry): boolean => !gone.has(entry);
    const [leaving, coming] = [removed.filter(isServing), added.filter(isServing)];
    const bad = [...contents.bad.filter(stays), ...added.filter(({ problems }) => problems)];
    const weighted = [...contents.weighted.filter(stays), ...coming.filter(({ route }) => route.share)];
    return new RouteTable({
      settings,
      definitions,
      entries,
      byId,
      index: yield* contents.index.edited(leaving, coming),
      guarded: yield* contents.guarded.edited(leaving, coming),
      guardedServices: recounted(contents.guardedServices, edit),
      bad: bad.sort((a, b) => a.position - b.position),
      weighted: weighted.sort(byPrecedence),
      size: contents.size - leaving.length + coming.length,
    });
  }

  /** Whether a route from discovery would lead round the guard of a listed one. */
  private withholds({ destination }: Route): boolean {
    const { guardedServices, settings } = this.contents;
    if (guardedServices.size === 0 || settings.discovery?.opensGuardedServices) return false;
    return destination.kind === 'service' && guardedServices.get(destination.name.toLowerCase()) !== undefined;
  }

  private find(request: RouteRequest, draws?: Draws): ServingEntry | undefined {
    const normalized = withoutEmptySegments(request);
    // Both spellings must see the same draws.
    if (normalized) draws ??= new Map();
    const best = this.first(request, draws);
    const bestIfNormalized = best && normalized && this.first(normalized, draws);
    if (bestIfNormalized && byPrecedence(bestIfNormalized, best) < 0) refuseEmptySegment();
    return best;
  }

  private first(request: RouteRequest, draws?: Draws): ServingEntry | undefined {
    let best: ServingEntry | undefined;
    for (const entries of this.contents.index.candidates(request.segments, request)) {
      for (const entry of entries) {
        if (best && byPrecedence(entry, best) >= 0) break;
        const { route } = entry;
        if (route.share && !this.weights.admits(route, route.share.group, (draws ??= new Map() as Draws))) continue;
        if (passes(route, request)) best = entry;
      }
    }
    if (best) return best;
    const discovered = this.contents.settings.discovery?.find(request);
    return discovered && !this.withholds(discovered.route) ? discovered : undefined;
  }
}
