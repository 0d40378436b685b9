// Loaded into a gateway with --import, to count what a leak would pile up.
import { createHook } from 'node:async_hooks';
import { readdirSync, readlinkSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { answer } from './process.js';

// Unlike process.getActiveResourcesInfo(), a hook also sees the timers that do not keep the process alive.
const timers = new Set();
createHook({
  init: (id, type) => type === 'Timeout' && timers.add(id),
  destroy: (id) => timers.delete(id),
}).enable();

function isSocket(descriptor) {
  try {
    return readlinkSync(`/proc/self/fd/${descriptor}`).startsWith('socket:');
  } catch {
    // The listing's own descriptor has closed by now.
    return false;
  }
}

answer({
  async holdings() {
    globalThis.gc();
    await nextTurn();
    globalThis.gc();
    const { heapUsed, external } = process.memoryUsage();
    const sockets = readdirSync('/proc/self/fd').filter(isSocket).length;
    return { heapMiB: (heapUsed + external) / 2 ** 20, sockets, timers: timers.size };
  },
});
