import { setTimeout as sleep } from 'node:timers/promises';

export const FLOOD_BYTES = 128 << 20;

/** Writes as fast as the stream allows. */
export function flood(stream) {
  const chunk = Buffer.alloc(1 << 16);
  let sent = 0;
  const pump = () => {
    while (sent < FLOOD_BYTES) {
      sent += chunk.length;
      if (!stream.write(chunk)) return stream.once('drain', pump);
    }
    stream.end();
  };
  pump();
  return {
    async stalled() {
      for (let before; before !== sent; await sleep(150)) before = sent;
      return sent;
    },
  };
}

export async function count(stream) {
  let bytes = 0;
  for await (const chunk of stream) bytes += chunk.length;
  return bytes;
}
