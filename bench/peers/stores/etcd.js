import { Etcd3 } from 'etcd3';

/** Watches the key. Gives the function that edits it: a plain put, with no compare-and-set and no confirmation. */
export async function hold({ url, key }, onValue) {
  const client = new Etcd3({ hosts: url });
  let value = await client.get(key).json();
  const watcher = await client.watch().key(key).create();
  watcher.on('put', (put) => onValue((value = JSON.parse(put.value))));
  return (change) =>
    client
      .put(key)
      .value(JSON.stringify(change(value)))
      .exec();
}
