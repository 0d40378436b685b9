// The one way of an operator's change: read, work out the value, admit it, and then rehearse or store it.
import type { FleetReport, InstanceReport, OperatedDocument, Rollout } from 'nestjs-redis-broadcast';
import type { RedisConnection, StoredDocument, StoredValue } from 'nestjs-redis-broadcast';
import { Secrets } from '#secrets';
import {
  type AtRevision,
  type ChangeOptions,
  hasEnded,
  type MadeChange,
  newestIn,
  type Preview,
} from '../contract/api.js';
import { AdminError, hasStatus, refusal } from '../contract/problem.js';
import { type Difference, diffValues } from '../contract/values/diff.js';
import { formatPath, isRecord } from '../contract/values/json.js';
import { hasMask } from '../contract/values/secrets.js';
import { someOf, warningAboutRollout } from '../contract/words.js';
import { carryOut, type Layers, type Made, policyIn, rollsOut, type Write } from './changes.js';
import { matcherOf } from './globs.js';
import { type HeldDocument, inUseOf, type RelatedWarnings, usesStored } from './held.js';
import { type Digests, digestsOf, LastApply } from './last-apply.js';
import { diffOverrides } from './overrides.js';
import { problemOf } from './problems.js';
import { admit, type Basis, buildsOnInitial, isDeletion, isIdleApply, isValueChange, proposalOf } from './proposals.js';
import { isLayerChange, type LayerChange, type ServerChange, type ServerOptions, type WayBack } from './proposals.js';
import { newestOf, pastRevision } from './revisions.js';
import { type Proposal, rulesFor } from './rules.js';
import { isAbsent, nothingStored, readStored, secretsOf } from './stored.js';

/** How often a change starts again because the revision that it was worked out on is no longer the newest. */
const MOST_ATTEMPTS = 10;
const MOST_NAMED = 10;

/** What a change would do. Its secrets are not masked. */
export interface Rehearsal extends AtRevision {
  before: unknown;
  after: unknown;
  /** Set if the key does not hold `before`. */
  problem?: string;
  /** How the overrides would differ. These are masked. */
  overrides?: Difference[];
  secrets: Secrets;
  instances: InstanceReport[];
  warnings: string[];
  related?: RelatedWarnings;
}

export interface ChangeSetup {
  key: string;
  open: () => Promise<OperatedDocument>;
  redis: RedisConnection;
  held?: HeldDocument;
  /** The caller, as the history names them. */
  by?: string;
  approvedBy?: string;
  onChange: () => void;
  onRollout: (rollout: Rollout) => void;
}

export class DocumentChanges {
  private readonly lastApply: LastApply;

  constructor(private readonly setup: ChangeSetup) {
    this.lastApply = new LastApply(setup.redis, setup.key);
  }

  async rehearse(change: ServerChange, options: ServerOptions): Promise<Rehearsal> {
    const rehearsal = await this.rehearseByKind(change, options);
    const { related } = this.setup.held ?? {};
    if (!related) return rehearsal;
    const warnings = await related.warningsAbout(rehearsal.before, rehearsal.after);
    return { ...rehearsal, related: { key: related.key, warnings } };
  }

  private async rehearseByKind(change: ServerChange, options: ServerOptions): Promise<Rehearsal> {
    const { held, redis, open } = this.setup;
    if (held?.rules && !redis.connected && isValueChange(change)) {
      // Cut off from Redis, a holder can still say what the change would do to the value that it has.
      const basis = { stored: inUseOf(held), secrets: Secrets.NONE, rules: held.rules };
      return this.rehearseOn(basis, proposalOf(change, basis.stored.value, basis.secrets, options), options);
    }

    const document = await open();
    const basis = await this.basisOf(document, change, options);
    const { stored, secrets } = basis;
    if (isLayerChange(change))
      return this.rehearseLayers(document, basis, await this.layersOf(document, change, basis, options), options);
    const past = isValueChange(change) ? undefined : await this.wayBack(document, change, basis, options);
    if (past && 'layers' in past.write) return this.rehearseLayers(document, basis, past.write, options);
    const proposal = isValueChange(change) ? proposalOf(change, stored.value, secrets, options) : undefined;
    const rehearsal = await this.rehearseOn(basis, proposal ?? past?.proposal, options);
    const { before, warnings } = rehearsal;
    // Sealing gives each secret a new text, which is no change of it.
    const after = document.spellLike(rehearsal.after, before);
    const isRollout = rollsOut(past?.write ?? { value: after }, options, document.traits.policy);

    const isIdle = isIdleApply(basis, after);
    const isChecked = after !== undefined && !options.force && !(isIdle && document.traits.holders.length === 0);
    const { timeoutMs } = options;
    const report = isChecked ? await this.askHolders(document, after, timeoutMs) : undefined;
    if (isChecked && buildsOnInitial(change, stored, options)) await document.check(() => after, { timeoutMs });
    if (!isIdle) warnings.push(...(await warningsAboutRollout(document, isRollout)));
    const overrides = after === undefined ? diffOverrides(stored, {}, secrets) : [];
    return { ...rehearsal, after, overrides, instances: report?.instances ?? [] };
  }

