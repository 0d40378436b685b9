import { describeProblem, type RouteProblem } from '../routing/index.js';

const MOST_DESCRIBED = 20;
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
    Refusal.ifAny(problems.map(describeProblem), problems.slice(0, MOST_LISTED));
  }

  /** Throws if there are any, with the first few as the message. */
  static ifAny(mistakes: readonly string[], problems?: readonly RouteProblem[]): void {
    if (mistakes.length === 0) return;
    const more = mistakes.length > MOST_DESCRIBED ? [`and ${mistakes.length - MOST_DESCRIBED} more`] : [];
    throw new Refusal('invalid', [...mistakes.slice(0, MOST_DESCRIBED), ...more].join('\n'), problems);
  }

  static ifTooMany(routes: readonly unknown[], most: number): void {
    if (routes.length <= most) return;
    throw new Refusal('too-large', `The table has ${routes.length} routes, over MAX_ROUTES (${most}).`);
  }
}
