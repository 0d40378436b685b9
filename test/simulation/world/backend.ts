import type { HealthState } from '../../../libs/redis-broadcast/src/common/health-state.js';
import type { Settings } from '../../../libs/redis-broadcast/src/settings/settings.js';
import { memoryStores } from '../../../libs/redis-broadcast/src/testing/memory-stores.js';
import { Records } from '../../../libs/redis-broadcast/src/testing/records.js';
import { SimulatedConnection } from './connection.js';
import { copyOf } from './copy.js';
import type { Process } from './scheduler.js';
import { SimulatedSubscriptions } from './subscriptions.js';
import type { World } from './world.js';

const REMOTE_STORES = ['log', 'fleet', 'documents', 'rollouts', 'feed', 'pubsub'];
/** These ask nothing of Redis. */
const LOCAL_METHODS = ['channelOf'];

/** The memory stores of one process, on the far side of its two links. */
export function simulatedBackend(world: World, process: Process, settings: Settings, health: HealthState) {
  const stores = memoryStores(settings, health, new Records(), undefined, world.redis.server);
  const connection = new SimulatedConnection(world, process, settings, health);
  const subscriptions = new SimulatedSubscriptions(world, process, settings.timing, health);

  /** Nothing is shared across the link, except that a store may answer with one of the caller's own arguments. */
  function call(store: string, method: string, args: unknown[]) {
    // The last argument of `inspect` is the caller's own copy of the value. It spares a read, and is not sent.
    const sent = copyOf(method === 'inspect' ? args.slice(0, 2) : args);
    world.history.watchForSecret(process.name, `${store}.${method}`, sent);
    const answer = connection.send(`${store}.${method}`, async () => {
      const reply = await stores[store][method](...sent);
      world.redis.onCommand(process.name, `${store}.${method}`, sent);
      return sent.includes(reply) ? args[sent.indexOf(reply)] : copyOf(reply);
    });
    if (method === 'time') noteClockReading(answer);
    return answer;
  }

  function noteClockReading(answer: Promise<unknown>) {
    const { history } = world;
    const askedAt = history.now;
    const note = () => history.clockReadings.push({ by: process.name, at: history.now, tookMs: history.now - askedAt });
    answer.then(note, () => {});
  }

  function remote(store: string) {
    const methods = Object.getOwnPropertyNames(Object.getPrototypeOf(stores[store]));
    const through = (method: string) =>
      LOCAL_METHODS.includes(method)
        ? (...args) => stores[store][method](...args)
        : (...args) => call(store, method, args);
    return Object.fromEntries(methods.filter((name) => name !== 'constructor').map((name) => [name, through(name)]));
  }

  return {
    ...stores,
    ...Object.fromEntries(REMOTE_STORES.map((store) => [store, remote(store)])),
    connection,
    subscriptions,
  };
}

export type SimulatedBackend = ReturnType<typeof simulatedBackend>;