  private async rehearseLayers(
    document: OperatedDocument,
    basis: Basis,
    write: Extract<Write, { layers?: unknown }>,
    options: ServerOptions,
  ): Promise<Rehearsal> {
    const { stored, secrets } = basis;
    const { force, timeoutMs } = options;
    const layers = write.layers as Layers;
    const rehearsal = await this.rehearseOn(basis, undefined, options);
    const warnings = await warningsAboutRollout(document, rollsOut(write, options, document.traits.policy));
    const { value, instances, ...next } = await document.rehearseLayers(layers, { force, timeoutMs });
    const isWhole = 'rollbackTo' in write ? write.rollbackTo.isWhole : stored.isWhole && !('unset' in layers);
    if (!isWhole !== !stored.isWhole && document.traits.holders.some(({ hasDefaults }) => hasDefaults))
      warnings.push(
        `From now on, the holders' defaults ${isWhole ? 'fill in no' : 'fill in each'} field that is not stored.`,
      );
    const overrides = diffOverrides(stored, next, secrets, { namesAdded: !('override' in layers) });
    return { ...rehearsal, after: document.spellLike(value, stored.value), overrides, instances, warnings };
  }

  async make(change: ServerChange, options: ServerOptions): Promise<MadeChange> {
    const result = await this.makeOnNewest(change, options).finally(this.setup.onChange);
    if ('converged' in result) return result;
    this.setup.onRollout(result.rollout);
    return { ...result, rollout: result.rollout.status };
  }

  /** Answers a change that would leave the value as it is, and stores no other. An `apply` is remembered. */
  async confirm({ revisionId }: AtRevision, options: ServerOptions): Promise<MadeChange> {
    if (!options.apply) return (await this.setup.open()).refresh({ timeoutMs: options.timeoutMs });
    return this.make({ kind: 'edit', edit: (stored) => stored }, { ...options, ifRevisionId: revisionId });
  }

  private async makeOnNewest(change: ServerChange, options: ServerOptions): Promise<Made> {
    let atCall: StoredValue | undefined;
    for (let attempt = 1; ; attempt++) {
      const document = await this.setup.open().catch(beforeAnyWrite);
      const basis = await this.basisOf(document, change, options).catch(beforeAnyWrite);
      const ifRevisionId = options.ifAnyOf ? this.matching(await newestOf(document), options) : options.ifRevisionId;
      try {
        return await this.makeOn(document, basis, change, { ...options, ifRevisionId }, (atCall ??= basis.stored));
      } catch (error) {
        if (!hasStatus(error, 412) || options.ifRevisionId !== undefined || attempt === MOST_ATTEMPTS) throw error;
      }
    }
  }

  private async makeOn(
    document: OperatedDocument,
    basis: Basis,
    change: ServerChange,
    options: ServerOptions,
    atCall: StoredValue,
  ): Promise<Made> {
    const { stored, secrets } = basis;
    if (isLayerChange(change))
      return this.send(document, await this.layersOf(document, change, basis, options), options);
    if (!isValueChange(change)) {
      return this.send(document, (await this.wayBack(document, change, basis, options)).write, options);
    }
    const edit = async (old: unknown): Promise<unknown> => {
      if (change.kind === 'set' && !options.force && old !== atCall.value)
        await this.refuseToUndoForced(document, atCall);
      return admit(proposalOf(change, old, secrets, options), basis);
    };
    if (stored.revision > 0 && stored.problem === undefined && !options.apply)
      return this.send(document, { edit }, options);

    // The value is worked out here, and holds only for as long as nobody else writes.
    const value = document.seal(await edit(stored.value), stored.value);
    const write = buildsOnInitial(change, stored, options) ? { edit: () => value } : { value };
    const { ifRevisionId = stored.revisionId, timeoutMs } = options;
    if (!options.apply) return this.send(document, write, { ...options, ifRevisionId });
    const digests = options.applied ?? (await digestsOf(value, secrets));
    const isIdle = isIdleApply(basis, value) && ifRevisionId === stored.revisionId;
    const result = await (isIdle
      ? document.refresh({ timeoutMs })
      : this.send(document, write, { ...options, ifRevisionId }));
    await this.remember(result, digests, basis);
    return result;
  }

