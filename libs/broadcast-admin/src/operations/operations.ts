import {
  BroadcastPublisher,
  ConfigStore,
  Fleet,
  type FleetReport,
  RedisConnection,
  type Rollout,
} from 'nestjs-redis-broadcast';
import type * as Api from '../contract/api.js';
import { convergenceOf, isUpToDate } from '../contract/convergence.js';
import { refusal } from '../contract/problem.js';
import { isRecord } from '../contract/values/json.js';
import type { ChangeSetup } from './document-changes.js';
import { DocumentOperations } from './document-operations.js';
import { matcherOf } from './globs.js';
import type { HeldDocument } from './held.js';
import { holderOf, holdersByKey, type Member, membersOf } from './holders.js';
import { ListingCache } from './listing-cache.js';
import { hasEndedBy } from './overrides.js';
import { mayBeOwnKey } from './own-keys.js';
import { withProblems } from './problems.js';
import { timeOf } from './redis-time.js';
import { RequestStore } from './requests/request-store.js';
import { Requests } from './requests/requests.js';

const WORST_FIRST: Api.Standing[] = ['lost', 'silent', 'failed', 'partial', 'waiting', 'snapshot', 'behind', 'canary'];

/** What may be seen and done. The lists are of globs. */
export interface Scope {
  documents?: readonly string[];
  broadcasts?: readonly string[];
  /** The documents that change only with a second name. */
  approval?: readonly string[];
  /** Narrows the rest. */
  caller?: Api.Caller;
  /** The caller, as the history names them. */
  by?: string;
  /** The caller could reach any key without us. */
  hasRedis?: boolean;
  /** Those of the documents that this process holds, by key. */
  held?: ReadonlyMap<string, HeldDocument>;
  /** The app that holds them. After a wipe, an instance of it that has not come back is known only by its name. */
  app?: string;
  /** Told of each rollout that begins here. */
  onRollout?: (key: string, rollout: Rollout) => void;
}

export const notListed = (key: string): Error => refusal(404, `"${key}" is not listed here.`);

/** What the admin API does, free of HTTP. */
export class Operations implements Api.AdminApi {
  /** The providers that its constructor takes, before the scope. */
  static readonly needs = [ConfigStore, Fleet, BroadcastPublisher, RedisConnection];

  readonly requests: Requests;
  readonly listsDocument: (key: string) => boolean;
  private readonly listsBroadcast: (name: string) => boolean;
  private readonly isUnderApproval: (key: string) => boolean;

  constructor(
    private readonly store: ConfigStore,
    private readonly fleet: Fleet,
    private readonly publisher: BroadcastPublisher,
    private readonly redis: RedisConnection,
    private readonly scope: Scope,
    private readonly listings = new ListingCache(store),
  ) {
    const { documents = [], broadcasts = [], approval = [], caller, by } = scope;
    const matchesDocument = matcherOf(documents, caller?.documents ?? ['*']);
    // A broadcast can do anything, so a caller who has only some documents has none unless they are given.
    const matchesBroadcast = matcherOf(broadcasts, caller?.broadcasts ?? (caller?.documents ? [] : ['*']));
    // A glob reaches none of our own keys, except for an operator who has Redis itself.
    const named = [...documents, ...approval];
    const isDocument = (key: string): boolean =>
      !mayBeOwnKey(key, redis.key(key), named) || documents.includes(key) || !!scope.hasRedis;
    this.listsDocument = (key) => matchesDocument(key) && isDocument(key);
    // `document:*` are the library's own broadcasts, by which holders hear of a change.
    this.listsBroadcast = (name) => matchesBroadcast(name) && !name.startsWith('document:');
    this.isUnderApproval = matcherOf(approval);
    this.requests = new Requests({
      ...{ store: new RequestStore(redis), feed: store, caller, by },
      sees: this.listsDocument,
      isUnderApproval: this.isUnderApproval,
      setupOf: (key) => this.setupOf(key),
    });
  }

  /** The same operations, as one caller has them. */
  as(caller: Api.Caller, by: string): Operations {
    const { store, fleet, publisher, redis, scope, listings } = this;
    return new Operations(store, fleet, publisher, redis, { ...scope, caller, by }, listings);
  }

