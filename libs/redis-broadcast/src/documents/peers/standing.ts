// A holder's answer on how it stands, and what that says of one revision. No I/O here.
import type { FleetReport, InstanceReport } from '../../fleet/report.js';
import { includes, INITIAL_ID, type Revision } from '../../stores/revision.js';
import type { Effect } from '../layers/own-layers.js';

/** The `result` of `LiveDocument.reload`: the revision that the instance has in use. */
export interface InUse extends Effect {
  key: string;
  revision: number;
  /** After a deletion, the deletion's. */
  revisionId: string;
}

/** Nothing for an instance that has not answered. */
export const inUse = ({ result }: InstanceReport): InUse | undefined => result as InUse | undefined;

/** The line with what the instance says of that revision's effect. */
export function withEffect(instance: InstanceReport, targetId: string): InstanceReport {
  const { revisionId, hidden, uncovered } = inUse(instance) ?? {};
  if (revisionId !== targetId || !(hidden ?? uncovered)) return instance;
  return { ...instance, ...(hidden && { hidden }), ...(uncovered && { uncovered }) };
}

/** A change that overrides hide on every instance has reached no value, so it is not `converged`. */
export function asReportOfChange(report: FleetReport): FleetReport {
  const { instances } = report;
  const isHidden = instances.some(({ hidden }) => hidden) && instances.every((line) => inUse(line)?.isUnchanged);
  return isHidden ? { ...report, converged: false } : report;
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
