import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Program } from './process.js';
import { temporaryFolder } from './scope.js';

const TEMPORARY = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'];

/** One worker with this `http` block, and all its files in a folder of its own. */
export function startNginx(http, core) {
  const folder = temporaryFolder();
  const args = ['-p', folder, '-c', 'nginx.conf', '-e', 'stderr'];
  const configure = (block) =>
    writeFileSync(
      join(folder, 'nginx.conf'),
      `daemon off; pid nginx.pid; worker_processes 1; events { worker_connections 1024; }
      http { access_log off; keepalive_requests 100000000; ${TEMPORARY.map((name) => `${name}_temp_path ${name};`).join(' ')}
      ${block} }`,
    );
  configure(http);
  return { program: new Program('nginx', args, { core }), args, configure };
}
