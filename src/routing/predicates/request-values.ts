import { parseCookie } from 'cookie';
import {
  headerName,
  method as methodName,
  nonEmpty,
  nonEmptyList,
  optional,
  wholeRegex,
} from '../definition/values.js';
import type { RouteRequest } from '../http/route-request.js';
import type { JavaRegex } from '../regex/java-regex.js';
import { definePredicate, type Predicate } from './predicate.js';

export const method = definePredicate({
  args: { methods: nonEmptyList(methodName) },
  gather: 'methods',
  create: ({ methods }) => ({
    test: (request) => methods.includes(request.method),
    reason: (request) => `the method ${request.method} is not ${methods.join(' or ')}`,
  }),
});

/** Holds if there is a value, and with a regex, if any one matches it. */
function anyValue(
  subject: string,
  regexp: JavaRegex | undefined,
  valuesOf: (request: RouteRequest) => (string | undefined)[],
): Predicate {
  return {
    test(request) {
      const values = valuesOf(request);
      return values.length > 0 && (regexp?.matches(...values.filter((value) => value !== undefined)) ?? true);
    },
    reason: (request) =>
      valuesOf(request).length === 0 ? `there is no ${subject}` : `the ${subject} does not match ${regexp?.source}`,
  };
}

const splitAtCommas = (line: string): string[] =>
  (line.match(/(?:"(?:\\.|[^"\\])*"?|[^,"])+/g) ?? []).map((piece) => piece.trim()).filter(Boolean);

export const header = definePredicate({
  args: { header: headerName, regexp: optional(wholeRegex) },
  create: ({ header: name, regexp }) =>
    anyValue(`header ${name}`, regexp, ({ headers }) => headers.all(name).flatMap(splitAtCommas)),
});

export const query = definePredicate({
  args: { param: nonEmpty, regexp: optional(wholeRegex) },
  create: ({ param, regexp }) =>
    anyValue(`query parameter ${param}`, regexp, ({ parameters }) =>
      parameters.filter(({ name }) => name === param).map(({ value }) => value),
    ),
});

export const cookie = definePredicate({
  args: { name: nonEmpty, regexp: wholeRegex },
  create: ({ name, regexp }) =>
    anyValue(`cookie ${name}`, regexp, ({ headers }) =>
      // Pair by pair, as the parser keeps only the first of a name.
      headers
        .all('cookie')
        .flatMap((line) => line.split(';'))
        .flatMap((pair) => parseCookie(pair, { decode: (value) => value.replace(/^"(.*)"$/, '$1') })[name] ?? []),
    ),
});
