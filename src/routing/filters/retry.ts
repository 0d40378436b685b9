import { setTimeout as sleep } from 'node:timers/promises';
import {
  duration,
  flag,
  fraction,
  integer,
  list,
  method,
  oneOf,
  parsed,
  refuse,
  status,
} from '../definition/values.js';
import type { Outcome } from '../http/outcome.js';
import { Reply } from '../http/reply.js';
import { defineFilter } from './filter.js';

const SERIES = ['INFORMATIONAL', 'SUCCESSFUL', 'REDIRECTION', 'CLIENT_ERROR', 'SERVER_ERROR'];
const LONGEST_PAUSE_MS = 2 ** 30;

/** Java's exception classes, as the status that the gateway gives each kind of failure. */
const failureStatuses = parsed((name) => {
  if (/Timeout\w*Exception$/.test(name)) return [504];
  if (/(IO|Connect|Socket|PrematureClose|UnknownHost|SSL\w*)Exception$/.test(name)) return [502];
  if (name.endsWith('NotFoundException')) return [503];
  if (/(^|\.)(Exception|Throwable)$/.test(name)) return [502, 503, 504];
  return refuse(name, 'an I/O or timeout exception, such as java.io.IOException');
});

export const retry = defineFilter({
  args: {
    retries: integer(0, 100).default(3),
    statuses: list(status).default([]),
    methods: list(method).default(['GET']),
    'backoff.firstBackoff': duration.optional(),
    'backoff.maxBackoff': duration.optional(),
    'backoff.factor': integer(1).optional(),
    // Accepted and unused: either value gives the same pauses.
    'backoff.basedOnPreviousValue': flag.optional(),
    'jitter.randomFactor': fraction.default(0),
    timeout: duration.default(Infinity),
    series: list(oneOf('series', SERIES)).default(['SERVER_ERROR']),
    exceptions: list(failureStatuses).default([[502, 504]]),
  },
  clearable: ['series', 'exceptions'],
  create(args) {
    const { retries, statuses, methods, series, timeout } = args;
    const failures = args.exceptions.flat();
    const backsOff = Object.entries(args).some(([name, value]) => name.startsWith('backoff.') && value !== undefined);

    const isRetried = (outcome: Outcome): boolean =>
      outcome instanceof Reply
        ? outcome.options.failure !== undefined && [...failures, ...statuses].includes(outcome.status)
        : statuses.includes(outcome.status) || series.includes(SERIES[Math.floor(outcome.status / 100) - 1] ?? '');

    function pauseBefore(retried: number): number {
      if (!backsOff) return 0;
      const grown = (args['backoff.firstBackoff'] ?? 5) * (args['backoff.factor'] ?? 2) ** retried;
      const jitter = args['jitter.randomFactor'] * (2 * Math.random() - 1);
      return Math.min(grown, args['backoff.maxBackoff'] ?? Infinity, LONGEST_PAUSE_MS) * (1 + jitter);
    }

    return {
      async call(exchange, upstream) {
        if (!methods.includes(exchange.request.method)) return upstream.send();
        exchange.keepBody = true;
        const deadline = performance.now() + timeout;
        for (let retried = 0; ; retried++) {
          const outcome = await upstream.send();
          const pause = pauseBefore(retried);
          if (retried === retries || !isRetried(outcome) || performance.now() + pause > deadline) return outcome;
          if (pause > 0 && upstream.canResend()) await sleep(pause, undefined, { ref: false });
          if (!upstream.canResend()) return outcome;
        }
      },
    };
  },
});
