// The document that a run's apps write. Each value says which write made it, and what is wrong with it.
import { z } from 'zod';

export const KEY = 'settings';
export const APPS = ['orders', 'billing'] as const;

/** `throws`, `hangs` and `exits` are what `apply` does. */
export const FLAW_KINDS = ['schema', 'check', 'throws', 'hangs', 'exits'] as const;
export type FlawKind = (typeof FLAW_KINDS)[number];
export type Flaw = `${FlawKind} in ${(typeof APPS)[number] | 'all'}`;

export interface Value {
  write: string;
  /** The write that last replaced the value whole, and each update since. */
  edits: string[];
  flaw?: Flaw;
  /** How long `apply` takes. */
  slowMs?: number;
  padding?: string;
  /** In a run that seals it. */
  password?: string;
}

export const INITIAL: Value = { write: 'initial', edits: [] };

/** How an app is written. All its instances are alike. */
export interface App {
  name: string;
  hasCheck: boolean;
  applies?: 'by option' | 'by decorator';
  hasPolicy: boolean;
}

/** What a flaw does to an app, if it has the code to notice. */
export function effectOn({ name, hasCheck, applies }: App, flaw?: Flaw): FlawKind | undefined {
  const [kind, , where] = flaw?.split(' ') ?? [];
  const notices = kind === 'schema' || (kind === 'check' ? hasCheck : applies !== undefined);
  return notices && (where === name || where === 'all') ? (kind as FlawKind) : undefined;
}

export const failsInApply = (effect?: FlawKind) => effect !== undefined && effect !== 'schema' && effect !== 'check';

function schemaOf(app: string) {
  const flaws = FLAW_KINDS.flatMap((kind) => [...APPS, 'all'].map((where) => `${kind} in ${where}`));
  return z.object({
    write: z.string(),
    edits: z.array(z.string()),
    flaw: z.enum(flaws.filter((flaw) => flaw !== `schema in ${app}` && flaw !== 'schema in all')).optional(),
    slowMs: z.number().optional(),
    padding: z.string().optional(),
    password: z.string().optional(),
  });
}

export const SCHEMAS = Object.fromEntries(APPS.map((app) => [app, schemaOf(app)]));

export function describeValue(value?: Pick<Value, 'write' | 'flaw' | 'slowMs'>) {
  if (!value) return 'nothing';
  if (!value.write) return JSON.stringify(value);
  const remark = value.flaw ?? (value.slowMs && `takes ${value.slowMs} ms`);
  return remark ? `${value.write} [${remark}]` : value.write;
}
