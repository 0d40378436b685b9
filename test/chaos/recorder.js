// What a gateway of either release gets for a chaos run: it tells its parent what it is delivered, and acts when asked.
import {
  BroadcastHealth,
  BroadcastPublisher,
  ConfigStore,
  HandlerRegistry,
  RedisConnection,
} from 'nestjs-redis-broadcast';
import { historyReader, holdDocuments } from './documents.js';
import { tapSockets } from './sockets.js';

export const tell = (event) => process.send({ event });
process.on('disconnect', () => process.exit());
const linkCommands = tapSockets(tell);

export const logger = {
  log() {},
  error: console.error,
  warn(text) {
    tell({ warning: text });
    const [, displaced] = /\((\w+)\) was displaced/.exec(text) ?? [];
    if (displaced) tell({ displaced });
  },
};

const idsOf = (routes) => routes?.map(({ id }) => id);

export async function record(app, { follower, log, routes }, ownCommands = {}) {
  const [registry, publisher] = [app.get(HandlerRegistry), app.get(BroadcastPublisher)];
  await registry.onGap(({ cause }) => tell({ gap: cause }));
  await registry.register('chaos', (_, { id }) => void tell({ delivered: id }));
  await registry.register('barrier', () => {});

  const tellTable = () => tell({ table: { ...routes.document.status, routeIds: idsOf(routes.document.value) } });
  routes.document.changes$.subscribe(tellTable);
  tellTable();

  const readKey = async (key) => JSON.parse(await app.get(RedisConnection).send((client) => client.get(key)));
  const readTables = historyReader(routes.document);
  const commands = {
    ...(await holdDocuments(app.get(ConfigStore), tell, readKey)),
    ...ownCommands,
    ...linkCommands,
    publish: (id) => publisher.publish('chaos', {}, { id }),
    put: (route) => routes.document.update((table) => [...table, route], { timeoutMs: 500 }),
    replace: (table) => routes.document.set(table, { timeoutMs: 2000 }),
    barrier: () => publisher.publishAndWait('barrier', {}, { timeoutMs: 2000 }),
    close: () => app.close(),
    /** What is in memory, and beside it what is in Redis. The instance is not made to catch up. */
    async state() {
      const [{ head }, stored] = await Promise.all([log.read(), readKey('gateway:routes')]);
      const { status, value } = routes.document;
      const table = { status, routeIds: idsOf(value), storedRouteIds: idsOf(stored) };
      return { health: app.get(BroadcastHealth).status, head, cursor: follower.cursor, ...table };
    },
    async look() {
      const names = ['state', 'documents', 'layered', 'prices'];
      const [state, documents, layered, prices] = await Promise.all(names.map((name) => commands[name]?.()));
      return { state, documents: { ...documents, layered, prices } };
    },
    async displacedRouteIds() {
      const tables = await readTables(({ displaced }) => displaced);
      return tables.flatMap(({ value }) => idsOf(value));
    },
  };

  process.on('message', async ({ call, command, argument }) => {
    try {
      process.send({ call, result: await commands[command](argument) });
    } catch ({ message, code, inDoubt, instances }) {
      process.send({ call, error: { message, code, inDoubt, instances } });
    }
  });
  tell({ started: true });
}
