import type { DocumentReport, Fleet, HistoryEntry, OperatedDocument, Rollout } from 'nestjs-redis-broadcast';
import type { InstanceValue, RolloutStatus, StoredDocument } from 'nestjs-redis-broadcast';
import type * as Api from '../contract/api.js';
import { convergenceOf } from '../contract/convergence.js';
import { refusal } from '../contract/problem.js';
import { diffValues } from '../contract/values/diff.js';
import { canonicalJson } from '../contract/values/json.js';
import { type ChangeSetup, DocumentChanges, previewOf, type Rehearsal } from './document-changes.js';
import { withRelatedWarnings } from './held.js';
import { holdersOf } from './holders.js';
import { diffOverrides, hasEndedBy, maskInstanceValue, withOverridesMasked } from './overrides.js';
import { problemOf, withProblems } from './problems.js';
import type { ServerChange, ServerOptions } from './proposals.js';
import type { Requests } from './requests/requests.js';
import { entryWithParent, type EntryWithParent, newestOf } from './revisions.js';
import { describeSecrets, isAbsent, nothingStored, readStored, secretsOf } from './stored.js';

export interface DocumentSetup extends ChangeSetup {
  fleet: Fleet;
  sees: (key: string) => boolean;
  /** Set if the document is under approval. */
  requests?: Requests;
}

/** The whole value on one holder of each app that has defaults. One that does not answer is left out. */
async function examplesOf(document: OperatedDocument): Promise<unknown[]> {
  const byApp = new Map(document.traits.holders.filter((one) => one.hasDefaults).map(({ app, id }) => [app, id]));
  const asking = [...byApp].map(([app, id]) =>
    document.valueOn(`${app}:${id}`).catch((error: unknown) => {
      if (problemOf(error)?.status !== 504) throw error;
    }),
  );
  return (await Promise.all(asking)).flatMap((answer) => (answer ? [secretsOf(document).mask(answer.value)] : []));
}

/** The calls about one document. Only `rehearse` and `past`, which are for a server's own views, leave a value's secrets unmasked. */
export class DocumentOperations implements Api.DocumentApi {
  constructor(private readonly setup: DocumentSetup) {}

  read(): Promise<Api.DocumentValue> {
    return this.withOperated(async (document) => {
      const { key } = this.setup;
      const stored = await readStored(key, document);
      if (isAbsent(stored)) throw nothingStored(key, document);
      const secrets = secretsOf(document);
      const masked = { ...withOverridesMasked(stored, secrets), value: secrets.mask(stored.value) };
      return { key, ...masked, ...describeSecrets(secrets, stored.value) };
    });
  }

  valueOn(instance: string, { explain: path }: { explain?: string } = {}): Promise<InstanceValue> {
    return this.withOperated(async (document) =>
      maskInstanceValue(await document.valueOn(instance, { path }), secretsOf(document)),
    );
  }

  overrides(): Promise<Api.DocumentOverrides> {
    return this.withOperated(async (document) => {
      const { key } = this.setup;
      const stored = await readStored(key, document);
      if (isAbsent(stored) && document.traits.holders.length === 0) throw nothingStored(key, document);
      const { revision, revisionId, overrides = [] } = withOverridesMasked(stored, secretsOf(document));
      return { key, revision, revisionId, overrides };
    });
  }

  describe(): Promise<Api.DocumentDescription> {
    return this.withOperated(async (document) => {
      const secrets = secretsOf(document);
      const [sorts, initial, examples] = await Promise.all([
        document.definitions(),
        document.initial(),
        examplesOf(document),
      ]);
      if (document.traits.hasCodec) return { initial: secrets.mask(initial) };
      // Those that differ only in a secret look the same.
      const distinct = new Map(sorts.map((sort) => [canonicalJson(sort), sort]));
      const definitions = [...distinct.values()].sort((a, b) => a.app.localeCompare(b.app));
      const schema = definitions.find((each) => each.schema)?.schema;
      return { schema, initial: secrets.mask(initial), definitions, ...(examples.length > 0 && { examples }) };
    });
  }

  standing(): Promise<Api.DocumentStanding> {
    return this.withOperated(async (document) => {
      const { readOnly, policy } = document.traits;
      const [instances, newest, rollout] = await Promise.all([
        holdersOf(this.setup.key, document, this.setup.fleet),
        newestOf(document),
        document.rolloutStatus(),
      ]);
      const { revision, revisionId, converged } = convergenceOf(instances, newest);
      const traits = { readOnly, policy, ...describeSecrets(secretsOf(document)) };
      const { key, requests } = this.setup;
      return { key, revision, revisionId, converged, instances, ...traits, needsApproval: requests && true, rollout };
    });
  }

