import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Kvm } from '@nats-io/kv';
import { connect } from '@nats-io/transport-node';
import { BUCKET } from '../peers/stores/nats.js';
import { freePort, Program } from './process.js';
import { temporaryFolder } from './scope.js';

/** A NATS of its own, with one value in a bucket in memory. It takes values of over 1 MB, which by default it does not. */
export async function startNats(key, text) {
  const [url, folder] = [`127.0.0.1:${await freePort()}`, temporaryFolder('/dev/shm')];
  const settings = join(folder, 'nats.conf');
  writeFileSync(settings, `listen: "${url}"\nmax_payload: 4MB\njetstream { store_dir: "${folder}" }\n`);
  const program = new Program('nats-server', ['-c', settings]);
  await program.until(() => program.output.includes('Server is ready'));
  const connection = await connect({ servers: url });
  await (await new Kvm(connection).create(BUCKET, { storage: 'memory' })).put(key, text);
  await connection.close();
  return { url };
}
