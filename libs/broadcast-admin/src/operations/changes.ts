// Hands a change to the library, at once or as a rollout.
import { BroadcastError, type DocumentReport, type HistoryEntry, type Rollout } from 'nestjs-redis-broadcast';
import type { OperatedDocument, RolloutPolicy, StoredDocument } from 'nestjs-redis-broadcast';
import type { ChangeOptions } from '../contract/api.js';
import { refusal } from '../contract/problem.js';
import { newestOf } from './revisions.js';

/** A change of a document's overrides, or of what its holders' defaults fill in. */
export type Layers = Parameters<OperatedDocument['rehearseLayers']>[0];

/** The fleet's report, or the rollout that has begun. */
export type Made = (DocumentReport | { rollout: Rollout }) & { overrideId?: string };

/** A change, as the library takes it. `edit` gets the stored value, frozen, and runs again on a conflict. */
export type Write =
  | { value: unknown }
  | { edit: (stored: unknown) => unknown }
  /** It has `layers` if it brings back more than a value. */
  | { rollbackTo: HistoryEntry; value: unknown; layers?: Layers }
  | { layers: Exclude<Layers, { rollback: unknown }> }
  | { deletes: true };

export function policyIn({ stages, bakeMs, minSamples, ignore, manual }: ChangeOptions): RolloutPolicy {
  return { stages, bakeMs, minSamples, ignore, manual };
}

export function asksForRollout(options: ChangeOptions): boolean {
  const { manual, ...others } = policyIn(options);
  return manual === true || Object.values(others).some((setting) => setting !== undefined);
}

/** Whether a change is to be a rollout. Refuses options that contradict each other. */
export function rollsOut(write: Write, options: ChangeOptions, policy?: RolloutPolicy): boolean {
  const { immediate, force } = options;
  const isAsked = asksForRollout(options);
  if (isAsked && 'deletes' in write) throw refusal(400, 'A deletion cannot be rolled out.');
  if (isAsked && (immediate || force)) throw refusal(400, 'A rollout cannot be immediate or forced.');
  return isAsked || (policy !== undefined && !immediate && !force && !('deletes' in write || 'rollbackTo' in write));
}

/** Makes a change at once through `document` and waits for the fleet, or starts its rollout through `operated`. */
export async function carryOut(
  document: StoredDocument<unknown>,
  operated: OperatedDocument,
  write: Write,
  options: ChangeOptions & { by?: string; approvedBy?: string },
  isRollout: boolean,
): Promise<Made> {
  const { by, timeoutMs, ifRevisionId, force, immediate } = options;
  const ownReason = 'layers' in write && write.layers && 'override' in write.layers ? write.layers.reason : undefined;
  const common = { by, approvedBy: options.approvedBy, reason: ownReason ?? options.reason, timeoutMs, ifRevisionId };
  const direct = { ...common, force, immediate };
  const staged = { ...common, ...policyIn(options) };

  async function run(): Promise<Made> {
    if ('deletes' in write) return document.delete(direct);
    if (isRollout && 'layers' in write && write.layers) return operated.rollOutLayers(write.layers, staged);
    if (!('edit' in write || 'value' in write)) {
      const { layers } = write;
      if ('unset' in layers) return document.unset(layers.unset, direct);
      if ('removeOverride' in layers) return document.removeOverride(layers.removeOverride, direct);
      const { override: values, ...terms } = layers;
      return document.override(values, { ...terms, ...direct });
    }
    if (isRollout) {
      return {
        rollout: await operated.rollout('edit' in write ? write.edit : write.value, { ...staged, frozen: true }),
      };
    }
    if ('edit' in write) return document.update(write.edit, { ...direct, frozen: true });
    if (!('rollbackTo' in write)) return document.set(write.value, direct);
    // A document that cannot be deleted gets a value in place of the deletion. Like any rollback, that skips the policy.
    if (write.rollbackTo.deleted) return document.set(write.value, { ...direct, immediate: true });
    return document.rollback(write.rollbackTo.id, direct);
  }

  return run().catch(async (error: unknown) => {
    // Other conflicts are a rollout that is under way, or a holder that objects to a deletion.
    const isConflict = error instanceof BroadcastError && error.code === 'CONFLICT' && ifRevisionId !== undefined;
    if (isConflict && (await newestOf(document)).revisionId !== ifRevisionId) throw refusal(412, error.message);
    throw error;
  });
}
