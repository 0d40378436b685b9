import { duration, flag, integer, list, optional, parsed, refuse, status, text } from '../definition/values.js';
import type { Exchange } from '../http/exchange.js';
import { HeaderList } from '../http/header-list.js';
import type { Outcome, Upstream } from '../http/outcome.js';
import { Reply } from '../http/reply.js';
import { PLACES, template } from '../patterns/template.js';
import { type CallResult, Circuit } from './circuit.js';
import { defineFilter } from './filter.js';

const OPEN = new Reply(503, 'The upstream keeps failing, so it is not being called for now.', {
  failure: 'the circuit is open',
});

const forwardTarget = parsed(
  (uri) => /^forward:(?:\/\/(?=\/))?(\/.*)$/.exec(uri)?.[1] ?? refuse(uri, 'of the form forward:/path'),
);

export const circuitBreaker = defineFilter({
  args: {
    name: text.optional(),
    fallbackUri: optional(forwardTarget),
    statusCodes: list(status).default([]),
    resumeWithoutError: flag.default(false),
    // Spring keeps these outside the route, under the same names.
    failureRateThreshold: integer(1, 100).default(50),
    slidingWindowSize: integer(1, 10_000).default(20),
    minimumNumberOfCalls: integer(1).default(10),
    waitDurationInOpenState: duration.default(10_000),
  },
  create(args, { variables }) {
    const [, path, query] = /^([^?]+)(?:\?(.*))?$/s.exec(args.fallbackUri ?? '') ?? [];
    const expandPath = path === undefined ? undefined : template(path, PLACES.path, variables);
    const expandQuery = query === undefined ? undefined : template(query, PLACES.query, variables);

    const isFailure = (outcome: Outcome): boolean =>
      outcome instanceof Reply ? outcome.options.failure !== undefined : args.statusCodes.includes(outcome.status);
    const circuit = new Circuit(args);

    async function sendIfAllowed({ dryRun }: Exchange, upstream: Upstream): Promise<Outcome> {
      if (!circuit.allowsCall) return OPEN;
      if (dryRun) return upstream.send();
      const endCall = circuit.beginCall();
      let result: CallResult = 'inconclusive';
      try {
        const outcome = await upstream.send();
        if (isFailure(outcome)) result = 'failure';
        else if (!(outcome instanceof Reply)) result = 'success';
        return outcome;
      } finally {
        endCall(result);
      }
    }

    // As in Spring, a fallback gets the headers as the filters before this one left them.
    const headersSoFar = new WeakMap<Exchange, HeaderList>();
    return {
      supportsDryRun: true,
      request(exchange) {
        if (!expandPath) return;
        exchange.keepBody = true;
        headersSoFar.set(exchange, new HeaderList([...exchange.headers.raw]));
      },
      async call(exchange, upstream) {
        const outcome = await sendIfAllowed(exchange, upstream);
        if (!isFailure(outcome)) return outcome;
        const isGatewayReply = outcome instanceof Reply;
        const failure = isGatewayReply ? outcome.options.failure : `the upstream answered ${outcome.status}`;
        if (!expandPath)
          return args.resumeWithoutError && isGatewayReply ? new Reply(200, undefined, { failure }) : outcome;
        const query = expandQuery?.(exchange) ?? exchange.request.query;
        const target = expandPath(exchange) + (query === undefined ? '' : `?${query}`);
        const fallback = { target, headers: headersSoFar.get(exchange) ?? exchange.headers };
        return new Reply(outcome.status, isGatewayReply ? outcome.detail : 'The upstream failed.', {
          failure,
          fallback,
        });
      },
    };
  },
});
