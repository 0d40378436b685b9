import { spawnSync } from 'node:child_process';
import { join, resolve } from 'node:path';

/** A way to run a Redis server. The server's own arguments follow `args`. */
export interface RedisProgram {
  command: string;
  args: string[];
}

const INSTALL_COMMANDS: Partial<Record<NodeJS.Platform, string>> = {
  darwin: 'brew install valkey',
  win32: 'winget install Docker.DockerDesktop',
};

const works = (command: string, ...args: string[]): boolean =>
  spawnSync(command, args, { stdio: 'ignore' }).status === 0;

/**
 * Finds a real Redis for `up` and for the tests: on PATH, else from conda-forge into `cacheDir`, else in Docker.
 * A container shares the host's network and `dataDir`, so that the same server arguments work everywhere.
 */
export function findRedis(cacheDir: string, dataDir: string): RedisProgram {
  const prefix = resolve(cacheDir, 'valkey');
  const cached = join(prefix, 'bin', 'valkey-server');
  const present = ['redis-server', 'valkey-server', cached].find((command) => works(command, '--version'));
  if (present) return { command: present, args: [] };

  const conda = ['micromamba', 'mamba', 'conda'].find((command) => works(command, '--version'));
  if (conda) {
    console.error(`No Redis on PATH: installing Valkey from conda-forge into ${prefix}`);
    const args = ['create', '--yes', '--quiet', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
    spawnSync(conda, [...args, 'valkey-server'], { stdio: ['ignore', 'ignore', 'inherit'] });
    if (works(cached, '--version')) return { command: cached, args: [] };
  }

  const image = 'valkey/valkey:9';
  if (works('docker', 'info') && works('docker', 'run', '--rm', image, 'valkey-server', '--version')) {
    const user = process.getuid ? ['--user', String(process.getuid())] : [];
    const volume = ['--volume', `${resolve(dataDir)}:${resolve(dataDir)}`];
    return {
      command: 'docker',
      args: ['run', '--rm', '--network', 'host', ...user, ...volume, image, 'valkey-server'],
    };
  }

  const install = INSTALL_COMMANDS[process.platform] ?? 'sudo apt-get install redis-server';
  throw new Error(`No Redis server found. Install one, then try again:\n\n  ${install}\n`);
}
