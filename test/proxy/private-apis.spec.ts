// Against bare Node and undici. Where there is a control, its failure means that the workaround may no longer be needed.
import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import { Client } from 'undici';
import {
  attachResponse,
  closeOnlyOnceRead,
  countQueuedBytes,
  detachResponse,
  ignoreWriteErrors,
  isAnswering,
  readThroughSharedBuffer,
} from '../../src/proxy/private-apis.js';
import { eventually } from '../support/eventually.js';
import { listen } from '../support/ports.js';
import { defer } from '../support/scope.js';
import { count, flood, FLOOD_BYTES } from './flood.js';
import { connect, rawUpstream } from './gateway.js';

const GET = 'GET / HTTP/1.1\r\nHost: a\r\n\r\n';

/** Sends `sent` to a bare server, and gives the arguments of the server's `event`. */
async function receive(sent, event = 'request') {
  const server = http.createServer();
  const received = once(server, event);
  const client = await connect(await listen(server), sent);
  return { server, client, args: await received };
}

it('tells whether a response is using a socket', async () => {
  const [{ socket }, outgoing] = (await receive(GET)).args;
  expect(isAnswering(socket)).toBe(true);
  await once(outgoing.end(), 'close');
  expect(isAnswering(socket)).toBe(false);
});

it('responds on an upgraded socket, with back pressure, and lets go of it', async () => {
  const upgrade = 'GET / HTTP/1.1\r\nHost: a\r\nConnection: upgrade\r\nUpgrade: any\r\n\r\n';
  const { client, args } = await receive(upgrade, 'upgrade');
  const [incoming, socket] = args;
  const outgoing = attachResponse(incoming, socket);
  expect(outgoing.writeHead(403).write(Buffer.alloc(1 << 20))).toBe(false);
  await once(outgoing, 'drain');
  await eventually(() => expect(client.received).toMatch(/^HTTP\/1.1 403/));
  detachResponse(outgoing, socket);
  expect([isAnswering(socket), outgoing.socket]).toEqual([false, null]);
});

it('stops the reading of requests with bytes that are counted as queued', async () => {
  const { server, client, args } = await receive(GET);
  const [{ socket }, outgoing] = args;
  async function pausesOnRequest() {
    client.socket.write(GET);
    await once(server, 'request');
    return socket.isPaused();
  }
  expect(await pausesOnRequest()).toBe(false);
  countQueuedBytes(outgoing, 2 * socket.writableHighWaterMark);
  expect(await pausesOnRequest()).toBe(true);
  countQueuedBytes(outgoing, -2 * socket.writableHighWaterMark);
  expect(socket.isPaused()).toBe(false);
});

it.each([true, false])('reads the rest of a body after the last response, if asked to: %s', async (asked) => {
  const { client, args } = await receive('PUT / HTTP/1.1\r\nHost: a\r\nConnection: close\r\nContent-Length: 1\r\n\r\n');
  const [incoming, outgoing] = args;
  const closed = once(incoming.socket, 'close');
  client.socket.allowHalfOpen = true;
  if (asked) closeOnlyOnceRead(incoming);
  outgoing.end();
  await once(client.socket, 'end');
  client.socket.write('a');
  await closed;
  expect(incoming.complete).toBe(asked);
});

describe.each([1, 2])('after a failed write of %i pieces', (pieces) => {
  it.each([true, false])('a socket stays open if the error is ignored: %s', async (isIgnored) => {
    const server = net.createServer((peer) => peer.destroy());
    const socket = net.connect({ port: await listen(server), host: '127.0.0.1', allowHalfOpen: true });
    defer(() => socket.destroy());
    await once(socket.on('error', () => {}).resume(), 'end');
    const codes = [];
    ignoreWriteErrors(socket, ({ code }) => (codes.push(code), isIgnored));
    await eventually(() => {
      socket.cork();
      for (let n = 0; n < pieces; n++) socket.write('a');
      socket.uncork();
      expect(codes).toEqual([expect.stringMatching(/^(EPIPE|ECONNRESET)$/)]);
    });
    await new Promise(setImmediate);
    expect(socket.destroyed).toBe(!isIgnored);
  });
});

it('reads a socket with `onread` as a stream, with back pressure', async () => {
  const server = net.createServer();
  let seen = 0;
  const onread = readThroughSharedBuffer(
    () => socket,
    (chunk) => (seen += chunk.length),
  );
  const socket = net.connect({ port: await listen(server), host: '127.0.0.1', onread });
  const [peer] = await once(server, 'connection');
  expect(await flood(peer).stalled()).toBeLessThan(FLOOD_BYTES / 2);
  expect([await count(socket), seen]).toEqual([FLOOD_BYTES, FLOOD_BYTES]);
});

it('has an undici that hangs up on 100 Continue, but passes over a 102', async () => {
  async function statusAfter(interim) {
    const { url } = await rawUpstream((socket) => socket.end(`HTTP/1.1 ${interim}\r\n\r\nHTTP/1.1 204 OK\r\n\r\n`));
    const client = new Client(url);
    defer(() => client.destroy());
    return (await client.request({ method: 'GET', path: '/' })).statusCode;
  }
  await expect(statusAfter('100 Continue')).rejects.toThrow('bad response');
  expect(await statusAfter('102 Continue')).toBe(204);
});
