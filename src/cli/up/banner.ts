import { type Layout, urlOf } from './layout.js';

/** The addresses, and lines to paste. `token` is a shell expression that gives the admin token. */
export function banner({ gateways, upstreams }: Layout, token: string): string {
  const [proxy, admin] = [urlOf(gateways[0]?.port ?? 0), urlOf(gateways[0]?.adminPort ?? 0)];
  const route = JSON.stringify({ uri: urlOf(upstreams.green), predicates: ['Path=/hello'] });
  return `
Three gateways are running.

${gateways.map(({ id, port, adminPort }) => `  ${id}   ${urlOf(port).padEnd(23)}  admin ${urlOf(adminPort)}`).join('\n')}
  upstreams   blue ${urlOf(upstreams.blue)}, green ${urlOf(upstreams.green)}

In another terminal, call a route:

  curl ${proxy}/hello

Move it to the green upstream, and see all three confirm:

  curl -X PUT ${admin}/routes/hello -H "Authorization: Bearer ${token}" -d '${route}'

Ctrl-C stops everything.
`;
}
