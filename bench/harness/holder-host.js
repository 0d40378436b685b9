// A process with several holders of one key, each on its own connections.
import { subscribe } from 'node:diagnostics_channel';
import { answer } from './process.js';

const { hold } = await import(`../peers/stores/${process.argv[2]}`);
/** All processes share this clock. */
const now = () => Number(process.hrtime.bigint()) / 1e6;
const editors = [];
/** By the number of the edit: how many holders have it, and when the last of them got it. */
const arrivals = [];
/** Those of every holder but the first, which may be the writer. */
const sockets = [];
subscribe('net.client.socket', ({ socket }) => editors.length > 0 && sockets.push(socket));

const middleOf = ({ rows }) => rows[rows.length >> 1];

function arrivalOf(edit) {
  if (arrivals[edit]) return arrivals[edit];
  const arrival = { holders: new Set() };
  arrival.at = new Promise((resolve) => (arrival.complete = resolve));
  return (arrivals[edit] = arrival);
}

function onValue(holder, value) {
  const { holders, complete } = arrivalOf(middleOf(value).edit);
  if (holders.add(holder).size === editors.length) complete(now());
}

answer({
  async start(setup, count) {
    for (let n = 0; n < count; n++) editors.push(await hold(setup, (value) => onValue(n, value)));
  },
  /** Gives the time just before the edit. */
  async edit(edit) {
    const startedAt = now();
    await editors[0]((value) => ((middleOf(value).edit = edit), value));
    return startedAt;
  },
  arrivalOf: (edit) => arrivalOf(edit).at,
  /** Gives the time just before it. */
  disconnect() {
    const startedAt = now();
    for (const socket of sockets.splice(0)) socket.destroy(new Error('The benchmark has cut this connection.'));
    return startedAt;
  },
});
