import { refuseUnknown } from '../../common/options.js';
import { BroadcastError } from '../../common/errors.js';
import { matchesGlob } from '../../common/glob.js';
import { byId, type FleetReport, fleetReport } from '../../fleet/report.js';
import type { HolderRecord } from '../../stores/document-store.js';
import { INITIAL_ID, type Override } from '../../stores/revision.js';
import { ropeOf } from '../../stores/rope.js';
import { isReadOnly, requireFormat, requireSafeSecrets, requireWritable, sealsSecrets } from '../change/conditions.js';
import { type ContentEdit, draftOf, rollbackTo, sealing, setTo, updateBy } from '../change/edits.js';
import { initialOf } from '../change/initial.js';
import { fieldOf, newOverride, overriding, removingOverride, restoring, unsetting } from '../change/layer-edits.js';
import { requireConsent, requireReaders } from '../change/refusal.js';
import { Turn } from '../change/turn.js';
import { Writer } from '../change/writer.js';
import { mapLeaves } from '../content/digests.js';
import { isTimed, unended } from '../layers/overrides.js';
import { orNone } from '../layers/tidy.js';
import type { DocumentAccess } from '../peers/access.js';
import { namesOf } from '../peers/directory.js';
import { lineOf } from '../peers/votes.js';
import { POLICY_OPTIONS, resolvePolicy, strictestOf } from '../rollout/policy.js';
import type { Rollout, RolloutPolicy } from '../rollout/types.js';
import type { DocumentServices } from '../services.js';
import type { ChangeOptions, DocumentReport, DocumentShape, DocumentTraits } from '../types.js';
import type {
  HistoryEntry,
  HolderDefinition,
  InstanceValue,
  OperateOptions,
  OverrideOptions,
  RefreshOptions,
  WriteOptions,
} from '../types.js';
import { operatorAccess } from './operator-access.js';
import { CHANGE_OPTIONS, StoredDocument } from './stored-document.js';

/** A document's newest revision. */
export interface StoredValue<Stored = unknown> {
  /** 0 if there is none, or the document is deleted. */
  revision: number;
  revisionId: string;
  /** Frozen. A secret for which this process has no key stays sealed. Nothing if there is no value. */
  value?: Stored;
  /** Those that have not ended, the oldest first. Their secrets stay sealed. Nothing if there are none. */
  overrides?: readonly Override[];
  /** Set if an older release stored the value, so that it takes no defaults until its first `unset`. */
  isWhole?: boolean;
  /** Set if the key does not hold that value: it is missing, or another program wrote what no holder has taken. */
  problem?: string;
}

/** A change that concerns overrides or defaults, as the arguments of the method that makes it at once. */
export type LayerChange =
  | ({ override: Record<string, unknown>; reason?: string } & Omit<OverrideOptions, keyof WriteOptions>)
  | { removeOverride: string }
  | { unset: readonly string[] }
  | { rollback: number | string };

/**
 * A document that this process changes without holding it. The holders check each write, and this process is never part
 * of the report. It is a short-lived view: `traits` are as they were when `ConfigStore.operate` was called.
 */
export class OperatedDocument<Stored = unknown> extends StoredDocument<Stored> {
  readonly #access: DocumentAccess;
  readonly #holders: HolderRecord[];

  private constructor(
    access: DocumentAccess,
    holders: HolderRecord[],
    readonly traits: DocumentTraits,
  ) {
    super(access);
    this.#access = access;
    this.#holders = holders;
  }

  /** Opens a document as its running holders describe it. */
  static async open(key: string, services: DocumentServices, options: OperateOptions): Promise<OperatedDocument> {
    const { access, holders } = await operatorAccess(key, services, options);
    const { paths, search: isSearched, isText: hasCodec = false } = access.format.secrets.places.rule;
    return new OperatedDocument(access, holders, {
      holders: holders.map(({ app, id, labels, hasDefaults }) => {
        return { app, id, ...(labels && { labels }), ...(hasDefaults && { hasDefaults }) };
      }),
      secrets: [...paths],
      isSearched,
      policy: strictestOf(
        holders.map(({ policy }) => policy),
        holders.length,
      ),
      readOnly: isReadOnly(holders),
      hasCodec,
    });
  }

