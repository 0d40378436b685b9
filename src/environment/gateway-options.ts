import { jeecgProfile } from '../jeecg/profile.js';
import type { AdminOptions, NacosOptions } from '../settings/options.js';
import { DEFAULT_PROFILE, type Profile } from '../settings/profile.js';
import type { ModuleOptions } from '../settings/settings.js';
import { adminToken } from './data-dir.js';
import type { Environment } from './environment.js';

export const profileOf = ({ PROFILE, JEECG_CREDENTIAL_ORIGINS }: Environment): Profile =>
  PROFILE === 'jeecg' ? jeecgProfile(JEECG_CREDENTIAL_ORIGINS) : DEFAULT_PROFILE;

/** Makes the token, if there is none yet. */
export const adminOptions = (env: Environment): AdminOptions => ({
  host: env.ADMIN_HOST,
  port: env.ADMIN_PORT,
  token: adminToken(env),
  readToken: env.ADMIN_READ_TOKEN,
  maxBodyBytes: env.MAX_DOCUMENT_BYTES,
  maxBodyDepth: env.MAX_DOCUMENT_DEPTH,
});

const nacosOptions = (env: Environment): NacosOptions | undefined =>
  env.NACOS_URL && {
    urls: env.NACOS_URL,
    namespace: env.NACOS_NAMESPACE,
    group: env.NACOS_GROUP,
    username: env.NACOS_USERNAME,
    password: env.NACOS_PASSWORD,
    pollMs: env.NACOS_POLL_MS,
    timeoutMs: env.NACOS_TIMEOUT_MS,
  };

/** The module's options, apart from `admin`. */
export function gatewayOptions(env: Environment): ModuleOptions {
  const { ROLLOUT_STAGES: stages, ROLLOUT_BAKE_MS: bakeMs, ROLLOUT_MIN_SAMPLES: minSamples } = env;
  const { PROBE_PATH: path, PROBE_INTERVAL_MS: intervalMs, PROBE_TIMEOUT_MS: timeoutMs } = env;
  return {
    host: env.HOST,
    port: env.PORT,
    profile: profileOf(env),
    webhooks: env.WEBHOOK_URL ? [{ url: env.WEBHOOK_URL, secret: env.WEBHOOK_SECRET, format: env.WEBHOOK_FORMAT }] : [],
    routesKey: env.ROUTES_KEY,
    maxRoutes: env.MAX_ROUTES,
    // Any of these settings makes every change a rollout.
    rollout: (stages ?? bakeMs ?? minSamples) === undefined ? undefined : { stages, bakeMs, minSamples },
    trustedProxies: env.TRUSTED_PROXIES,
    timeouts: {
      connectMs: env.CONNECT_TIMEOUT_MS,
      responseMs: env.RESPONSE_TIMEOUT_MS,
      clientMs: env.CLIENT_TIMEOUT_MS,
    },
    maxWaitingRequests: env.MAX_WAITING_REQUESTS,
    probes: path === undefined ? undefined : { path, intervalMs, timeoutMs },
    rateLimitWaitMs: env.RATE_LIMIT_WAIT_MS,
    shutdownDelayMs: env.SHUTDOWN_DELAY_MS,
    drainMs: env.DRAIN_MS,
    nacos: nacosOptions(env),
    dataDir: env.DATA_DIR,
    accessLog: env.ACCESS_LOG,
  };
}
