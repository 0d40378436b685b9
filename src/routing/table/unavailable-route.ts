import { readableSteps, type Step } from '../definition/factory.js';
import { orNothing } from '../definition/problem.js';
import { FIELDS } from '../definition/route-definition.js';
import { isRecord, list, text } from '../definition/values.js';
import type { Filter } from '../filters/filter.js';
import { Reply } from '../http/reply.js';
import type { Vocabulary } from '../vocabulary.js';
import { buildPredicate } from './compile-route.js';
import { BLOCKED, guardOf, mayHaveGuard } from './guard.js';
import { Route } from './route.js';

const UNAVAILABLE: Filter = {
  supportsDryRun: true,
  request: () => new Reply(503, 'The route for this request is misconfigured.'),
};

const hasPatterns = ({ name }: Step): boolean => name === 'Path' || name === 'Host';

/** The predicate if it is good. Of a Path or Host, the patterns that are. */
function goodPartOf(step: Step, vocabulary: Vocabulary): Step[] {
  const isGood = (one: Step): boolean => orNothing(() => buildPredicate(one, vocabulary)).length > 0;
  if (!hasPatterns(step)) return isGood(step) ? [step] : [];
  const { name, args } = step;
  const patterns = args
    .flatMap(([, value]) => list(text).safeParse(value).data ?? [])
    .filter(
      (pattern) => (name === 'Host' || pattern.startsWith('/')) && isGood({ name, args: [[undefined, pattern]] }),
    );
  return patterns.length > 0 ? [{ name, args: [[undefined, patterns]] }] : [];
}

/**
 * Answers 503 for a bad route, so that its traffic does not fall through to a wider one. It keeps every good
 * predicate, so that a bad canary does not take the traffic of the route beside it.
 */
export function compileUnavailableRoute(
  routeId: string,
  definition: unknown,
  vocabulary: Vocabulary,
): Route | undefined {
  if (!isRecord(definition)) return undefined;
  const steps = readableSteps(definition, 'predicates').flatMap((step) => goodPartOf(step, vocabulary));
  if (!steps.some(hasPatterns)) return undefined;
  const order = FIELDS.order.safeParse(definition.order).data ?? 0;
  const names = steps.map(({ name }) => name);
  const predicates = steps.map((step) => buildPredicate(step, vocabulary));
  const mayBlock = FIELDS.uri.safeParse(definition.uri).data?.kind === 'nowhere';
  const checks = mayBlock || mayHaveGuard(definition.filters, vocabulary) ? [BLOCKED] : [];
  return new Route(
    routeId,
    order,
    { kind: 'nowhere' },
    predicates,
    names,
    [UNAVAILABLE],
    {},
    guardOf(checks, predicates),
  );
}
