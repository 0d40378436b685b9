import { Injectable } from '@nestjs/common';
import { type Proposal, refusal, type Rules } from '#admin';
import { serviceOf, toRouteLine } from './clients/route-line.js';
import { droppedDefaultFilters } from './losses.js';
import { firstFew, refuseIfAny, refuseIfTooMany } from '../route-files/problems.js';
import type { RouteFile } from '../route-files/route-file.js';
import { diffTables, type RouteDiff } from '../route-store/route-diff.js';
import { RouteStore } from '../route-store/route-store.js';
import {
  isTable,
  routesIn,
  settingsIn,
  type StoredTable,
  whyNotATable,
  withSettingsOf,
} from '../route-store/table-shape.js';
import {
  addedProblems,
  describeProblem,
  findMistakes,
  findSettingMistakes,
  findShadows,
  findWarnings,
  isDiscoveryOn,
  isRecord,
  type RouteProblem,
  runInSlices,
  type SlicedWork,
  type WrittenSettings,
} from '../routing/index.js';
import { ServiceDirectory } from '../services/service-directory.js';
import { InjectSettings, type Settings } from '../settings/settings.js';

const ROUTES_A_STEP = 50;

const writtenIn = ({ added, changed }: RouteDiff): unknown[] => [...added, ...changed].map(({ after }) => after);

/** To turn discovery off says nothing of the others. Many of Spring's files do it. */
const namesNoSetting = (table: unknown): boolean =>
  !isRecord(table) ||
  Object.entries(table).every(([name, one]) => name === 'routes' || (name === 'discovery' && one === false));

/** Lets the gateway serve traffic meanwhile: looking over a whole table takes a second. */
function inspectInSlices(routes: unknown[], inspect: (some: unknown[]) => RouteProblem[]): Promise<RouteProblem[]> {
  function* steps(): SlicedWork<RouteProblem[]> {
    const found: RouteProblem[][] = [];
    for (let start = 0; start < routes.length; start += ROUTES_A_STEP) {
      found.push(inspect(routes.slice(start, start + ROUTES_A_STEP)));
      yield;
    }
    return found.flat();
  }
  return runInSlices(steps());
}

/** What the gateway has to say about a table that is written, by whichever call. It names each route and field. */
@Injectable()
export class RouteRules implements Rules {
  constructor(
    private readonly routes: RouteStore,
    private readonly services: ServiceDirectory,
    @InjectSettings() private readonly settings: Settings,
  ) {}

  /** `force` lets routes through that do not compile. */
  async admit(proposal: Proposal): Promise<StoredTable> {
    const { kind, options } = proposal;
    const table = this.tableOf(proposal);
    const diff = diffTables(proposal.stored, table);
    const mistakes = kind === 'rollback' ? [] : await this.mistakesIn(table, diff);
    // Only a whole table has to be good throughout, so that several bad routes can be mended one at a time.
    const judged = kind === 'part' ? withSettingsOf(table, writtenIn(diff)) : table;
    const isRemoval = kind === 'part' && routesIn(judged).length === 0 && !diff.settings;
    const isCompiled = !options.force && !isRemoval;
    refuseIfAny(mistakes, isCompiled ? await this.problemsOf(judged, kind === 'rollback') : []);
    if (kind !== 'part' || diff.settings) this.routes.checkSettings(table);
    return table;
  }

  /** What loads, in the routes that a change adds or alters, but will not do what its author expects. */
  async warningsAbout({ kind, value, stored }: Proposal, table: unknown): Promise<string[]> {
    const diff = diffTables(stored, table);
    const { vocabulary } = this.routes.context;
    const problems = [
      ...(await inspectInSlices(writtenIn(diff), (some) => findWarnings(some, vocabulary))),
      ...(await this.shadowsIn(table as StoredTable, diff)),
    ];
    const kept = kind === 'whole' && namesNoSetting(value) ? Object.keys(settingsIn(table)).join(', ') : '';
    return [
      ...(kept ? [`The file names no setting, so the table keeps its ${kept}. "defaultFilters: []" removes all.`] : []),
      ...droppedDefaultFilters(diff),
      ...firstFew(problems.map(describeProblem)),
      ...this.unlistedNacos(diff),
    ];
  }

