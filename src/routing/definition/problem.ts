import { distance } from 'fastest-levenshtein';
import { ZodError } from 'zod';

/** One thing wrong with one route. */
export interface RouteProblem {
  /** `#<position>`, counted from 1, if the route has no readable id. Empty for a setting of the table. */
  routeId: string;
  /** Such as `uri` or `filters[0]`. Empty if the fault is the route's as a whole. */
  field: string;
  message: string;
}

/** A problem, before it is known whose it is. */
export type Finding = Omit<RouteProblem, 'routeId'>;

/** A problem as one line of text. */
export const describeProblem = ({ routeId, field, message }: RouteProblem): string =>
  routeId ? `route "${routeId}"${field && `, ${field}`}: ${message}` : `${field}: ${message}`;

const MOST_QUOTED = 200;
const MOST_LISTED = 12;

/** Text from a definition, for a message. Messages go into reports and logs, so a long one is cut. */
export const quoted = (text: string): string =>
  `"${text.length > MOST_QUOTED ? `${text.slice(0, MOST_QUOTED)}...` : text}"`;

/** Suggests a known name only if the unknown one could be a misspelling of it. */
export function unknownName(kind: string, name: string, known: readonly string[]): string {
  const unknown = `unknown ${kind} ${quoted(name)}`;
  const written = name.slice(0, MOST_QUOTED).toLowerCase();
  const distances = known.map((one) => distance(written, one.toLowerCase()));
  const least = Math.min(...distances);
  if (least <= Math.max(2, written.length / 3))
    return `${unknown}; the nearest known is "${known[distances.indexOf(least)]}"`;
  if (known.length === 0) return `${unknown}; there are none`;
  return known.length > MOST_LISTED
    ? `${unknown}; see docs/gateway/routes.md`
    : `${unknown}; use one of ${known.join(', ')}`;
}

export function messageOf(error: unknown): string {
  if (!(error instanceof ZodError)) return error instanceof Error ? error.message : String(error);
  const describe = ({ path, message }: ZodError['issues'][number]): string => {
    const name = path.filter((key) => typeof key === 'string').join('.');
    return name ? `${name}: ${message}` : message;
  };
  return error.issues.map(describe).join('; ');
}

/** Gathers everything that is wrong with one route, or with a table's settings. */
export class ProblemCollector {
  readonly problems: RouteProblem[] = [];

  constructor(private readonly routeId: string) {}

  add(field: string, message: string): void {
    this.problems.push({ routeId: this.routeId, field, message });
  }

  /** Gives what `make` does. If it throws, that is noted as a problem of the field. */
  attempt<T>(field: string, make: () => T): T | undefined {
    try {
      return make();
    } catch (error) {
      this.add(field, messageOf(error));
      return undefined;
    }
  }
}

/** The result in a list, or an empty list if it cannot be made. */
export function orNothing<T>(make: () => T): T[] {
  try {
    return [make()];
  } catch {
    return [];
  }
}
