import assert from 'node:assert/strict';
import { startNginx } from '../../harness/nginx.js';
import { CORES, freePort, Program } from '../../harness/process.js';

function httpBlock(port, routes) {
  const upstreams = [...new Set(routes.map(({ upstream }) => upstream))].map(
    (upstream) =>
      `upstream u${upstream} { server 127.0.0.1:${upstream}; keepalive 128; keepalive_requests 100000000; }`,
  );
  return `${upstreams.join('\n')}
    proxy_http_version 1.1;
    proxy_set_header Connection "";
    proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
    proxy_set_header X-Forwarded-Proto $scheme;
    proxy_set_header X-Forwarded-Host $host;
    server {
      listen 127.0.0.1:${port};
      location / { return 404; }
      ${routes.map(({ id, upstream }) => `location /${id}/ { proxy_pass http://u${upstream}/; }`).join('\n')}
    }`;
}

const reloadedBy = (name, reload) => ({
  name,
  async start(routes) {
    const port = await freePort();
    const server = startNginx(httpBlock(port, routes), CORES.subject);
    const table = new Map(routes.map((route) => [route.id, route]));
    async function change(route) {
      server.configure(httpBlock(port, [...table.set(route.id, route).values()]));
      await reload(server);
    }
    return { port, program: server.program, change };
  },
});

export const nginx = reloadedBy('nginx', async ({ args }) => {
  const command = new Program('nginx', [...args, '-s', 'reload']);
  assert.equal((await command.ended)[0], 0, command.output);
});

/** Quicker than `nginx -s reload`, which reads and checks the configuration before it sends this signal. */
export const nginxBySignal = reloadedBy('nginx, by a bare SIGHUP', ({ program }) => program.child.kill('SIGHUP'));
