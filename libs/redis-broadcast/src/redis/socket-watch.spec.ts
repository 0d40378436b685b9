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

// A process that wakes from a pause can send many commands before its client hears that the socket has closed.
it('leaves no listeners on a closed socket for the commands that are still sent to it', async () => {
  const client = Object.assign(new Redis({ lazyConnect: true, enableOfflineQueue: false }), { status: 'ready' });
  client.stream = new Socket().destroy();
  watchSockets(client, DEFAULT_TIMING, { isAwaited: () => true });
  await expect(client.ping()).rejects.toThrow(/isn't writeable/);
  expect(client.stream.listenerCount('connect')).toBe(0);
});
