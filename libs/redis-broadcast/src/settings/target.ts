import { unescape } from 'node:querystring';
import type { ClusterOptions, RedisOptions } from 'ioredis';
import { BroadcastError, messageOf } from '../common/errors.js';

interface Node {
  host: string;
  port: number;
}

/** A Redis Cluster: some of its nodes, and ioredis's Cluster options. */
export interface ClusterTarget {
  cluster: Node[];
  options?: ClusterOptions;
}

/**
 * Where Redis is: ioredis options, a Cluster, or one of these URLs (`rediss` in place of `redis` turns on TLS):
 * `redis://user:password@host:6379/0`, `redis+sentinel://user:password@host:26379,host:26379/mymaster/0`,
 * `redis+cluster://user:password@host:7000,host:7001`.
 */
export type RedisTarget = string | RedisOptions | ClusterTarget;

/** A target in one form, whichever way it was given. */
export interface Endpoint {
  options: RedisOptions;
  cluster?: { nodes: Node[]; options: ClusterOptions };
  db: number;
  /** Identifies the deployment and database, without credentials: safe to log. */
  address: string;
}

const URL_SHAPE = /^redis(s?)(?:\+(sentinel|cluster))?:\/\/(?:(.*)@)?([^/?#@]+)((?:\/[^/?#]*)*)(?:\?([^#]*))?$/;
const DEFAULT_PORTS = { node: 6379, cluster: 6379, sentinel: 26379 };

/** Throws if `target` is not a way to name a Redis, for settings that are checked before the module starts. */
export function checkRedisTarget(target: RedisTarget): void {
  try {
    resolveTarget(target);
  } catch (error) {
    throw new BroadcastError('INVALID_OPTIONS', messageOf(error));
  }
}

export function resolveTarget(target: RedisTarget): Endpoint {
  if (typeof target === 'string') return resolveTarget(parseUrl(target));
  if (typeof target !== 'object' || target === null || 'sendCommand' in target) {
    throw new Error('redis must be a URL, ioredis options or { cluster: nodes }; the module opens its own connections');
  }
  // ioredis would ignore these, which are another client's, and connect to localhost.
  if ('url' in target || 'socket' in target) throw new Error('redis has no "url" or "socket": give the URL itself');
  const endpoint = 'cluster' in target ? clusterEndpoint(target) : serverEndpoint(target);
  if (endpoint.options.keyPrefix || endpoint.cluster?.options.keyPrefix) {
    throw new Error('redis.keyPrefix does not reach channels: use namespace instead');
  }
  return endpoint;
}

function clusterEndpoint({ cluster: nodes, options = {} }: ClusterTarget): Endpoint {
  if (!Array.isArray(nodes) || nodes.length === 0) throw new Error('redis.cluster must list at least one node');
  return { options: options.redisOptions ?? {}, cluster: { nodes, options }, db: 0, address: listNodes(nodes) };
}

function serverEndpoint(options: RedisOptions): Endpoint {
  const { sentinels, name, path, host = 'localhost', port = DEFAULT_PORTS.node } = options;
  const db = Number(options.db ?? 0);
  if (!Number.isInteger(db) || db < 0) throw new Error('the Redis database must be a whole number');
  if (sentinels && !name) throw new Error('Sentinel needs the name of the primary, such as mymaster');
  const server = sentinels ? `${listNodes(sentinels)}/${name}` : (path ?? `${host}:${port}`);
  return { options, db, address: `${server}/${db}` };
}

function listNodes(nodes: Partial<Node>[]): string {
  return nodes
    .map(({ host, port }) => `${host}:${port}`)
    .sort()
    .join(',');
}

// No error here repeats the URL, which may hold a password.
function parseUrl(url: string): RedisOptions | ClusterTarget {
  const [, secure, kind = 'node', credentials = '', hosts, path = '', query] = URL_SHAPE.exec(url.trim()) ?? [];
  if (!hosts) throw new Error('the Redis URL must look like redis://user:password@host:6379/0');
  const nodes = hosts.split(',').map((host) => parseNode(host, DEFAULT_PORTS[kind as keyof typeof DEFAULT_PORTS]));
  const [username, ...password] = credentials.split(':').map((part) => unescape(part));
  const tls = secure ? {} : undefined;
  const options = {
    username: username || undefined,
    password: password.join(':') || undefined,
    tls,
    ...parseQuery(query),
  };
  const segments = path.split('/').filter(Boolean);

  if (kind === 'sentinel') {
    const [name, db = 0] = segments;
    // Release 0.1 ignored it here, so to heed it would move an upgraded instance away from its data.
    if (options.db !== undefined && options.db !== Number(db)) {
      throw new Error('a Sentinel URL takes its database from the path, as in /mymaster/0: remove the db parameter');
    }
    const sentinelTls = tls && { enableTLSForSentinelMode: true, sentinelTLS: tls };
    return { ...options, ...sentinelTls, sentinels: nodes, name: name && unescape(name), db: Number(db) };
  }
  if (kind === 'cluster') {
    if (options.db || segments.some((db) => db !== '0')) throw new Error('a Redis Cluster has only database 0');
    return { cluster: nodes, options: { redisOptions: options } };
  }
  if (nodes.length > 1) throw new Error('several Redis hosts need redis+sentinel:// or redis+cluster://');
  return { ...nodes[0], db: Number(segments.join('/')), ...options };
}

function parseNode(text: string, defaultPort: number): Node {
  if (!URL.canParse(`redis://${text}`)) throw new Error('the Redis URL has an invalid host or port');
  const { hostname, port } = new URL(`redis://${text}`);
  return { host: hostname.replace(/^\[|\]$/g, ''), port: Number(port || defaultPort) };
}

function parseQuery(query = ''): RedisOptions {
  const entries = [...new URLSearchParams(query)].map(([name, value]): [string, string | number] => {
    if (name === 'sentinelUsername' || name === 'sentinelPassword') return [name, value];
    if (name === 'db' || name === 'family') return [name, Number(value)];
    throw new Error('the Redis URL takes only db, family, sentinelUsername and sentinelPassword as parameters');
  });
  return Object.fromEntries(entries);
}
