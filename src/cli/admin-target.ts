import { existsSync, readFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { tokenPath } from '../settings/data-dir.js';

/** The first gateway of `npm start`, and `serve` with its default settings. */
export const LOCAL_ADMIN_URL = 'http://127.0.0.1:9990/';

/** Where the admin API is, and who calls it. `url` ends in a slash. */
export interface AdminTarget {
  url: URL;
  token: string;
  changedBy: string;
}

export function adminTarget(env: NodeJS.ProcessEnv): AdminTarget {
  const url = URL.parse(env.ADMIN_URL?.trim().replace(/(?<=[^/])$/, '/') || LOCAL_ADMIN_URL);
  if (!url || !/^https?:$/.test(url.protocol) || url.href !== url.origin + url.pathname) {
    throw new Error(
      `ADMIN_URL must be an address such as ${LOCAL_ADMIN_URL}, with its scheme and no credentials or query.`,
    );
  }
  return { url, token: env.ADMIN_TOKEN?.trim() || localToken(url, env), changedBy: env.CHANGED_BY || userName() };
}

/** The token in `DATA_DIR` belongs to the local fleet, and is sent nowhere else. */
function localToken(url: URL, env: NodeJS.ProcessEnv): string {
  if (url.href !== LOCAL_ADMIN_URL) throw new Error(`Set ADMIN_TOKEN to the token of ${url.href}.`);
  const path = tokenPath(env);
  if (existsSync(path)) return readFileSync(path, 'utf8').trim();
  throw new Error(
    `Found no local fleet: there is no ${path}. Run this in the folder where the fleet was started, ` +
      'or export ADMIN_URL and ADMIN_TOKEN (a .env file is not read for them).',
  );
}

function userName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container may run under a user id that has no name.
    return 'cli';
  }
}
