import { Kvm } from '@nats-io/kv';
import { connect } from '@nats-io/transport-node';

export const BUCKET = 'config';

/** Watches the key. Gives the function that edits it: a plain put, with no compare-and-set and no confirmation. */
export async function hold({ url, key }, onValue) {
  const bucket = await new Kvm(await connect({ servers: url })).open(BUCKET);
  let value = (await bucket.get(key)).json();
  const watch = await bucket.watch({ key, include: 'updates' });
  void (async () => {
    for await (const entry of watch) onValue((value = entry.json()));
  })();
  return (change) => bucket.put(key, JSON.stringify(change(value)));
}
