import { execFileSync, spawnSync } from 'node:child_process';
import { chownSync, existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { eventually } from './eventually.js';
import { freePort } from './ports.js';
import { launch } from './process.js';
import { defer, tempDir } from './scope.js';

/** Debian keeps the server's programs off the PATH. */
const DEBIAN = '/usr/lib/postgresql';
const folder = existsSync(DEBIAN) ? join(DEBIAN, readdirSync(DEBIAN).at(-1) ?? '', 'bin') : '';

/** Without it the tests on it are skipped, except in CI. */
export function hasPostgres() {
  if (spawnSync(join(folder, 'postgres'), ['--version']).status === 0 || process.env.CI === 'true') return true;
  process.stderr.write('No PostgreSQL is installed. Skipping the tests on it.\n');
  return false;
}

/** A PostgreSQL of the test's own. Over TCP it asks for passwords, and `superuser` gets in on its socket without one. */
export async function startPostgres() {
  const [port, dir] = [await freePort(), tempDir()];
  // It refuses to run as root.
  const idOf = (flag: string) => Number(execFileSync('id', [flag, 'postgres']));
  const owner = process.getuid() === 0 ? { uid: idOf('-u'), gid: idOf('-g') } : undefined;
  if (owner) chownSync(dir, owner.uid, owner.gid);
  const options = { ...owner, cwd: dir };

  const access = ['--username=postgres', '--auth-local=trust', '--auth-host=scram-sha-256'];
  const init = launch(join(folder, 'initdb'), [dir, '--no-sync', '--no-locale', ...access], options);
  if ((await init.ended).code !== 0) throw new Error(`initdb failed:\n${init.output}`);
  const server = launch(
    join(folder, 'postgres'),
    ['-D', dir, '-k', dir, '-h', '127.0.0.1', '-p', `${port}`, '-F'],
    options,
  );
  // SIGKILL would leave its children and its shared memory behind.
  defer(() => server.end('SIGQUIT'));
  await eventually(() => expect(server.output).toContain('ready to accept connections'));
  return { port, superuser: { host: dir, port, user: 'postgres' } };
}
