// Not Nacos: the paths, parameters and replies of its instance list and login, taken from its docs and source.
import { randomUUID } from 'node:crypto';
import http from 'node:http';
import { text } from 'node:stream/consumers';
import { listen } from '../support/ports.js';

const V1 = { list: '/nacos/v1/ns/instance/list', login: '/nacos/v1/auth/users/login' };
const V3 = { list: '/nacos/v3/client/ns/instance/list', login: '/nacos/v3/auth/user/login' };

export const host = ({ port }: { port: number }, more = {}) => ({
  ip: '127.0.0.1',
  port,
  weight: 1.0,
  healthy: true,
  enabled: true,
  ephemeral: true,
  clusterName: 'DEFAULT',
  metadata: { 'preserved.register.source': 'SPRING_CLOUD' },
  ...more,
});

export async function startNacos(version: '2.x' | '3.2', login?: { username: string; password: string }) {
  const services = new Map<string, unknown[]>();
  const nacos = {
    version,
    url: '',
    /** `reset` drops each connection, `hang` never answers, and a function answers instead of Nacos. */
    fault: undefined as 'reset' | 'hang' | http.RequestListener | undefined,
    tokenTtl: 18_000,
    tokens: new Set<string>(),
    urls: [] as string[],
    logins: 0,
    denials: 0,
    register: (name: string, hosts: unknown[], group = 'DEFAULT_GROUP', namespace = 'public') =>
      services.set(`${namespace}/${group}@@${name}`, hosts),
    lookUps: (name: string) => nacos.urls.filter((url) => url.includes(`serviceName=${name}&`)).length,
  };

  async function answer(request: http.IncomingMessage): Promise<[number, unknown]> {
    const { pathname, searchParams: query } = new URL(request.url, nacos.url);
    const api = nacos.version === '3.2' ? V3 : V1;
    if (request.method === 'POST' && pathname === api.login) {
      nacos.logins++;
      const form = new URLSearchParams(await text(request));
      if (form.get('username') !== login?.username || form.get('password') !== login?.password) {
        return [403, 'user not found!'];
      }
      const accessToken = `token.${randomUUID()}`;
      nacos.tokens.add(accessToken);
      return [200, { accessToken, tokenTtl: nacos.tokenTtl, globalAdmin: false, username: login.username }];
    }
    if (request.method !== 'GET' || pathname !== api.list) return [404, { status: 404, error: 'Not Found' }];
    if (login && !nacos.tokens.has(request.headers.authorization?.replace('Bearer ', ''))) {
      nacos.denials++;
      return [403, { status: 403, error: 'Forbidden', message: 'token expired!' }];
    }
    const name = `${query.get('groupName') || 'DEFAULT_GROUP'}@@${query.get('serviceName')}`;
    const hosts = services.get(`${query.get('namespaceId') || 'public'}/${name}`) ?? [];
    return [200, api === V3 ? { code: 0, message: 'success', data: hosts } : { name, cacheMillis: 10_000, hosts }];
  }

  const server = http.createServer(async (request, response) => {
    nacos.urls.push(request.url);
    if (typeof nacos.fault === 'function') return nacos.fault(request, response);
    if (nacos.fault === 'reset') request.socket.destroy();
    if (nacos.fault) return;
    const [status, body] = await answer(request);
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  });
  nacos.url = `http://127.0.0.1:${await listen(server)}`;
  return nacos;
}