  /** Those that Redis records, and those that only run on `initial` so far. */
  documents(): Promise<Api.DocumentSummary[]> {
    return withProblems(async () => {
      const [listings, members] = await Promise.all([this.listings.list(), membersOf(this.fleet)]);
      const now = listings.some(({ overrides }) => overrides) ? await timeOf(this.redis) : 0;
      const stored = new Map(listings.map((listing) => [listing.key, listing]));
      const holders = holdersByKey(members.filter(({ lost }) => !lost));
      const lost = holdersByKey(members.filter(({ lost }) => lost));
      const keys = [...new Set([...stored.keys(), ...holders.keys()])].filter(this.listsDocument);
      return keys.sort().map((key) => {
        const listing = stored.get(key);
        const overrides = listing?.overrides?.filter((override) => !hasEndedBy(override, now)).length;
        const { instances, ...convergence } = convergenceOf(holders.get(key) ?? [], listing);
        return {
          key,
          ...convergence,
          ...(listing?.revisionId === convergence.revisionId && { at: listing.at, by: listing.by }),
          holders: instances.length,
          applied: instances.filter((instance) => isUpToDate(instance.standing)).length,
          canaries: instances.filter(({ candidate }) => candidate).length,
          ...(lost.has(key) && { lost: lost.get(key)?.length }),
          ...(overrides && { overrides }),
        };
      });
    });
  }

  document(key: string): DocumentOperations {
    const requests = this.listsDocument(key) && this.isUnderApproval(key) ? this.requests : undefined;
    return new DocumentOperations({ ...this.setupOf(key), fleet: this.fleet, sees: this.listsDocument, requests });
  }

  events({ keys = ['*'], since, ...paging }: Api.EventsQuery = {}): Promise<Api.EventsPage> {
    const isAsked = matcherOf(keys);
    const isWanted = (key: string): boolean => isAsked(key) && this.listsDocument(key);
    return withProblems(() =>
      this.store.events({ ...paging, keys: isWanted, since: since === undefined ? undefined : new Date(since) }),
    );
  }

  instances(): Promise<Api.Instance[]> {
    return withProblems(async () => {
      const members = await membersOf(this.fleet);
      const holders = [...holdersByKey(members)].filter(([key]) => this.listsDocument(key));
      const newest = new Map(holders.map(([key, list]) => [key, convergenceOf(list)]));
      return members.filter((member) => this.isListed(member)).map((member) => this.describe(member, newest));
    });
  }

  /** The instances by their standing on one document. */
  holders(key: string): Promise<Api.Holder[]> {
    return withProblems(async () =>
      (this.listsDocument(key) ? await membersOf(this.fleet) : []).flatMap((member) => {
        const { id, app, documents, lost } = member;
        const announced = documents[key];
        if (announced) return holderOf(member, announced);
        const status = lost ? 'lost' : 'silent';
        return this.mayBeHolder(member) ? { id, app, revision: 0, revisionId: '', status, errors: [] } : [];
      }),
    );
  }

  dismiss(id: string): Promise<void> {
    return withProblems(async () => {
      const isShown = (await membersOf(this.fleet)).some(
        (member) => member.id === id && (this.isListed(member) || this.mayBeHolder(member)),
      );
      if (!isShown || !(await this.fleet.dismiss(id))) throw refusal(404, `No lost instance has the id "${id}".`);
    });
  }

  publish(name: string, payload: unknown, { to, timeoutMs }: Api.BroadcastOptions = {}): Promise<FleetReport> {
    return withProblems(async () => {
      if (!this.listsBroadcast(name)) throw refusal(404, `The broadcast "${name}" is not listed here.`);
      if (!isRecord(payload)) throw refusal(422, 'A payload must be an object.');
      return this.publisher.publishAndWait(name, payload, { to, timeoutMs });
    });
  }

  private setupOf(key: string): ChangeSetup {
    const { store, redis, scope } = this;
    const isListed = this.listsDocument(key);
    return {
      ...{ key, redis, by: scope.by, held: isListed ? scope.held?.get(key) : undefined },
      open: () => (isListed ? store.operate(key, { sealed: true }) : Promise.reject(notListed(key))),
      onChange: () => this.listings.clear(),
      onRollout: (rollout) => scope.onRollout?.(key, rollout),
    };
  }

  private isListed({ documents, handlers }: Member): boolean {
    return Object.keys(documents).some(this.listsDocument) || handlers.some(this.listsBroadcast);
  }

  private mayBeHolder({ app, silent, documents }: Member): boolean {
    return silent && app === this.scope.app && Object.keys(documents).length === 0;
  }

  private describe(member: Member, newest: Map<string, Api.AtRevision>): Api.Instance {
    const held = Object.entries(member.documents)
      .filter(([key]) => newest.has(key))
      .flatMap(([key, status]) =>
        convergenceOf([holderOf(member, status)], newest.get(key)).instances.map((holder) => ({ key, ...holder })),
      );
    const standings = [member.lost && 'lost', member.silent && 'silent', ...held.map(({ standing }) => standing)];
    return {
      id: member.id,
      app: member.app,
      status: WORST_FIRST.find((standing) => standings.includes(standing)) ?? 'applied',
      errors: held.flatMap(({ key, errors }) => errors.map((error) => `${key}: ${error}`)),
      documents: Object.fromEntries(held.map(({ key, revision, standing }) => [key, { revision, status: standing }])),
      broadcasts: member.handlers.filter(this.listsBroadcast),
    };
  }
}
