// A document under approval changes only with a second name. This is the one way of such a change.
import { randomBytes } from 'node:crypto';
import type { ConfigStore, RequestEvent } from 'nestjs-redis-broadcast';
import { Secrets } from '#secrets';
import type * as Api from '../../contract/api.js';
import { AdminError, hasStatus, refusal } from '../../contract/problem.js';
import { isEquivalent } from '../../contract/values/json.js';
import { policyIn } from '../changes.js';
import { type ChangeSetup, DocumentChanges, previewOf, type Rehearsal } from '../document-changes.js';
import { withRelatedWarnings } from '../held.js';
import { digestOf } from '../last-apply.js';
import { withProblems } from '../problems.js';
import { isDeletion, isValueChange, type ServerChange, type ServerOptions } from '../proposals.js';
import { secretsOf } from '../stored.js';
import { defer, type Deferred, resume } from './deferred.js';
import { LAPSE_MS, type RequestStore, type StoredRequest } from './request-store.js';

const MOST_WAITING = 100;
const MOST_ATTEMPTS = 10;

/** The requests, as one caller has them. */
export interface RequestsSetup {
  store: RequestStore;
  feed: ConfigStore;
  caller?: Api.Caller;
  /** The caller, as the history names them. */
  by?: string;
  sees: (key: string) => boolean;
  isUnderApproval: (key: string) => boolean;
  setupOf: (key: string) => ChangeSetup;
}

const newId = (): string => randomBytes(8).toString('hex');

const reasonOf = (change: ServerChange, { reason }: ServerOptions): string | undefined =>
  ((change.kind === 'override' ? change.override.reason : undefined) ?? reason)?.trim() || undefined;

const kindOf = (change: ServerChange): Api.ChangeRequest['kind'] =>
  isValueChange(change) ? 'set' : isDeletion(change) ? 'delete' : change.kind;

function keptOf(options: ServerOptions): Api.ChangeRequest['options'] {
  const { immediate, force, expect, add, apply, overwrite } = options;
  return { ...policyIn(options), immediate, force, expect, add, apply, overwrite };
}

function eventOf(type: RequestEvent['type'], { id, key, by, reason, diff }: Api.ChangeRequest): RequestEvent {
  return { id: `${id}-${type}`, type, key, by, reason, diff, requestId: id };
}

/** A pipeline applies every file, and nobody has to approve those that change nothing. */
const changesNothing = (change: ServerChange, { revision, problem, before, after }: Rehearsal): boolean =>
  isValueChange(change) && revision > 0 && problem === undefined && isEquivalent(before, after);

/** `by` always has the verified name, as in `ann via ci (203.0.113.7)`. What a caller adds can only make this true. */
const isNamedIn = (by: string, name: string): boolean => by.startsWith(`${name} (`) || by.includes(` via ${name} (`);

export class Requests implements Api.RequestsApi {
  constructor(private readonly setup: RequestsSetup) {}

  wouldFile(change: ServerChange, options: ServerOptions, rehearsal: Rehearsal): boolean {
    return !this.bypasses(change, options) && !changesNothing(change, rehearsal);
  }

  /** Checks a change, and files it as a request. */
  async submit(key: string, change: ServerChange, options: ServerOptions): Promise<Api.ChangeResult> {
    const [author, setup] = [this.nameFor(key), this.setup.setupOf(key)];
    const changes = new DocumentChanges(setup);
    const rehearsal = await changes.rehearse(change, options);
    const preview = previewOf(change, rehearsal);
    const { by = author } = this.setup;
    const [reason, { diff, revision }] = [reasonOf(change, options), preview];
    if (this.bypasses(change, options)) {
      // First, so that no such change can miss the feed.
      await this.record({ id: `${newId()}-bypassed`, type: 'request.bypassed', key, by, reason, diff });
      return changes.make(change, options);
    }
    if (changesNothing(change, rehearsal)) return changes.confirm(rehearsal, options);

    const deferred = await defer(await setup.open(), change, options, rehearsal);
    const warnings = [...preview.warnings, ...this.warningsAbout(rehearsal, deferred, options)];
    const [at, expiresAt] = [0, LAPSE_MS].map((ms) => new Date(Date.now() + ms).toISOString()) as [string, string];
    const asked = { key, kind: kindOf(change), by, author, reason, options: keptOf(options) };
    const filed = { id: newId(), ...asked, at, expiresAt, revision, diff, warnings };
    const request = this.requestIn(await this.file({ request: filed, related: rehearsal.related }, deferred));
    await this.record(eventOf('request.created', request));
    return { request };
  }

