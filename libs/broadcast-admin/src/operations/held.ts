// A server may hold a document itself, as the gateway does. It then has the value at hand, and may know what it means.
import type { LiveDocument, StoredValue } from 'nestjs-redis-broadcast';
import type { Rules } from './rules.js';

export interface HeldDocument {
  live: LiveDocument<unknown>;
  /** In place of those that hold for any document. */
  rules?: Rules;
  /** What to tell the author of a change, for a document that has no rules of its own. */
  warningsAbout?: (before: unknown, after: unknown) => readonly string[];
}

/** What this process runs on, apart from any candidate. */
export const inUseOf = ({ live: { status, stableValue } }: HeldDocument): StoredValue => ({
  revision: status.revision,
  revisionId: status.revisionId,
  value: stableValue,
});

/** Whether that is what Redis held when this process last looked. */
export const usesStored = ({ live: { status } }: HeldDocument): boolean =>
  status.state === 'applied' || status.state === 'partial';
