// A server may hold a document itself, as the gateway does. It then has the value at hand, and may know what it means.
import type { LiveDocument, StoredValue } from 'nestjs-redis-broadcast';
import type { Rules } from './rules.js';

export interface HeldDocument {
  live: LiveDocument<unknown>;
  /** In place of those that hold for any document. */
  rules?: Rules;
  /** Another document that a change bears on, and what to say of that to those who may see it. */
  related?: {
    key: string;
    warningsAbout(before: unknown, after: unknown): Promise<readonly string[]> | readonly string[];
  };
}

/** Warnings that tell of another document than the one that is changed. */
export interface RelatedWarnings {
  key: string;
  warnings: readonly string[];
}

/** Adds them for a caller who sees that document. */
export function withRelatedWarnings<Warned extends { warnings: string[] }>(
  warned: Warned,
  related: RelatedWarnings | undefined,
  sees: (key: string) => boolean,
): Warned {
  return related && sees(related.key) ? { ...warned, warnings: [...warned.warnings, ...related.warnings] } : warned;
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
