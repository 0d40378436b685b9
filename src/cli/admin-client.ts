import http, { type ClientRequest, type IncomingMessage } from 'node:http';
import https from 'node:https';
import { userInfo } from 'node:os';
import { text } from 'node:stream/consumers';
import { ADMIN_MARK } from '../admin/admin-mark.js';
import type { Problem } from '../admin/problem.filter.js';
import { adminTarget } from './admin-target.js';

/** How long the gateway may stay quiet, on top of the time that it waits for the fleet. */
const PATIENCE_MS = 30_000;

export interface Call {
  body?: unknown;
  dryRun?: boolean;
  timeoutMs?: number;
  ifRevisionId?: string;
}

/** An answer of the admin API that is not a success. */
export class AdminError extends Error {
  constructor(readonly problem: Problem) {
    super(problem.status === 401 ? 'The gateway refused the token. Check ADMIN_TOKEN and ADMIN_URL.' : problem.detail);
  }
}

/** Calls the admin API that the environment names. Unlike `fetch`, it sends the path as it is and follows no redirect. */
export async function callAdmin<Answer>(method: string, path: string, call: Call = {}): Promise<Answer> {
  const { url, token } = adminTarget(process.env);
  const { body, dryRun, timeoutMs, ifRevisionId } = call;
  const query = new URLSearchParams({
    ...(dryRun && { dryRun: 'true' }),
    ...(timeoutMs !== undefined && { timeoutMs: String(timeoutMs) }),
  });
  const request = (url.protocol === 'https:' ? https : http).request(url, {
    method,
    path: `${url.pathname}${path}${query.size > 0 ? `?${query.toString()}` : ''}`,
    timeout: PATIENCE_MS + (timeoutMs ?? 0),
    headers: {
      authorization: `Bearer ${token}`,
      'x-changed-by': encodeURIComponent(userName()),
      ...(body !== undefined && { 'content-type': 'application/json' }),
      ...(ifRevisionId !== undefined && { 'if-match': `"${ifRevisionId}"` }),
    },
  });
  request.on('timeout', () => request.destroy(new Error('it took too long')));
  // Only a write carries a revision.
  const doubt = ifRevisionId === undefined ? '' : ' The change may have been stored all the same: see "history".';

  const { response, content } = await exchange(request, body).catch(({ code, message }: NodeJS.ErrnoException) => {
    if (code === 'ECONNREFUSED') throw new Error(`Nothing listens at ${url.href}. Is the gateway running?`);
    throw new Error(`No answer from ${url.href}: ${message}.${doubt}`);
  });
  const { statusCode = 0, headers } = response;
  if (!headers[ADMIN_MARK]) {
    throw new Error(
      `${url.href} answered ${statusCode}, but not as the admin API. Is ADMIN_URL the admin port?${doubt}`,
    );
  }
  if (statusCode >= 400) throw new AdminError(JSON.parse(content) as Problem);
  return JSON.parse(content) as Answer;
}

async function exchange(
  request: ClientRequest,
  body: unknown,
): Promise<{ response: IncomingMessage; content: string }> {
  const response = await new Promise<IncomingMessage>((done, fail) => {
    request.on('response', done).on('error', fail).end(JSON.stringify(body));
  });
  return { response, content: await text(response) };
}

function userName(): string {
  try {
    return process.env.CHANGED_BY || userInfo().username;
  } catch {
    // A container may run under a user id that has no name.
    return 'cli';
  }
}
