// The webhook's other end. It checks each delivery, and knows which events of the feed it is still owed.
import { text } from 'node:stream/consumers';
import { Webhook } from 'standardwebhooks';
import { startUpstream } from '../support/http.js';
import { patiently } from './patiently.js';
import { SECRET_MARK, WEBHOOK_SECRET } from './secrets.js';

/** So many of the first attempts are turned down, so that retries meet the faults too. */
const REFUSED_SHARE = 0.05;
/** Another sender takes over within 6 s, and a retry comes after 1 s. The rounds go on meanwhile. */
const GRACE_MS = 7000;

interface Event {
  id: string;
  key: string;
  type: string;
}

const nameOf = ({ id, key, type }: Event) => `${type} ${id} of ${key}`;

export async function startReceiver() {
  const verifier = new Webhook(WEBHOOK_SECRET);
  /** The `webhook-id` of each event, and the reverse. */
  const [ids, names] = [new Map<string, string>(), new Map<string, string>()];
  const taken = new Set<string>();
  /** When each event was first seen in the feed. */
  const seenAt = new Map<string, number>();
  const violations: string[] = [];

  /** Says whether it takes the event. */
  function receive(body: string, headers: Record<string, string>) {
    if (body.includes(SECRET_MARK)) violations.push(`a webhook has a secret in clear: ${body}`);
    const [name, id] = [nameOf((verifier.verify(body, headers) as { data: Event }).data), headers['webhook-id']];
    if ((ids.get(name) ?? id) !== id) violations.push(`${name} came as ${ids.get(name)} and as ${id}`);
    if ((names.get(id) ?? name) !== name) violations.push(`${names.get(id)} and ${name} both came as ${id}`);
    const isTaken = ids.has(name) || Math.random() >= REFUSED_SHARE;
    ids.set(name, id);
    names.set(id, name);
    if (isTaken) taken.add(name);
    return isTaken;
  }

  const { url } = await startUpstream('webhook', async (incoming, response) => {
    // Its sender may die half way.
    const body = await text(incoming).catch(() => undefined);
    if (body === undefined) return;
    try {
      response.statusCode = receive(body, incoming.headers as Record<string, string>) ? 204 : 503;
    } catch ({ message }) {
      violations.push(`a webhook cannot be verified (${message}): ${body}`);
    }
    response.end();
  });

  return {
    url,
    violations,
    taken,
    /** It is not owed the events that are in the feed now. */
    async excuse(readFeed: () => Promise<Event[]>) {
      for (const event of await patiently(readFeed)) seenAt.set(nameOf(event), Infinity);
    },
    /** Waits, and does no more, until it has each event that has been in the feed for `graceMs` and still is. */
    async awaitOwed(readFeed: () => Promise<Event[]>, graceMs = GRACE_MS) {
      const now = Date.now();
      const found = (await patiently(readFeed)).map(nameOf);
      for (const name of found) if (!seenAt.has(name)) seenAt.set(name, now);
      const owed = found.filter((name) => seenAt.get(name) <= now - graceMs);
      await patiently(() => {
        const missing = owed.filter((name) => !taken.has(name));
        if (missing.length > 0) throw new Error(`The webhook has not had ${missing.join(', ')}.`);
      });
    },
  };
}