  revisions(): Promise<HistoryEntry[]> {
    return this.withAny(async (document) => this.masked(await document.history()));
  }

  revision(revision: string, { diffOnly }: Api.RevisionOptions = {}): Promise<Api.Revision> {
    return this.withOperated(async (document) => {
      const secrets = secretsOf(document);
      const { entry, value, parent } = await entryWithParent(document, revision);
      // One that had ended was not removed by this revision.
      const overrides = parent?.overrides?.filter((override) => !hasEndedBy(override, Date.parse(entry.at)));
      const diff = parent && [
        ...diffValues(parent.value, document.spellLike(value, parent.value), secrets),
        // The record of an aborted candidate does not give its overrides.
        ...(entry.aborted ? [] : diffOverrides({ overrides }, entry, secrets)),
      ];
      const masked = withOverridesMasked(entry, secrets);
      return diffOnly ? { ...masked, diff } : { ...masked, value: secrets.mask(value), diff };
    });
  }

  past(revision: string): Promise<EntryWithParent> {
    return this.withAny(async (document) => {
      const past = await entryWithParent(document, revision);
      const [entry = past.entry] = await this.masked([past.entry]);
      return { ...past, entry };
    });
  }

  async preview(change: ServerChange, options?: ServerOptions): Promise<Api.Preview> {
    const rehearsal = await this.rehearse(change, options);
    return { ...previewOf(change, rehearsal), needsApproval: rehearsal.needsApproval };
  }

  rehearse(change: ServerChange, options: ServerOptions = {}): Promise<Rehearsal & Pick<Api.Preview, 'needsApproval'>> {
    return withProblems(async () => {
      const { related, ...rehearsal } = await new DocumentChanges(this.setup).rehearse(change, options);
      const needsApproval = this.setup.requests?.wouldFile(change, options, rehearsal) || undefined;
      return { ...withRelatedWarnings(rehearsal, related, this.setup.sees), needsApproval };
    });
  }

  change(change: ServerChange, options: ServerOptions = {}): Promise<Api.ChangeResult> {
    const { key, requests } = this.setup;
    return withProblems(() =>
      requests ? requests.submit(key, change, options) : new DocumentChanges(this.setup).make(change, options),
    );
  }

  refresh({ timeoutMs }: Api.WaitOptions = {}): Promise<DocumentReport> {
    return this.withAny((document) => document.refresh({ timeoutMs }));
  }

  rollout(): Promise<RolloutStatus> {
    return this.withAny(async (document) => {
      const status = await document.rolloutStatus();
      if (!status) throw refusal(404, 'There has been no rollout.');
      return status;
    });
  }

  promote({ id, reason }: { id?: string; reason?: string } = {}): Promise<RolloutStatus> {
    const { key, by, requests } = this.setup;
    return this.steer(id, (rollout) => {
      requests?.checkPromotion(key, rollout.status.by);
      return rollout.promote({ by, reason });
    });
  }

  abort({ id, reason }: { id?: string; reason?: string } = {}): Promise<RolloutStatus> {
    const who = this.setup.by === undefined ? 'Aborted by hand' : `Aborted by ${this.setup.by}`;
    return this.steer(id, (rollout) => rollout.abort(reason ? `${who}: ${reason}` : `${who}.`, { by: this.setup.by }));
  }

  private steer(id: string | undefined, act: (rollout: Rollout) => Promise<RolloutStatus>): Promise<RolloutStatus> {
    return this.withAny(async (document) => {
      const rollout = await document.currentRollout();
      if (!rollout) throw refusal(409, 'No rollout is under way.');
      if (id !== undefined && id !== rollout.id) throw refusal(409, `Rollout ${id} has ended, and another has begun.`);
      return act(rollout);
    });
  }

  private async masked(entries: HistoryEntry[]): Promise<HistoryEntry[]> {
    if (!entries.some(({ overrides }) => overrides)) return entries;
    const secrets = secretsOf(await this.setup.open());
    return entries.map((entry) => withOverridesMasked(entry, secrets));
  }

  /** For what needs to know the holders' traits. */
  private withOperated<Result>(work: (document: OperatedDocument) => Promise<Result>): Promise<Result> {
    return withProblems(async () => work(await this.setup.open()));
  }

  private withAny<Result>(work: (document: StoredDocument<unknown>) => Promise<Result>): Promise<Result> {
    return withProblems(async () => work(this.setup.held?.live ?? (await this.setup.open())));
  }
}
