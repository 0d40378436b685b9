import { Etcd3 } from 'etcd3';

/** By default, all the clients of a process share one. */
const OWN_CONNECTION = { 'grpc.use_local_subchannel_pool': 1 };

/** Watches the key. Gives the function that edits it: a plain put, with no compare-and-set and no confirmation. */
export async function hold({ url, key }, onValue) {
  const client = new Etcd3({ hosts: url, grpcOptions: OWN_CONNECTION });
  let value = await client.get(key).json();
  const watcher = await client.watch().key(key).create();
  watcher.on('put', (put) => onValue((value = JSON.parse(put.value))));
  return (change) =>
    client
      .put(key)
      .value(JSON.stringify(change(value)))
      .exec();
}
