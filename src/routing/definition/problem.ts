import { closest } from 'fastest-levenshtein';
import { ZodError } from 'zod';

/** One thing wrong with one route. */
export interface RouteProblem {
  /** `#<position>`, counted from 1, if the route has no readable id. */
  routeId: string;
  /** Such as `uri` or `filters[0]`. Empty if the fault is the route's as a whole. */
  field: string;
  message: string;
}

/** A problem as one line of text. */
export const describeProblem = ({ routeId, field, message }: RouteProblem): string =>
  `route "${routeId}"${field && `, ${field}`}: ${message}`;

export function unknownName(kind: string, name: string, known: readonly string[]): string {
  if (known.length === 0) return `unknown ${kind} "${name}"; there are none`;
  return `unknown ${kind} "${name}"; the nearest known is "${closest(name.slice(0, 100), known)}"`;
}

export function messageOf(error: unknown): string {
  if (!(error instanceof ZodError)) return error instanceof Error ? error.message : String(error);
  const describe = ({ path, message }: ZodError['issues'][number]): string => {
    const name = path.filter((key) => typeof key === 'string').join('.');
    return name ? `${name}: ${message}` : message;
  };
  return error.issues.map(describe).join('; ');
}
