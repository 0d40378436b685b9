import { Socket } from 'node:net';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { DEFAULT_TIMING } from '../settings/options.js';
import { watchSockets } from './socket-watch.js';

// Behind Sentinel, a client keeps its closed socket through every try to find the primary.
it('leaves no listeners on a closed socket while its client tries to connect again', async () => {
  const client = new Redis({ lazyConnect: true });
  client.stream = new Socket().destroy();
  watchSockets(client, DEFAULT_TIMING, { isAwaited: () => false });
  client.emit('connecting');
  await nextTurn();
  expect(client.stream.listenerCount('connect')).toBe(0);
});
