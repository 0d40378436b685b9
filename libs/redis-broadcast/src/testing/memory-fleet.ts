// A fleet of one: the app under test.
import type { Dispatcher } from '../broadcast/dispatcher.js';
import { Answers } from '../fleet/answers.js';
import type { Fleet } from '../fleet/fleet.js';
import { Presence } from '../fleet/presence.js';
import type { RedisConnection } from '../redis/connection.js';
import type { Subscriber } from '../redis/subscriber.js';
import type { Vitals } from '../redis/vitals.js';
import type { Settings } from '../settings.js';
import { MemoryConnection, type StandIn } from './memory-connection.js';
import type { MemorySubscriber } from './memory-pubsub.js';

export function memoryPresence(settings: Settings, connection: RedisConnection, dispatcher: Dispatcher): Presence {
  const { processId, app, instanceId: id } = settings;
  const presence = new Presence(settings, connection, dispatcher);
  let joined = false;
  const beat = (): Promise<void> => {
    const members = joined ? [{ processId, app, id, handlers: dispatcher.names }] : [];
    return Promise.resolve(presence.roster.update(performance.now(), { members, lost: [], left: [] }));
  };
  return Object.assign(presence, { beat, join: () => void (joined = true) });
}

export function memoryFleet(presence: Presence): StandIn<Fleet> {
  return {
    async instances() {
      await presence.beat();
      const documents = Object.fromEntries(presence.documents);
      return presence.roster.members.map(({ id, app, handlers }) => ({ id, app, handlers, documents, silent: false }));
    },
  };
}

/** The real thing, so that results are encoded and limited as ever. Its one script is a publish. */
export function memoryAnswers(settings: Settings, vitals: Vitals, subscriber: MemorySubscriber): Answers {
  const run = (_script: unknown, _keys: string[], [channel = '', , answer = '']: string[]): Promise<number> =>
    Promise.resolve(subscriber.deliver(channel, Buffer.from(answer)));
  const connection = Object.assign(new MemoryConnection(settings, vitals), { run });
  return new Answers(settings, connection, subscriber as StandIn<Subscriber> as Subscriber);
}
