import type { FactoryProvider } from '@nestjs/common';
import { type ApplyContext, type CheckContext, ConfigStore, type LiveDocument } from 'nestjs-redis-broadcast';
import { Subject } from 'rxjs';
import { EventLog } from '../logging/event-log.js';
import { VOCABULARY } from '../plugins/vocabulary.js';
import { RedisRateLimits } from '../rate-limits/redis-rate-limits.js';
import { FleetFilters } from './fleet-filters.js';
import { InForce } from './in-force.js';
import {
  addedProblems,
  compileTableInSlices,
  describeProblem,
  isSameJson,
  type RateLimitStore,
  type RouteProblem,
  type RouteTable,
  TableSettings,
  usableSecretVariables,
  type Vocabulary,
} from '../routing/index.js';
import { RELEASE } from '../settings/release.js';
import type { Profile } from '../settings/profile.js';
import { SETTINGS, type Settings } from '../settings/settings.js';
import { LastGoodRoutes } from './last-good-routes.js';
import { firstFew, refusalOf } from '../route-files/problems.js';
import { diffTables, summarizeDiff } from './route-diff.js';
import { routesIn, settingsIn, type StoredTable, whyNotATable } from './table-shape.js';

interface Compiled {
  table: RouteTable;
  /** The table that it builds on. Held weakly, or each table would keep all before it. */
  base?: WeakRef<RouteTable>;
  ms: number;
}

/** A table that `apply` has made, and where it came from. */
interface Applied extends Pick<ApplyContext, 'by' | 'summary'> {
  table: RouteTable;
  ms: number;
}

/** The route table: a live document in Redis, and its compiled form in this instance. */
export class RouteStore {
  static readonly provider: FactoryProvider = {
    provide: RouteStore,
    inject: [ConfigStore, SETTINGS, VOCABULARY, RedisRateLimits, LastGoodRoutes, FleetFilters, EventLog],
    useFactory: (
      store: ConfigStore,
      settings: Settings,
      vocabulary: Vocabulary,
      rateLimits: RateLimitStore,
      lastGood: LastGoodRoutes,
      fleetFilters: FleetFilters,
      log: EventLog,
    ) => new RouteStore(settings, { vocabulary, rateLimits }, lastGood, fleetFilters, log).open(store),
  };

  readonly profile: Profile;
  document!: LiveDocument<StoredTable>;
  /** The services that discovery may open. Their directory keeps this up to date. */
  services: readonly string[] = [];
  readonly reloads$ = new Subject<{ ms: number }>();
  private readonly tables = new InForce<StoredTable, Applied>(() => this.document);
  /** What `check` has compiled, for `apply` to use while the stable table is the same. */
  private readonly checked = new WeakMap<StoredTable, Compiled>();
  /** The admin API's last table. It comes back from the library as a copy, whose routes need no compiling. */
  private draft?: WeakRef<RouteTable>;

  /** False until a table's bad routes have been looked up in the history. */
  private knowsLastGood = false;

  private constructor(
    private readonly settings: Settings,
    /** What every route is compiled with. */
    readonly context: { vocabulary: Vocabulary; rateLimits: RateLimitStore },
    private readonly lastGood: LastGoodRoutes,
    private readonly fleetFilters: FleetFilters,
    private readonly log: EventLog,
  ) {
    this.profile = settings.profile;
  }

  /** What requests are matched against. Nothing until this instance has a table, from Redis or its snapshot. */
  get table(): RouteTable | undefined {
    return this.tables.current?.table;
  }

  /** It differs from `table` only on a canary. Each new table builds on it, so that a candidate leaves no trace. */
  get stableTable(): RouteTable | undefined {
    return this.tables.stable?.table;
  }

  /** That of the rollout which is under way, in use or not. */
  get candidateTable(): RouteTable | undefined {
    const { candidate } = this.document;
    return candidate && this.checked.get(candidate)?.table;
  }

  /** Compiles a table that is about to be written. If its settings are bad, the routes are tried without them. */
  async compileDraft(value: StoredTable): Promise<{ table: RouteTable; settingProblems: RouteProblem[] }> {
    const compiled = TableSettings.compile(settingsIn(value), this.context);
    const [settings, settingProblems] = Array.isArray(compiled) ? [TableSettings.NONE, compiled] : [compiled, []];
    const table = await compileTableInSlices(routesIn(value), {
      ...this.context,
      settings,
      previous: this.stableTable,
      draft: this.draft?.deref(),
    });
    this.draft = new WeakRef(table);
    return { table, settingProblems };
  }

  /** Throws if the settings of a table that is about to be written are bad. */
  checkSettings(value: StoredTable): void {
    const settings = TableSettings.compile(settingsIn(value), this.context);
    if (Array.isArray(settings)) throw refusalOf(settings);
  }

  /** Throws if they are bad. They may hold the routes' guard, so no route of that table may serve without them. */
  private settingsOf(value: StoredTable): TableSettings {
    const [written, inForce] = [settingsIn(value), this.stableTable?.settings];
    if (inForce && isSameJson(inForce.written, written)) return inForce;
    const settings = TableSettings.compile(written, { ...this.context, services: () => this.services, isStored: true });
    if (!Array.isArray(settings)) return settings;
    this.logPlacesOf(settings);
    throw refusalOf(settings);
  }

  /** Never their messages, which may quote a secret. */
  private logPlacesOf(problems: readonly RouteProblem[]): void {
    const places = problems.map(({ routeId, field }) =>
      [routeId && `route "${routeId}"`, field].filter(Boolean).join(', '),
    );
    if (places.length > 0) this.log.warn({ places: firstFew(places) }, 'Mistakes in the routes');
  }