  /** An operator has the holders check a rollout before it begins, so that a refusal is an error, as of any write. */
  private send(document: OperatedDocument, write: Write, options: ChangeOptions): Promise<Made> {
    const isRollout = rollsOut(write, options, document.traits.policy);
    const { by, approvedBy } = this.setup;
    return carryOut(this.target(document), document, write, { ...options, by, approvedBy }, isRollout);
  }

  /** A forced write passes those that wait. The library guards it from a whole value, but takes this one for an edit. */
  private async refuseToUndoForced(document: OperatedDocument, atCall: AtRevision): Promise<void> {
    const newest = newestIn(await document.history());
    if (!newest?.forced || newest.id === atCall.revisionId) return;
    throw refusal(
      409,
      `${newest.by} has forced revision ${newest.revision} of "${this.setup.key}" meanwhile. Read it again.`,
    );
  }

  private async remember(result: Made, digests: Digests, { lastApply }: Basis): Promise<void> {
    const applied = lastApply?.digests;
    const record =
      'converged' in result ? { applied: digests } : { applied, candidate: { rolloutId: result.rollout.id, digests } };
    await this.lastApply.save(record).catch((error: Error) => {
      const detail = `The change is made, but it is not recorded as an apply. Apply the same again. ${error.message}`;
      throw new AdminError({ status: 503, detail, inDoubt: true });
    });
  }

  /** A holder asks without reading the whole value again. Whether an objection is a refusal is left to `rehearse`. */
  private async askHolders(document: OperatedDocument, value: unknown, timeoutMs?: number): Promise<FleetReport> {
    const report = await this.setup.held?.live.check(value, { timeoutMs });
    const hasObjection = report?.instances.some(({ status }) => status === 'failed') ?? true;
    return report && !hasObjection ? report : document.rehearse(value, { timeoutMs });
  }

  private async rehearseOn(basis: Basis, proposal: Proposal | undefined, options: ServerOptions): Promise<Rehearsal> {
    const { stored, secrets, rules } = basis;
    const revisionId = this.matching(stored, options);
    const after = proposal && (await admit(proposal, basis));
    const warnings = (proposal && (await rules.warningsAbout?.(proposal, after))) ?? [];
    const { revision, value: before, problem } = stored;
    return { revision, revisionId, before, after, problem, secrets, instances: [], warnings };
  }

  private async basisOf(document: OperatedDocument, change: ServerChange, options: ChangeOptions): Promise<Basis> {
    const { key, held } = this.setup;
    document.checkPolicy(policyIn(options));
    const { readOnly, holders } = document.traits;
    const addresses = holders.map(({ app, id }) => `${app}:${id}`);
    if (readOnly) {
      const cause = `every holder has readOnly (${someOf(addresses, MOST_NAMED)})`;
      throw refusal(409, `"${key}" belongs to another program: ${cause}. Change it there.`);
    }
    const unmet = options.expect?.find((glob) => !addresses.some(matcherOf([glob])));
    if (unmet !== undefined) throw refusal(409, `No running holder of "${key}" matches "${unmet}".`);

    // Reading a large document would cost more than the change.
    const read = held && usesStored(held) && !options.apply ? inUseOf(held) : await readStored(key, document);
    if (isDeletion(change) && isAbsent(read)) throw nothingStored(key, document);
    const standsIn = read.value === undefined && !isDeletion(change);
    const stored = standsIn ? { ...read, value: held ? inUseOf(held).value : await document.initial() } : read;
    if (change.kind === 'patch' && stored.value === undefined) throw nothingStored(key, document);
    const lastApply = options.apply ? await this.lastApply.read(document) : undefined;
    return { stored, secrets: secretsOf(document), rules: held?.rules ?? rulesFor(document), document, lastApply };
  }

