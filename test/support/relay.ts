import { once } from 'node:events';
import net from 'node:net';
import { listen } from './ports.js';

interface Link {
  sockets: net.Socket[];
  subscribes: boolean;
  stalled: boolean;
  /** What the client has sent and Redis has yet to get. */
  delayed?: Buffer[];
}

/** Which links a fault hits. */
export type Which = 'all' | 'subscriber';

/** A TCP relay in front of Redis, to break links in the ways that networks do. */
export async function startRelay(redisPort: number) {
  const links = new Set<Link>();
  let refusing: Which | undefined;
  let doomed: { text: string; done: () => void } | undefined;
  const delays = new Map<string, (link: Link) => void>();
  const hit = (which: Which) => [...links].filter((link) => which === 'all' || link.subscribes);
  const destroy = (link: Link) => link.sockets.forEach((socket) => socket.destroy());

  const server = net.createServer((client) => {
    if (refusing === 'all') return client.destroy();
    const upstream = net.connect(redisPort, '127.0.0.1');
    const link: Link = { sockets: [client, upstream], subscribes: false, stalled: false };
    let onReply: (() => void) | undefined;
    links.add(link);
    client.on('data', (bytes) => {
      link.subscribes ||= /\r\nsubscribe\r\n/i.test(bytes.toString('latin1'));
      if (link.subscribes && refusing) return destroy(link);
      if (doomed && bytes.includes(doomed.text)) [onReply, doomed] = [doomed.done, undefined];
      for (const [text, done] of link.delayed ? [] : delays) {
        if (!bytes.includes(text)) continue;
        delays.delete(text);
        done(Object.assign(link, { stalled: true, delayed: [] }));
      }
      if (link.delayed) link.delayed.push(bytes);
      else if (!link.stalled) upstream.write(bytes);
    });
    upstream.on('data', (bytes) => {
      if (onReply) return void (onReply(), upstream.end(), client.destroy());
      if (!link.stalled && !client.write(bytes)) upstream.pause();
    });
    client.on('drain', () => upstream.resume());
    for (const socket of link.sockets) {
      socket.setNoDelay().on('error', () => {});
      socket.on('close', () => (links.delete(link), link.delayed || destroy(link)));
    }
  });
  const port = await listen(server);

  return {
    port,
    url: `redis://127.0.0.1:${port}`,
    /** Closes the links; new ones are let through. */
    kill: (which: Which = 'all') => hit(which).forEach(destroy),
    /** Closes the links and refuses new ones until `restore`. */
    cut(which: Which = 'all') {
      refusing = which;
      hit(which).forEach(destroy);
    },
    restore: () => void (refusing = undefined),
    /** The open links swallow everything from now on, and stay open. */
    stall: (which: Which = 'all') => hit(which).forEach((link) => (link.stalled = true)),
    /**
     * The next command that contains `text` is held back with all that follows on its link, even when the client has given that up.
     * The function that this gives lets them through, and resolves once Redis has run them.
     */
    delay(text: string) {
      const held = new Promise<Link>((done) => delays.set(text, done));
      return async () => {
        const { sockets, delayed } = await held;
        await once(sockets[1].end(Buffer.concat(delayed)), 'close');
      };
    },
    /** The next command that contains `text` reaches Redis, but its link closes before the reply. */
    loseReplyTo: (text: string) => new Promise<void>((done) => (doomed = { text, done })),
  };
}