  /** Warns of the routes that a change adds or alters, and whose service has no address. */
  async missingServices(before: unknown, after: unknown): Promise<readonly string[]> {
    // Nacos may have any name.
    if (this.settings.nacos) return [];
    const services = Object.entries(this.services.document.stableValue).filter(([, addresses]) => addresses.length > 0);
    const listed = new Set(services.map(([name]) => name.toLowerCase()));
    const problemsOf = (route: unknown): RouteProblem[] => {
      const { id: routeId = '', uri, enabled } = toRouteLine(route);
      const name = serviceOf(uri);
      if (!name || !enabled || listed.has(name.toLowerCase())) return [];
      return [{ routeId, field: 'uri', message: `the service "${name}" has no address, so requests get 503` }];
    };
    const problems = await inspectInSlices(writtenIn(diffTables(before, after)), (some) => some.flatMap(problemsOf));
    return firstFew(problems.map(describeProblem));
  }

  /** Throws for a file with mistakes of its own, and names the compiler's problems with them. */
  async tableIn({ routes, settings, mistakes }: RouteFile): Promise<{ routes: unknown[] } & WrittenSettings> {
    const table = { routes, ...settings };
    if (mistakes.length > 0) refuseIfAny(mistakes, await this.problemsOf(table));
    return table;
  }

  /** The stored table, or the one in use if another program has stored something else. */
  baseOf(stored: unknown): StoredTable {
    return isTable(stored) ? stored : this.routes.document.stableValue;
  }

  /** A table that names no setting keeps the stored ones, so that a script that knows of none cannot drop authentication. */
  private tableOf({ kind, value = [], stored }: Proposal): StoredTable {
    const { maxRoutes } = this.settings;
    refuseIfTooMany(routesIn(value), maxRoutes);
    // A written list without one route is left to the compiler, which says what each item lacks.
    const objection = kind === 'rollback' || !isTable(value) ? whyNotATable(value, maxRoutes) : undefined;
    if (objection) throw refusal(422, `That cannot be used: ${objection}.`);
    if (kind !== 'whole') return value as StoredTable;
    const [routes, kept] = [routesIn(value), namesNoSetting(value) && settingsIn(this.baseOf(stored))];
    return withSettingsOf({ routes, ...kept, ...(isRecord(value) && value) }, routes);
  }

  private async mistakesIn(table: StoredTable, diff: RouteDiff): Promise<RouteProblem[]> {
    const inSettings = diff.settings ? findSettingMistakes(settingsIn(table)) : [];
    return [...inSettings, ...(await inspectInSlices(writtenIn(diff), findMistakes))];
  }

  /** A past table may share problems with the present one, but add none. */
  private async problemsOf(value: StoredTable, onlyAdded = false): Promise<RouteProblem[]> {
    const { table, settingProblems } = await this.routes.compileDraft(value);
    return [...settingProblems, ...(onlyAdded ? addedProblems(this.routes.stableTable, table) : table.problems)];
  }

  /** After a reordering, any route may lose its requests to an earlier one, so all are looked at. */
  private async shadowsIn(value: StoredTable, { added, changed, reordered }: RouteDiff): Promise<RouteProblem[]> {
    if (added.length + changed.length === 0 && !reordered) return [];
    const { table } = await this.routes.compileDraft(value);
    const written = (reordered ? table.entries : [...added, ...changed]).flatMap(({ id }) => id ?? []);
    const shadows = await runInSlices(findShadows(table, written, this.routes.stableTable));
    return shadows.map(({ routeId, by }) => ({
      routeId,
      field: 'predicates',
      message: `"${by}" is tried first and takes all of its requests; narrow that route, or give this one a lower "order"`,
    }));
  }

  private unlistedNacos({ settings = [] }: RouteDiff): string[] {
    const discovery = settings.find(({ name }) => name === 'discovery')?.after;
    if (!this.settings.nacos || !isDiscoveryOn(discovery) || (isRecord(discovery) && discovery.include)) return [];
    return ['discovery: Nacos is not asked which services it has; name those to open in "include"'];
  }
}
