import { describeProblem, type RouteProblem } from '../routing/index.js';

const MOST_DESCRIBED = 5;
const MOST_LISTED = 100;

/** A change that the gateway turns down. Nothing has been stored. */
export class Refusal extends Error {
  constructor(
    readonly reason: 'unparsable' | 'invalid' | 'too-large' | 'not-found' | 'read-only',
    message: string,
    readonly problems: readonly RouteProblem[] = [],
  ) {
    super(message);
  }

  /** Throws if there are any. */
  static ifProblems(problems: readonly RouteProblem[]): void {
    if (problems.length === 0) return;
    const more = problems.length > MOST_DESCRIBED ? [`and ${problems.length - MOST_DESCRIBED} more`] : [];
    const lines = [...problems.slice(0, MOST_DESCRIBED).map(describeProblem), ...more];
    throw new Refusal('invalid', lines.join('\n'), problems.slice(0, MOST_LISTED));
  }
}
