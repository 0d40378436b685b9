import type { RolloutPolicy } from 'nestjs-redis-broadcast';
import type { GatewayLogger } from '../logging/event-log.js';
import type { Extensions } from '../plugins/contract.js';

/** The admin API, its console, the probes and the metrics, on a port of their own. */
export interface AdminOptions {
  /** Default: `127.0.0.1`. */
  host?: string;
  /** Default: 9990. */
  port?: number;
  /** At least 16 characters. It has no name. Give it, or `tokens`. */
  token?: string;
  /** A token that can only read. */
  readToken?: string;
  /** By the name that the history shows, as in `BroadcastAdminModule`. */
  tokens?: Record<
    string,
    { token: string | undefined; role: 'read' | 'write'; documents?: readonly string[]; mayBypass?: boolean }
  >;
  /** Globs over the keys of the routes and the services. Those change only once a second of the `tokens` approves. */
  approval?: readonly string[];
  /** Default: 16 MiB. */
  maxBodyBytes?: number;
  /** Default: 64. */
  maxBodyDepth?: number;
}

/** Where to look up the services that the service document lacks. */
export interface NacosOptions {
  /** Such as `http://nacos:8848`. */
  urls: readonly string[];
  /** Default: `public`. */
  namespace?: string;
  /** Default: `DEFAULT_GROUP`. */
  group?: string;
  username?: string;
  password?: string;
  /** Default: 3,000. */
  pollMs?: number;
  /** Default: 3,000. */
  timeoutMs?: number;
}

/** The options of `GatewayModule.forRoot`. */
export interface GatewayOptions extends Extensions {
  /** For proxied traffic. Default: `0.0.0.0`. */
  host?: string;
  /** Default: 9999. With 0, any that is free. */
  port?: number;
  /** Default: none. It needs `@nestjs/platform-express`. */
  admin?: AdminOptions;
  /** The addresses that are told of each change of the routes and the services. */
  webhooks?: readonly { url: string; secret?: string; documents?: readonly string[]; format?: 'json' | 'slack' }[];
  /** The key of the route table. Default: `gateway:routes`. */
  routesKey?: string;
  /** Default: 50,000. */
  maxRoutes?: number;
  /** Makes every change a rollout. */
  rollout?: RolloutPolicy;
  /** Addresses and CIDRs whose forwarding headers are believed. */
  trustedProxies?: readonly string[];
  /** Defaults: 5,000 to connect, 60,000 for an upstream's response and for a client. */
  timeouts?: { connectMs?: number; responseMs?: number; clientMs?: number };
  /** For each upstream. Default: a fifth of the limit on open files. */
  maxWaitingRequests?: number;
  /** Active health checks of the instances of services. Defaults: every 5,000 ms, waiting 2,000 ms. */
  probes?: { path: string; intervalMs?: number; timeoutMs?: number };
  /** Once Redis is later than this, each instance limits rates by itself. Default: 100. */
  rateLimitWaitMs?: number;
  /** Between failing readiness and closing the port. Default: 0. */
  shutdownDelayMs?: number;
  /** How long open requests may go on after that. Default: 20,000. */
  drainMs?: number;
  nacos?: NacosOptions;
  /** For Nacos's lists and the last good versions of bad routes, if there are any. Default: `.data`. */
  dataDir?: string;
  /** Logs each request. */
  accessLog?: boolean;
  /** Such as a pino logger. Default: Nest's. */
  logger?: GatewayLogger;
}