  /** Admits a change of the layers, and gives it as the library takes it. */
  private async layersOf(
    document: OperatedDocument,
    change: LayerChange,
    basis: Basis,
    options: ChangeOptions,
  ): Promise<Extract<Write, { layers: unknown }>> {
    const stored = basis.stored.value;
    if (change.kind === 'removeOverride') return { layers: { removeOverride: change.id } };
    if (change.kind === 'unset') {
      const layers = { unset: change.paths };
      // The rules for any document have nothing against fewer fields.
      const left = this.setup.held?.rules && (await document.rehearseLayers(layers, { force: true }));
      if (left) await admit({ kind: 'part', value: left.value, stored, options }, basis);
      return { layers };
    }
    if (stored === undefined) throw nothingStored(this.setup.key, document);
    const { values, from, until, ...terms } = change.override;
    // The library has a better word for what takes no overrides.
    if (isRecord(stored)) await rulesFor(document).admit({ kind: 'part', value: values, stored, options });
    const [start, end] = [from, until].map((time) => (time === undefined ? undefined : new Date(time)));
    return { layers: { override: values, ...terms, from: start, until: end, add: options.add } };
  }

  /** A deletion or a rollback. */
  private async wayBack(
    document: OperatedDocument,
    change: WayBack,
    basis: Basis,
    options: ChangeOptions,
  ): Promise<{ write: Write; proposal?: Proposal }> {
    if (change.kind === 'delete' || isDeletion(change)) return { write: { deletes: true } };
    const { value: past, ...rollbackTo } = await pastRevision(this.target(document), change.revision);
    const proposal: Proposal = { kind: 'rollback', value: past, stored: basis.stored.value, options };
    const value = await admit(proposal, basis);
    if (value === undefined) return { write: { deletes: true } };
    const { overrides, isWhole } = basis.stored;
    const takesDefaults = document.traits.holders.some(({ hasDefaults }) => hasDefaults);
    const hasLayers = rollbackTo.overrides ?? overrides ?? (takesDefaults && !isWhole !== !rollbackTo.isWhole);
    const layers = hasLayers && !rollbackTo.deleted && { layers: { rollback: rollbackTo.id } };
    return { write: { rollbackTo, value, ...layers }, proposal };
  }

  /** The id of a revision, if the caller's condition allows it. */
  private matching({ revision, revisionId }: AtRevision, { ifRevisionId, ifAnyOf }: ServerOptions): string {
    const { key } = this.setup;
    if (ifAnyOf === '*' && revision === 0) throw refusal(412, `Nothing is stored as "${key}".`);
    const allowed = ifAnyOf ?? (ifRevisionId === undefined ? '*' : [ifRevisionId]);
    if (allowed === '*' || allowed.includes(revisionId)) return revisionId;
    throw refusal(412, `"${key}" has changed, and is at revision ${revision}. Read it again.`);
  }

  /** A holder sends only what differs from the value that it has. */
  private target(document: OperatedDocument): StoredDocument<unknown> {
    return this.setup.held?.live ?? document;
  }
}

/** A rehearsal as its caller may see it. */
export function previewOf(change: ServerChange, rehearsal: Rehearsal): Preview {
  const { revision, revisionId, before, after, overrides = [], secrets, instances, warnings } = rehearsal;
  const diff = [...diffValues(before, after, secrets), ...overrides];
  return { revision, revisionId, diff, instances, warnings: [...warnings, ...warningsAboutRetired(change, diff)] };
}

/** A rollback is mostly made for some other field. */
function warningsAboutRetired({ kind }: ServerChange, diff: Difference[]): string[] {
  const paths = diff
    .filter(({ after }) => hasMask(after))
    .map(({ path, ofOverride }) => (ofOverride ? 'an override' : formatPath(path) || 'the whole value'));
  if (kind !== 'rollback' || paths.length === 0) return [];
  return [`This brings back an earlier secret at ${someOf(paths, MOST_NAMED)}, which may have been retired since.`];
}

async function warningsAboutRollout(document: OperatedDocument, isRollout: boolean): Promise<string[]> {
  const rollout = await document.rolloutStatus();
  if (!rollout || hasEnded(rollout)) return [];
  return [warningAboutRollout(rollout.by, isRollout)];
}

/** The library says of a write whether it may still take effect. It cannot know that a read was part of one. */
function beforeAnyWrite(error: unknown): never {
  const problem = problemOf(error);
  if (problem?.status !== 503) throw error;
  throw refusal(503, `The change was not stored, and never will be. ${problem.detail}`);
}
