// Makes a change to any document, held or operated, without knowing what its value means.
import {
  BroadcastError,
  type DocumentReport,
  type HistoryEntry,
  type Rollout,
  type StoredDocument,
} from 'nestjs-redis-broadcast';
import type { ChangeOptions, ChangeResult } from '../contract/api.js';
import { AdminError, refusal } from '../contract/problem.js';
import { newestOf } from './revisions.js';

/** A change, as the library takes it. `edit` gets the stored value, frozen, and runs again on a conflict. */
export type Write<Value> =
  | { value: Value }
  | { edit: (stored: Value) => Value | Promise<Value> }
  | { rollbackTo: HistoryEntry & { value: Value } }
  | { deletes: true };

export const asksForRollout = ({ stages, bakeMs, minSamples, manual }: ChangeOptions): boolean =>
  manual === true || [stages, bakeMs, minSamples].some((setting) => setting !== undefined);

/** Whether a change is to be a rollout. Refuses options that contradict each other. */
export function rollsOut<Value>(write: Write<Value>, options: ChangeOptions, hasPolicy: boolean): boolean {
  const { immediate, force } = options;
  const isAsked = asksForRollout(options);
  const isDeletion = 'deletes' in write || ('rollbackTo' in write && write.rollbackTo.deleted);
  if (isAsked && isDeletion) throw refusal(400, 'A deletion cannot be rolled out.');
  if (isAsked && (immediate || force)) throw refusal(400, 'A rollout cannot be immediate or forced.');
  const isByPolicy = hasPolicy && !immediate && ('value' in write || 'edit' in write);
  if (isByPolicy && force) throw refusal(400, 'Changes are rolled out here, so force=true needs immediate=true.');
  return isAsked || isByPolicy;
}

/** Makes a change at once and waits for the fleet, or starts its rollout. */
export async function carryOut<Value>(
  document: StoredDocument<Value>,
  write: Write<Value>,
  options: ChangeOptions & { by?: string },
  { hasPolicy, onRollout }: { hasPolicy: boolean; onRollout?: (rollout: Rollout) => void },
): Promise<ChangeResult> {
  const { by, timeoutMs, ifRevisionId, force, immediate, stages, bakeMs, manual, minSamples } = options;
  const common = { by, timeoutMs, ifRevisionId };
  const isRollout = rollsOut(write, options, hasPolicy);

  async function run(): Promise<ChangeResult> {
    if ('deletes' in write) return document.delete(common);
    if (isRollout) {
      const next = 'edit' in write ? write.edit : ('value' in write ? write : write.rollbackTo).value;
      const policy = { stages, bakeMs, manual, minSamples };
      const rollout = await document.rollout(next, { ...common, ...policy, frozen: true });
      onRollout?.(rollout);
      return { rollout: rollout.status };
    }
    const direct = { ...common, force, immediate };
    if ('value' in write) return unlessReverted(await document.set(write.value, direct));
    if ('edit' in write) return unlessReverted(await document.update(write.edit, { ...direct, frozen: true }));
    return unlessReverted(await document.rollback(write.rollbackTo.id, direct));
  }

  return run().catch(async (error: unknown) => {
    // Other conflicts are a rollout that is under way, or a holder that objects to a deletion.
    const isConflict = error instanceof BroadcastError && error.code === 'CONFLICT' && ifRevisionId !== undefined;
    if (isConflict && (await newestOf(document)).revisionId !== ifRevisionId) throw refusal(412, error.message);
    throw error;
  });
}

function unlessReverted(report: DocumentReport): DocumentReport {
  const { reverted, instances } = report;
  if (!reverted) return report;
  const causes = [...new Set(instances.flatMap(({ errors = [] }) => errors))].join(' ');
  const detail = `Every holder refused the value, and the one before it is back. ${causes}`;
  throw new AdminError({ status: 422, detail, reverted, instances });
}
