import type { Fleet, OperatedDocument, Rollout, StoredValue } from 'nestjs-redis-broadcast';
import type * as Api from '../contract/api.js';
import { hasEnded } from '../contract/api.js';
import { convergenceOf } from '../contract/convergence.js';
import { refusal } from '../contract/problem.js';
import { diffValues } from '../contract/values/diff.js';
import { mergePatch } from '../contract/values/json.js';
import { Secrets } from '../contract/values/secrets.js';
import { carryOut, rollsOut, type Write } from './changes.js';
import { matcherOf } from './globs.js';
import { holdersOf } from './holders.js';
import { RevisionOperations } from './revision-operations.js';
import { entryWithParent, newestOf, pastRevision } from './revisions.js';
import { withoutValues } from './schema-values.js';
import { hasMask, unmask } from './unmask.js';

/** A server's own opinion of a new value, before the holders give theirs. Throws to refuse it, and gives warnings. */
export type Review = (key: string, value: unknown, stored: unknown) => string[] | Promise<string[]>;

export interface DocumentSetup {
  key: string;
  open: () => Promise<OperatedDocument>;
  fleet: Fleet;
  review?: Review;
  by?: string;
  onChange: () => void;
  onRollout: (rollout: Rollout) => void;
}

/** Only the holders can decode the text of their own codec, so if it has a secret, all of it is masked. */
const secretPathsOf = ({ traits: { secrets, hasCodec } }: OperatedDocument): string[] =>
  hasCodec && secrets.length > 0 ? [''] : secrets;

const secretsOf = (document: OperatedDocument): Secrets => Secrets.at(secretPathsOf(document));

/** The calls about one document. No secret leaves here unmasked. */
export class DocumentOperations extends RevisionOperations<OperatedDocument> implements Api.DocumentApi {
  constructor(private readonly setup: DocumentSetup) {
    super(setup.open, setup.by);
  }

  read(): Promise<Api.DocumentValue> {
    return this.withDocument(async (document) => {
      const stored = await this.stored(document);
      if (isAbsent(stored)) throw this.missing(document);
      return {
        key: this.setup.key,
        ...stored,
        value: secretsOf(document).mask(stored.value),
        secrets: secretPathsOf(document),
      };
    });
  }

  describe(): Promise<Api.DocumentDescription> {
    return this.withDocument(async (document) => {
      const secrets = secretsOf(document);
      const [schema, initial] = await Promise.all([document.jsonSchema(), document.initial()]);
      if (document.traits.hasCodec) return { initial: secrets.mask(initial) };
      return { schema: secrets.areAbsent ? schema : (withoutValues(schema) as object), initial: secrets.mask(initial) };
    });
  }

  standing(): Promise<Api.DocumentStanding> {
    return this.withDocument(async (document) => {
      const { readOnly, policy } = document.traits;
      const [instances, newest, rollout] = await Promise.all([
        holdersOf(this.setup.key, document, this.setup.fleet),
        newestOf(document),
        document.rolloutStatus(),
      ]);
      const { revision, revisionId, converged } = convergenceOf(instances, newest);
      const traits = { readOnly, policy, secrets: secretPathsOf(document) };
      return { key: this.setup.key, revision, revisionId, converged, instances, ...traits, rollout };
    });
  }

  revision(revision: string, { diffOnly }: Api.RevisionOptions = {}): Promise<Api.Revision> {
    return this.withDocument(async (document) => {
      const secrets = secretsOf(document);
      const { entry, value, parent } = await entryWithParent(document, revision);
      const diff = parent && diffValues(parent.value, value, secrets);
      return diffOnly ? { ...entry, diff } : { ...entry, value: secrets.mask(value), diff };
    });
  }

  preview(change: Api.Change, options: Api.ChangeOptions = {}): Promise<Api.Preview> {
    return this.withDocument(async (document) => {
      const { key } = this.setup;
      const { stored, write, review } = await this.prepare(document, change, options);
      const { revision, revisionId } = stored;
      if (options.ifRevisionId !== undefined && options.ifRevisionId !== revisionId) {
        throw refusal(412, `"${key}" has changed, and is at revision ${revision}. Read it again.`);
      }
      const isRollout = rollsOut(write, options, document.traits.policy !== undefined);
      const value = await valueOf(write, stored.value);
      const warnings = value === undefined ? [] : ((await review?.(key, value, stored.value)) ?? []);
      const isChecked = value !== undefined && !options.force;
      const report = isChecked ? await document.rehearse(value, { timeoutMs: options.timeoutMs }) : undefined;

      const rollout = await document.rolloutStatus();
      if (rollout && !hasEnded(rollout)) {
        const effect = isRollout ? 'Another cannot start until it has ended' : 'An immediate change aborts it';
        warnings.push(`A rollout by ${rollout.by} is under way. ${effect}.`);
      }
      const diff = diffValues(stored.value, value, secretsOf(document));
      return { revision, revisionId, diff, instances: report?.instances ?? [], warnings };
    });
  }

