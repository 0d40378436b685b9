import { existsSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { tokenPath } from '../settings/admin-token.js';

/** The first gateway of `npm start`, and `serve` with its default settings. */
export const LOCAL_ADMIN_URL = 'http://127.0.0.1:9990/';

/** Where the admin API is. `url` ends in a slash. */
export interface AdminTarget {
  url: URL;
  token: string;
}

/** The token in `DATA_DIR` belongs to the local fleet, and is sent nowhere else. */
export function adminTarget({ ADMIN_URL, ADMIN_TOKEN, DATA_DIR }: NodeJS.ProcessEnv): AdminTarget {
  const url = URL.parse(ADMIN_URL?.trim().replace(/(?<=[^/])$/, '/') || LOCAL_ADMIN_URL);
  if (!url || !/^https?:$/.test(url.protocol) || url.href !== url.origin + url.pathname) {
    throw new Error(
      `ADMIN_URL must be an address such as ${LOCAL_ADMIN_URL}, with its scheme and no credentials or query.`,
    );
  }
  const token = ADMIN_TOKEN?.trim();
  if (token) return { url, token };
  if (url.href !== LOCAL_ADMIN_URL) throw new Error(`Set ADMIN_TOKEN to the token of ${url.href}.`);

  const path = resolve(tokenPath(DATA_DIR || '.data'));
  if (existsSync(path)) return { url, token: readFileSync(path, 'utf8').trim() };
  throw new Error(
    `Found no local fleet: there is no ${path}. Run this in the folder of "npm start", or set ADMIN_URL and ADMIN_TOKEN.`,
  );
}
