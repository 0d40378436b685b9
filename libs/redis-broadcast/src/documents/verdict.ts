// Turns the instances' answers to a hint into their standing on one revision. No I/O here.
import type { InstanceReport } from '../fleet/report.js';
import { includes, INITIAL_ID, type Revision } from './revision.js';

/** The `result` of `LiveDocument.reload`: the revision that the instance has in use. */
export interface InUse {
  key: string;
  revision: number;
  revisionId: string;
}

/** The revision that an instance answered with. A handler that only listens to the hint has none. */
export function inUse({ result }: InstanceReport): InUse | undefined {
  return typeof (result as Partial<InUse> | undefined)?.revisionId === 'string' ? (result as InUse) : undefined;
}

/** A holder has to answer for this very key. Others may only listen, or hold another document under the same name. */
export function aboutKey(key: string, instance: InstanceReport, isHolder: boolean): InstanceReport | undefined {
  const answeredFor = inUse(instance)?.key;
  if (answeredFor === key || instance.status === 'silent') return instance;
  if (!isHolder) return answeredFor === undefined ? instance : undefined;
  const error = `Its handler did not return the outcome of reload() for "${key}".`;
  return { ...instance, status: 'failed', errors: [...(instance.errors ?? []), error] };
}

/**
 * An instance that read another Redis primary, or read just after a loss, answers `applied` for a different revision.
 * That counts only if `latest` shows that revision to come after `target`.
 */
export function judge(instance: InstanceReport, targetId: string, latest?: Revision): InstanceReport {
  const used = inUse(instance);
  if (!used || instance.status === 'failed' || used.revisionId === targetId || targetId === INITIAL_ID) return instance;
  if (latest && includes(latest, targetId)) {
    const lineage = [latest.id, ...latest.ancestors];
    if (lineage.slice(0, lineage.indexOf(targetId)).includes(used.revisionId)) return instance;
  }
  const error = `It has revision ${used.revision} (${used.revisionId}), which does not include this change.`;
  return { ...instance, status: 'failed', errors: [error, ...(instance.errors ?? [])] };
}