  /** A rollout's author must not be the one who cuts its stages short. */
  checkPromotion(key: string, rolloutBy: string): void {
    if (!isNamedIn(rolloutBy, this.nameFor(key))) return;
    throw refusal(403, `"${key}" is under approval, so someone other than its author has to promote the rollout.`);
  }

  list({ key }: { key?: string } = {}): Promise<Api.ChangeRequest[]> {
    return withProblems(async () => {
      const { store, sees } = this.setup;
      const waiting = await store.waiting((each) => sees(each) && (key === undefined || each === key));
      return this.masked(waiting.map((stored) => this.requestIn(stored)));
    });
  }

  get(id: string): Promise<Api.ChangeRequest> {
    return withProblems(async () => (await this.masked([await this.find(id)]))[0] as Api.ChangeRequest);
  }

  preview(id: string, { timeoutMs }: Api.WaitOptions = {}): Promise<Api.Preview> {
    return withProblems(async () => {
      const request = await this.findToApprove(id);
      const changes = new DocumentChanges(this.setup.setupOf(request.key));
      const { change, options } = await resume(await this.changeOf(id), request.options, changes);
      const rehearsal = await changes.rehearse(change, { ...options, timeoutMs });
      return withRelatedWarnings(previewOf(change, rehearsal), rehearsal.related, this.setup.sees);
    });
  }

  approve(id: string, { timeoutMs, reason }: Api.WaitOptions & { reason?: string } = {}): Promise<Api.MadeChange> {
    return withProblems(async () => {
      const request = await this.findToApprove(id);
      const decision = this.decision('approved', reason);
      return this.whileClaimed(id, async () => {
        const made = await this.carryOut(request, decision.by, timeoutMs);
        await Promise.all([
          this.setup.store.decide(request, decision),
          this.record({ ...eventOf('request.approved', request), approvedBy: decision.by }),
        ]).catch((error: Error) => {
          const detail = `The change is made, but the request may still be listed. If so, reject it. ${error.message}`;
          throw new AdminError({ status: 503, detail, inDoubt: true });
        });
        return made;
      });
    });
  }

  reject(id: string, { reason }: { reason?: string } = {}): Promise<Api.ChangeRequest> {
    return withProblems(async () => {
      const request = await this.get(id);
      const decision = this.decision('rejected', reason);
      await this.whileClaimed(id, () => this.setup.store.decide(request, decision));
      await this.record({ ...eventOf('request.rejected', request), by: decision.by, reason });
      return { ...request, decision };
    });
  }

  private bypasses(change: ServerChange, options: ServerOptions): boolean {
    return Boolean(this.setup.caller?.mayBypass && options.immediate && reasonOf(change, options));
  }

  /** A call that is repeated, as by a pipeline, gets the request that waits already. */
  private async file(
    { request, related }: Omit<StoredRequest, 'fingerprint'>,
    deferred: Deferred,
  ): Promise<StoredRequest> {
    const { key, author, reason, options } = request;
    const fingerprint = digestOf({ author, reason, options, deferred }) as string;
    const waiting = await this.setup.store.waiting((each) => each === key);
    const same = waiting.find((stored) => stored.fingerprint === fingerprint);
    if (same) return { ...same, request: { ...same.request, diff: request.diff } };
    if (waiting.length >= MOST_WAITING) {
      throw refusal(409, `"${key}" has ${MOST_WAITING} requests that wait. Approve or reject some first.`);
    }
    const stored = { request, fingerprint, related };
    await this.setup.store.file(stored, deferred);
    return stored;
  }

  private requestIn({ request, related }: StoredRequest): Api.ChangeRequest {
    return withRelatedWarnings(request, related, this.setup.sees);
  }

