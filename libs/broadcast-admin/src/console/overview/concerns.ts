import type { DocumentSummary, Instance } from '../../contract/api.js';
import { isUpToDate } from '../../contract/convergence.js';

/** What an on-call should know of the documents and their holders. */
export interface Concerns {
  instances: Instance[];
  /** Those that are not converged although none of `instances` is to blame. */
  documents: DocumentSummary[];
  rolling: DocumentSummary[];
  overridden: DocumentSummary[];
}

/** One instance that fails is one concern, however many documents it holds. */
export function concernsOf(documents: DocumentSummary[], fleet: Instance[]): Concerns {
  const instances = fleet.filter(({ status }) => !isUpToDate(status)).sort((a, b) => b.errors.length - a.errors.length);
  const explained = new Set(instances.filter(({ status }) => status !== 'lost').flatMap(keysInTrouble));
  const newestFirst = documents.toSorted((a, b) => (b.at ?? '').localeCompare(a.at ?? ''));
  return {
    instances,
    documents: newestFirst.filter(({ key, holders, converged }) => holders > 0 && !converged && !explained.has(key)),
    rolling: newestFirst.filter(({ canaries }) => canaries > 0),
    overridden: newestFirst.filter(({ overrides }) => overrides),
  };
}

export const keysInTrouble = ({ documents }: Instance): string[] =>
  Object.entries(documents).flatMap(([key, { status }]) => (isUpToDate(status) ? [] : key));