  change(change: Api.Change, options: Api.ChangeOptions = {}): Promise<Api.ChangeResult> {
    return this.withDocument(async (document) => {
      const { key, onChange, onRollout } = this.setup;
      const hasPolicy = document.traits.policy !== undefined;
      const prepared = await this.prepare(document, change, options);
      const { stored, review } = prepared;
      const reviewed = async (old: unknown): Promise<unknown> => {
        const value = await valueOf(prepared.write, old);
        if (value !== undefined) await review?.(key, value, old);
        return value;
      };
      const send = (write: Write<unknown>, ifRevisionId = options.ifRevisionId): Promise<Api.ChangeResult> =>
        carryOut(document, write, { ...options, ifRevisionId, by: this.by }, { hasPolicy, onRollout });

      try {
        if (!('edit' in prepared.write)) return await reviewed(stored.value).then(() => send(prepared.write));
        if (stored.revision > 0) return await send({ edit: reviewed });
        // The edit is of the holders' `initial`, and holds only for as long as nothing is stored.
        return await send({ value: await reviewed(stored.value) }, options.ifRevisionId ?? stored.revisionId);
      } finally {
        onChange();
      }
    });
  }

  /** Works out the write. While nothing is stored, the holders' `initial` stands in for the stored value. */
  private async prepare(
    document: OperatedDocument,
    change: Api.Change,
    { expect = [] }: Api.ChangeOptions,
  ): Promise<{ stored: StoredValue; write: Write<unknown>; review?: Review }> {
    const { key, review } = this.setup;
    const { readOnly, holders } = document.traits;
    if (readOnly) throw refusal(409, `"${key}" belongs to another program. Change it there.`);
    const addresses = holders.map(({ app, id }) => `${app}:${id}`);
    const unmet = expect.find((glob) => !addresses.some(matcherOf([glob])));
    if (unmet !== undefined) throw refusal(409, `No running holder of "${key}" matches "${unmet}".`);

    const read = await this.stored(document);
    const isRollbackToInitial = change.kind === 'rollback' && change.revision === '0';
    if (change.kind === 'delete' || isRollbackToInitial) {
      if (isAbsent(read)) throw this.missing(document);
      return { stored: read, write: { deletes: true } };
    }
    const stored = read.value === undefined ? { ...read, value: await document.initial() } : read;
    if (change.kind === 'rollback') {
      const rollbackTo = await pastRevision(document, change.revision);
      return { stored: rollbackTo.deleted ? read : stored, write: { rollbackTo } };
    }

    const secrets = secretsOf(document);
    const given = change.kind === 'set' ? change.value : change.patch;
    const keepsSecrets = !secrets.areAbsent && hasMask(given);
    if (change.kind === 'set' && !keepsSecrets) return { stored, write: { value: given }, review };
    if (change.kind === 'patch' && stored.value === undefined) throw this.missing(document);
    const edit = (old: unknown): unknown => {
      const value = change.kind === 'set' ? given : mergePatch(old, given);
      return keepsSecrets ? unmask(value, old, secrets) : value;
    };
    return { stored, write: { edit }, review };
  }

  /** Refuses a key that matches a glob but is no document, such as a session: its secrets would be shown unmasked. */
  private async stored(document: OperatedDocument): Promise<StoredValue> {
    const stored = await document.read();
    const isForeign = stored.revision === 0 && stored.problem !== undefined && document.traits.holders.length === 0;
    if (isForeign) throw refusal(404, `"${this.setup.key}" is not a document: it has no revision, and no holder.`);
    return stored;
  }

  private missing({ traits }: OperatedDocument): Error {
    const { key } = this.setup;
    const hint =
      traits.holders.length > 0
        ? 'Its holders run on their initial value.'
        : 'No running instance holds it. Is the namespace right?';
    return refusal(404, `Nothing is stored as "${key}". ${hint}`);
  }
}

const isAbsent = ({ value, problem }: StoredValue): boolean => value === undefined && problem === undefined;

/** The value that a write stores. Nothing for a deletion. */
function valueOf(write: Write<unknown>, stored: unknown): unknown {
  if ('edit' in write) return write.edit(stored);
  if ('rollbackTo' in write) return write.rollbackTo.value;
  return 'value' in write ? write.value : undefined;
}