  private async open(store: ConfigStore): Promise<this> {
    const { routesKey, routesCodec, refreshHandler, readOnlyReason } = this.profile;
    const readOnly = readOnlyReason !== undefined;
    this.document = await store.open<StoredTable>(routesKey, {
      initial: [],
      check: (value, context) => this.check(value, context),
      checkId: this.checkId,
      codec: routesCodec,
      // Without a usable table the gateway stays up, unready, so that its admin API can store one.
      required: false,
      deletable: false,
      logErrors: false,
      observe: 'manual',
      secrets: false,
      overridable: false,
      readOnly,
      rollout: readOnly ? undefined : this.settings.rollout,
      refreshHandler,
      apply: (value, context) => this.apply(value, context),
      summarize: (before, after) => summarizeDiff(diffTables(before, after)),
    });
    this.document.changes$.subscribe(() => void this.onTableInUse());
    await this.completeFirstTable();
    return this;
  }

  /** All that decides which tables this gateway accepts. */
  private get checkId(): string {
    const { filters, predicates, keyResolvers } = this.context.vocabulary;
    const names = [filters, predicates, keyResolvers].map((group) => Object.keys(group).sort());
    const { maxRoutes } = this.settings;
    return JSON.stringify([RELEASE, maxRoutes, this.profile.routesCodec !== undefined, names, usableSecretVariables()]);
  }

  /** The first table was applied before there was a document whose history could be asked. */
  private async completeFirstTable(): Promise<void> {
    const { document, tables } = this;
    const { value, revision } = document;
    const first = tables.current;
    if (!first) return;
    const table = await this.withStandIns(await this.withLastGood(first.table, revision));
    if (tables.current !== first) return;
    tables.add(value, { ...first, table });
    await this.onTableInUse();
  }

  /** A stored table with bad routes is used as far as it goes. A proposed one may keep problems, but add none. */
  private async check(value: StoredTable, { proposed }: CheckContext): Promise<void> {
    const objection = whyNotATable(value, this.settings.maxRoutes);
    if (objection && !proposed) this.log.warn({ cause: objection }, 'Stored routes refused');
    if (objection) throw new Error(objection);
    if (!proposed) return void this.settingsOf(value);
    this.checkSettings(value);
    const { stableTable } = this;
    const compiled = await this.compile(value);
    const added = addedProblems(stableTable, compiled.table);
    if (added.length > 0) throw new Error(firstFew(added.map(describeProblem)).join('; '));
    this.checked.set(value, compiled);
  }

  /** Only builds. The table serves from the moment that the document's value changes. */
  private async apply(
    value: StoredTable,
    { revision, by, summary, candidate, signal }: ApplyContext,
  ): Promise<string[]> {
    if (!this.tables.of(value)) {
      const { table: compiled, ms } = await this.compile(value, signal);
      // A revision that this gateway has not seen may have the last good version of a bad route.
      const needsHistory = this.document && !candidate && (!this.knowsLastGood || this.skipsRevisionsTo(revision));
      const table = await this.withStandIns(needsHistory ? await this.withLastGood(compiled, revision) : compiled);
      signal.throwIfAborted();
      this.tables.add(value, { table, ms, by, summary });
      this.draft = undefined;
    }
    return this.tables.of(value)?.table.problems.map(describeProblem) ?? [];
  }

  /** The work that cannot be undone, and so is not part of `apply`. */
  private async onTableInUse(): Promise<void> {
    const { table, ms, by, summary: change } = this.tables.current ?? {};
    const { revision, candidate } = this.document.status;
    if (!table || ms === undefined) return;
    const fields = {
      revision: revision + Number(!!candidate),
      rollout: candidate,
      by,
      change,
      routes: table.size,
      ms: Math.round(ms),
    };
    this.log.info(fields, candidate ? 'Candidate routes applied' : 'Routes applied');
    this.logPlacesOf(table.problems);
    this.reloads$.next({ ms });
    if (!candidate) await this.lastGood.note(table);
  }

  private skipsRevisionsTo(revision: number): boolean {
    return revision !== this.document.revision && revision !== this.document.revision + 1;
  }

  private async compile(value: StoredTable, signal?: AbortSignal): Promise<Compiled> {
    const { stableTable: previous, context } = this;
    const checked = this.checked.get(value);
    if (previous && checked?.base?.deref() === previous) return checked;
    const startedAt = performance.now();
    const [settings, draft] = [this.settingsOf(value), this.draft?.deref()];
    const table = await compileTableInSlices(routesIn(value), { ...context, settings, previous, draft, signal });
    return { table, base: previous && new WeakRef(previous), ms: performance.now() - startedAt };
  }

  private async withLastGood(table: RouteTable, revision: number): Promise<RouteTable> {
    const lastGood = await this.lastGood.recall(this.document, revision, table);
    this.knowsLastGood = true;
    return lastGood.size === 0 ? table : this.recompile(table, lastGood);
  }

  /**
   * A bad route that names an unknown filter answers 503, since that may be a guard which only other gateways have. If no
   * gateway has it, it is a misspelling, and the route's last good version may serve.
   */
  private async withStandIns(table: RouteTable): Promise<RouteTable> {
    const heldBack = [...table.badEntries].filter(([, { good, route }]) => good && route !== good.route);
    const fleetFilters = heldBack.length > 0 && (await this.fleetFilters.names());
    if (!fleetFilters) return table;
    return this.recompile(table, new Map(heldBack.map(([id, { good }]) => [id, good?.definition])), fleetFilters);
  }

  private recompile(table: RouteTable, lastGood: Map<string, unknown>, fleetFilters?: string[]): Promise<RouteTable> {
    const { definitions, settings } = table;
    return compileTableInSlices(definitions, { ...this.context, settings, previous: table, lastGood, fleetFilters });
  }
}