  private async carryOut(request: Api.ChangeRequest, approvedBy: string, timeoutMs?: number): Promise<Api.MadeChange> {
    const { id, key, by, reason } = request;
    const changes = new DocumentChanges({ ...this.setup.setupOf(key), by, approvedBy });
    const deferred = await this.changeOf(id);
    for (let attempt = 1; ; attempt++) {
      const { change, options } = await resume(deferred, request.options, changes);
      try {
        return await changes.make(change, { ...options, reason, timeoutMs });
      } catch (error) {
        if (!hasStatus(error, 412)) throw error;
        if (attempt === MOST_ATTEMPTS) throw refusal(409, `"${key}" keeps changing. Approve the request again.`);
      }
    }
  }

  private warningsAbout({ revision }: Rehearsal, { replay }: Deferred, { immediate }: ServerOptions): string[] {
    return [
      revision === 0 && replay?.change.kind === 'set' && 'Nothing is stored yet, so this stores every field.',
      immediate && this.setup.caller?.mayBypass && 'It has no reason, so it has not bypassed the approval.',
    ].filter((warning) => typeof warning === 'string');
  }

  private async find(id: string): Promise<Api.ChangeRequest> {
    const stored = await this.setup.store.read(id);
    if (stored && this.setup.sees(stored.request.key)) return this.requestIn(stored);
    throw refusal(404, `There is no request "${id}". One lapses after 7 days.`);
  }

  private async findToApprove(id: string): Promise<Api.ChangeRequest> {
    const request = await this.find(id);
    const { key, author } = request;
    if (!this.setup.isUnderApproval(key)) {
      throw refusal(
        403,
        `Only an admin API that has "${key}" under approval can approve it, since that verifies names.`,
      );
    }
    if (this.nameFor(key) === author) throw refusal(403, 'Someone other than its author has to approve a request.');
    return request;
  }

  private async changeOf(id: string): Promise<Deferred> {
    return (await this.setup.store.changeOf(id)) ?? this.refuseDecided(id);
  }

  private async whileClaimed<Result>(id: string, work: () => Promise<Result>): Promise<Result> {
    const outcome = await this.setup.store.whileClaimed(id, work);
    if (outcome === 'taken') throw refusal(409, 'Someone else is deciding this request at the moment.');
    return outcome === 'over' ? this.refuseDecided(id) : outcome.result;
  }

  private async refuseDecided(id: string): Promise<never> {
    const { outcome, by } = (await this.find(id)).decision as Api.Decision;
    throw refusal(409, `${by} has ${outcome} this request already.`);
  }

  /** `X-Changed-By` is never a name here, since anyone can claim any. */
  private nameFor(key: string): string {
    const { name } = this.setup.caller ?? {};
    if (name) return name;
    throw refusal(403, `"${key}" is under approval, which takes a caller with a name. These credentials have none.`);
  }

  private decision(outcome: Api.Decision['outcome'], reason?: string): Api.Decision {
    return { outcome, by: this.setup.by ?? 'admin', at: new Date().toISOString(), reason };
  }

  /** Events leave Redis through webhooks, so a document that is not searched for secrets gives only paths. */
  private async record({ diff, ...event }: RequestEvent): Promise<void> {
    const { isSearched } = (await this.setup.setupOf(event.key).open()).traits;
    await this.setup.feed.recordEvent({ ...event, diff: isSearched ? diff : diff?.map(({ path }) => ({ path })) });
  }

  /** A holder may have named another secret since they were filed. */
  private async masked(requests: Api.ChangeRequest[]): Promise<Api.ChangeRequest[]> {
    const namedIn = async (key: string): Promise<[string, Secrets]> => {
      const { rule } = secretsOf(await this.setup.setupOf(key).open());
      return [key, Secrets.of({ ...rule, search: false })];
    };
    const named = new Map(await Promise.all([...new Set(requests.map(({ key }) => key))].map(namedIn)));
    return requests.map((request) => {
      const secrets = named.get(request.key) as Secrets;
      return { ...request, diff: request.diff.map((difference) => secrets.maskSides(difference)) };
    });
  }
}
