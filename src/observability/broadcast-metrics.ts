import { diagnostics, type DiagnosticsChannel } from 'nestjs-redis-broadcast';
import { Counter, type Registry } from 'prom-client';
import { DOCUMENT_NAMES, type DocumentName } from '../rollouts/document-names.js';

const STATUSES = ['applied', 'partial', 'failed'];

/** Counts the library's events. `keys` are those of the gateway's documents. Gives the function that stops it. */
export function countBroadcastEvents(registry: Registry, keys: Record<DocumentName, string>): () => void {
  /** Each series is there from the start, so that its first increase shows in a rate. */
  function counter(name: string, help: string, series: Record<string, string>[] = []): Counter {
    const made = new Counter({ name, help, labelNames: Object.keys(series[0] ?? {}), registers: [registry] });
    for (const labels of series) made.inc(labels, 0);
    return made;
  }
  const perDocument = (label: string, values: string[]): Record<string, string>[] =>
    DOCUMENT_NAMES.flatMap((document) => values.map((value) => ({ document, [label]: value })));
  const nameOf = (key: string): DocumentName | undefined => DOCUMENT_NAMES.find((name) => keys[name] === key);

  const gaps = counter('gateway_broadcast_gaps_total', 'Times that broadcasts may have been missed.');
  const published = counter('gateway_broadcast_published_total', 'Broadcasts that this instance sent, or failed to.', [
    { result: 'sent' },
    { result: 'failed' },
  ]);
  const handled = counter(
    'gateway_broadcast_handled_total',
    'Calls of handlers, by how they ended.',
    STATUSES.map((status) => ({ status })),
  );
  const applies = counter(
    'gateway_applies_total',
    'Values that were put to use, or could not be.',
    perDocument('status', STATUSES),
  );
  const rollouts = counter(
    'gateway_rollouts_total',
    'Rollouts that this instance began, by how they ended.',
    perDocument('state', ['promoted', 'aborted']),
  );

  const stops = [
    listen(diagnostics.gap, () => gaps.inc()),
    listen(diagnostics.publish, ({ error }) => published.inc({ result: error ? 'failed' : 'sent' })),
    listen(diagnostics.handle, ({ status }) => handled.inc({ status })),
    listen(diagnostics.apply, ({ key, status }) => {
      const document = nameOf(key);
      if (document) applies.inc({ document, status });
    }),
    listen(diagnostics.rollout, ({ key, state, isOwner }) => {
      const document = nameOf(key);
      if (document && isOwner && (state === 'promoted' || state === 'aborted')) rollouts.inc({ document, state });
    }),
  ];
  return () => stops.forEach((stop) => stop());
}

function listen<Event>(channel: DiagnosticsChannel<Event>, listener: (event: Event) => void): () => void {
  channel.subscribe(listener);
  return () => channel.unsubscribe(listener);
}
