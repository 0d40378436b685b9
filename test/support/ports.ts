import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import net from 'node:net';
import { defer } from './scope.js';

const RESERVATION_OFFSET = 10_000;

async function bind(port: number) {
  const server = net.createServer().listen(port, '127.0.0.1');
  return once(server, 'listening').then(
    () => server,
    () => undefined,
  );
}

const close = (server: net.Server) => new Promise((done) => server.close(done));

/**
 * A port that stays ours while its server restarts. It lies below the ephemeral range, so no outgoing connection
 * takes it, and a second port is held as a lock, so no parallel test does.
 */
export async function freePort() {
  for (;;) {
    const port = randomInt(11_000, 21_000);
    const lock = await bind(port + RESERVATION_OFFSET);
    if (!lock) continue;
    defer(() => close(lock));
    const probe = await bind(port);
    if (!probe) continue;
    await close(probe);
    return port;
  }
}

/** Listens on loopback until the scope ends, and gives the port. */
export async function listen(server: net.Server, port = 0) {
  const sockets = new Set<net.Socket>();
  server.on('connection', (socket) => sockets.add(socket.on('close', () => sockets.delete(socket))));
  await once(server.listen(port, '127.0.0.1'), 'listening');
  defer(() => {
    for (const socket of sockets) socket.destroy();
    return close(server);
  });
  return (server.address() as net.AddressInfo).port;
}