  async read(): Promise<StoredValue<Stored>> {
    const { key, seen, newest, content } = await this.#access.gate.read();
    const { format, services } = this.#access;
    if (newest?.overrides?.some(isTimed)) await services.connection.retry(() => services.clock.sync(this.#access.key));
    const overrides = orNone(unended(newest?.overrides, services.clock.now()));
    const hasValue = newest !== undefined && !newest.deleted;
    const inKey = seen.bytes && format.contentOf(seen.bytes, seen.fingerprint);
    const shown = hasValue ? content : inKey;
    const isMissing = hasValue && key.is === 'missing';
    const problem = key.is === 'unusable' ? key.cause : isMissing && 'The key is missing.';
    return {
      revision: hasValue ? newest.number : 0,
      revisionId: hasValue ? newest.id : INITIAL_ID,
      ...(shown && format.decodes(shown) && { value: format.inputOf(shown) as Stored }),
      ...(overrides && { overrides }),
      ...(hasValue && !newest.takesDefaults && { isWhole: true }),
      ...(problem && { problem }),
    };
  }

  /** The whole value of the first running holder that `app:instance` matches. With a path, also where its fields come from. */
  async valueOn(
    instance: string,
    { path, timeoutMs }: RefreshOptions & { path?: string } = {},
  ): Promise<InstanceValue> {
    const { key, peers } = this.#access;
    const [holder] = this.#holders.filter(({ app, id }) => matchesGlob(instance, `${app}:${id}`)).sort(byId);
    if (!holder) {
      const known = this.#holders.length > 0 ? ` Its holders are ${namesOf(this.#holders)}.` : '';
      throw new BroadcastError('NOT_FOUND', `No running holder of "${key}" matches ${instance}.${known}`);
    }
    requireFormat(key, [holder], 'its value explained');
    const answer = await peers.valueOn(holder, path === undefined ? undefined : fieldOf(path), timeoutMs);
    if (!answer) throw new BroadcastError('TIMEOUT', `${namesOf([holder])} has not answered.`);
    return answer;
  }

  /** Asks each holder how it stands on the newest revision. Nothing is read or tried again. */
  async standing({ timeoutMs }: RefreshOptions = {}): Promise<FleetReport> {
    const { services, reconciler, peers } = this.#access;
    const { newest } = await services.connection.retry(reconciler.read);
    timeoutMs ??= services.settings.timing.heartbeatMs;
    return peers.report('report', newest?.id, { timeoutMs, excusesSilent: true });
  }

  /** Has the holders check a value, and throws as `set` would. Nothing is tried or stored. With `force`, no holder is asked. */
  async rehearse(value: Stored, { force, timeoutMs }: RefreshOptions & { force?: boolean } = {}): Promise<FleetReport> {
    const access = this.#access;
    if (force) {
      await draftOf(access, setTo(access, value), { reading: await access.gate.read(), holders: this.#holders });
      return fleetReport([], []);
    }
    const votes = await new Writer(access).dryRun(setTo(access, value), timeoutMs);
    requireConsent(access.key, votes);
    return fleetReport(votes.map(lineOf), access.services.directory.lost(access.key));
  }

  /** Gives what a change would store, and throws as it would. Nothing is tried or stored. With `force`, no holder is asked. */
  async rehearseLayers(
    change: LayerChange,
    { force, timeoutMs }: RefreshOptions & { force?: boolean } = {},
  ): Promise<Pick<StoredValue, 'value' | 'overrides'> & Pick<FleetReport, 'instances'>> {
    const access = this.#access;
    const { edit } = await this.#editOfLayers(change, force);
    const basis = { reading: await access.gate.read(), holders: this.#holders };
    const { content, layering } = await draftOf(access, edit, basis);
    const votes = force ? [] : await new Writer(access).dryRun(edit, timeoutMs);
    if (!force) requireConsent(access.key, votes);
    if (edit.requiresReaders) requireReaders(access.key, votes);
    const { instances } = fleetReport(votes.map(lineOf), []);
    return { value: access.format.inputOf(content), overrides: layering.overrides, instances };
  }

  /** Throws as `rollout` would for these settings. */
  checkPolicy(policy: RolloutPolicy): void {
    resolvePolicy(policy);
  }

  /** Like `rollout`, for such a change. */
  async rollOutLayers(
    change: LayerChange,
    options: ChangeOptions & RolloutPolicy = {},
  ): Promise<{ rollout: Rollout; overrideId?: string }> {
    refuseUnknown('rollOutLayers', options, [...CHANGE_OPTIONS, ...POLICY_OPTIONS]);
    const { timeoutMs, by, approvedBy, ifRevisionId, reason: given, ...settings } = options;
    const reason = given ?? ('override' in change ? change.reason : undefined);
    resolvePolicy(settings);
    const { edit, overrideId } = await this.#editOfLayers(change, false, { by, reason });
    // A candidate is never noted as a rollback.
    const request = {
      timeoutMs,
      by,
      reason,
      approvedBy,
      ifRevisionId,
      edit: { ...edit, notes: undefined },
      rollout: settings,
    };
    return { rollout: await new Writer(this.#access).rollOut(request), overrideId };
  }

  async #editOfLayers(
    change: LayerChange,
    force?: boolean,
    author?: Pick<ChangeOptions, 'by' | 'reason'>,
  ): Promise<{ edit: ContentEdit; overrideId?: string }> {
    const access = this.#access;
    if ('unset' in change) return { edit: unsetting(access, change.unset) };
    if ('rollback' in change) {
      const { entry, content } = await access.history.read(change.rollback);
      if (entry.deleted) throw new BroadcastError('INVALID_OPTIONS', 'That revision is a deletion, and has no layers.');
      return { edit: rollbackTo(access, content, entry) };
    }
    const keep = updateBy(access, (old) => old, { frozen: true, force });
    if ('removeOverride' in change) return { edit: removingOverride(access, change.removeOverride, keep) };
    const override = newOverride(access, change.override, { ...change, ...author });
    return { edit: overriding(access, override, keep, { force, add: change.add }), overrideId: override.id };
  }

  /** Stores a backup's text and layers as one revision. Overrides keep their ids, and those that have ended are left out. */
  async restore(
    text: string,
    { overrides, isWhole }: Pick<StoredValue, 'overrides' | 'isWhole'>,
    options: ChangeOptions & { force?: boolean } = {},
  ): Promise<DocumentReport> {
    refuseUnknown('restore', options, [...CHANGE_OPTIONS, 'force']);
    const edit = restoring(this.#access, text, { overrides, takesDefaults: isWhole ? undefined : true });
    return new Writer(this.#access).write({ ...options, immediate: true, edit });
  }

  /** Seals every secret under the first key, and gives the paths of those that were not. It is never a rollout. */
  async sealSecrets(options: ChangeOptions & { force?: boolean } = {}): Promise<DocumentReport & { paths: string[] }> {
    refuseUnknown('sealSecrets', options, [...CHANGE_OPTIONS, 'force']);
    let paths: string[] = [];
    const edit = sealing(this.#access, (due) => (paths = due));
    return { ...(await new Writer(this.#access).write({ ...options, immediate: true, edit })), paths };
  }

  /** The paths that `sealSecrets` would seal. Throws as that would, if a holder lacks the key. */
  async unsealedPaths({ timeoutMs }: RefreshOptions = {}): Promise<string[]> {
    let paths: string[] = [];
    requireWritable(this.#access.key, this.#holders);
    await new Writer(this.#access).dryRun(
      sealing(this.#access, (due) => (paths = due)),
      timeoutMs,
    );
    return paths;
  }

  /** A value as it would be stored after `stored`: with its secrets sealed, if this process has keys. */
  seal(value: unknown, stored?: unknown): unknown {
    const { format } = this.#access;
    try {
      return format.secrets.seal(value, stored, { holders: this.#holders });
    } catch (error) {
      throw format.invalid(error);
    }
  }

  /** A key's text as the running holders would have it: sealed if they have keys. Throws as a write of it would. */
  sealText(text: string): string {
    const [access, holders] = [this.#access, this.#holders];
    const given = access.format.contentOf(ropeOf(text));
    if (!sealsSecrets(holders) || !access.format.decodes(given)) return text;
    const content = access.format.resealed(given, undefined, { holders });
    requireSafeSecrets(access, holders, undefined, content);
    return content === given ? text : content.bytes.toString();
  }

  /** A value with the texts of `other` for the secrets that both have, as far as this process can open them. */
  spellLike(value: unknown, other: unknown): unknown {
    const { hasKeys, sealer } = this.#access.format.secrets;
    return hasKeys && value !== undefined ? sealer.keepUnchanged(value, other) : value;
  }

  /** A value with its secrets in clear. Throws if one of them cannot be opened here. */
  unseal(value: unknown): unknown {
    const { format } = this.#access;
    try {
      return format.secrets.open(value);
    } catch (error) {
      throw format.invalid(error);
    }
  }

  /** Removes every value but the newest from Redis, aborted candidates and the diffs of events too. Gives the entries that the history has lost. */
  async purgeHistory(): Promise<HistoryEntry[]> {
    const { key, services } = this.#access;
    // Another writer's proposal must not go with them.
    const turn = new Turn(key, services);
    try {
      await turn.take();
      const before = await this.history();
      await services.filer.idle();
      await services.connection.retry(() => this.#access.outbox.recover(() => true));
      await services.connection.retry(() =>
        Promise.all([services.documents.purge(key), services.feed.dropValues(key)]),
      );
      const kept = new Set((await this.history()).map(({ id }) => id));
      return before.filter(({ id }) => !kept.has(id));
    } finally {
      await turn.leave();
    }
  }

  /** The JSON Schema of the stored value, from a holder whose schema can give one. */
  async jsonSchema({ timeoutMs }: RefreshOptions = {}): Promise<object | undefined> {
    return (await this.definitions({ timeoutMs })).find(({ schema }) => schema)?.schema;
  }

  /** The schema, and the `initial` or `defaults`, of each sort of running holder. */
  async definitions({ timeoutMs }: RefreshOptions = {}): Promise<HolderDefinition[]> {
    const { peers, format } = this.#access;
    const descriptions = await peers.describe('describe', this.#holders, timeoutMs);
    return descriptions.map(({ holder: { app, hasDefaults }, schema, masked }) => ({
      app,
      ...(schema && { schema: format.secrets.showable(schema) }),
      ...(masked !== undefined && { [hasDefaults ? 'defaults' : 'initial']: format.secrets.mask(masked) }),
    }));
  }

  /** The `initial` of a holder that runs on it. Nothing once a value is stored. */
  async initial({ timeoutMs }: RefreshOptions = {}): Promise<unknown> {
    const initial = await initialOf(this.#access, this.#holders, timeoutMs);
    return initial && this.#access.format.inputOf(initial);
  }

  /** What each sort of running holder expects of the value. It shows none of their values. */
  async shapes({ timeoutMs }: RefreshOptions = {}): Promise<DocumentShape[]> {
    const outlines = await this.#access.peers.describe('outline', this.#holders, timeoutMs);
    return outlines.map(({ holder: { app }, schema, digests }) => {
      return {
        app,
        ...(schema && { schema }),
        ...(digests !== undefined && { fields: mapLeaves(digests, () => true) }),
      };
    });
  }
}
